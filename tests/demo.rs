//! `allot demo`.

use crate::harness::*;
use std::net::TcpStream;
use std::process::Command;

/// Its temporary folder is made in `state`, which is also what marks a process as the rig's.
fn demo(rig: &Rig) -> Command {
    std::fs::create_dir(rig.path("state")).unwrap();
    let mut demo = rig.command("demo");
    demo.env("TMPDIR", rig.path("state"));
    demo
}

#[track_caller]
fn assert_nothing_is_left(rig: &Rig) {
    assert_eq!(rig.started_processes(), [0; 0]);
    assert_eq!(std::fs::read_dir(rig.path("state")).unwrap().count(), 0);
}

#[test]
fn the_demo_tells_its_story_and_leaves_nothing() {
    let rig = Rig::stopped("");
    let story = Process::spawn(&mut demo(&rig)).finish().ok();
    assert_nothing_is_left(&rig);
    assert_contains(
        &story,
        &[
            "The console is at http://127.0.0.1:",
            "waits on no_room",
            "borrowed by root.research (using 8 cpu with a capacity of 4)",
            "Reloaded, with these changes",
            "It preempted 4 tasks",
            "succeeded",
        ],
    );
}

#[test]
fn at_a_terminal_the_demo_stays_until_ctrl_c() {
    let rig = Rig::stopped("");
    let mut screen = Screen::run(demo(&rig));
    screen.expect("echo hello");
    let drawn = screen.text();
    let after = |part| drawn.split_once(part).unwrap().1.split_whitespace().next().unwrap();
    TcpStream::connect(after("http://")).unwrap();
    let jobs = format!("jobs --state-dir {}", after("--state-dir "));
    wait_until("more work", || rig.ok(&jobs).contains("import"));
    screen.signal(Signal::INT);
    assert_eq!(screen.finish(), Some(0));
    assert_nothing_is_left(&rig);
}

#[test]
fn a_demo_that_is_cut_short_leaves_nothing() {
    for (signal, seen) in [(Signal::INT, "$ allot queues"), (Signal::HUP, "The console is at")] {
        let rig = Rig::stopped("");
        let demo = Process::spawn(&mut demo(&rig));
        demo.await_stdout(seen);
        demo.signal(signal);
        assert_contains(&demo.finish().ok(), &["The demo has ended"]);
        assert_nothing_is_left(&rig);
    }
    let rig = Rig::stopped("");
    rig.shell(
        r#"mkdir state; umask 0; TMPDIR=$ALLOT_STATE_DIR "$0" demo | grep -q 'allot queues'"#,
    )
    .ok();
    assert_nothing_is_left(&rig);
}

#[test]
fn a_demo_that_is_killed_leaves_nothing() {
    let rig = Rig::stopped("");
    let demo = Process::spawn(&mut demo(&rig));
    demo.await_stdout("$ allot queues");
    demo.signal(Signal::KILL);
    wait_until("its processes to end", || rig.started_processes().is_empty());
    assert_nothing_is_left(&rig);
}
