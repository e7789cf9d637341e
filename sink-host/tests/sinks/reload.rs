//! Settings change while the daemon runs.

use std::time::Duration;

use allot_sink_host::{SinkSettings, SinkState};
use serde_json::json;

use crate::rig::{Rig, entry, launcher, wait_until};

#[test]
fn bad_settings_are_refused_by_sink_and_key() {
    let rig = Rig::new();
    rig.install("jsonl", "jsonl");
    for (sink, settings, expected) in [
        ("history", json!({"pth": "a"}), "sinks.history: pth: unknown field"),
        ("csv", json!({"layout": "tsv"}), "sinks.csv: layout: unknown variant"),
        ("jsonl", json!({"max_size": "big"}), "sinks.jsonl: max_size: "),
        ("../up", json!({}), "sinks.../up: a name has"),
    ] {
        let mut bad = rig.settings.clone();
        bad.sinks.insert(sink.to_owned(), entry(settings));
        for refusal in [launcher().check(&bad), rig.supervisor.check(&bad)] {
            let refusal = format!("{:#}", refusal.unwrap_err());
            assert!(refusal.starts_with(expected), "{refusal}");
        }
    }
}

#[test]
fn only_a_sink_whose_own_settings_change_gets_a_new_host() {
    let mut rig = Rig::new();
    rig.install("jsonl", "jsonl");
    let (history, jsonl) = (rig.caught_up("history"), rig.caught_up("jsonl"));
    let snapshot_interval = Some(Duration::from_millis(1));
    rig.configure("history", SinkSettings { snapshot_interval, ..entry(json!({})) });
    rig.configure("jsonl", entry(json!({"path": "new/place.jsonl"})));
    rig.wait_for("jsonl", |status| status.pid != jsonl.pid);
    rig.add_events(3);
    assert_eq!(rig.caught_up("jsonl").restarts, 0);
    rig.assert_each_event_once("new/place.jsonl");
    wait_until("the new interval applies", || rig.read("history.log").contains("snapshot"));
    assert_eq!(rig.caught_up("history").pid, history.pid);
}

#[test]
fn a_disabled_sink_catches_up_when_enabled() {
    let mut rig = Rig::new();
    rig.caught_up("history");
    rig.configure("history", SinkSettings { enabled: false, ..SinkSettings::default() });
    rig.wait_for("history", |status| status.state == SinkState::Disabled);
    rig.add_events(3);
    rig.configure("history", SinkSettings::default());
    rig.caught_up("history");
    assert_eq!(rig.read("history.log").matches(" #").count(), 3);
}

#[test]
fn an_entry_waits_for_its_plugin_and_replaces_the_plugins_own_sink() {
    let mut rig = Rig::new();
    rig.configure("audit", SinkSettings { plugin: Some("jsonl".into()), ..entry(json!({})) });
    let waiting = rig.wait_for("audit", |status| status.plugin == "jsonl");
    assert_eq!(waiting.state.to_string(), "waiting_for_plugin");
    rig.install("jsonl", "jsonl");
    rig.caught_up("audit");
    assert_eq!(rig.status("jsonl"), None);
}

#[test]
fn settings_that_flip_back_and_forth_are_no_failure_and_lose_nothing() {
    let mut rig = Rig::new();
    rig.caught_up("history");
    for round in 0..300 {
        rig.configure("history", entry(json!({"max_total": format!("{}Gi", 1 + round % 2)})));
        rig.add_events(1);
        if round % 20 == 0 {
            rig.caught_up("history");
        }
    }
    let history = rig.caught_up("history");
    assert_eq!((history.restarts, history.last_error), (0, None));
    assert_eq!(rig.read("history.log").matches(" #").count(), 300);
}
