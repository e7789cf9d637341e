use std::time::Duration;

use allot_runner::Exit;
use rustix::process::Signal;

use crate::rig::*;

/// Leaves a process that has its own session, no parent and no environment, and ignores SIGTERM.
const ESCAPE: &str = r#"(env -i setsid sh -c 'trap "" TERM; echo $$ >escaped; exec sleep 60' &)
    until [ -s escaped ]; do sleep 0.01; done"#;

#[tokio::test]
async fn a_task_that_ends_leaves_nothing_behind() {
    let mut rig = Rig::new().await;
    rig.start(1, &format!("sleep 60 & echo $! >child; {ESCAPE}; exit 4")).await;
    assert_eq!(rig.exit(1).await, Exit::Code(4));
    assert!(!is_alive(rig.pid_in("child").await));
    assert!(!is_alive(rig.pid_in("escaped").await));
}

#[tokio::test]
async fn the_orphans_of_a_running_task_are_left_alone() {
    let mut rig = Rig::new().await;
    rig.start(1, &format!("(setsid sleep 60 & echo $! >orphan); {AWAIT_GO}")).await;
    let orphan = rig.pid_in("orphan").await;
    assert_eq!(rig.complete(rig.script(2, "sleep 60 &")).await, Exit::Code(0));
    assert!(is_alive(orphan));
    rig.go();
    assert_eq!(rig.exit(1).await, Exit::Code(0));
    assert!(!is_alive(orphan));
}

#[tokio::test]
async fn what_ignores_sigterm_is_killed_after_the_grace() {
    let mut rig = Rig::new().await;
    rig.start(1, &format!("trap '' TERM; {ESCAPE}; sleep 60")).await;
    let escaped = rig.pid_in("escaped").await;
    rig.stop(1, FOREVER).await;
    rig.stop(1, Duration::from_millis(50)).await;
    assert_eq!(rig.exit(1).await, Exit::Signal(9));
    assert!(!is_alive(escaped));
}

#[tokio::test]
async fn a_program_keeps_its_grace_when_the_shell_above_it_dies() {
    let mut rig = Rig::new().await;
    let save = format!("echo $$ >warned; {AWAIT_GO}; echo saved; exit");
    let program = format!("trap '{save}' TERM; echo $$ >ready; {AWAIT_GO}");
    std::fs::write(rig.path("program"), program).unwrap();
    rig.start(1, "setsid sh program; echo not reached").await;
    rig.pid_in("ready").await;
    rig.stop(1, FOREVER).await;
    let program = rig.pid_in("warned").await;
    assert_eq!(rig.complete(rig.script(2, "sleep 60 &")).await, Exit::Code(0));
    assert!(is_alive(program));
    rig.go();
    assert_eq!(rig.exit(1).await, Exit::Signal(15));
    assert_eq!(rig.read("out"), "saved\n");
}

#[tokio::test]
async fn a_suspended_task_is_woken_to_end() {
    let mut rig = Rig::new().await;
    rig.start(1, "echo $$ >pid; exec sleep 60").await;
    let pid = rig.pid_in("pid").await;
    signal(pid, Signal::STOP);
    until("it to be suspended", || stat(pid).filter(|stat| stat.state == 'T')).await;
    rig.stop(1, FOREVER).await;
    assert_eq!(rig.exit(1).await, Exit::Signal(15));
}

#[tokio::test]
async fn tasks_stopped_as_they_start_or_exit_all_end_once() {
    let mut rig = Rig::new().await;
    let runner = rig.runner_pid(1000).await;
    for job in 0..100 {
        rig.start(job, ["true", "sleep 60 & sleep 60", "sleep 60 &"][job as usize % 3]).await;
        rig.stop(job.saturating_sub(job % 2), Duration::from_secs(1)).await;
        rig.stop(job, Duration::from_secs(1)).await;
    }
    for job in 0..100 {
        assert!(matches!(rig.exit(job).await, Exit::Code(0) | Exit::Signal(9 | 15)));
    }
    let processes = procfs::process::all_processes().unwrap().flatten();
    let left =
        processes.filter_map(|p| p.stat().ok()).filter(|s| s.ppid == runner && s.state != 'Z');
    assert_eq!(left.count(), 0);
}
