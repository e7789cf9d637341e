//! `serve`, `config` and `simulate`.

use crate::harness::*;

#[test]
fn with_no_file_there_is_one_queue_on_detected_resources() {
    let mut rig = Rig::stopped("");
    rig.allot("jobs").fails(&["no daemon is running", "allot serve"]);
    rig.start_as(&mut rig.command("serve --listen 127.0.0.1:0"));
    assert_has(&rig.json("queues"), json!([{"path": "root"}, {"path": "root.default"}]));
    assert!(rig.queue("root")["capacity"]["memory"].as_u64().unwrap() > 0);
    assert_eq!(
        rig.shell(r#"ALLOT_STATE_DIR=nowhere "$0" --state-dir state run --cpu 0.01 echo hi"#).ok(),
        "hi\n"
    );
    rig.allot("reload").fails(&["without --config"]);
    assert_eq!(rig.stop(Signal::INT).ok(), "");
    rig.allot("jobs").fails(&["no daemon is running"]);
}

#[test]
fn a_state_folder_may_be_too_deep_for_a_sockets_address() {
    let rig = Rig::stopped(ONE_CPU);
    let deep = format!("--state-dir state/{}", "deep/".repeat(40));
    let daemon = rig.spawn(&format!("{deep} {}", Rig::SERVE));
    daemon.await_stderr("ready");
    assert_eq!(rig.ok(&format!("{deep} run echo hi")), "hi\n");
}

#[test]
fn what_config_show_prints_is_the_same_configuration() {
    let rig = Rig::new(&format!("{TWO_QUEUES}watch: false"));
    assert_has(&rig.json("config show"), json!({"queues": {"a": {"capacity": "50%"}}}));
    let shown = rig.ok("config show");
    rig.reload(&shown).ok();
    assert_eq!(rig.ok("config show"), shown);
    let check = format!("config check {}", Rig::CONFIG);
    assert_contains(&rig.ok(&check), &["is valid"]);
    assert_has(&rig.json(&check), json!({"valid": true, "queues": ["root.a", "root.b"]}));
}

#[test]
fn config_check_names_the_file_line_and_key() {
    let rig = Rig::stopped("queues:\n  batch:\n    capacty: 5%\n");
    let check = format!("config check {}", Rig::CONFIG);
    rig.allot(&check).fails(&["allot.yaml:3", "queues.batch.capacty", "did you mean `capacity`?"]);
    let outcome = rig.allot(&format!("{check} --json"));
    assert_eq!(outcome.status, Some(1));
    assert_has(&outcome.stdout.parse().unwrap(), json!({"valid": false}));
}

#[test]
fn an_imported_configuration_serves() {
    let mut rig = Rig::stopped("");
    let write_xml = |rig: &Rig, share_of_b| {
        let properties = [("root.queues", "a,b"), ("root.a.capacity", "75"), ("root.b.capacity", share_of_b), ("node-locality-delay", "40")]
            .map(|(key, value)| format!("<property><name>yarn.scheduler.capacity.{key}</name><value>{value}</value></property>"));
        rig.write("yarn.xml", &format!("<configuration>{}</configuration>", properties.concat()));
    };
    write_xml(&rig, "35");
    rig.allot("config import yarn.xml").fails(&["capacity"]);
    write_xml(&rig, "25");
    let imported = rig.allot("config import yarn.xml");
    assert_contains(&imported.stderr, &["left out", "node-locality-delay"]);
    assert_eq!(rig.json("config import yarn.xml")["yaml"], imported.stdout);
    rig.write(Rig::CONFIG, &format!("{FOUR_CPUS}{}", imported.ok()));
    rig.start();
    assert_has(&rig.queue("root.a"), json!({"capacity": {"cpu": 3}}));
}

#[test]
fn a_workload_is_simulated_to_its_end_or_to_a_time() {
    let rig = Rig::stopped(TWO_QUEUES);
    rig.write(
        "work.yaml",
        "nodes: [{name: n, count: 2, resources: {cpu: 2}}]\njobs:\n\
         - {name: first, queue: a, tasks: 4, duration: 60s}\n\
         - {name: second, at: 10s, queue: b, duration: 5s}\n\
         - {name: lost, at: 10s, queue: c, duration: 5s}",
    );
    let simulate = format!("simulate --config {} work.yaml", Rig::CONFIG);
    assert_has(
        &rig.json(&simulate)["jobs"],
        json!([
            {"name": "first", "state": "succeeded", "started": 0, "finished": 60},
            {"started": 60, "finished": 65},
            {"state": "rejected", "started": null},
        ]),
    );
    let midway = rig.json(&format!("{simulate} --until 30s"));
    assert_has(
        &midway["jobs"][1],
        json!({"reason": {"code": "no_room"}, "started": null, "finished": null}),
    );
    assert_has(
        &midway["queues"][1],
        json!({"path": "root.a", "capacity": {"cpu": 2}, "max": {"cpu": 4}}),
    );
    assert_contains(&rig.ok(&simulate), &["2 succeeded", "second", "MEDIAN WAIT"]);
    rig.allot("simulate missing.yaml").fails(&["missing.yaml"]);
}

#[test]
fn a_trace_is_simulated() {
    let rig = Rig::stopped("");
    let rest = "-1 -1 -1 -1 -1 1 1 1 -1 -1 -1 -1 -1";
    rig.write(
        "trace.swf",
        &format!("; MaxProcs: 4\n7 0 0 100 4 {rest}\n8 5 0 10 2 {rest}\n9 6 0 -1 2 {rest}\n"),
    );
    assert_has(
        &rig.json("simulate trace.swf")["jobs"],
        json!([{"name": "7", "finished": 100}, {"name": "8", "started": 100, "finished": 110}]),
    );
    assert_contains(&rig.allot("simulate trace.swf").stderr, &["rows skipped"]);
}
