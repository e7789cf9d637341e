//! What a task sees, and how it ends.

use crate::harness::*;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

#[test]
fn a_task_has_the_submitters_folder_environment_and_umask() {
    let mut rig = Rig::stopped(ONE_CPU);
    rig.start_as(rig.command(Rig::SERVE).env("OF_DAEMON", "leaked"));
    let script = r#"mkdir here; cd here; umask 027
        MINE='a b' "$0" run sh -c 'pwd -P; umask; echo "$MINE|$OF_DAEMON|$ALLOT_JOB_ID"'"#;
    assert_eq!(rig.shell(script).ok(), format!("{}\n0027\na b||1\n", rig.path("here").display()));
}

#[test]
fn bytes_that_are_not_utf8_arrive_unchanged() {
    let (rig, odd) = (Rig::new(ONE_CPU), OsStr::from_bytes(b"caf\xe9"));
    let folder = rig.path("").join(odd);
    std::fs::create_dir(&folder).unwrap();
    let mut run = rig.command(r#"run sh -c 'printf %s/%s "$0" "$ODD" > seen'"#);
    Process::spawn(run.arg(odd).env("ODD", odd).current_dir(&folder)).finish().ok();
    assert_eq!(std::fs::read(folder.join("seen")).unwrap(), b"caf\xe9/caf\xe9");
    assert_contains(&rig.ok("show 1"), &["caf\u{fffd}"]);
    rig.shell(r#""$0" run printf '\377\0x' > got; printf '\377\0x' | cmp - got"#).ok();
}

#[test]
fn each_task_of_an_array_has_its_index_and_its_output() {
    let rig = Rig::new(FOUR_CPUS);
    rig.submit("--array 1,8-12:2", "echo $ALLOT_TASK_ID; [ $ALLOT_TASK_ID != 10 ]");
    rig.allot("wait 1").fails(&["failed"]);
    assert_has(&rig.job(1), json!({"state": "failed", "succeeded": 3, "failed": 1}));
    assert_eq!(rig.ok("logs 1"), "1\n8\n10\n12\n");
    assert_eq!(rig.ok("logs 1 --task 8"), "8\n");
    rig.allot("logs 1 --task 9").fails(&["no task 9"]);
    assert_eq!(rig.ok("run --no-output echo lost"), "");
    rig.allot("logs 2").fails(&["--no-output"]);
}

#[test]
fn tasks_have_gpus_of_their_own_also_across_a_restart() {
    let mut rig = Rig::new("resources: {cpu: 4, gpu: 3}");
    let report = format!("echo $CUDA_VISIBLE_DEVICES >> seen; {FOREVER}");
    rig.submit("--gpu 1 --array 1-2", &report);
    wait_until("two tasks", || rig.read("seen").lines().count() == 2);
    rig.crash_and_restart();
    let last = rig.submit("--gpu 1 --array 1-2", &report);
    wait_until("three tasks", || rig.read("seen").lines().count() == 3);
    let seen = rig.read("seen");
    let distinct: std::collections::HashSet<_> = seen.split_whitespace().collect();
    assert_eq!(distinct.len(), 3, "{seen}");
    assert_has(&rig.job(last), json!({"running": 1, "reason": {"code": "no_room"}}));
    rig.ok("cancel all");
    let none = r#"CUDA_VISIBLE_DEVICES=0 "$0" run printenv CUDA_VISIBLE_DEVICES"#;
    assert_eq!(rig.shell(none).ok(), "\n");
}

#[test]
fn a_command_that_cannot_start_fails_and_frees_the_gpu() {
    let rig = Rig::new("resources: {cpu: 4, gpu: 1}");
    rig.submit("--gpu 1", FOREVER);
    rig.ok("submit --gpu 1 --retries 2 ./missing");
    rig.submit("--gpu 1", "test -n \"$CUDA_VISIBLE_DEVICES\"");
    rig.ok("cancel 1");
    rig.ok("wait 3");
    rig.allot("wait 2").fails(&["failed", "not found"]);
    let run = rig.allot("run ./missing");
    assert_eq!(run.status, Some(127));
    run.fails(&["cannot run missing: not found"]);
}

#[test]
fn a_time_limit_ends_a_task() {
    let rig = Rig::new(ONE_CPU);
    rig.spawn_job("run --time 0.1s", FOREVER).finish().fails(&["time limit"]);
    assert_has(&rig.job(1), json!({"state": "killed"}));
}

#[test]
fn a_failed_task_is_retried_as_often_as_asked() {
    let rig = Rig::new(ONE_CPU);
    let third_time_lucky = "echo try; echo >> $ALLOT_JOB_ID; [ $(wc -l < $ALLOT_JOB_ID) = 3 ]";
    assert_eq!(rig.spawn_job("run --retries 5", third_time_lucky).finish().ok(), "try\n".repeat(3));
    let outcome = rig.spawn_job("run --retries 1", third_time_lucky).finish();
    assert_eq!((outcome.status, outcome.stdout), (Some(1), "try\n".repeat(2)));
}

#[test]
fn cancelling_kills_what_ignores_sigterm_and_its_descendants() {
    let rig = Rig::new(&format!("{ONE_CPU}stop_grace: 0.1s"));
    rig.submit("", "trap '' TERM; setsid sleep 1000 & echo $! > pid; wait");
    rig.await_file("pid", "\n");
    rig.ok("cancel all");
    rig.allot("wait 1").fails(&["killed"]);
    assert!(!rig.path(&format!("/proc/{}", rig.read("pid").trim())).exists());
}
