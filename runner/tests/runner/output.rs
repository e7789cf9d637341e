use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use allot_runner::{Exit, Output};
use rustix::process::{Pid, Resource, Rlimit, Signal};

use crate::rig::*;

const REOPENING: &str =
    "echo a; echo b >/dev/stdout; echo c >&2; echo d >/dev/stderr; echo e | tee /dev/stderr";

async fn relay_of(runner: i32) -> i32 {
    let is_it = |stat: &procfs::process::Stat| stat.ppid == runner && stat.comm == "allot-output";
    let all = || procfs::process::all_processes().unwrap().flatten();
    until("the relay", || all().filter_map(|process| process.stat().ok()).find(is_it)).await.pid
}

/// Starts job 2, which runs `script` after `go`. Returns its runner, its relay and its own pid.
async fn start_waiting(rig: &mut Rig, script: &str) -> (i32, i32, i32) {
    let runner = rig.runner_pid(1).await;
    rig.start(2, &format!("echo early; echo $$ >pid; {AWAIT_GO}; {script}")).await;
    until("the first line", || (rig.read("out") == "early\n").then_some(())).await;
    (runner, relay_of(runner).await, rig.pid_in("pid").await)
}

#[tokio::test]
async fn reopening_a_stream_keeps_earlier_output_and_earlier_attempts() {
    let mut rig = Rig::new().await;
    for job in [1, 2] {
        assert_eq!(rig.complete(rig.script(job, REOPENING)).await, Exit::Code(0));
    }
    assert_eq!([rig.read("out"), rig.read("err")], ["a\nb\ne\n".repeat(2), "c\nd\ne\n".repeat(2)]);
}

#[tokio::test]
async fn another_user_can_reopen_the_streams() {
    if !is_root_or_left_out() {
        return;
    }
    let mut rig = Rig::new().await;
    fs::set_permissions(rig.home.path(), Permissions::from_mode(0o777)).unwrap();
    let mut launch = rig.script(1, REOPENING);
    (program(&mut launch).uid, program(&mut launch).gid) = (54321, 54322);
    assert_eq!(rig.complete(launch).await, Exit::Code(0));
    assert_eq!([rig.read("out"), rig.read("err")], ["a\nb\ne\n", "c\nd\ne\n"]);
    assert_eq!(fs::metadata(rig.path("err")).unwrap().uid(), 54321);
}

#[tokio::test]
async fn streams_that_share_a_file_stay_in_order() {
    let mut rig = Rig::new().await;
    let mut launch = rig.script(1, "for i in $(seq 500); do echo a; echo b >/dev/stderr; done");
    launch.output =
        Some(Output { stdout: rig.path("out"), stderr: "out".into(), is_users_own: false });
    assert_eq!(rig.complete(launch).await, Exit::Code(0));
    assert_eq!(rig.read("out"), "a\nb\n".repeat(500));
}

#[tokio::test]
async fn many_megabytes_are_all_there_at_the_end() {
    let mut rig = Rig::new().await;
    let script = "seq 3000000 | tee /dev/stderr";
    assert_eq!(rig.complete(rig.script(1, script)).await, Exit::Code(0));
    let written = [rig.read("out"), rig.read("err")];
    let expected: String = (1..=3_000_000).map(|number| format!("{number}\n")).collect();
    assert!(written.iter().all(|text| *text == expected));
}

#[tokio::test]
async fn output_flows_while_there_is_no_runner() {
    let mut rig = Rig::new().await;
    let (runner, relay, _) =
        start_waiting(&mut rig, "head -c 1000000 /dev/zero >/dev/stdout").await;
    rig.disconnect().await;
    kill(runner).await;
    rig.go();
    until("the relay to leave", || (!is_alive(relay)).then_some(())).await;
    assert!(rig.read("out") == format!("early\n{}", "\0".repeat(1_000_000)));
}

#[tokio::test]
async fn a_new_runner_reports_the_end_only_after_the_output() {
    let mut rig = Rig::new().await;
    let (runner, relay, task) = start_waiting(&mut rig, "echo late >/dev/stdout").await;
    let _outsider = File::options().write(true).open(format!("/proc/{task}/fd/1")).unwrap();
    signal(relay, Signal::STOP);
    kill(runner).await;
    rig.go();
    let process = procfs::process::Process::new(relay).unwrap();
    let is_told = || process.status().unwrap().shdpnd & 1 << (libc::SIGUSR1 - 1) != 0;
    rig.connect().await;
    until("the relay to be told", || is_told().then_some(())).await;
    let running = rig.connect().await.running;
    signal(relay, Signal::CONT);
    assert_eq!(running.len(), 1);
    assert_eq!(rig.exit(2).await, Exit::StatusLost);
    assert_eq!(rig.read("out"), "early\nlate\n");
    assert!(!is_alive(relay));
}

#[tokio::test]
async fn a_file_that_takes_no_more_neither_hangs_nor_kills_the_task() {
    let mut rig = Rig::new().await;
    let (_, relay, _) = start_waiting(&mut rig, "head -c 1000000 /dev/zero").await;
    let limit = Rlimit { current: Some(6), maximum: Some(6) };
    rustix::process::prlimit(Pid::from_raw(relay), Resource::Fsize, limit).unwrap();
    rig.go();
    assert_eq!(rig.exit(2).await, Exit::Code(0));
    assert_eq!(rig.read("out"), "early\n");
    assert!(!is_alive(relay));
}
