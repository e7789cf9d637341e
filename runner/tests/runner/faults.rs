use std::fs;
use std::time::Duration;

use allot_runner::{Adopted, Exit, RunId};
use rustix::process::{Pid, Resource, Rlimit, Signal};

use crate::rig::*;

fn exits(adopted: &Adopted) -> Vec<(RunId, Exit)> {
    adopted.ended.iter().map(|(run, exit, _)| (*run, exit.clone())).collect()
}

#[tokio::test]
async fn a_new_daemon_adopts_tasks_and_exits_and_starts_nothing_twice() {
    let mut rig = Rig::new().await;
    let scripts = [(1, "echo 1; exit 3".into()), (2, format!("echo 2; {AWAIT_GO}; exit 4"))];
    for (job, script) in &scripts {
        rig.start(*job, script).await;
        rig.exit(1).await;
    }
    let adopted = rig.connect().await;
    assert!(matches!(&adopted.running[..], [task] if task.run == run(2) && task.gpus == [2]));
    assert_eq!(exits(&adopted), [(run(1), Exit::Code(3))]);
    assert!(adopted.ended[0].2.peak_memory > 0 && !adopted.machine_went_down);
    for (job, script) in &scripts {
        rig.start(*job, script).await;
    }
    rig.client().acknowledge(&[run(1)]);
    rig.disconnect().await;
    rig.go();
    rig.runner_has_left().await;
    assert_eq!(exits(&rig.connect().await), [(run(2), Exit::Code(4))]);
    assert_eq!(rig.read("out"), "1\n2\n");
}

#[tokio::test]
async fn a_second_runner_leaves_the_first_alone() {
    let mut rig = Rig::new().await;
    let first = rig.runner_pid(1).await;
    assert!(runner_command(&rig.path("runner")).status().unwrap().success());
    rig.start(2, AWAIT_GO).await;
    rig.connect().await;
    assert_eq!(rig.runner_pid(3).await, first);
}

#[tokio::test]
async fn tasks_outlive_the_runner_and_can_still_be_stopped() {
    let mut rig = Rig::new().await;
    rig.start(1, &format!("(setsid sleep 60 & echo $! >one); {AWAIT_GO}")).await;
    rig.start(2, "env -i setsid sleep 60 & echo $! >two; wait").await;
    let (one, two) = (rig.pid_in("one").await, rig.pid_in("two").await);
    kill(rig.runner_pid(3).await).await;
    rig.stop(2, FOREVER).await;
    assert_eq!(rig.exit(2).await, Exit::StatusLost);
    assert!(is_alive(one) && !is_alive(two));
    rig.go();
    assert_eq!(rig.exit(1).await, Exit::StatusLost);
    assert!(!is_alive(one));
}

#[tokio::test]
async fn what_a_task_left_while_nobody_watched_is_ended() {
    let mut rig = Rig::new().await;
    rig.start(1, "setsid sleep 60 & echo $! >left; echo $$ >main; wait").await;
    let (main, left) = (rig.pid_in("main").await, rig.pid_in("left").await);
    kill(rig.runner_pid(2).await).await;
    kill(main).await;
    assert_eq!(rig.exit(1).await, Exit::StatusLost);
    assert!(!is_alive(left));
}

#[tokio::test]
async fn each_task_runs_once_however_often_the_runner_is_killed() {
    let mut rig = Rig::new().await;
    let mut expected = Vec::new();
    for round in 0..25 {
        let runner = rig.runner_pid(1000 + round).await;
        for job in round * 10..round * 10 + 10 {
            expected.push(job);
            rig.start(job, &format!("echo {job}")).await;
        }
        std::thread::sleep(Duration::from_micros(round * round * 10));
        kill(runner).await;
    }
    for &job in &expected {
        assert!(matches!(rig.exit(job).await, Exit::Code(0) | Exit::StatusLost));
    }
    let mut ran: Vec<u64> = rig.read("out").lines().map(|line| line.parse().unwrap()).collect();
    ran.sort();
    assert_eq!(ran, expected);
}

#[tokio::test]
async fn a_shutdown_is_not_a_failure() {
    let mut rig = Rig::new().await;
    rig.start(1, "echo $$ >first; exec sleep 60").await;
    rig.start(2, &format!("trap 'exit 0' TERM; echo $$ >second; {AWAIT_GO}")).await;
    let (first, _) = (rig.pid_in("first").await, rig.pid_in("second").await);
    let runner = rig.runner_pid(3).await;
    rig.disconnect().await;
    signal(first, Signal::TERM);
    signal(runner, Signal::TERM);
    rig.runner_has_left().await;
    assert_eq!(exits(&rig.connect().await), [1, 2].map(|job| (run(job), Exit::MachineDown)));
}

#[tokio::test]
async fn a_reboot_is_told_until_the_next_start() {
    let mut rig = Rig::new().await;
    assert_eq!(rig.complete(rig.script(1, "exit 3")).await, Exit::Code(3));
    rig.start(2, &format!("echo $$ >pid; echo $PPID >parent; {AWAIT_GO}")).await;
    let runner = rig.pid_in("parent").await;
    rig.disconnect().await;
    kill(runner).await;
    fs::write(rig.path("runner/boot"), "an earlier boot").unwrap();

    let ended = vec![(run(1), Exit::Code(3)), (run(2), Exit::MachineDown)];
    let expected = (0, ended, true);
    let gist =
        |adopted: Adopted| (adopted.running.len(), exits(&adopted), adopted.machine_went_down);
    assert_eq!(gist(rig.connect().await), expected);
    assert_eq!(gist(rig.connect().await), expected);
    assert!(is_alive(rig.pid_in("pid").await), "a pid from an earlier boot was signalled");
    rig.complete(rig.script(3, "true")).await;
    assert!(!rig.connect().await.machine_went_down);
}

#[tokio::test]
async fn while_nothing_can_be_written_starts_are_refused_and_exits_kept() {
    let mut rig = Rig::new().await;
    rig.start(1, &format!("echo $$ >pid; {AWAIT_GO}; exit 3")).await;
    rig.pid_in("pid").await;
    let runner = Pid::from_raw(rig.runner_pid(2).await);
    let limit_files = |current| {
        let limit = Rlimit { current, ..rustix::process::getrlimit(Resource::Fsize) };
        rustix::process::prlimit(runner, Resource::Fsize, limit).unwrap();
    };

    limit_files(Some(0));
    assert!(matches!(rig.complete(rig.script(3, "touch ran")).await, Exit::Refused(_)));
    assert!(!rig.path("ran").exists());
    rig.go();
    assert_eq!(rig.exit(1).await, Exit::Code(3));
    // Between two daemons it has no task, and would leave but for that exit.
    assert!(exits(&rig.connect().await).contains(&(run(1), Exit::Code(3))));

    limit_files(rustix::process::getrlimit(Resource::Fsize).current);
    rig.connect().await;
    assert_eq!(rig.complete(rig.script(4, "true")).await, Exit::Code(0));
}

#[tokio::test]
async fn a_runner_of_another_version_is_named() {
    use std::io::Write;

    let rig = Rig::unconnected();
    let listener = std::os::unix::net::UnixListener::bind(rig.path("socket")).unwrap();
    std::thread::spawn(move || listener.accept()?.0.write_all(&[1, 0, 0, 0, 99]));
    let dir = rig.home.path();
    let error = allot_runner::Client::connect(dir, runner_command(dir)).await.err().unwrap();
    assert!(error.to_string().contains("protocol 99"), "{error}");
}
