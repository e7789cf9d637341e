//! The daemon's own metrics, and all of them as a real Prometheus reads them. Those of the scheduler
//! are checked in virtual time, beside the code that makes them.

use crate::harness::*;
use std::process::Command;

const SHIPPED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../etc");

fn value(rig: &Rig, series: &str) -> Option<f64> {
    let prefix = format!("allot_{series} ");
    rig.metrics().lines().find_map(|line| line.strip_prefix(&prefix)?.parse().ok())
}

#[track_caller]
fn await_values(rig: &Rig, wanted: &[(&str, u64)]) {
    for &(series, number) in wanted {
        wait_until(&format!("{series} = {number}"), || value(rig, series) == Some(number as f64));
    }
}

#[test]
fn every_documented_metric_is_there_from_the_start_and_no_other() {
    let rig = Rig::new(ONE_CPU);
    let (metrics, manual) = (rig.metrics(), include_str!("../docs/metrics.md"));
    let declared =
        metrics.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next());
    let exported: std::collections::BTreeSet<_> = declared.collect();
    let words = manual.split(['`', '{']).filter(|word| word.starts_with("allot_"));
    assert_eq!(exported, words.collect());
    for name in exported.into_iter().filter(|&name| name != "allot_reload_error") {
        assert_contains(&metrics, &[&format!("\n{name}")]);
    }
}

#[test]
fn timings_reloads_sinks_and_the_journal_have_their_exact_values() {
    let before = jiff::Timestamp::now().as_second() as f64;
    let rig = Rig::new(&format!("watch: false\n{ONE_CPU}"));
    rig.ok("run --array 1-3 true");
    assert_eq!(rig.allot("run /missing").status, Some(127));
    rig.reload(&format!("watch: false\n{ONE_CPU}queues: {{other: }}")).ok();
    rig.reload("queuez:").fails(&["queuez"]);
    let version = format!("build_info{{version=\"{}\"}}", env!("CARGO_PKG_VERSION"));
    await_values(
        &rig,
        &[
            ("allocate_seconds_count", 4),
            (r#"commit_seconds_count{result="success"}"#, 3),
            (r#"commit_seconds_count{result="failure"}"#, 1),
            ("node_update_seconds_count", 4),
            (r#"reloads_total{result="success"}"#, 1),
            (r#"reloads_total{result="failure"}"#, 1),
            ("last_reload_successful", 0),
            ("journal_writable", 1),
            ("journal_events_total", rig.history("").len() as u64),
            ("journal_unsynced_events", 0),
            ("journal_size_bytes", rig.path("state/journal.db").metadata().unwrap().len()),
            ("log_lines_lost_total", 0),
            (&version, 1),
            (r#"sink_up{sink="history"}"#, 1),
            (r#"sink_lag_events{sink="history"}"#, 0),
            (r#"sink_missed_events_total{sink="history"}"#, 0),
            (r#"sink_dropped_records_total{sink="history"}"#, 0),
        ],
    );
    let started = value(&rig, "start_time_seconds").unwrap();
    assert!((before..=jiff::Timestamp::now().as_second() as f64).contains(&started));
    assert!(!rig.metrics().contains("root.default"), "a removed queue keeps its series");
    assert_contains(&rig.metrics(), &["\nallot_reload_error{error=\"", "queuez"]);

    let host = || rig.sink("history")["pid"].as_u64().unwrap();
    send_signal(host(), Signal::STOP);
    let events = rig.history("").len();
    rig.ok("run true");
    let lag = (rig.history("").len() - events) as u64;
    await_values(&rig, &[(r#"sink_lag_events{sink="history"}"#, lag)]);
    send_signal(host(), Signal::KILL);
    await_values(&rig, &[(r#"sink_restarts_total{sink="history"}"#, 1)]);
}

#[test]
fn sinks_get_the_same_counters() {
    let mut rig =
        Rig::stopped("plugin_dir: ../../plugins\nsinks: {jsonl: {snapshot_interval: 0.1s}}");
    allot_sink_fixtures::install("jsonl", &rig.path("plugins"), "jsonl");
    rig.start();
    rig.ok("run --cpu 0.5 --array 1-3 true");
    rig.submit("--cpu 0.5", FOREVER);
    let labels = json!({"queue": "root.default", "kind": "task"});
    let wanted = [
        json!({"name": "allot_tasks_scheduled_total", "kind": "counter", "labels": labels, "value": 4}),
        json!({"name": "allot_queue_used_resources", "kind": "gauge", "value": 0.5}),
    ];
    wait_until("a snapshot with the counts", || {
        let file = rig.read("state/events.jsonl");
        let mut lines = file.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        lines.any(|line| {
            let metrics = line["snapshot"]["metrics"].as_array().cloned().unwrap_or_default();
            wanted.iter().all(|wanted| metrics.iter().any(|metric| has(metric, wanted)))
        })
    });
}

#[track_caller]
fn promtool(args: &[&str]) -> String {
    Process::spawn(Command::new("promtool").args(args)).finish().ok()
}

#[test]
#[ignore = "needs Prometheus; .ci/run runs it"]
fn promtool_passes_the_rules_and_they_fire() {
    promtool(&["check", "rules", "--lint-fatal", &format!("{SHIPPED}/alerts.yaml")]);
    promtool(&["test", "rules", &format!("{SHIPPED}/../tests/alerts.yaml")]);
}

#[test]
#[ignore = "needs Prometheus; .ci/run runs it"]
fn prometheus_scrapes_the_daemon_and_each_dashboard_query_has_data() {
    let rig = Rig::new(TWO_QUEUES);
    rig.write("job.yaml", "groups: [{kind: 'a\\\"b', command: [sleep, '1000']}]");
    rig.ok("submit -q a -f job.yaml");
    rig.submit("-q b --array 1-100000", "sleep 0.1");
    rig.write("metrics.txt", &rig.metrics());
    rig.shell("promtool check metrics < metrics.txt").ok();

    let scrape = json!({
        "global": {"scrape_interval": "250ms", "evaluation_interval": "250ms"},
        "rule_files": [format!("{SHIPPED}/alerts.yaml")],
        "scrape_configs": [{"job_name": "allot", "static_configs": [{"targets": [rig.address()]}]}],
    });
    rig.write("prometheus.yaml", &scrape.to_string());
    let prometheus = Process::spawn(Command::new("prometheus").current_dir(rig.path("")).args([
        "--config.file=prometheus.yaml",
        "--storage.tsdb.path=prometheus",
        "--web.listen-address=127.0.0.1:0",
    ]));
    prometheus.await_stderr("ready to receive web requests");
    let log = prometheus.stderr();
    let address = log.split_once("\"Listening on\" address=").unwrap().1.lines().next().unwrap();
    let await_data = |query: &str| {
        wait_until(query, || {
            let found = promtool(&["query", "instant", &format!("http://{address}"), query]);
            found.contains(" => ") && !found.contains("NaN")
        })
    };
    await_data(r#"up{job="allot"} == 1"#);
    await_data(r#"allot_tasks_scheduled_total{kind="a\\\"b"} == 1"#);

    let dashboard = std::fs::read(format!("{SHIPPED}/grafana-dashboard.json")).unwrap();
    let dashboard: Value = serde_json::from_slice(&dashboard).unwrap();
    let panels = items(dashboard["panels"].clone());
    let variables =
        [("$instance", ".*"), ("$queue", ".*"), ("$resource", "cpu"), ("$__rate_interval", "1m")];
    for target in panels.iter().flat_map(|panel| items(panel["targets"].clone())) {
        let query = target["expr"].as_str().unwrap().to_owned();
        await_data(
            &variables.iter().fold(query, |query, (name, value)| query.replace(name, value)),
        );
    }
    for variable in items(dashboard["templating"]["list"].clone()) {
        let lookup = variable["query"].as_str().unwrap().strip_prefix("label_values(");
        if let Some((metric, label)) =
            lookup.and_then(|it| it.trim_end_matches(')').split_once(", "))
        {
            await_data(&format!("{metric}{{{label}!=\"\"}}"));
        }
    }
    let rules = std::fs::read_to_string(format!("{SHIPPED}/alerts.yaml")).unwrap();
    let words = rules.split(|letter: char| letter != '_' && !letter.is_alphanumeric());
    words.filter(|word| word.starts_with("allot_")).for_each(await_data);
}
