//! Events, snapshots and records reach healthy sinks.

use std::fs;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use allot_sink_host::{SinkSettings, SinkState};

use crate::rig::{Rig, log, wait_until};

#[test]
fn a_cursor_outlives_the_daemon_and_log_lines_reach_it() {
    let mut rig = Rig::new();
    rig.install("count", "count");
    rig.add_events(5000);
    rig.caught_up("count");
    assert_eq!(rig.read("count.count"), "5000");
    rig.restart();
    rig.add_events(7);
    rig.caught_up("count");
    assert_eq!(rig.read("count.count"), "7");
    let is_passed_on = |line: &str| line.contains("INFO") && line.contains(": counting from zero");
    wait_until("the plugin's line is logged", || log().lines().any(is_passed_on));
}

#[test]
fn a_cursor_beyond_the_journal_starts_over() {
    let mut rig = Rig::new();
    rig.install("count", "count");
    rig.add_events(50);
    rig.caught_up("count");
    rig.daemon.synced.store(3, SeqCst);
    rig.restart();
    rig.caught_up("count");
    assert_eq!(rig.read("count.count"), "3");
}

#[test]
fn a_shutdown_delivers_what_is_left() {
    let rig = Rig::new();
    rig.caught_up("history");
    rig.add_events(10);
    rig.supervisor.shutdown();
    assert!(rig.read("history.log").contains(" #10 task_started: "));
}

#[test]
fn a_gap_is_reported_and_counted_but_not_to_a_new_sink() {
    let rig = Rig::new();
    rig.add_events(10);
    rig.caught_up("history");
    fs::write(rig.path("oldest"), "31").unwrap();
    rig.add_events(30);
    let history = rig.wait_for("history", |status| status.lag == 0 && status.gaps > 0);
    assert_eq!((history.gaps, history.missed), (1, 20));
    assert!(rig.read("history.log").contains("gap: retention removed events 11 to 30"));
    rig.install("count", "count");
    assert_eq!(rig.caught_up("count").gaps, 0);
    assert_eq!(rig.read("count.count"), "10");
}

#[test]
fn an_idle_daemon_gives_one_snapshot_and_then_none() {
    let mut rig = Rig::new();
    let snapshot_interval = Some(Duration::from_millis(1));
    rig.configure("history", SinkSettings { snapshot_interval, ..SinkSettings::default() });
    let snapshots = || rig.read("history.log").matches("snapshot:").count();
    wait_until("one snapshot is written", || snapshots() == 1);
    // Loading a plugin lets many intervals pass.
    rig.install("count", "count");
    rig.caught_up("count");
    assert_eq!(rig.daemon.snapshots_asked.load(SeqCst), 1);
    rig.daemon.has_live_jobs.store(true, SeqCst);
    rig.add_events(1);
    wait_until("snapshots recur", || snapshots() > 3);
    assert!(rig.read("history.log").lines().nth(1).unwrap().contains(" #1 "));
}

#[test]
fn csv_has_no_process_and_no_file_until_its_first_record() {
    let rig = Rig::new();
    rig.add_events(10);
    rig.supervisor.record("other", "{}");
    rig.caught_up("history");
    let csv = rig.wait_for("csv", |status| status.state == SinkState::Idle);
    assert_eq!((csv.pid, csv.lag, rig.path("queuestate.csv").exists()), (None, 0, false));
    rig.supervisor.record("queuestate", r#"{"time_ms": 0, "queues": [{"path": "root.a"}]}"#);
    wait_until("the row is written", || rig.read("queuestate.csv").contains("Z,root.a,0,"));
}

#[test]
fn a_plugin_built_on_the_first_interface_gets_what_it_expects() {
    let rig = Rig::new();
    rig.install("first_abi", "old");
    rig.add_events(1);
    rig.caught_up("old");
    fs::write(rig.path("oldest"), "3").unwrap();
    rig.add_events(2);
    rig.supervisor.record("queuestate", "[1]");
    for line in [
        r#"open {} {"name":"old","state_dir":"#,
        "event 1 1767225600000 task_started task 17 of job",
        r#"gap {"first":2,"last":2}"#,
        "record:queuestate [1]",
        "snapshot {",
        "flush {}",
    ] {
        wait_until(line, || rig.read("first_abi.log").lines().any(|got| got.starts_with(line)));
    }
}
