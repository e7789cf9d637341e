//! Sinks that fail are restarted, and catch up.

use std::fs;
use std::process::Command;
use std::time::Duration;

use allot_sink_host::{SinkSettings, SinkState};
use rustix::process::Signal;
use serde_json::json;

use crate::rig::{Rig, entry, signal, wait_until};

const IMPATIENT: Duration = Duration::from_secs(1);

fn recovers_from(fault: &str, expected_error: &str) {
    let mut rig = Rig::new();
    rig.install("faulty", "faulty");
    let mut entry = entry(json!({"fault": fault, "at": 500}));
    if fault == "hang" {
        entry.stall_timeout = IMPATIENT;
    }
    // Until the entry applies, the sink runs without one.
    rig.configure("faulty", SinkSettings { enabled: false, ..entry.clone() });
    rig.wait_for("faulty", |status| status.state == SinkState::Disabled);
    rig.configure("faulty", entry);
    rig.add_events(1000);
    let status = rig.wait_for("faulty", |status| status.cursor == 1000);
    assert!(status.restarts > 0);
    assert!(status.last_error.as_ref().unwrap().contains(expected_error), "{status:?}");
    rig.assert_each_event_once("faulty.jsonl");
    assert_eq!(rig.caught_up("history").restarts, 0);
}

#[test]
fn an_error() {
    recovers_from("error", "an error on purpose");
}

#[test]
fn a_panic() {
    recovers_from("panic", "panicked: a panic on purpose");
}

#[test]
fn a_segfault() {
    recovers_from("segfault", "SIGSEGV");
}

#[test]
fn a_hang() {
    recovers_from("hang", "no progress for 1s");
}

#[test]
fn a_slow_sink_catches_up_on_more_than_it_can_take_in_one_timeout() {
    let mut rig = Rig::new();
    rig.configure(
        "slow",
        SinkSettings { stall_timeout: IMPATIENT, ..entry(json!({"fault": "slow"})) },
    );
    rig.wait_for("slow", |status| status.state == SinkState::WaitingForPlugin);
    rig.install("faulty", "slow");
    rig.add_events(250);
    rig.caught_up("slow");
    rig.assert_each_event_once("slow.jsonl");
}

#[test]
fn kills_and_an_overwrite_in_place_lose_and_repeat_nothing() {
    let rig = Rig::new();
    let plugin = rig.install("jsonl", "jsonl");
    for round in 0..6 {
        let before = rig.wait_for("jsonl", |status| status.state == SinkState::Running);
        let size = || fs::metadata(rig.path("events.jsonl")).unwrap().len();
        let size_before = size();
        rig.add_events(10_000);
        wait_until("it is writing", || size() > size_before);
        if round == 3 {
            fs::write(&plugin, fs::read(&plugin).unwrap()).unwrap();
        } else {
            signal(before.pid, Signal::KILL);
        }
        rig.wait_for("jsonl", |status| status.pid != before.pid);
    }
    assert_eq!(rig.caught_up("jsonl").restarts, 5);
    rig.assert_each_event_once("events.jsonl");
}

#[test]
fn a_frozen_host_drops_records_and_does_not_outlast_a_shutdown() {
    let rig = Rig::new();
    let record = json!({"time_ms": 0, "queues": [], "padding": "x".repeat(100_000)}).to_string();
    rig.wait_for("csv", |status| status.state == SinkState::Idle);
    rig.supervisor.record("queuestate", &record);
    let pid = rig.caught_up("csv").pid;
    signal(pid, Signal::STOP);
    for _ in 0..100 {
        rig.supervisor.record("queuestate", &record);
    }
    assert!(rig.status("csv").unwrap().dropped > 50);
    rig.supervisor.shutdown();
    wait_until("the host is gone", || !fs::exists(format!("/proc/{}", pid.unwrap())).unwrap());
}

/// This test runs a second time as the daemon, which freezes a host and then kills itself.
#[test]
fn a_frozen_host_dies_with_the_daemon() {
    const PID_FILE: &str = "ALLOT_TEST_HOST_PID_FILE";
    if let Some(pid_file) = std::env::var_os(PID_FILE) {
        let rig = Rig::new();
        let host = rig.caught_up("history").pid;
        fs::write(pid_file, host.unwrap().to_string()).unwrap();
        signal(host, Signal::STOP);
        signal(Some(std::process::id()), Signal::KILL);
    }
    let dir = tempfile::tempdir().unwrap();
    let pid_file = dir.path().join("pid");
    let mut daemon = Command::new(std::env::current_exe().unwrap());
    daemon.arg("a_frozen_host_dies_with_the_daemon").env(PID_FILE, &pid_file);
    daemon.env("TMPDIR", dir.path()).output().unwrap();
    let stat = format!("/proc/{}/stat", fs::read_to_string(pid_file).unwrap());
    wait_until("the host is dead", || {
        fs::read_to_string(&stat).map_or(true, |s| s.contains(") Z "))
    });
}
