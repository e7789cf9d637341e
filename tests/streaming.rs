//! `run`, `logs -f` and `wait`, which stay connected.

use crate::harness::*;

#[test]
fn run_streams_both_outputs_and_exits_with_the_commands_status() {
    let rig = Rig::new(ONE_CPU);
    let gate = rig.gate();
    let run =
        rig.spawn_job("run", &format!("echo early; echo warning >&2; {gate}; echo late; exit 7"));
    run.await_stdout("early");
    run.await_stderr("warning");
    gate.open();
    let outcome = run.finish();
    assert_eq!(
        (outcome.status, &*outcome.stdout, &*outcome.stderr),
        (Some(7), "early\nlate\n", "warning\n")
    );
    assert_eq!(rig.spawn_job("run", "kill -9 $$").finish().status, Some(137));
    assert_has(&rig.json("run echo hi"), json!({"state": "succeeded", "stdout": "hi\n"}));
    assert_eq!(rig.ok("run head -c 3000000 /dev/zero").len(), 3_000_000);
}

#[test]
fn run_says_why_it_waits() {
    let rig = Rig::new(ONE_CPU);
    rig.submit("", FOREVER);
    let run = rig.spawn("run echo done");
    run.await_stderr("job 2 waits on no_room");
    rig.ok("cancel 1");
    assert_eq!(run.finish().ok(), "done\n");
}

#[test]
fn interrupting_run_cancels_its_job() {
    let rig = Rig::new(ONE_CPU);
    let run =
        rig.spawn_job("run", "trap 'echo bye; exit' TERM; echo up; while :; do sleep 0.1; done");
    run.await_stdout("up");
    let waiting = rig.spawn("run true");
    waiting.await_stderr("no_room");
    for (job, client, output) in [(2, waiting, ""), (1, run, "up\nbye\n")] {
        client.signal(Signal::INT);
        let outcome = client.finish();
        assert_eq!((outcome.status, &*outcome.stdout), (Some(130), output));
        assert_has(&rig.job(job), json!({"state": "killed"}));
    }
}

#[test]
fn run_cancels_its_job_when_nobody_reads_on() {
    let rig = Rig::new(ONE_CPU);
    let outcome = rig.shell(r#""$0" run sh -c 'while echo y; do sleep 0.01; done' | head -1"#);
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("y\n", ""));
    rig.await_job(1, json!({"state": "killed"}));
}

#[test]
fn clients_ride_out_a_stop_and_a_crash() {
    for signal in [Signal::TERM, Signal::KILL] {
        let mut rig = Rig::new(ONE_CPU);
        let gate = rig.gate();
        let run = rig.spawn_job("run", &format!("echo before; {gate}; echo after; exit 4"));
        run.await_stdout("before");
        let (logs, history) = (rig.spawn("logs -f 1"), rig.spawn("history --job 1 -f"));
        logs.await_stdout("before");
        history.await_stdout("started");
        rig.stop(signal);
        gate.open();
        rig.start();
        let outcome = run.finish();
        assert_eq!((outcome.status, &*outcome.stdout), (Some(4), "before\nafter\n"));
        assert_eq!(logs.finish().ok(), "before\nafter\n");
        assert_eq!(history.finish().ok(), rig.ok("history --job 1"));
    }
}

#[test]
fn an_arrays_output_is_neither_lost_nor_repeated_across_a_restart() {
    let mut rig = Rig::new(FOUR_CPUS);
    let gate = rig.gate();
    let script = format!("echo before $ALLOT_TASK_ID; {gate}; echo after $ALLOT_TASK_ID");
    let run = rig.spawn_job("run --array 1-2", &script);
    wait_until("both tasks' output", || run.stdout().lines().count() == 2);
    rig.stop(Signal::KILL);
    gate.open();
    rig.start();
    let output = run.finish().ok();
    let mut lines: Vec<_> = output.lines().collect();
    lines.sort_unstable();
    assert_eq!(lines, ["after 1", "after 2", "before 1", "before 2"]);
}

#[test]
fn run_can_be_interrupted_while_the_daemon_is_away() {
    let mut rig = Rig::new(ONE_CPU);
    let run = rig.spawn_job("run", &format!("echo up; {FOREVER}"));
    run.await_stdout("up");
    rig.stop(Signal::KILL);
    run.signal(Signal::INT);
    let outcome = run.finish();
    assert_eq!(outcome.status, Some(130));
    assert_contains(&outcome.stderr, &["job 1 is not cancelled"]);
}
