//! What a reload does, on request.

use crate::harness::*;

fn config(queues: &str) -> String {
    format!("{FOUR_CPUS}watch: false\nqueues:\n{queues}\n")
}

#[test]
fn jobs_that_a_change_unblocks_start_at_once() {
    let rig = Rig::new(&config("  a: {capacity: 25%, max: 25%}"));
    rig.submit("--array 1-4", FOREVER);
    assert_contains(&rig.ok("reload"), &["No changes"]);

    rig.write(Rig::CONFIG, &config("  a: {capacity: 25%, max: 50%}"));
    let change = json!({"changes": [{"key": "queues.a.max", "from": "25%", "to": "50%"}]});
    assert_has(&rig.json("reload --dry-run"), change);
    assert_has(&rig.job(1), json!({"running": 1, "reason": {"code": "queue_max"}}));
    assert_contains(&rig.ok("reload"), &["queues.a.max: 25% -> 50%"]);
    assert_has(&rig.job(1), json!({"running": 2}));

    rig.write(Rig::CONFIG, &config("  a: {capacity: 25%}"));
    rig.daemon().signal(Signal::HUP);
    rig.await_job(1, json!({"running": 4}));

    rig.reload(&config("  a: {}").replace("cpu: 4", "cpu: 1, licence: 2")).ok();
    assert_has(&rig.job(1), json!({"running": 4}));
    assert_has(&rig.json("nodes")[0], json!({"resources": {"cpu": 1, "licence": 2}}));
}

#[test]
fn a_file_that_is_partly_bad_is_refused_whole_and_alike_everywhere() {
    let good = config("  a: {capacity: 50%, max: 50%}\n  b: {capacity: 50%}");
    let rig = Rig::new(&good);
    rig.submit("-q a --array 1-4", FOREVER);
    let in_force = rig.ok("config show");
    for (bad, cause) in [
        (config("  a: {capacity: 70%, max: 100%}\n  b: {capacity: 50%}"), "capacity"),
        (config("  a: {capacity: 50%, max: 100%}\n  b: {capacty: 50%}"), "queues.b.capacty"),
        (config("  a: {max: 100%}\nsinks: {history: {max_totl: 1Gi}}"), "max_totl"),
        (String::new(), "empty"),
    ] {
        rig.reload(&bad).fails(&["allot.yaml", cause]);
        rig.allot(&format!("config check {}", Rig::CONFIG)).fails(&[cause]);
        rig.allot(&format!("{} --state-dir state-2", Rig::SERVE)).fails(&[cause]);
        assert_eq!(rig.ok("config show"), in_force);
        assert_has(&rig.job(1), json!({"running": 2}));
        rig.daemon().await_stderr(cause);
        assert_contains(&rig.ok("queues"), &["refused", cause]);
        assert_contains(&rig.metrics(), &["allot_last_reload_successful 0", cause]);
    }
    rig.reload(&good).ok();
    assert!(!rig.ok("queues").contains("refused"));
    assert_contains(
        &rig.metrics(),
        &["allot_last_reload_successful 1", r#"allot_reloads_total{result="failure"} 4"#],
    );
}

#[test]
fn a_setting_that_cannot_change_live_is_refused_by_name() {
    let rig = Rig::new(&config("  a: {}"));
    for (setting, key) in [("listen: none", "listen"), ("log: {path: allot.log}", "log.path")] {
        rig.reload(&config(&format!("  b: {{}}\n{setting}"))).fails(&[key, "restart"]);
        assert_eq!(rig.queue("root.b"), Value::Null);
    }
}

#[test]
fn a_removed_or_stopped_queue_drains_also_across_a_restart() {
    for (queue, state) in [("", "draining"), ("  a: {state: stopped}", "stopped")] {
        let mut rig = Rig::new(&config("  a: {}\n  b: {}"));
        let gate = rig.gate();
        rig.submit("-q a --array 1-6", &gate.to_string());
        rig.submit("-q a", "true");
        rig.reload(&config(&format!("  b: {{}}\n{queue}"))).ok();
        rig.crash_and_restart();
        assert_has(&rig.queue("root.a"), json!({"state": state}));
        rig.allot("submit -q a true").fails(&["takes no new jobs"]);
        gate.open();
        rig.ok("wait 1 2");
        wait_until("only a removed queue to go", || {
            rig.queue("root.a").is_null() == queue.is_empty()
        });
        assert_has(&rig.json("jobs -q a"), json!([{"succeeded": 6}, {"succeeded": 1}]));
    }
}

#[test]
fn the_log_goes_to_a_file_at_a_level_that_changes_live() {
    let logged = |level| format!("watch: false\nlog: {{path: allot.log, level: {level}}}");
    let mut rig = Rig::new(&logged("error"));
    rig.ok("reload");
    rig.reload(&logged("loud")).fails(&["log.level"]);
    rig.await_file("state/allot.log", "refused");
    assert!(!rig.read("state/allot.log").contains("INFO"));
    rig.reload(&logged("info")).ok();
    rig.await_file("state/allot.log", "log.level: error -> info");
    assert_eq!(rig.stop(Signal::TERM).stderr, "");
}

#[test]
fn hundreds_of_reloads_under_load_lose_no_job_and_leak_no_descriptor() {
    let variants =
        ["  default: {max: 50%}\n  x: {}", "  default: {capacty: 1}", "  default: {}\n  y: {}"]
            .map(config);
    let rig = Rig::new(&variants[2]);
    rig.ok("run true");
    rig.await_sink("history", json!({"state": "running"}));
    let descriptors =
        || std::fs::read_dir(format!("/proc/{}/fd", rig.daemon().id())).unwrap().count();
    let before = descriptors();
    let submitted = std::thread::scope(|scope| {
        let reloads = scope.spawn(|| {
            for round in 0..300 {
                rig.write(Rig::CONFIG, &variants[round % 3]);
                assert_eq!(rig.post("reload", &json!({})).unwrap().0, [200, 422, 200][round % 3]);
            }
        });
        let load = (0..1_000).take_while(|_| !reloads.is_finished());
        load.fold(1, |_, _| rig.post_job("true").unwrap())
    });
    rig.ok("wait all");
    assert_eq!(items(rig.json("jobs --state succeeded")).len() as u64, submitted);
    // SQLite keeps the descriptor of a closed reader for the next one.
    wait_until("descriptors to be closed", || descriptors() <= before + 2);
}

#[test]
fn a_refusal_shows_a_sinks_settings_only_to_the_administrator() {
    let rig = Rig::new(&config("  a: {}"));
    let leaky = config("  a: {}") + "sinks: {csv: {layout: credential}}";
    rig.reload(&leaky).fails(&["credential"]);
    for public in [rig.ok("queues"), rig.metrics()] {
        assert_contains(&public, &["layout"]);
        assert!(!public.contains("credential"), "{public}");
    }
}
