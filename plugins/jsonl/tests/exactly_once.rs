use std::fs::{self, OpenOptions};
use std::io::Write;
use std::ops::RangeInclusive;
use std::path::Path;

use allot_plugin_api::serde_json::{self, Value, json};
use allot_plugin_api::testing::Harness;
use allot_sink_jsonl::Jsonl;

/// One life of the sink, which ends without a flush.
fn deliver(dir: &Path, seqs: RangeInclusive<u64>) {
    let mut sink = Harness::open::<Jsonl>(json!({"max_size": "1Ki"}), dir).unwrap();
    sink.events(seqs.map(|seq| json!({"seq": seq}))).unwrap();
    sink.snapshot(json!({"seq": 1_000_000, "time": "2030-01-01T00:00:00.000Z"})).unwrap();
}

fn seqs_written(dir: &Path) -> Vec<u64> {
    let files = fs::read_dir(dir).unwrap();
    let text: String =
        files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let lines = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let mut seqs: Vec<_> = lines.filter_map(|line| line["seq"].as_u64()).collect();
    seqs.sort();
    seqs
}

#[test]
fn a_torn_last_line_is_written_again_whole() {
    let dir = tempfile::tempdir().unwrap();
    deliver(dir.path(), 1..=3);
    let mut file = OpenOptions::new().append(true).open(dir.path().join("events.jsonl")).unwrap();
    file.write_all(br#"{"seq":4,"time":"2026-01-01T00:00:00.000Z"}"#).unwrap();
    deliver(dir.path(), 2..=5);
    assert_eq!(seqs_written(dir.path()), [1, 2, 3, 4, 5]);
}

#[test]
fn a_crash_in_the_middle_of_a_roll_repeats_nothing() {
    let dir = tempfile::tempdir().unwrap();
    deliver(dir.path(), 1..=100);
    let rolled = dir.path().join("events.jsonl.2026-01-01.000999");
    fs::rename(dir.path().join("events.jsonl"), rolled).unwrap();
    deliver(dir.path(), 1..=120);
    assert_eq!(seqs_written(dir.path()), Vec::from_iter(1..=120));
}

#[test]
fn a_new_journal_is_not_taken_for_repeats() {
    let dir = tempfile::tempdir().unwrap();
    deliver(dir.path(), 1..=2);
    let mut sink = Harness::open::<Jsonl>(json!({}), dir.path()).unwrap();
    sink.events([json!({"seq": 1, "time": "2026-02-01T00:00:00.000Z"})]).unwrap();
    assert_eq!(seqs_written(dir.path()), [1, 1, 2]);
}

#[test]
fn lines_from_a_clock_that_was_far_ahead_hide_no_later_event() {
    let dir = tempfile::tempdir().unwrap();
    let mut sink = Harness::open::<Jsonl>(json!({}), dir.path()).unwrap();
    sink.events([json!({"seq": 9, "time": "2999-01-01T00:00:00.000Z"})]).unwrap();
    drop(sink);
    deliver(dir.path(), 1..=2);
    assert_eq!(seqs_written(dir.path()), [1, 2, 9]);
}

#[test]
fn two_sinks_cannot_share_a_file() {
    let dir = tempfile::tempdir().unwrap();
    let _first = Harness::open::<Jsonl>(json!({}), dir.path()).unwrap();
    let error = Harness::open::<Jsonl>(json!({}), dir.path()).err().unwrap().to_string();
    assert!(error.ends_with("events.jsonl: another sink writes to this file"), "{error}");
}
