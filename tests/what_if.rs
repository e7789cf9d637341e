//! `allot simulate`: comparisons, traces and the daemon's own history.

mod dry_run;
mod saved_run;

use crate::harness::*;

const PREEMPTION: &str = "preemption: {enabled: true, interval: 0.1s, grace: 0.2s}\n";

#[test]
fn two_configurations_are_set_side_by_side() {
    let rig = Rig::stopped("");
    rig.write("old.yaml", TWO_QUEUES);
    rig.write("new.yaml", &format!("{TWO_QUEUES}preemption: {{enabled: true, interval: 5s}}"));
    rig.write(
        "work.yaml",
        "jobs:\n\
         - {name: borrower, user: u1, queue: a, tasks: 2, cpu: 2, duration: 100s}\n\
         - {name: owner, user: u2, at: 11s, queue: b, cpu: 2, duration: 20s}\n\
         - {name: late, user: u2, at: 200s, queue: b, duration: 1s}",
    );
    let line = "simulate -c old.yaml work.yaml --compare new.yaml";
    let results = rig.json(line);
    assert_has(&results["report"]["queues"][2], json!({"wait_seconds": {"worst": 89}}));
    assert_has(
        &results["compare"],
        json!({
            "config": "new.yaml", "earlier": 1, "later": 1, "unchanged": 1,
            "report": {"users": [{"lost_seconds": {"cpu": 30}}, {"wait_seconds": {"worst": 4}}]},
            "gain_most": [{"name": "owner", "change_seconds": -85, "before": {"wait_seconds": 89}}],
            "lose_most": [{"name": "borrower", "change_seconds": 35}],
        }),
    );
    assert_contains(&rig.ok(line), &["old.yaml", "user u2", "1m 29s -> 4s", "35s later"]);
    rig.write("bad.yaml", "queues: {a: {capacity: 200%}}");
    rig.allot("simulate -c old.yaml work.yaml --compare bad.yaml").fails(&["bad.yaml:1"]);
}

#[test]
fn a_packed_trace_is_mapped_to_queues_and_set_beside_its_recorded_waits() {
    let rig = Rig::stopped(TWO_QUEUES);
    let row = |job, at, wait, ran, user, group| {
        format!("{job} {at} {wait} {ran} 4 -1 -1 -1 -1 -1 1 {user} {group} -1 -1 -1 -1 -1\n")
    };
    let rows = [row(1, 0, 7, 100, 1, 1), row(2, 5, 50, 10, 2, 21), row(3, 6, -1, 10, 3, 21)];
    let skipped = [row(4, 7, 0, -1, 1, 1), row(5, -1, 0, 5, 1, 1), row(6, 9, 0, -1, 1, 1)];
    rig.write("trace.swf", &format!("; MaxProcs: 4\n{}{}", rows.concat(), skipped.concat()));
    rig.shell("gzip trace.swf").ok();
    let line = format!("simulate -c {} trace.swf.gz", Rig::CONFIG);
    assert_has(
        &rig.json(&format!("{line} --map-group g1=a,g2*=b --map-user u3=a")),
        json!({
            "jobs": [{"queue": "root.a"}, {"queue": "root.b"}, {"queue": "root.a"}],
            "skipped": {"no run time": 2, "no submit time": 1},
            "recorded": [
                {"path": "root", "jobs": 2, "wait_seconds": {"mean": 28.5}},
                {"path": "root.a", "jobs": 1},
                {"path": "root.b", "wait_seconds": {"worst": 50}},
            ],
        }),
    );
    rig.allot(&format!("{line} --map-group g1=c")).fails(&["--map-group g1=c", "no queue `c`"]);
    assert_contains(&rig.allot(&line).stderr, &["job 1 was rejected"]);
}

/// When each job first started and when it finished, in milliseconds.
fn times(jobs: &Value) -> Vec<[Option<i64>; 2]> {
    let millis = |time: &Value| match time {
        Value::String(text) => Some(text.parse::<jiff::Timestamp>().unwrap().as_millisecond()),
        seconds => Some((seconds.as_f64()? * 1000.0).round() as i64),
    };
    items(jobs.clone())
        .iter()
        .map(|job| [millis(&job["started"]), millis(&job["finished"])])
        .collect()
}

#[test]
fn a_live_daemons_history_under_its_own_configuration_reproduces_its_order_of_starts() {
    let mut rig = Rig::new(&format!("{TWO_QUEUES}{PREEMPTION}"));
    let (borrowers, owners) = (rig.gate(), rig.gate());
    rig.submit("-q a --array 1-6", &format!("trap '' TERM; {borrowers}; sleep 0.0$ALLOT_TASK_ID"));
    rig.submit("-q b --cpu 2", &owners.to_string());
    rig.await_job(2, json!({"state": "running"}));
    rig.submit("-q b --cpu 3 --after 2", "sleep 0.05");
    rig.submit("-q a --array 1-8 --retries 1", "sleep 0.01; [ $ALLOT_TASK_ID != 3 ]");
    rig.submit("-q b --cpu 4", "true");
    rig.submit("-q a --time 0.1s", FOREVER);
    rig.submit("-q b --array 1-5 --cpu 0.5 --time 10m", "sleep 0.02");
    rig.submit("-q a --cpu 2", FOREVER);
    rig.ok("priority 6 5");
    rig.ok("cancel 8");
    rig.crash_and_restart();
    rig.reload(&format!("{}{PREEMPTION}", TWO_QUEUES.replace("cpu: 4", "cpu: 5"))).ok();
    owners.open();
    rig.await_job(2, json!({"state": "succeeded"}));
    borrowers.open();
    rig.allot("wait 1 2 3 4 5 6 7 8");

    let (real, replayed) = (rig.json("jobs"), rig.json("simulate --history"));
    assert!(real[0]["preempted"].as_u64() >= Some(2), "{real}");
    assert_eq!(times(&replayed["jobs"]), times(&real));
    assert_has(&replayed, json!({"guessed_tasks": 0}));
}

#[test]
fn a_history_is_tried_under_another_configuration() {
    let rig = Rig::new(ONE_CPU);
    let gate = rig.gate();
    rig.submit("--name first", &gate.to_string());
    rig.submit("--name second", "true");
    rig.allot("submit --cpu 9 true").fails(&[]);
    gate.open();
    rig.ok("wait 1 2");
    rig.write("larger.yaml", FOUR_CPUS);
    let line = "simulate --history --since 1h --compare larger.yaml";
    assert_has(
        &rig.json(line),
        json!({
            "skipped": {"refused when submitted": 1},
            "compare": {"earlier": 1, "later": 0, "gain_most": [{"name": "second", "after": {"wait_seconds": 0}}]},
        }),
    );
    assert_contains(&rig.ok(line), &["as it was", "recorded", "larger.yaml", "second"]);
    rig.allot("simulate --history --since 2h --to 1h").fails(&["nothing is recorded"]);
}
