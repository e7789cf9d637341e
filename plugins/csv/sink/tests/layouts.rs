use std::fs;

use allot_csv::{Csv, QUEUE_STATE};
use allot_plugin_api::serde_json::{Value, json};
use allot_plugin_api::testing::Harness;

fn record(first_queue: &str) -> Value {
    let pair = |mib: u64, cpu: f64| json!({"memory": mib << 20, "cpu": cpu});
    json!({"time_ms": 1401955027603_u64, "queues": [
        {"path": "root.b", "used": pair(3072, 0.5)},
        {"path": first_queue, "used": pair(1, 2.0), "pending": pair(3, 4.0), "guarantee": pair(5, 6.0),
         "ideal": pair(7, 8.0), "excess": pair(9, 10.0), "target": pair(11, 12.0)},
    ]})
}

fn written(settings: Value, record: Value) -> String {
    let dir = tempfile::tempdir().unwrap();
    let mut csv = Harness::open::<Csv>(settings, dir.path()).unwrap();
    csv.flush().unwrap();
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0, "no file before the first record");
    csv.record(QUEUE_STATE, record).unwrap();
    fs::read_to_string(dir.path().join("queuestate.csv")).unwrap()
}

#[test]
fn the_default_is_a_header_and_a_row_for_each_queue() {
    assert_eq!(
        written(json!({}), record("root.a")),
        "time,queue,used_memory_mb,used_cpu,pending_memory_mb,pending_cpu,guarantee_memory_mb,\
         guarantee_cpu,ideal_memory_mb,ideal_cpu,excess_memory_mb,excess_cpu,target_memory_mb,target_cpu\n\
         2014-06-05T07:57:07.603Z,root.a,1,2,3,4,5,6,7,8,9,10,11,12\n\
         2014-06-05T07:57:07.603Z,root.b,3072,0.5,0,0,0,0,0,0,0,0,0,0\n"
    );
}

#[test]
fn the_other_layout_is_yarns_line() {
    assert_eq!(
        written(json!({"layout": "yarn"}), record("root.a")),
        " QUEUESTATE: 1401955027603, root.a, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, \
         root.b, 3072, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0\n"
    );
}

#[test]
fn a_formula_stays_text() {
    let text = written(json!({}), record("=SUM(1,\n\"2\")"));
    assert!(text.contains("Z,\"'=SUM(1, \"\"2\"\")\",1,2,"), "{text}");
}

#[test]
fn every_rolled_file_has_the_header() {
    let dir = tempfile::tempdir().unwrap();
    let mut csv = Harness::open::<Csv>(json!({"max_size": 500}), dir.path()).unwrap();
    for _ in 0..10 {
        csv.record(QUEUE_STATE, record("root.a")).unwrap();
    }
    let files = fs::read_dir(dir.path()).unwrap();
    let texts: Vec<_> =
        files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    assert!(texts.len() > 1 && texts.iter().all(|text| text.starts_with("time,queue,")));
    assert_eq!(texts.iter().map(|text| text.lines().count() - 1).sum::<usize>(), 20);
}
