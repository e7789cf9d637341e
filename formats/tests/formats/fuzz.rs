//! No input makes a parser panic, what is taken prints as it reads, and a refusal is one safe line.

#[path = "../../../tests/mutation/mod.rs"]
mod mutation;

use allot_formats::Error;
use allot_formats::config::Config;
use allot_formats::job::JobFile;
use allot_formats::units::*;
use allot_formats::workload::Workload;
use allot_formats::yarn::import_text;
use std::fmt::Debug;

const JOBS: &[&str] = &[
    "name: a\nqueue: q\npriority: -1\nafter: [1, 2]\nafter_any: 3\ngrace: 1m\nsignal: USR1@5m\ngroups:
  - &g {kind: map, array: '1-100:3%4', memory: 2Gi, retries: 2, time: 1h, command: ./count}
  - kind: reduce\n    selector: {disk: ssd}\n    command:\n      - ./merge\n      - |\n        a\n        b
  - {<<: *g, kind: last, after: [map, reduce]}",
    "{\"command\": [\"a\", \"\\u00e9\"], \"tasks\": 3, \"resources\": {\"gpu\": 1}}",
];
const WORKLOAD: &str = "nodes: [{name: n, count: 2, resources: {cpu: 8, gpu: 2}, labels: {a: b}}]
drains: [{node: n-1, gpu: 1, at: 1s, from: 2s, until: 1m}]
jobs:
  - {name: a, user: u1, user_groups: [g], tasks: 3, duration: 1s, exit: 3, fail_first: 2, linger: 1s}
  - name: b\n    at: 1m\n    after: a\n    duration: 2h\n    cancel_at: 3h\n    array: 1-9
    priority_changes: [{at: 90s, priority: 5}]
    changes: [{at: 2m, hold: job}, {at: 3m, cancel: 2}, {at: 4m, time: 1h, cpu: 2}]";
const TRACE: &str = "; MaxProcs: 16\n1 10 5 100.5 4 -1 -1 8 60 -1 1 7 3 -1 -1 -1 -1 -1\r
2 0 -1 0 -1 -1 -1 2 -1 -1 1 -1 -1 -1 -1 -1 -1 -1\n";
const PROPERTIES: &[&str] = &[
    "root.queues=a,b;root.a.capacity=40;root.b.capacity=60;root.a.maximum-capacity=80;\
     root.a.user-limit-factor=2;root.b.minimum-user-limit-percent=25;root.b.acl_submit_applications=u1 g1;\
     queue-mappings=u:%user:a,g:g1:b;root.a.maximum-application-lifetime=60;maximum-applications=100",
    "root.queues=a,b;root.a.capacity=2w;root.b.capacity=1w;root.b.auto-queue-creation-v2.enabled=true;\
     root.a.maximum-allocation-mb=1024;root.a.user-settings.u1.weight=1.5;root.a.max-parallel-apps=3",
    "root.queues=a;root.a.capacity=[memory=4096,vcores=4];root.a.maximum-capacity=[memory=8Gi,vcores=8];\
     root.a.queues=c;root.a.c.capacity=[memory=1024,vcores=1];root.a.c.state=STOPPED",
];

fn xml(properties: &str) -> String {
    let element = |(key, value)| {
        format!(
            "<property><name>yarn.scheduler.capacity.{key}</name><value>{value}</value></property>\n"
        )
    };
    let pairs = properties.split(';').filter_map(|pair| pair.split_once('='));
    format!("<configuration>\n{}</configuration>", pairs.map(element).collect::<String>())
}

fn values<T: PartialEq + Debug>(
    name: &str,
    samples: &[&str],
    parse: fn(&str) -> Result<T, BadValue>,
    print: fn(&T) -> String,
) {
    mutation::fuzz(name, 2_000, samples, |input| {
        let outcome = parse(&String::from_utf8_lossy(input));
        match &outcome {
            Ok(value) => assert_eq!(parse(&print(value)), outcome),
            Err(bad) => assert!(!bad.to_string().contains(is_unsafe)),
        }
        outcome.is_ok()
    });
}

fn files<T>(
    name: &str,
    samples: &[impl AsRef<[u8]>],
    parse: impl Fn(&str, &str) -> Result<T, Error>,
) {
    mutation::fuzz(name, 500, samples, |input| {
        let Err(error) = parse(&String::from_utf8_lossy(input), "f") else { return true };
        let lines = input.split(|byte| b"\r\n".contains(byte)).count() + 1;
        assert!(error.line.is_none_or(|line| (1..=lines).contains(&line)), "{error}");
        assert!(!error.to_string().contains(is_unsafe));
        false
    });
}

#[test]
fn quantities() {
    values("counts", &["2", "0.5", "500m"], parse_count, |&it| Count(it).to_string());
    values("sizes", &["4Gi", "1.5 GB", "1048576"], parse_size, |&it| exact_size(it));
    let durations = ["1h30m", "1.5d", "2-12:00:00", "90", "PT5M"];
    values("durations", &durations, parse_duration, |&it| exact_duration(it));
    values("percentages", &["12.5%", "0"], parse_percent, |&it| Percent(it).to_string());
    values("factors", &["0.5", "50%"], parse_factor, |&it| Factor(it).to_string());
    values("weights", &["3w", "0.5W"], parse_weight, |&it| format!("{}w", Factor(it)));
    values("signals", &["USR1@5m", "SIGTERM", "10@1"], parse_warning, |&it| exact_warning(it));
}

#[test]
fn arrays() {
    let parse =
        |text: &str| parse_limited_array(text).map(|(it, most)| (Array(&it).to_string(), most));
    values(
        "arrays",
        &["1-100%4", "7-20:2,1,3", "4294967290-4294967295:2"],
        parse,
        |(array, most)| most.map_or(array.clone(), |most| format!("{array}%{most}")),
    );
}

#[test]
fn configurations() {
    let simulated =
        "simulated: {nodes: [{count: 3, resources: {cpu: 4}}], duration: 1s}\nlisten: 80";
    files(
        "configurations",
        &[include_str!("fixtures/everything.yaml"), simulated],
        |text, file| {
            let config = Config::parse(text, file)?;
            let again = Config::parse(&config.to_yaml(), file).unwrap();
            assert_eq!(Config::changes(&config, &again), []);
            Ok(())
        },
    );
}

#[test]
fn job_files_and_workloads() {
    files("job files", JOBS, JobFile::parse);
    files("workloads", &[WORKLOAD], Workload::parse);
    files("traces", &[TRACE], |text, file| {
        Ok(Workload::parse_swf(text, file)?.jobs.iter().count())
    });
}

#[test]
fn imports() {
    files("XML", &[xml(PROPERTIES[0])], import_text);
    files("YARN's properties", PROPERTIES, |text, file| {
        import_text(&xml(text), file).map_err(|error| Error { line: None, ..error })
    });
}
