//! Arrays: their limit, single tasks, retries and dependencies.

use crate::harness::*;

#[test]
fn an_arrays_limit_changes_live_and_every_verb_takes_a_task() {
    let rig = Rig::new(FOUR_CPUS);
    let gate = rig.gate();
    rig.submit("--array 1,3,10-30:10%2", &format!("echo task $ALLOT_TASK_ID; {gate}"));
    assert_has(&rig.job(1), json!({"running": 2, "reason": {"code": "array_limit", "limit": 2}}));
    assert_has(
        &rig.json("show 1.3"),
        json!({"state": "running", "task": {"index": 3, "attempt": 1}}),
    );
    assert_contains(&rig.ok("why 1.20"), &["array_limit"]);
    assert_contains(&rig.ok("why last.3"), &["Task 1.3", "is running"]);
    rig.allot("show 1.2").fails(&["job 1 has no task 2"]);
    rig.allot("hold 1.3").fails(&["only a task that waits"]);
    rig.allot("priority 1.20 5").fails(&["cannot differ from its array"]);
    rig.allot("update 1.20 --cpu 2").fails(&["cannot differ from its array"]);

    rig.ok("hold 1.10");
    rig.ok("cancel 1.20");
    rig.ok("update 1 --array-limit 4");
    assert_has(&rig.job(1), json!({"running": 3, "killed": 1, "reason": {"code": "held"}}));
    assert_has(&rig.json("why 1.10"), json!({"state": "pending", "reason": {"code": "held"}}));
    rig.ok("cancel 1.1");
    rig.allot("wait 1.1").fails(&["task 1.1 killed", "cancelled"]);
    rig.submit("--after 1.30", "true");
    rig.submit("--after 1.20", "true");
    rig.submit("--after-any 1", "true");

    gate.open();
    rig.ok("wait 1.3 1.30 2");
    assert_eq!(rig.ok("logs -f 1.30"), "task 30\n");
    assert_has(&rig.job(3), json!({"state": "killed"}));
    assert_has(&rig.job(4), json!({"reason": {"code": "dependency"}}));
    rig.ok("release 1.10");
    rig.ok("wait 4");
    assert_has(&rig.job(1), json!({"state": "killed", "succeeded": 3}));
    assert_has(&rig.job(1)["groups"][0], json!({"unsuccessful": "1,20"}));
    let history = rig.history("--job 1.10");
    assert!(history.iter().all(|event| event["task"].is_null() || event["task"] == 10));
    assert_eq!(of_type(&history, "task_started").len(), 1);
    rig.ok("run --after 1.3 -- true");
}

#[test]
fn retry_runs_what_failed_with_the_stored_command_and_environment() {
    let mut rig = Rig::new(FOUR_CPUS);
    let script = "echo $WORD $ALLOT_TASK_ID; [ -e fixed ] || [ $((ALLOT_TASK_ID % 3)) = 1 ]";
    rig.shell(&format!("WORD=kept \"$0\" submit --array 1-6%1 -- sh -c '{script}'")).ok();
    rig.allot("wait 1").fails(&["failed"]);
    rig.crash_and_restart();
    assert_has(&rig.json("show 1.5"), json!({"state": "failed", "exit_code": 1}));
    rig.write("fixed", "");
    assert_eq!(rig.ok("retry 1 --failed"), "2\n");
    rig.ok("wait 2");
    assert_eq!(rig.ok("logs 2"), "kept 2\nkept 3\nkept 5\nkept 6\n");
    assert_has(&rig.job(2)["groups"][0], json!({"array": "2-3,5-6", "array_limit": 1}));
    rig.allot("retry 2 --failed").fails(&["job 2 has no task that failed"]);
    rig.ok("retry 1.4");
    rig.ok("retry 1");
    rig.ok("wait 3 4");
    assert_eq!(rig.ok("logs 3"), "kept 4\n");
    assert_has(&rig.job(4), json!({"succeeded": 6}));
    rig.submit("", FOREVER);
    rig.allot("retry 5").fails(&["has not finished"]);
}

#[test]
fn retry_keeps_the_order_of_the_groups_that_are_left() {
    let rig = Rig::new(FOUR_CPUS);
    let groups = "groups:\n- {kind: fetch, command: echo fetch >> log}\n\
        - {kind: map, tasks: 2, after: fetch, command: '[ -e fixed -o $ALLOT_TASK_ID = 0 ] && echo map >> log'}\n\
        - {kind: reduce, command: echo reduce >> log}";
    rig.write("job.yaml", groups);
    rig.allot("run -f job.yaml").fails(&["map 1"]);
    rig.allot("show 1.0").fails(&["several groups", "1.0.0", "1.1.0"]);
    assert_has(&rig.json("show 1.2.0"), json!({"state": "killed"}));
    rig.write("fixed", "");
    rig.ok("retry 1 --failed");
    rig.ok("wait 2");
    assert_eq!(rig.read("log"), "fetch\nmap\nmap\nreduce\n");
}
