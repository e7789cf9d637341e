//! Sinks, fed by the real daemon.

use crate::harness::*;
use allot_sink_fixtures::{install, library};

const PLUGINS: &str = "resources: {cpu: 4}\nplugin_dir: ../../plugins\n";

/// Waits until the sink has every event, and checks that its file has each once.
#[track_caller]
pub fn assert_complete(rig: &Rig, sink: &str, file: &str) {
    let last = rig.history("").last().unwrap()["seq"].as_u64().unwrap();
    rig.await_sink(sink, json!({"cursor": last, "lag": 0}));
    let seq = |line: &str| match line.parse::<Value>() {
        Ok(event) => event["seq"].as_u64(),
        Err(_) => line.split(' ').nth(1)?.strip_prefix('#')?.parse().ok(),
    };
    assert_consecutive(rig.read(&format!("state/{file}")).lines().filter_map(seq), last);
}

#[track_caller]
fn await_new_host(rig: &Rig, sink: &str, old: Option<u64>) -> u64 {
    let mut pid = None;
    wait_until("a new host", || {
        let status = rig.sink(sink);
        pid = status["pid"].as_u64();
        status["state"] == "running" && pid.is_some() && pid != old
    });
    pid.unwrap()
}

#[test]
fn history_is_on_by_default_and_the_log_has_no_decisions() {
    let mut rig = Rig::new(ONE_CPU);
    rig.ok("run --name notable --array 1-20 true");
    assert_complete(&rig, "history", "history.log");
    assert_contains(&rig.read("state/history.log"), &["job_submitted", "notable", "task_started"]);
    assert_contains(&rig.ok("sinks"), &["history", "running", "csv", "idle"]);
    let log = rig.stop(Signal::TERM).stderr;
    assert!(log.lines().count() < 10 && !log.contains("notable"), "{log}");
}

#[test]
fn snapshots_end_with_one_of_the_idle_daemon() {
    let rig = Rig::new(&format!("{ONE_CPU}sinks: {{history: {{snapshot_interval: 0.1s}}}}"));
    rig.submit("", FOREVER);
    rig.await_file("state/history.log", "snapshot user");
    rig.await_file("state/history.log", "snapshot queue root.default: used cpu 1");
    rig.ok("cancel 1");
    rig.allot("wait 1").fails(&[]);
    let idle = format!("after event {}; live jobs 0", rig.history("").len());
    rig.await_file("state/history.log", &idle);
    // A second daemon with the same interval tells when several have passed.
    let clock = Rig::new(&rig.read(Rig::CONFIG));
    clock.submit("", FOREVER);
    clock.await_more_snapshots();
    assert_eq!(rig.read("state/history.log").matches(&idle).count(), 1);
}

#[test]
fn a_plugin_is_dropped_in_replaced_and_removed_live() {
    let rig = Rig::new(PLUGINS);
    rig.ok("run true");
    let file = install("jsonl", &rig.path("plugins"), "jsonl");
    let first = await_new_host(&rig, "jsonl", None);
    assert_complete(&rig, "jsonl", "events.jsonl");
    let written: Vec<Value> =
        rig.read("state/events.jsonl").lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(written, rig.history(""));

    install("wrong_abi", &rig.path("plugins"), "jsonl");
    wait_until("the refusal", || rig.sink("jsonl")["last_error"].is_string());
    assert_has(&rig.sink("jsonl"), json!({"state": "running", "pid": first}));
    assert_contains(&rig.ok("sinks"), &["Last error of jsonl"]);

    install("count", &rig.path("plugins"), "jsonl");
    await_new_host(&rig, "jsonl", Some(first));
    rig.ok("run true");
    rig.await_file("state/jsonl.count", "4");

    std::fs::remove_file(file).unwrap();
    wait_until("the sink to go", || rig.sink("jsonl").is_null());
}

#[test]
fn no_event_is_missed_or_repeated_whatever_befalls_the_hosts() {
    let mut rig = Rig::stopped(&format!(
        "{PLUGINS}sinks:\n  killed: {{plugin: jsonl, path: killed}}\n  frozen: {{plugin: jsonl, path: frozen, stall_timeout: 1s}}"
    ));
    install("jsonl", &rig.path("plugins"), "jsonl");
    let overwritten = install("jsonl", &rig.path("plugins"), "overwritten");
    rig.start();
    let frozen = await_new_host(&rig, "frozen", None);
    send_signal(frozen, Signal::STOP);
    let mut host = None;
    for round in 0..6 {
        rig.submit("--array 1-150 --no-output", "true");
        host = Some(await_new_host(&rig, "killed", host));
        send_signal(host.unwrap(), Signal::KILL);
        if round == 2 {
            std::fs::write(&overwritten, std::fs::read(library("jsonl")).unwrap()).unwrap();
        }
    }
    await_new_host(&rig, "frozen", Some(frozen));
    assert!(rig.sink("killed")["restarts"].as_u64().unwrap() >= 5);
    rig.submit("--array 1-300 --no-output", "true");
    rig.crash_and_restart();
    rig.ok("wait 1 2 3 4 5 6 7");
    for (sink, file) in [
        ("killed", "killed"),
        ("frozen", "frozen"),
        ("overwritten", "events.jsonl"),
        ("history", "history.log"),
    ] {
        assert_complete(&rig, sink, file);
    }
}

#[test]
fn csv_writes_only_while_preemption_is_logged_at_debug() {
    let config = |log: &str, csv: &str| {
        format!(
            "{TWO_QUEUES}watch: false\npreemption: {{interval: 0.1s}}\nlog: {{{log}}}\n\
             sinks: {{csv: {{{csv}}}, history: {{snapshot_interval: 0.1s}}}}"
        )
    };
    let rig = Rig::new(&config("level: info", ""));
    rig.submit("-q a --array 1-3", FOREVER);
    rig.await_more_snapshots();
    assert!(!rig.path("state/queuestate.csv").exists());

    rig.reload(&config("level: debug", "")).ok();
    rig.await_file("state/queuestate.csv", "root.b");
    assert!(rig.read("state/queuestate.csv").starts_with("time,queue,used_memory_mb,used_cpu,"));
    assert_contains(&rig.read("state/queuestate.csv"), &[",root.a,0,3,"]);

    rig.reload(&config("preemption: debug", "layout: yarn, path: yarn.log")).ok();
    rig.await_file("state/yarn.log", "root.b");
    assert_contains(&rig.read("state/yarn.log"), &[" QUEUESTATE: ", ", root.a, 0, 3, "]);

    // In two steps, so that no record that is under way lands in the new file.
    for csv in ["layout: yarn, path: yarn.log", "path: silent.csv"] {
        rig.reload(&config("level: debug, preemption: info", csv)).ok();
        rig.await_more_snapshots();
    }
    rig.await_sink("csv", json!({"state": "idle"}));
    assert!(!rig.path("state/silent.csv").exists());
    assert!(!rig.log().contains("QUEUESTATE"));
}
