//! Crashes, restarts and the journal.

use crate::harness::*;
use parking_lot::Mutex;
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

#[test]
fn a_restart_keeps_the_books() {
    let mut rig = Rig::new(FOUR_CPUS);
    let (gate, note) = (rig.gate(), "echo $ALLOT_JOB_ID >> ran");
    (0..2).for_each(|_| drop(rig.spawn_job("run", note).finish().ok()));
    rig.submit("", &format!("echo $$ > pid; {note}; {gate}; exit 3"));
    for _ in 0..6 {
        rig.submit("", &format!("{note}; {FOREVER}"));
    }
    wait_until("four tasks to run", || rig.read("ran").lines().count() == 6);
    rig.stop(Signal::KILL);
    gate.open();
    wait_until("a task to exit", || {
        !rig.path(&format!("/proc/{}", rig.read("pid").trim())).exists()
    });
    rig.start();

    rig.await_job(3, json!({"state": "failed", "exit_code": 3}));
    let states = "succeeded succeeded failed running running running running pending pending";
    assert_has(&rig.json("jobs"), states.split(' ').map(|state| json!({"state": state})).collect());
    rig.await_file("ran", "7");
    assert_consecutive(sorted_numbers(&rig.read("ran")), 7);
    assert_has(&rig.queue("root"), json!({"used": {"cpu": 4}}));
}

fn sorted_numbers(lines: &str) -> Vec<u64> {
    let mut numbers: Vec<_> = lines.lines().map(|line| line.parse().unwrap()).collect();
    numbers.sort_unstable();
    numbers
}

#[test]
fn crashes_under_submissions_lose_no_job_and_repeat_none() {
    let mut rig = Rig::new(FOUR_CPUS);
    let (client, acknowledged) = (Client::clone(&rig), Mutex::new(Vec::new()));
    let crash_at_random = || {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..25 {
            let moment = acknowledged.lock().len() + random.usize(0..20);
            wait_until("more submissions", || acknowledged.lock().len() >= moment);
            rig.crash_and_restart();
        }
    };
    let submit = || {
        let id = client.post_job("echo $ALLOT_JOB_ID >> ran");
        id.inspect(|&id| acknowledged.lock().push(id)).is_some()
    };
    std::thread::scope(|scope| {
        let crashes = scope.spawn(crash_at_random);
        let submit_throughout = || {
            while !crashes.is_finished() {
                wait_until("the daemon to take a job", submit);
            }
        };
        std::thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(submit_throughout))));
    });
    rig.ok("wait all");

    let jobs = items(rig.json("jobs"));
    jobs.iter().for_each(|job| assert_has(job, json!({"state": "succeeded"})));
    assert_consecutive(sorted_numbers(&rig.read("ran")), jobs.len() as u64);
    let mut acknowledged = acknowledged.into_inner();
    acknowledged.sort_unstable();
    assert!(acknowledged.is_sorted_by(|a, b| a < b), "an id was given twice");
    assert!(*acknowledged.last().unwrap() <= jobs.len() as u64);
}

#[test]
fn recovery_crosses_checkpoints_and_sealed_pages() {
    // A small retention makes checkpoints frequent.
    for (retention, has_checkpoints) in [("10Gi", false), ("3Mi", true)] {
        let mut rig = Rig::new(&format!("{FOUR_CPUS}retention: {{max_size: {retention}}}"));
        let gate = rig.gate();
        rig.submit("", &gate.to_string());
        rig.submit("--after 1", "echo kept");
        rig.ok("run --array 1-2100 --no-output true");
        let checkpoints = || {
            let journal = rusqlite::Connection::open(rig.path("state/journal.db")).unwrap();
            journal.query_row("SELECT count(*) FROM checkpoints", [], |row| row.get::<_, u64>(0))
        };
        wait_until("checkpoints", || (checkpoints().unwrap() > 0) == has_checkpoints);
        let before = rig.history("");
        assert!(before.len() > 4_096);
        rig.crash_and_restart();

        assert!(rig.history("") == before, "the history has changed");
        assert_has(&rig.job(2), json!({"reason": {"code": "dependency"}}));
        assert_has(&rig.job(3), json!({"succeeded": 2_100}));
        gate.open();
        assert_eq!(rig.ok("logs -f 2"), "kept\n");
        let of_first = rig.history("--job 1");
        assert_eq!(
            ["job_submitted", "job_finished"].map(|kind| of_type(&of_first, kind).len()),
            [1, 1]
        );
        assert_eq!(rig.submit("", "true"), 4);
    }
}

#[test]
fn a_cancel_outlives_a_crash() {
    let mut rig = Rig::new("stop_grace: 1000s");
    let gate = rig.gate();
    rig.submit("--cpu 0.1", &format!("trap '' TERM; echo up > up; {gate}"));
    rig.await_file("up", "up");
    rig.post("jobs/1/cancel", &json!({})).unwrap();
    rig.crash_and_restart();
    gate.open();
    rig.allot("wait 1").fails(&["killed"]);
}

#[test]
fn a_task_outlives_the_runner_and_is_not_run_again() {
    let rig = Rig::new(ONE_CPU);
    let gate = rig.gate();
    rig.submit("--retries 3", &format!("echo $PPID >> parent; {gate}"));
    rig.await_file("parent", "\n");
    send_signal(rig.read("parent").trim().parse().unwrap(), Signal::KILL);
    let next = rig.submit("", "true");
    assert_has(&rig.job(next), json!({"state": "pending"}));
    gate.open();
    rig.allot("wait 1").fails(&["exit status lost"]);
    rig.ok("wait 2");
    assert_eq!(rig.read("parent").lines().count(), 1);
}

#[test]
fn a_second_daemon_is_refused() {
    let rig = Rig::new(ONE_CPU);
    rig.allot(Rig::SERVE).fails(&["already running"]);
    rig.ok("run true");
}

#[test]
fn an_idle_daemon_records_no_event() {
    let mut rig = Rig::new(&format!(
        "{ONE_CPU}preemption: {{enabled: true, interval: 0.1s}}\nsinks: {{history: {{snapshot_interval: 0.1s}}}}"
    ));
    rig.submit("", FOREVER);
    rig.submit("", "true");
    let before = rig.history("");
    rig.await_more_snapshots();
    rig.ok("reload");
    rig.crash_and_restart();
    assert_eq!(rig.history(""), before);
}

#[test]
fn while_the_journal_cannot_be_written_nothing_is_taken_or_started() {
    let mut rig = Rig::new(&format!("{ONE_CPU}sinks: {{history: {{enabled: false}}}}"));
    let gate = rig.gate();
    rig.submit("", &gate.to_string());
    rig.submit("", "echo ran >> second");
    let limit_files = |limit| {
        prlimit(Pid::from_raw(rig.daemon().id() as i32), Resource::Fsize, limit).unwrap();
    };
    let usual = getrlimit(Resource::Fsize);
    limit_files(Rlimit { current: Some(4_096), ..usual });
    gate.open();
    wait_until("the fault to show", || rig.ok("queues").contains("cannot be written"));
    for line in ["submit true", "cancel 2", "reload"] {
        rig.allot(line).fails(&["the journal cannot be written"]);
    }
    assert_contains(&rig.metrics(), &["allot_journal_writable 0"]);
    assert_eq!(rig.read("second"), "");

    limit_files(usual);
    rig.ok("wait 1 2");
    rig.crash_and_restart();
    assert_has(&rig.json("jobs"), json!([{"state": "succeeded"}, {"state": "succeeded"}]));
    assert_eq!(rig.read("second"), "ran\n");
}
