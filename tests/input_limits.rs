//! Input past a limit is refused, by a process that has little memory and CPU time to do it in.

use crate::harness::*;
use std::io::Write;
use std::os::unix::net::UnixStream;

/// In KiB and seconds. Without its limit, each of these inputs would take gigabytes or hours.
const CAPS: &str = "ulimit -d 400000 && ulimit -t 20";
const CHECK: &str = "config check f";
const IMPORT: &str = "config import f";
const SIMULATE: &str = "simulate f";

#[track_caller]
fn assert_refused(rig: &Rig, line: &str, cause: &str) {
    let outcome = rig.shell(&format!(r#"{CAPS} && exec "$0" {line}"#));
    assert_eq!(outcome.status, Some(1), "{line}: {cause}: {outcome:?}");
    assert!(outcome.stderr.len() < 1_000, "{line}: {cause}: the message repeats the input");
    outcome.fails(&[cause]);
}

#[track_caller]
fn assert_files_refused(cases: &[(&str, String, &str)]) {
    let rig = Rig::stopped("");
    for (line, text, cause) in cases {
        rig.write("f", text);
        assert_refused(&rig, line, cause);
    }
}

#[test]
fn a_file_without_end_or_one_that_unpacks_to_gigabytes() {
    let rig = Rig::new(ONE_CPU);
    let bomb = "head -c 8388608 /dev/zero | gzip > f && for _ in 1 2 3 4 5 6 7 8 9; do cat f f > g && mv g f; done";
    for make in [bomb, "ln -sf /dev/zero f"] {
        rig.shell(&format!("{make} && ln -sf f f.swf.gz")).ok();
        for (line, cause) in [
            (CHECK, "limit of 4 MiB"),
            ("reload --dry-run f", "limit of 4 MiB"),
            (IMPORT, "limit of 16 MiB"),
            (SIMULATE, "limit of 32 MiB"),
            ("simulate f.swf.gz", "f.swf.gz:1: the line is longer than the limit of 64 KiB"),
            ("submit -f f", "limit of 1 MiB"),
            ("submit --script f", "limit of 1 MiB"),
        ] {
            assert_refused(&rig, line, cause);
        }
    }
}

#[test]
fn yaml_that_nests_or_multiplies() {
    let level = |at: usize| format!("a{at}: &a{at} [{}]\n", format!("*a{},", at - 1).repeat(10));
    let laughs = format!("a0: &a0 {}\n{}", "x".repeat(99), (1..12).map(level).collect::<String>());
    let label = "x".repeat(100_000);
    let nodes =
        format!("nodes: [{{count: 1000000, resources: {{cpu: 1}}, labels: {{a: {label}}}}}]");
    let deep = "nested more than 64 deep";
    assert_files_refused(&[
        (CHECK, "[".repeat(4_000_000), deep),
        (CHECK, "[']', ".repeat(600_000), deep),
        (CHECK, "{a: #}\n ".repeat(400_000), deep),
        (CHECK, "- ".repeat(2_000_000), deep),
        (CHECK, laughs.clone(), "aliases expanded"),
        (SIMULATE, laughs, "aliases expanded"),
        (SIMULATE, nodes, "names and labels take more than"),
        (SIMULATE, "nodes: [{count: 4000000000, resources: {cpu: 1}}]".into(), "1 to 1000000"),
        (SIMULATE, "jobs: [{array: 0-4000000000, duration: 1}]".into(), "than 100000000 tasks"),
    ]);
}

#[test]
fn xml_that_nests_or_multiplies() {
    let entity = |at: usize| format!("<!ENTITY a{at} '{}'>", format!("&a{};", at - 1).repeat(10));
    let entities: String = (1..12).map(entity).collect();
    let queues = |doctype: &str, value: &str| {
        format!(
            "<!DOCTYPE configuration [{doctype}]><configuration><property>\
             <name>yarn.scheduler.capacity.root.queues</name><value>{value}</value></property></configuration>"
        )
    };
    let names: String = (0..50_000).map(|at| format!("q{at},")).collect();
    assert_files_refused(&[
        (IMPORT, queues(&format!("<!ENTITY a0 'x'>{entities}"), "&a11;"), "entity `a11`"),
        (IMPORT, queues("<!ENTITY file SYSTEM 'f'>", "&file;"), "entity `file`"),
        (IMPORT, "<configuration>".repeat(1_000_000), "nested more than 16 deep"),
        (IMPORT, queues("", &names), "10000 queues"),
    ]);
}

#[test]
fn a_request_past_a_limit_leaves_a_small_daemon_serving() {
    let mut rig = Rig::stopped(ONE_CPU);
    let (serve, mut capped) = (rig.command(Rig::SERVE), rig.program("sh".as_ref()));
    capped.args(["-c", &format!(r#"{CAPS} && exec "$@""#), "sh"]).arg(serve.get_program());
    rig.start_as(capped.args(serve.get_args()));
    let (long, group) = ("x".repeat(257), json!({"command": ["true"]}));
    let array = |array: &str| json!({"groups": [{"command": ["true"], "array": array}]});
    let parts: Vec<_> = (0..10_001).map(|at| (2 * at).to_string()).collect();
    for (mut job, cause) in [
        (json!({"name": long}), "256 bytes"),
        (json!({"queue": long}), "256 bytes"),
        (json!({"after": vec![1; 10_001]}), "at most 10000"),
        (json!({"terms": {"after_any": vec!["1"; 1_001]}}), "at most 1000"),
        (json!({"groups": vec![&group; 1_001]}), "1000 groups"),
        (
            json!({"groups": vec![&group; 1_000], "environment": [["A", long.repeat(300)]]}),
            "environment",
        ),
        (array("0-100000000"), "100000000 tasks"),
        (array(&parts.join(",")), "10000 parts"),
    ] {
        job["folder"] = "/".into();
        job.as_object_mut().unwrap().entry("groups").or_insert(json!([group]));
        let (status, body) = rig.post("jobs", &job).unwrap();
        assert_eq!(status, 422, "{body}");
        assert_contains(&body, &[cause]);
    }
    let body = "POST /api/v1/jobs HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: 9999999999\r\n\r\n";
    for start in [body, "GET /"] {
        let mut stream = UnixStream::connect(rig.path("state/allot.sock")).unwrap();
        stream.write_all(start.as_bytes()).unwrap();
        let taken = (0..100).take_while(|_| stream.write_all(&[b'1'; 1 << 20]).is_ok()).count();
        assert!(taken < 20, "it took {taken} MiB");
    }
    rig.ok("run true");
}
