//! `allot report`.

use crate::harness::*;

fn millis(time: &Value) -> i64 {
    time.as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_millisecond()
}

fn stamp(millis: i64) -> String {
    jiff::Timestamp::from_millisecond(millis).unwrap().to_string()
}

fn queue(report: &Value, path: &str) -> Value {
    items(report["queues"].clone()).into_iter().find(|queue| queue["path"] == path).unwrap()
}

fn seconds(millis: i64) -> f64 {
    millis as f64 / 1000.0
}

#[test]
fn a_period_that_cuts_through_a_run_and_a_wait_is_exact_across_a_restart() {
    let mut rig = Rig::new(TWO_QUEUES);
    let gate = rig.gate();
    rig.submit("-q a --cpu 4", &gate.to_string());
    rig.submit("-q b", "true");
    rig.crash_and_restart();
    let since = millis(&rig.job(2)["submitted"]) + 1;
    wait_until("time to pass", || millis(&rig.json("report")["until"]) > since + 10);
    gate.open();
    rig.ok("wait 1 2");

    let (first, second) = (rig.job(1), rig.job(2));
    let until = millis(&first["finished"]) - 1;
    let part = rig.json(&format!("report --since {} --until {}", stamp(since), stamp(until)));
    let length = seconds(until - since);
    assert_has(
        &queue(&part, "root.a"),
        json!({"used_seconds": {"cpu": 4.0 * length}, "over_capacity_seconds": length, "capacity_used": 2,
               "utilisation": 1, "jobs": {"submitted": 0, "started": 0, "succeeded": 0}}),
    );
    assert_has(
        &queue(&part, "root.b"),
        json!({"waited": [{"code": "no_room", "seconds": length}], "under_capacity_seconds": length,
               "jobs": {"waiting": 1}, "wait_seconds": null}),
    );
    let points = items(queue(&part, "root.a")["series"]["used"]["cpu"].clone());
    assert!(!points.is_empty() && points.iter().all(|point| point == 4.0), "{points:?}");

    let whole = rig.json("report");
    let ran = seconds(millis(&first["finished"]) - millis(&first["started"]));
    let waited = seconds(millis(&second["started"]) - millis(&second["submitted"]));
    assert_has(&whole["queues"], json!([{"path": "root"}, {"path": "root.a"}, {"path": "root.b"}]));
    assert_has(&queue(&whole, "root.a"), json!({"used_seconds": {"cpu": 4.0 * ran}}));
    assert_has(&queue(&whole, "root.b"), json!({"wait_seconds": {"worst": waited}}));
    assert_has(&whole["users"], json!([{"jobs": {"submitted": 2, "started": 2, "succeeded": 2}}]));
    assert_has(
        &rig.json("report -q b"),
        json!({"queues": [{"path": "root.b"}], "users": [{"jobs": {"submitted": 1}}]}),
    );
    assert_contains(&rig.ok("report"), &["UTILISATION", "MEDIAN WAIT", "no_room"]);
}

#[test]
fn lost_work_is_reported_on_the_port_too() {
    let rig = Rig::new(&format!("{TWO_QUEUES}preemption: {{enabled: true, interval: 0.1s}}"));
    rig.submit("-q a --cpu 4", FOREVER);
    rig.submit("-q b", FOREVER);
    rig.await_job(2, json!({"state": "running"}));
    let history = rig.history("--job 1");
    let [began, ended] =
        ["task_started", "task_ended"].map(|it| millis(&of_type(&history, it)[0]["time"]));
    let (status, body) = rig.ask_port("localhost", "GET /api/v1/report?queue=a");
    assert_eq!(status, 200);
    let lost = json!({"tasks_preempted": 1, "lost_seconds": {"cpu": 4.0 * seconds(ended - began)}});
    assert_has(&serde_json::from_str(&body).unwrap(), json!({"queues": [lost], "users": [lost]}));
    let (_, csv) = rig.ask_port("localhost", "GET /api/v1/report?format=csv");
    assert!(
        csv.starts_with("queue,user,jobs_submitted,") && csv.contains("\nroot.a,,1,1,"),
        "{csv}"
    );
    assert_eq!(rig.ask_port("localhost", "GET /api/v1/recording").0, 404);
}

#[test]
fn a_period_that_is_empty_or_not_recorded_is_refused() {
    let rig = Rig::new(ONE_CPU);
    rig.allot("report --since 1h --until 2h").fails(&["the period is empty"]);
    rig.allot("report --since 2200-01-01").fails(&["the period is empty"]);
    rig.allot("report --since 2h --until 1h").fails(&["nothing is recorded", "begins at"]);
    rig.allot("report -q nowhere").fails(&["nowhere"]);
    rig.allot("report --csv --json").fails(&["either"]);
    assert_contains(&rig.allot("report --since 7d").stderr, &["the history begins at"]);
}

#[test]
fn after_retention_a_report_begins_later_and_still_counts_what_was_running() {
    let rig = Rig::new(FOUR_CPUS);
    rig.submit("--cpu 3", FOREVER);
    rig.ok("run true");
    rig.reload(&format!("{FOUR_CPUS}retention: {{max_age: 1s}}")).ok();
    wait_until("the finished job to be removed", || rig.allot("show 2").status != Some(0));
    let report = rig.json("report --since 1h");
    assert!(millis(&report["from"]) > millis(&rig.job(1)["started"]));
    assert_has(
        &queue(&report, "root.default"),
        json!({"average_used": {"cpu": 3}, "jobs": {"submitted": 0, "started": 0}}),
    );
}

#[test]
fn a_name_that_looks_like_a_formula_stays_text_in_csv() {
    let rig = Rig::stopped("");
    let users = [r#""=1+2""#, r#""@SUM(A1), \"x\"""#, "-2", "u1"];
    let jobs = users.map(|user| format!("{{user: {user}, duration: 1s}}")).join(", ");
    rig.write("work.yaml", &format!("nodes: [{{resources: {{cpu: 4}}}}]\njobs: [{jobs}]"));
    let text = rig.ok("simulate work.yaml --csv");
    let rows = csv::Reader::from_reader(text.as_bytes()).into_records().map(Result::unwrap);
    let users: Vec<_> = rows.filter(|row| row[0].is_empty()).map(|row| row[1].to_owned()).collect();
    assert_eq!(users, ["'-2", "'=1+2", "'@SUM(A1), \"x\"", "u1"]);
}
