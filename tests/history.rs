//! `allot history`.

use crate::harness::*;

#[test]
fn filters_pick_a_job_a_queue_a_user_or_a_time() {
    let rig = Rig::new(TWO_QUEUES);
    rig.submit("-q a --cpu 4", FOREVER);
    rig.submit("-q b", "true");
    rig.ok("cancel 1");
    rig.ok("wait 2");
    let all = rig.history("");
    assert_consecutive(all.iter().map(|event| event["seq"].as_u64().unwrap()), all.len() as u64);
    assert_eq!(rig.ok("history").lines().count(), all.len());

    let of_job = rig.history("--job 2");
    assert!(of_job.iter().all(|event| event["job"] != 1), "{of_job:?}");
    assert_eq!(of_type(&of_job, "task_started").len(), 1);
    assert_contains(&rig.ok("history --job 2"), &["submitted", "no_room", "succeeded"]);

    let among =
        |wanted: Value| all.iter().filter(|it| has(it, &wanted)).cloned().collect::<Vec<_>>();
    assert_eq!(rig.history("-q a"), among(json!({"queue": "root.a"})));
    let user = rig.job(1)["user"].clone();
    assert_eq!(rig.history(&format!("--user {user}")), among(json!({"user": user})));
    assert!(rig.history("--user someone-else").is_empty());
    assert_eq!(rig.history("--since 1d"), all);
    let last = &all.last().unwrap()["time"];
    assert_eq!(rig.history(&format!("--since {last}")), among(json!({"time": last})));
    assert!(rig.history("--since '2999-01-01 00:00'").is_empty());
}

#[test]
fn following_prints_each_event_once_across_a_restart() {
    let mut rig = Rig::new(ONE_CPU);
    let follower = rig.spawn("history --follow --json");
    rig.ok("run true");
    follower.await_stdout("job_finished");
    rig.stop(Signal::TERM).ok();
    rig.start();
    rig.ok("run true");
    let all = rig.history("");
    wait_until("every event", || follower.stdout().matches('\n').count() >= all.len());
    let printed: Vec<Value> = follower.stdout().lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(printed, all);
}

#[test]
fn following_a_job_across_a_restart_shows_no_other_jobs_wait() {
    let mut rig = Rig::new(ONE_CPU);
    rig.submit("", FOREVER);
    let follower = rig.spawn("history --job 1 --follow");
    follower.await_stdout("started");
    rig.crash_and_restart();
    rig.submit("", "true");
    rig.ok("cancel 1");
    assert_eq!(follower.finish().ok(), rig.ok("history --job 1"));
}
