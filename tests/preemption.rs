//! Preemption of real processes.

use crate::harness::*;

#[test]
fn a_warned_task_is_queued_again_though_it_exits_0() {
    let rig = Rig::new(&format!(
        "{TWO_QUEUES}preemption: {{enabled: true, interval: 0.1s, grace: 1000s}}"
    ));
    let gate = rig.gate();
    let script =
        "trap 'echo warned; exit 0' TERM; echo began; until [ -e done ]; do sleep 0.1; done";
    rig.submit("-q a --cpu 4", script);
    wait_until("the borrower", || rig.ok("logs 1") == "began\n");
    rig.submit("-q b --cpu 2", &gate.to_string());
    rig.await_job(2, json!({"state": "running"}));
    assert_has(&rig.job(1), json!({"pending": 1, "preempted": 1, "succeeded": 0, "failed": 0}));
    assert_contains(&rig.ok("why 1"), &["preempted 1 time", "job 2", "root.b"]);
    assert_contains(&rig.ok("why 2"), &["preempted 1 task", "used 4 cpu with a capacity of 2"]);
    for job in [1, 2] {
        let history = rig.history(&format!("--job {job}"));
        assert_has(
            of_type(&history, "task_stopping")[0],
            json!({"cause": "preempted", "job": 1, "other_job": 2}),
        );
    }
    rig.write("done", "");
    gate.open();
    rig.ok("wait 1 2");
    assert_eq!(rig.ok("logs 1"), "began\nwarned\nbegan\n");
}

#[test]
fn why_names_the_borrower_until_a_reload_turns_preemption_on() {
    let rig = Rig::new(TWO_QUEUES);
    rig.submit("-q a --array 1-4", &format!("trap '' TERM; echo >> up; {FOREVER}"));
    rig.await_file("up", &"\n".repeat(4));
    rig.submit("-q b", FOREVER);
    assert_contains(&rig.ok("why 2"), &["borrowed by root.a", "Preemption is off"]);
    rig.reload(&format!("{TWO_QUEUES}preemption: {{enabled: true, interval: 0.1s, grace: 0.1s}}"))
        .ok();
    rig.await_job(2, json!({"state": "running"}));
    assert_has(&rig.job(1), json!({"running": 3, "pending": 1, "preempted": 1}));
    assert_has(
        of_type(&rig.history(""), "task_ended")[0],
        json!({"state": "preempted", "signal": 9}),
    );
}
