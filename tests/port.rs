//! The read-only port, and what must stay out of everything public.

use crate::harness::*;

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
        let (status, body) = rig.ask_port("localhost", &format!("GET /api/v1/{path}"));
        assert_eq!(status, 200, "{path}");
        public.push(body);
    }
    for file in ["state/history.log", "state/events.jsonl"] {
        rig.await_file(file, "job_rejected");
        public.push(rig.read(file));
    }
    public.iter().for_each(|text| assert!(!text.contains("secret"), "{text}"));
}
