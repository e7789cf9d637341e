use std::fs;
use std::path::Path;

use allot_history::History;
use allot_plugin_api::Gap;
use allot_plugin_api::serde_json::json;
use allot_plugin_api::testing::Harness;

fn open(state_dir: &Path) -> Harness {
    Harness::open::<History>(json!({}), state_dir).unwrap()
}

fn written(state_dir: &Path) -> String {
    fs::read_to_string(state_dir.join("history.log")).unwrap()
}

#[test]
fn an_action_stands_on_one_line_at_once_whatever_its_text() {
    let dir = tempfile::tempdir().unwrap();
    let mut history = open(dir.path());
    let message = "job 1 (é\n\r\u{1b}[2J\u{85}\u{202e}) started";
    history.events([json!({"seq": 7, "type": "task_started", "message": message})]).unwrap();
    assert_eq!(
        written(dir.path()),
        "2026-01-01T00:00:00.000Z #7 task_started: job 1 (é\\n\\r\\u{1b}[2J\\u{85}\\u{202e}) started\n"
    );
}

#[test]
fn a_snapshot_shows_queues_and_users() {
    let dir = tempfile::tempdir().unwrap();
    let used = json!({"cpu": 1.5, "gpu": 0, "memory": 1 << 30});
    let user = json!({"name": "a\nb", "used": used, "running_tasks": 2, "pending_tasks": 3});
    let queue = json!({
        "path": "root.a", "capacity": {"cpu": 4}, "max": {"cpu": 8}, "used": used, "users": [user],
        "pending": {"cpu": 3}, "running_tasks": 2, "pending_tasks": 3, "running_jobs": 1, "new": 1,
    });
    let snapshot = json!({"time": "T", "seq": 9, "live_jobs": 1, "queues": [queue]});
    open(dir.path()).snapshot(snapshot).unwrap();
    assert_eq!(
        written(dir.path()),
        "T snapshot: after event 9; live jobs 1\n\
         T snapshot queue root.a: used cpu 1.5, memory 1.0 GiB; capacity cpu 4; max cpu 8; \
         reserved none; pending cpu 3; tasks 2 running, 3 pending; jobs 1 running, 0 pending\n\
         T snapshot user a\\nb in root.a: used cpu 1.5, memory 1.0 GiB; tasks 2 running, 3 pending\n"
    );
}

#[test]
fn repeats_are_dropped_past_snapshots_and_gaps() {
    let dir = tempfile::tempdir().unwrap();
    let mut history = open(dir.path());
    history.events([json!({"seq": 1}), json!({"seq": 2})]).unwrap();
    history.snapshot(json!({"time": "2026-01-01T00:00:01.000Z", "seq": 50})).unwrap();
    history.gap(Gap { first: 3, last: 4 }).unwrap();
    drop(history);
    open(dir.path()).events([1, 2, 5].map(|seq| json!({"seq": seq}))).unwrap();
    let text = written(dir.path());
    let second_words: Vec<_> = text.lines().filter_map(|line| line.split(' ').nth(1)).collect();
    assert_eq!(second_words, ["#1", "#2", "snapshot:", "gap:", "#5"]);
}
