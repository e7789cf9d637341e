//! The daemon or the runner can open nothing more.

use super::processes::{self, RUNNER, SINK_HOST};
use super::{assert_sinks_complete, report};
use crate::harness::*;
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
use std::time::{Duration, Instant};

/// Lasts until it is dropped.
struct Shortage(u64, Rlimit);

impl Shortage {
    fn leaving(spare: usize, pid: u64) -> Self {
        let open = processes::descriptors(pid);
        let current = (0..).filter(|number| !open.contains(number)).nth(spare);
        let limit = Rlimit { current, ..getrlimit(Resource::Nofile) };
        Self(pid, prlimit(Pid::from_raw(pid as i32), Resource::Nofile, limit).unwrap())
    }

    /// Nothing but time can show that a process does not spin.
    #[track_caller]
    fn assert_it_rests(&self) {
        let before = processes::cpu_time(self.0);
        std::thread::sleep(Duration::from_secs(1));
        let used = processes::cpu_time(self.0) - before;
        assert!(used < 25, "it used {used}0 ms of CPU time");
    }
}

impl Drop for Shortage {
    fn drop(&mut self) {
        prlimit(Pid::from_raw(self.0 as i32), Resource::Nofile, self.1).ok();
    }
}

#[test]
fn the_daemon_rests_and_then_catches_up() {
    let rig = Rig::new(&format!("{ONE_CPU}plugin_dir: ../../plugins"));
    let gate = rig.gate();
    rig.submit("", &gate.to_string());
    rig.submit("", "echo ran >> second");
    rig.await_sink("history", json!({"state": "running"}));

    let shortage = Shortage::leaving(0, rig.daemon().id());
    let late = rig.spawn("run echo late");
    let _on_the_port = std::net::TcpStream::connect(rig.address()).unwrap();
    processes::named(&rig, SINK_HOST).into_iter().for_each(|host| send_signal(host, Signal::KILL));
    allot_sink_fixtures::install("jsonl", &rig.path("plugins"), "jsonl");
    gate.open();
    rig.await_file("second", "ran");
    shortage.assert_it_rests();
    drop(shortage);

    let late = late.finish();
    assert!(
        late.stdout == "late\n"
            || late.stderr.contains("open files")
            || late.stderr.contains("unable to open"),
        "{late:?}"
    );
    rig.ok("wait all");
    assert_eq!(rig.read("second"), "ran\n");
    assert_sinks_complete(&rig);
    rig.get("health");
}

#[test]
fn with_few_to_spare_an_answer_is_right_or_an_error() {
    let rig = Rig::new(ONE_CPU);
    rig.ok("run echo whole");
    let (mut right, mut errors) = (0, 0);
    for line in ["logs 1", "--json jobs", "history --job 1"] {
        let expected = rig.ok(line);
        for spare in 1..=5 {
            let shortage = Shortage::leaving(spare, rig.daemon().id());
            let (mut client, began) = (rig.spawn(line), Instant::now());
            // Something else may have taken the one that it needs to connect.
            wait_until("an answer", || client.has_exited() || began.elapsed().as_secs() >= 2);
            drop(shortage);
            let answer = client.finish();
            if answer.status == Some(0) {
                assert_eq!(answer.stdout, expected, "{line} with {spare} to spare");
                right += 1;
            } else {
                assert!(!answer.stderr.contains("damaged"), "{answer:?}");
                errors += 1;
            }
        }
    }
    report(format_args!("{right} right answers, {errors} errors and no wrong answer"));
}

#[test]
fn the_runner_rests_and_takes_no_task_for_dead() {
    let mut rig = Rig::new(FOUR_CPUS);
    let gate = rig.gate();
    rig.submit("", &format!("echo $$ > first; {FOREVER}"));
    rig.submit("", &format!("sleep 1000 & echo $! > left; {gate}; exit 3"));
    rig.await_file("first", "\n");
    rig.await_file("left", "\n");
    let runner = processes::named(&rig, RUNNER)[0];

    let shortage = Shortage::leaving(0, runner);
    rig.submit("", "echo ran >> third");
    rig.post("jobs/1/cancel", &json!({})).unwrap();
    gate.open();
    rig.stop(Signal::KILL);
    std::thread::scope(|scope| {
        scope.spawn(move || shortage.assert_it_rests());
        rig.start();
    });

    rig.await_job(1, json!({"state": "killed"}));
    rig.await_job(2, json!({"exit_code": 3}));
    rig.ok("wait 3");
    assert_eq!(rig.read("third"), "ran\n");
    for file in ["first", "left"] {
        assert!(!rig.started_processes().contains(&rig.read(file).trim().parse().unwrap()));
    }
    assert_eq!(processes::named(&rig, RUNNER), [runner]);
}
