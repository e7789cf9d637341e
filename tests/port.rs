//! The read-only port, and what must stay out of everything public.

use crate::harness::*;
use crate::yarn::busy_cluster;

#[test]
fn the_port_changes_nothing_and_has_no_private_route() {
    let rig = Rig::new(ONE_CPU);
    rig.submit("", FOREVER);
    for request in [
        "POST /api/v1/jobs",
        "POST /api/v1/dry-run",
        "POST /api/v1/jobs/1/cancel",
        "PUT /api/v1/jobs/1/priority",
        "POST /api/v1/reload",
        "GET /api/v1/jobs/1/private",
        "GET /api/v1/jobs/1/output",
        "GET /api/v1/config",
    ] {
        assert!(matches!(rig.ask_port("localhost", request).0, 404 | 405), "{request}");
    }
    assert_eq!(rig.ask_port("elsewhere.invalid", "GET /api/v1/jobs").0, 403);
    assert_has(&rig.json("jobs"), json!([{"state": "running"}]));
}

#[test]
fn no_command_environment_or_output_is_public() {
    let mut rig =
        Rig::stopped("plugin_dir: ../../plugins\nsinks: {jsonl: {snapshot_interval: 0.1s}}");
    allot_sink_fixtures::install("jsonl", &rig.path("plugins"), "jsonl");
    rig.start();
    rig.shell(
        r#"mkdir secret-folder; cd secret-folder; export TOKEN=secret-value
        "$0" run --cpu 0.1 echo secret-argument
        "$0" run --cpu 0.1 /secret-path/missing
        "$0" submit --cpu 0.1 sh -c 'exec sleep 1000' secret-argument
        "$0" submit --cpu 0.1 --priority 1 --after 3 echo secret-argument
        "$0" submit --cpu 99999 echo secret-argument || true"#,
    )
    .ok();
    let mut public = vec![rig.metrics(), rig.log()];
    for path in
        ["jobs", "jobs/1", "jobs/2", "jobs/2/why", "jobs/4/why", "queues", "nodes", "history"]
    {
        public.push(rig.get(path));
    }
    let of_job = |job| {
        let app = rig.app(job);
        [format!("apps/{app}/appattempts"), format!("scheduler/app-activities/{app}")]
    };
    let lists = ["apps", "nodes", "scheduler", "scheduler/activities", "scheduler/bulk-activities"];
    let paths = (1..=4).flat_map(of_job).chain(lists.map(Into::into));
    public.extend(paths.map(|path| rig.yarn(&path).to_string()));
    for file in ["state/history.log", "state/events.jsonl"] {
        rig.await_file(file, "job_rejected");
        public.push(rig.read(file));
    }
    public.iter().for_each(|text| assert!(!text.contains("secret"), "{text}"));
}

#[test]
fn every_page_but_the_last_is_full_and_the_last_says_so() {
    let rig = busy_cluster();
    for (filter, wanted) in [
        ("", json!([[8, 7], [6, 5], [4, 3], [2, 1]])),
        ("state=running", json!([[5, 4], [3]])),
        ("state=pending", json!([[8, 7], [6]])),
        ("state=finished", json!([[2, 1]])),
        ("state=live&queue=eng", json!([[4, 3]])),
        ("state=killed", json!([[]])),
    ] {
        let (mut pages, mut before) = (Vec::new(), Some(u64::MAX));
        while let Some(id) = before {
            let mut page = rig.get_json(&format!("jobs?limit=2&before={id}&{filter}"));
            pages.push(Value::from_iter(
                items(page["jobs"].take()).iter().map(|it| it["id"].clone()),
            ));
            before = page["next"].as_u64();
        }
        assert_eq!(json!(pages), wanted, "{filter}");
    }
}

#[test]
fn a_stream_resumes_after_a_crash_with_nothing_lost_or_repeated() {
    let mut rig = busy_cluster();
    let seqs = |text: String| -> Vec<u64> {
        let seq = |line| serde_json::from_str::<Value>(line).unwrap()["seq"].as_u64().unwrap();
        text.lines().map(seq).collect()
    };
    let mut seen = seqs(rig.get("history"));
    rig.ok("cancel 3");
    rig.crash_and_restart();
    rig.ok("cancel 8");
    let last = rig.get_json("changes")["seq"].as_u64().unwrap();
    let rest = format!("history?follow=true&after_seq={}&before_seq={}", seen.len(), last + 1);
    seen.extend(seqs(rig.get(&rest)));
    assert_consecutive(seen, last);
}
