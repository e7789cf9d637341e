//! Rescuing a run: time limits, signals, grace, holds and moves.

use crate::harness::*;

const PREEMPTING: &str = "preemption: {enabled: true, interval: 0.1s, grace: 0.1s}";

#[test]
fn the_warning_follows_a_moved_time_limit_across_a_restart() {
    let mut rig = Rig::new(&format!("{ONE_CPU}max_time: 3h"));
    let script = "trap 'echo >> warned' USR1; echo > up; while :; do sleep 0.05; done";
    rig.submit("--time 2h --signal USR1@1h", script);
    rig.await_file("up", "\n");
    rig.allot("update 1 --time +61m").fails(&["cannot change job 1", "max_time"]);
    rig.allot("update 1 --time 1h").fails(&["signal"]);
    rig.allot("update 1 --cpu 0.5").fails(&["1 task running"]);
    rig.ok("update 1 --time 3600.001s");
    rig.await_file("warned", "\n");
    rig.crash_and_restart();
    rig.ok("update 1 --time +1h");
    rig.crash_and_restart();
    assert_eq!(of_type(&rig.history("--job 1"), "task_warned").len(), 1);
    rig.ok("update 1 --time 3600.001s");
    rig.await_file("warned", "\n\n");
    assert_contains(&rig.ok("history --job 1"), &["its time limit from 2h to", "is sent SIGUSR1"]);
}

#[test]
fn a_jobs_own_grace_holds_at_a_cancellation() {
    let rig = Rig::new(&format!("{ONE_CPU}stop_grace: 0s\nmax_grace: 1h"));
    rig.allot("submit --grace 2h -- true").fails(&["max_grace of root.default is 1h"]);
    let gate = rig.gate();
    rig.submit(
        "--grace 1h",
        &format!("trap '{gate}; echo saved; exit 1' TERM; echo > up; {FOREVER} & wait"),
    );
    rig.await_file("up", "\n");
    rig.ok("cancel 1");
    assert_has(&rig.job(1), json!({"state": "running", "terms": {"grace_seconds": 3600.0}}));
    gate.open();
    rig.await_job(1, json!({"state": "killed"}));
    assert_eq!(rig.ok("logs 1"), "saved\n");
}

#[test]
fn preemption_spares_a_job_that_may_not_borrow_and_ends_one_that_may_not_requeue() {
    let rig = Rig::new(&format!("{TWO_QUEUES}{PREEMPTING}"));
    rig.allot("submit -q a --cpu 3 --no-borrow -- true").fails(&["may not borrow", "is 2"]);
    rig.submit("-q a --cpu 2 --no-borrow --priority -9", FOREVER);
    rig.submit("-q a --no-borrow", FOREVER);
    assert_has(&rig.job(2), json!({"reason": {"code": "no_borrow", "used": 2, "limit": 2}}));
    rig.submit("-q a --cpu 2 --no-requeue", FOREVER);
    rig.submit("-q b --cpu 2", FOREVER);
    rig.await_job(4, json!({"state": "running"}));
    assert_has(&rig.job(1), json!({"state": "running", "preempted": 0}));
    assert_has(
        &rig.job(3),
        json!({"state": "killed", "cause": "preempted, and it may not be queued again"}),
    );

    let large = rig.allot("submit -q a --cpu 3 -- true");
    assert_contains(&large.stderr, &["job 5 can only ever run on borrowed room", "preempted"]);
    assert_eq!(large.ok(), "5\n");
}

#[test]
fn a_held_job_is_changed_and_moved_and_stays_held_across_a_restart() {
    let mut rig = Rig::new(TWO_QUEUES);
    rig.submit("-q a --cpu 4", FOREVER);
    rig.submit("-q a --cpu 4", "echo ran");
    rig.ok("hold 2");
    rig.ok("cancel 1");
    rig.allot("update 2").fails(&["say what to change"]);
    rig.allot("update 2 --cpu 5 -q b").fails(&["can never run"]);
    rig.allot("update 2 -q bb").fails(&["no queue"]);
    rig.allot("update 2 --time +1h").fails(&["no time limit to add to"]);
    rig.ok("update 2 --cpu 2 -q b --time 1h");
    rig.crash_and_restart();
    assert_has(&rig.job(2), json!({"queue": "root.b", "reason": {"code": "held"}}));
    assert_contains(&rig.ok("why 2"), &["held by"]);
    assert_has(&rig.json("jobs -q b")[0], json!({"id": 2}));
    rig.ok("release 2");
    rig.ok("wait 2");
    assert_contains(
        &rig.ok("history --job 2"),
        &[
            "is held by",
            "queue from root.a to root.b",
            "request from 4 cpu to 2 cpu",
            "is released by",
        ],
    );
    rig.allot("hold 2").fails(&["cannot hold job 2: it has finished"]);
}

#[test]
fn a_task_gets_its_queues_defaults() {
    let rig = Rig::new(
        "resources: {cpu: 8, memory: 8Gi, gpu: 2}\ndefaults: {memory: 1Gi, time: 1h, per_gpu: {cpu: 3}}",
    );
    let group = |flags: &str| {
        rig.json(&format!("submit --dry-run --json {flags} -- true"))["groups"][0].clone()
    };
    assert_has(
        &group(""),
        json!({"resources": {"cpu": 1, "memory": 1 << 30}, "time_limit_seconds": 3600.0}),
    );
    assert_has(
        &group("--gpu 2 --memory 2Gi"),
        json!({"resources": {"cpu": 6, "memory": 1u64 << 31}}),
    );
}
