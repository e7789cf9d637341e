//! Maintenance.

use crate::harness::*;

const TWO_GPUS: &str = "resources: {cpu: 4, gpu: 2}";

#[test]
fn a_drain_takes_jobs_starts_none_and_survives_a_restart() {
    let mut rig = Rig::new(FOUR_CPUS);
    rig.submit("", FOREVER);
    rig.allot("resume").fails(&["is not drained"]);
    rig.allot("drain --reason ' '").fails(&["the reason must have"]);
    rig.allot("drain --node nowhere --reason x").fails(&["there is no node"]);
    assert_contains(&rig.ok("drain --reason 'new kernel'"), &["is drained by", "new kernel"]);
    rig.submit("", "true");
    rig.crash_and_restart();
    assert_has(&rig.job(1), json!({"state": "running"}));
    assert_has(&rig.job(2), json!({"reason": {"code": "drain"}}));
    for line in ["why 2", "nodes", "history"] {
        assert_contains(&rig.ok(line), &["new kernel"]);
    }
    let remedy = rig.json("why 2")["remedies"][0]["command"].clone();
    let resume = remedy.as_str().unwrap().strip_prefix("allot ").unwrap();
    assert_contains(&rig.ok(resume), &["is in service"]);
    rig.ok("wait 2");
}

#[test]
fn before_a_planned_drain_only_tasks_that_end_in_time_start() {
    let mut rig = Rig::new(FOUR_CPUS);
    rig.allot("drain --at 2001-01-01 --reason x").fails(&["has passed"]);
    rig.ok("drain --at 2h --reason power");
    rig.crash_and_restart();
    rig.submit("--time 1h", FOREVER);
    rig.submit("--time 3h", "true");
    rig.submit("", "true");
    assert_has(&rig.job(1), json!({"state": "running"}));
    assert_contains(&rig.ok("why 3"), &["is to be drained at", "power"]);
    rig.allot("update 1 --time 3h").fails(&["would run into the drain"]);
    rig.ok("update 2 --time 1h");
    rig.ok("wait 2");
    // On a slow machine that moment may have passed when the daemon hears of it.
    wait_until("a sooner plan", || rig.allot("drain --at 0.5s --reason sooner").status == Some(0));
    wait_until("the drain", || !of_type(&rig.history(""), "drain_began").is_empty());
    rig.submit("--time 1s", "true");
    assert_has(&rig.job(4), json!({"reason": {"code": "drain"}}));
}

#[test]
fn a_drained_gpu_counts_once_while_its_task_goes_on_and_is_then_left_out() {
    let rig = Rig::new(TWO_GPUS);
    let device = "run --gpu 1 -- sh -c 'echo $CUDA_VISIBLE_DEVICES'";
    rig.submit("--gpu 1", FOREVER);
    rig.allot("drain --gpu 2 --reason x").fails(&["there is no gpu 2"]);
    rig.ok("drain --gpu 0 --reason fan");
    assert_eq!(rig.ok(device), "1\n");
    rig.ok("cancel 1");
    assert_eq!(rig.ok(device), "1\n");
    let both = rig.submit("--gpu 2", "true");
    assert_contains(&rig.ok(&format!("why {both}")), &["gpu 0 of", "fan"]);
    rig.ok("drain --reason kernel");
    assert_contains(&rig.ok("resume"), &["gpu 0 of"]);
    rig.ok("resume --gpu 0");
    rig.ok(&format!("wait {both}"));
}

#[test]
fn a_gpu_that_is_to_be_drained_goes_only_to_a_task_that_ends_in_time() {
    let rig = Rig::new(TWO_GPUS);
    rig.ok("drain --gpu 0 --at 2h --reason fan");
    rig.submit("--gpu 1 --array 1-2", &format!("echo $CUDA_VISIBLE_DEVICES; {FOREVER}"));
    wait_until("the long task", || rig.ok("logs 1") == "1\n");
    assert_has(&rig.job(1), json!({"running": 1, "reason": {"code": "drain"}}));
    assert_eq!(rig.ok("run --gpu 1 --time 1h -- sh -c 'echo $CUDA_VISIBLE_DEVICES'"), "0\n");
}
