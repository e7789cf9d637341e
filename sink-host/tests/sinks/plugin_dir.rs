//! Plugins come, change and go while the daemon runs.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use allot_sink_fixtures::{install, library};
use allot_sink_host::SinkState;
use rustix::process::Signal;
use serde_json::json;

use crate::rig::{Rig, entry, signal, wait_until};

#[test]
fn dropping_loads_replacing_upgrades_and_removing_stops() {
    let rig = Rig::new();
    rig.caught_up("history");
    rig.add_events(3);
    let path = rig.install("jsonl", "mine");
    let first = rig.caught_up("mine");
    rig.assert_each_event_once("events.jsonl");

    rig.install("count", "mine");
    rig.wait_for("mine", |status| status.pid != first.pid);
    rig.add_events(2);
    let second = rig.caught_up("mine");
    assert_eq!((rig.read("mine.count").as_str(), second.restarts), ("2", 0));

    fs::remove_file(path).unwrap();
    let process = format!("/proc/{}", second.pid.unwrap());
    wait_until("it is gone", || rig.status("mine").is_none() && !fs::exists(&process).unwrap());
}

#[test]
fn the_folder_may_be_replaced() {
    let rig = Rig::new();
    rig.install("count", "first");
    rig.caught_up("first");
    install("count", &rig.path("lib/next"), "second");
    fs::rename(rig.path("lib/plugins"), rig.path("lib/old")).unwrap();
    fs::rename(rig.path("lib/next"), rig.path("lib/plugins")).unwrap();
    rig.caught_up("second");
    rig.install("count", "third");
    rig.caught_up("third");
    assert_eq!(rig.status("first"), None);
}

#[test]
fn a_bad_file_is_refused_in_one_line_and_the_running_version_goes_on() {
    let rig = Rig::new();
    let path = rig.install("jsonl", "jsonl");
    let pid = rig.caught_up("jsonl").pid;
    let good = fs::read(&path).unwrap();
    let mut no_plugin = good.clone();
    let symbol = b"_1as_0lib_1header";
    let found = good.windows(symbol.len()).position(|window| window == symbol);
    no_plugin[found.unwrap()] = b'x';
    for (content, mode, cause) in [
        (&good[..100_000], 0o644, "it is truncated"),
        (b"", 0o644, "it is empty"),
        (b"some text", 0o644, "not a 64-bit shared library"),
        (&no_plugin, 0o644, "not an allot plugin"),
        (&fs::read(library("wrong_abi")).unwrap(), 0o644, "wrong ABI"),
        (&good, 0o666, "writable by other users"),
    ] {
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
        fs::write(&path, content).unwrap();
        let status =
            rig.wait_for("jsonl", |s| s.last_error.as_ref().is_some_and(|e| e.contains(cause)));
        assert_eq!((status.pid, status.last_error.unwrap().lines().count()), (pid, 1));
    }
    signal(pid, Signal::KILL);
    rig.wait_for("jsonl", |status| status.restarts == 1);
    rig.add_events(3);
    rig.caught_up("jsonl");
    rig.assert_each_event_once("events.jsonl");
}

#[test]
fn an_upgrade_that_rejects_the_settings_waits_for_ones_that_it_accepts() {
    let mut rig = Rig::new();
    rig.install("jsonl", "mine");
    rig.caught_up("mine");
    rig.configure("mine", entry(json!({"path": "old.jsonl"})));
    wait_until("the settings apply", || rig.path("old.jsonl").exists());
    let pid = rig.caught_up("mine").pid;

    rig.install("faulty", "mine");
    let refusal = rig.wait_for("mine", |status| status.last_error.is_some()).last_error.unwrap();
    assert!(refusal.contains("sinks.mine: path: unknown field"), "{refusal}");
    rig.add_events(3);
    let status = rig.caught_up("mine");
    assert_eq!((status.pid, status.restarts), (pid, 0));
    rig.assert_each_event_once("old.jsonl");

    rig.configure("mine", entry(json!({"always": false})));
    wait_until("the upgrade runs", || rig.path("mine.jsonl").exists());
    assert_eq!(rig.caught_up("mine").last_error, None);
}

#[test]
fn refused_and_misnamed_files_are_listed() {
    let rig = Rig::new();
    rig.install("wrong_abi", "wrong");
    fs::write(rig.path("lib/plugins/other.so"), "").unwrap();
    for (name, cause) in [("wrong", "wrong ABI"), ("other", "liballot_sink_NAME.so")] {
        let status = rig.wait_for(name, |status| status.state == SinkState::Refused);
        assert!(status.last_error.unwrap().contains(cause));
    }
}

#[test]
fn a_drop_in_takes_the_place_of_a_built_in_and_gives_it_back() {
    let rig = Rig::new();
    let runs_drop_in = |expected| {
        rig.wait_for("history", |status| {
            let maps =
                status.pid.and_then(|pid| fs::read_to_string(format!("/proc/{pid}/maps")).ok());
            status.state == SinkState::Running
                && maps.is_some_and(|maps| maps.contains("allot-plugin") == expected)
        });
        rig.add_events(2);
        rig.caught_up("history");
    };
    runs_drop_in(false);
    let path = rig.install("history", "history");
    runs_drop_in(true);
    fs::remove_file(path).unwrap();
    runs_drop_in(false);
    assert_eq!(rig.read("history.log").matches(" #").count(), 6);
}
