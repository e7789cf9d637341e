//! Finding a few among many: searching jobs, the latest events, and what runs on a node.

use crate::harness::*;

fn get(rig: &Rig, path: &str) -> Value {
    let (status, body) = rig.ask_port("localhost", &format!("GET /api/v1/{path}"));
    assert_eq!(status, 200, "{body}");
    serde_json::from_str(&body).unwrap()
}

#[test]
fn jobs_are_found_by_a_part_of_the_name_or_by_id() {
    let rig = Rig::new(ONE_CPU);
    rig.ok("run --name Nightly-Build true");
    for name in ["rebuild", "100%", "other"] {
        rig.submit(&format!("--name {name}"), FOREVER);
    }
    assert_has(&rig.json("jobs --search BUILD"), json!([{"id": 1}, {"id": 2}]));
    assert_has(&rig.json("jobs --search build --state live"), json!([{"id": 2}]));
    assert_has(&rig.json("jobs --search %"), json!([{"id": 3}]));
    assert_has(&rig.json("jobs --search 4"), json!([{"id": 4}]));
    assert_has(&get(&rig, "jobs?state=running&limit=1"), json!({"jobs": [{"id": 2}]}));
    assert_has(
        &get(&rig, "jobs?state=pending&limit=2&before=4"),
        json!({"jobs": [{"id": 3}], "next": null}),
    );
}

#[test]
fn the_last_events_are_the_end_of_the_whole_history() {
    let rig = Rig::new(TWO_QUEUES);
    rig.ok("run -q a --array 1-3 true");
    rig.ok("run -q b --no-output --array 1-2200 true");
    for filter in ["", "-q a", "--job 1", "--job 2", "--type job_submitted,job_finished"] {
        let all = rig.history(filter);
        for count in [1, 3, 700, 10_000] {
            let last = rig.history(&format!("{filter} --last {count}"));
            assert!(last == all[all.len().saturating_sub(count)..], "{filter} --last {count}");
        }
    }
    assert_eq!(rig.history("--type job_submitted,job_finished").len(), 4);
    let (_, page) = rig.ask_port("localhost", "GET /api/v1/history?last=2&before_seq=10");
    let page: Vec<Value> = page.lines().map(|line| line.parse().unwrap()).collect();
    assert_has(&page.into(), json!([{"seq": 8}, {"seq": 9}]));
}

#[test]
fn a_node_lists_its_tasks_by_job() {
    let rig = Rig::new(FOUR_CPUS);
    rig.submit("--name wide --array 1-9 --cpu 1.5", FOREVER);
    let node = rig.json("nodes")[0]["name"].as_str().unwrap().to_owned();
    assert_has(
        &get(&rig, &format!("nodes/{node}/tasks")),
        json!([{"job": 1, "name": "wide", "tasks": 2, "used": {"cpu": 3}}]),
    );
    assert_eq!(rig.ask_port("localhost", "GET /api/v1/nodes/none/tasks").0, 404);
}

#[test]
fn a_report_can_stop_at_a_depth() {
    let rig = Rig::new("queues: {a: {queues: {b: {queues: {c: {}}}}}}");
    let two = |top: &str, child: &str| json!({"queues": [{"path": top}, {"path": child}]});
    assert_has(&get(&rig, "report?depth=1"), two("root", "root.a"));
    assert_has(&get(&rig, "report?depth=1&queue=a"), two("root.a", "root.a.b"));
}

#[test]
fn a_wait_for_changes_ends_with_the_next_event() {
    let rig = Rig::new(ONE_CPU);
    let seq = rig.history("--last 1")[0]["seq"].as_u64().unwrap();
    assert_eq!(get(&rig, &format!("changes?after_seq={seq}&wait_ms=1"))["seq"], seq);
    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| get(&rig, &format!("changes?after_seq={seq}")));
        rig.ok("run true");
        assert!(waiter.join().unwrap()["seq"].as_u64().unwrap() > seq);
    });
}
