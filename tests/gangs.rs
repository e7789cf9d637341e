//! Gangs and leaders, with real processes.

use crate::harness::*;

/// Ends only once so many tasks of this attempt have reached it.
fn barrier(tasks: u32) -> String {
    format!(
        "touch at.$ALLOT_ATTEMPT.$ALLOT_TASK_ID; \
         until [ $(ls at.$ALLOT_ATTEMPT.* | wc -l) = {tasks} ]; do sleep 0.05; done"
    )
}

#[test]
fn a_gang_keeps_its_room_across_a_restart_and_starts_whole() {
    let mut rig = Rig::new(FOUR_CPUS);
    let gate = rig.gate();
    rig.submit("--cpu 2", &gate.to_string());
    rig.submit("--gang --array 0-3", &barrier(4));
    rig.submit("", "true");
    rig.crash_and_restart();
    let reason = json!({"code": "no_room", "gang": 4, "fit": 0});
    assert_has(&rig.job(2), json!({"running": 0, "terms": {"gang": 4}, "reason": reason}));
    assert_has(&rig.job(3), json!({"reason": {"code": "reserved", "jobs": [2]}}));
    assert_contains(&rig.ok("why 2"), &["its gang of 4 starts together", "--cpu 0.5"]);
    assert_contains(&rig.ok("show 2"), &["--gang=4"]);
    gate.open();
    rig.await_job(2, json!({"state": "succeeded"}));
    rig.await_job(3, json!({"state": "succeeded"}));
    assert_contains(&rig.ok("history --job 2"), &["a gang of 4", "for its gang"]);
}

#[test]
fn a_gang_that_can_never_start_is_refused() {
    let rig = Rig::new(&format!("{FOUR_CPUS}user_limit: {{cpu: 3}}"));
    rig.allot("submit --gang --array 1-5 -- true").fails(&["gang of 5", "room for only 4"]);
    rig.allot("submit --gang --array 1-4 -- true").fails(&["gang of 4 asks 4 cpu", "cap"]);
    rig.allot("submit --gang=3 --array 1-9%2 -- true").fails(&["needs 3", "only 2"]);
    rig.write("job.yaml", "command: 'true'\ntasks: 2\ngang: 3");
    rig.allot("submit -f job.yaml").fails(&["job.yaml:3", "only 2"]);
    rig.submit("--gang=3 --array 1-9", "true");
    rig.await_job(1, json!({"succeeded": 9}));
}

#[test]
fn a_retry_restarts_the_gang_and_a_last_failure_ends_it() {
    let rig = Rig::new(FOUR_CPUS);
    let script = format!("{}; [ $ALLOT_TASK_ID = 0 ] && exit 3; {FOREVER}", barrier(3));
    rig.submit("--gang --array 0-2 --retries 1", &script);
    rig.await_job(1, json!({"state": "failed"}));
    let cause = "task 0: exit status 3, which ended its gang";
    assert_has(&rig.job(1), json!({"failed": 1, "killed": 2, "exit_code": 3, "cause": cause}));
    let history = rig.history("--job 1");
    assert_eq!(of_type(&history, "task_started").len(), 6);
    let causes = of_type(&history, "task_stopping").into_iter().map(|event| &event["cause"]);
    assert_eq!(Vec::from_iter(causes), ["gang", "gang", "cancelled", "cancelled"]);
    let replayed = rig.json("simulate --history");
    assert_has(&replayed, json!({"jobs": [{"cause": cause, "killed": 2}], "guessed_tasks": 0}));
}

#[test]
fn a_gang_is_preempted_whole_and_comes_back_whole() {
    let preemption = "preemption: {enabled: true, interval: 0.1s, grace: 0.1s}";
    let rig = Rig::new(&format!("{TWO_QUEUES}{preemption}"));
    let gate = rig.gate();
    rig.submit("-q a --gang --array 0-3", FOREVER);
    rig.submit("-q b", &gate.to_string());
    rig.await_job(2, json!({"state": "running"}));
    rig.await_job(1, json!({"running": 0, "preempted": 4, "reason": {"gang": 4, "fit": 3}}));
    gate.open();
    rig.await_job(1, json!({"running": 4}));
}

#[test]
fn a_leader_waits_for_its_share_and_the_remedy_starts_it() {
    let rig = Rig::new(&format!("{FOUR_CPUS}leader_share: 25%"));
    let driver = format!("{{kind: driver, leader: true, command: {FOREVER}}}");
    rig.write("job.yaml", &format!("groups: [{driver}, {{kind: worker, command: {FOREVER}}}]"));
    rig.ok("submit -f job.yaml");
    rig.ok("submit -f job.yaml");
    let reason = json!({"code": "leader_limit", "asked": 1, "used": 1, "limit": 1});
    assert_has(&rig.job(2), json!({"running": 0, "reason": reason}));
    assert_contains(
        &rig.ok("why 2"),
        &["leader_share of 25%", "leader_share of root.default to 50%"],
    );
    let (_, body) = rig.ask_port("localhost", "GET /ws/v1/cluster/scheduler");
    let yarn: Value = serde_json::from_str(&body).unwrap();
    let leaf = &yarn["scheduler"]["schedulerInfo"]["queues"];
    let books = json!({"usedAMResource": {"vCores": 1}, "configuredMaxAMResourceLimit": 0.25});
    assert_has(&leaf["queue"][0], books);
    rig.reload(&format!("{FOUR_CPUS}leader_share: 50%")).ok();
    rig.await_job(2, json!({"running": 2}));
}
