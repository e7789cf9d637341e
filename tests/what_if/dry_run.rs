//! `allot reload --dry-run`.

use crate::harness::*;

const DRAFT: &str = "resources: {cpu: 5}\npreemption: {enabled: true, interval: 0.1s}\n\
    queues:\n  a: {capacity: 40%, max: 60%}\n  b: {capacity: 60%}\n  c: {capacity: 0%}\n";

#[test]
fn a_draft_shows_what_a_reload_then_does() {
    let rig = Rig::new(TWO_QUEUES);
    rig.submit("-q a --name borrower --array 1-4", FOREVER);
    rig.submit("-q b --name owner --array 1-5", FOREVER);
    rig.submit("-q a --name wide --cpu 4", FOREVER);
    rig.write("draft.yaml", DRAFT);
    let before = rig.history("");
    let effects = &rig.json("reload --dry-run draft.yaml")["effects"];
    assert_has(
        effects,
        json!({
            "queues": [
                {"path": "root"},
                {"path": "root.a", "used": {"cpu": 4}, "before": {"max": {"cpu": 4}}, "after": {"max": {"cpu": 3}}},
                {"path": "root.b", "before": {"capacity": {"cpu": 2}}, "after": {"capacity": {"cpu": 3}}},
                {"path": "root.c", "before": null},
            ],
            "starts": [{"job": 2, "name": "owner", "at_once": 1, "after_preemption": 2}],
            "preempted": [{"job": 1, "for_job": 2}, {"job": 1, "for_job": 2}],
            "stranded": [{"job": 3, "reason": {"code": "queue_max"}}],
        }),
    );
    assert_contains(
        &rig.ok("reload --dry-run draft.yaml"),
        &[
            "3 tasks of 1 job would start",
            "2 tasks would be preempted",
            "1 job could no longer",
            "(new)",
        ],
    );
    assert_eq!(rig.history(""), before);

    rig.reload(DRAFT).ok();
    rig.await_job(2, json!({"running": 3}));
    let tasks = |events: Vec<&Value>| -> std::collections::BTreeSet<_> {
        events.iter().map(|event| event["task"].as_u64().unwrap()).collect()
    };
    let foreseen = tasks(effects["preempted"].as_array().unwrap().iter().collect());
    assert_eq!(tasks(of_type(&rig.history(""), "task_stopping")), foreseen);
}

#[test]
fn what_would_happen_anyway_is_not_laid_to_the_draft() {
    let config = format!("{TWO_QUEUES}preemption: {{enabled: true, interval: 100d}}\n");
    let rig = Rig::new(&config);
    rig.submit("-q a --cpu 4", FOREVER);
    rig.submit("-q b", FOREVER);
    rig.write("draft.yaml", &format!("{config}log: {{level: debug}}"));
    let text = rig.ok("reload --dry-run draft.yaml");
    assert_contains(
        &text,
        &["log.level", "No guarantee would move. No task would start. No task would be preempted."],
    );
}

#[test]
fn a_draft_is_read_by_the_client_and_checked_in_the_place_of_the_file() {
    let config = format!("{ONE_CPU}plugin_dir: plugins\n");
    let rig = Rig::new(&config);
    rig.write("elsewhere/draft.yaml", &config);
    assert_contains(
        &rig.shell(r#"cd elsewhere && "$0" reload --dry-run draft.yaml"#).ok(),
        &["No changes"],
    );
    assert_contains(
        &rig.shell(r#"echo 'resources: {cpu: 2}' | "$0" reload --dry-run /dev/stdin"#).ok(),
        &["1 -> 2"],
    );
    rig.write("bad.yaml", "resources: {cpu: 1}\nqueus: {}");
    rig.allot("reload --dry-run bad.yaml").fails(&["bad.yaml:2", "queues"]);
    rig.write("fixed.yaml", &format!("{config}listen: none"));
    rig.allot("reload --dry-run fixed.yaml").fails(&["fixed.yaml: listen"]);
    rig.allot("reload --dry-run missing.yaml").fails(&["missing.yaml"]);
    rig.allot("reload bad.yaml").fails(&["--dry-run"]);
}
