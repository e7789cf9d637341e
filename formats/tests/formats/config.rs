use crate::{amounts, assert_refused, config, queue};
use allot_formats::config::{Config, Level};
use allot_scheduler::{Capacity, Identity, Ordering, Ppm};
use serde_json::json;

const EVERYTHING: &str = include_str!("fixtures/everything.yaml");

#[test]
fn a_file_without_queues_has_the_default_one() {
    assert_eq!(config("watch: true"), Config::default());
    assert_eq!(queue(&config("max_time: 1s"), "root.default").max_time, Some(1000));
}

#[test]
fn settings_are_read() {
    let config = Config::parse(EVERYTHING, "/etc/allot/allot.yaml").unwrap();
    assert_eq!(
        config.resources,
        amounts(&[("cpu", 8500), ("licence", 3000), ("memory", 32 << 30)])
    );
    assert_eq!(config.listen, "127.0.0.1:9000".parse().ok());
    assert_eq!((config.stop_grace, config.watch), (90_000, false));
    assert_eq!((config.log.level, config.log.preemption), (Level::WARN, Some(Level::DEBUG)));
    assert_eq!(config.plugin_dir, Some("/etc/allot/plugins".into()));
    assert_eq!(config.sinks["audit"].settings, json!({"path": "a.jsonl", "keep": 3, "tag": "3"}));
    assert_eq!(
        (config.sinks["jsonl"].plugin.as_str(), config.sinks["jsonl"].enabled),
        ("jsonl", true)
    );
    assert_eq!(config.policy.preemption.termination_factor, Ppm(200_000));
    assert!(!config.policy.backfill.enabled);
}

#[test]
fn queues_keep_their_order_and_inherit() {
    let config = config(EVERYTHING);
    let shape: Vec<_> =
        config.policy.queues.iter().map(|queue| (queue.name(), queue.leaf)).collect();
    assert_eq!(
        shape,
        [
            ("root", false),
            ("research", false),
            ("train", true),
            ("dev", true),
            ("batch", true),
            ("people", false)
        ]
    );
    let [train, dev] =
        ["root.research.train", "root.research.dev"].map(|path| queue(&config, path));
    assert_eq!((train.stopped, dev.stopped), (true, false));
    assert_eq!((train.user_limit_factor, dev.user_limit_factor), (None, Some(Ppm(2_000_000))));
    assert_eq!((train.max_task.len(), dev.max_task.len()), (0, 1));
    assert_eq!(
        (dev.ordering, dev.max_time, dev.max_running_jobs),
        (Ordering::Fair, Some(7_200_000), None)
    );
    assert_eq!(dev.capacity, Capacity::Weight(Ppm::ONE));
    let template = queue(&config, "root.people").template.as_ref().unwrap();
    assert_eq!((template.leaf, template.min_user_share), (true, Ppm(250_000)));
}

#[test]
fn access_lists_add_up_from_the_root() {
    let config = config(EVERYTHING);
    let who = |user: &str, group: &str| Identity { user: user.into(), groups: vec![group.into()] };
    let may_submit =
        |path, who| queue(&config, path).submit.as_ref().is_none_or(|acl| acl.admits(&who));
    assert!(may_submit("root.research.train", who("u1", "x")));
    assert!(may_submit("root.research.train", who("u3", "ml")));
    assert!(!may_submit("root.research.dev", who("u3", "ml")));
    assert!(may_submit("root.batch", who("u3", "x")));
    assert!(config.policy.queues.iter().all(|queue| queue.administer.admits(&who("u3", "ops"))));
}

#[test]
fn what_is_shown_parses_back() {
    for config in
        [config(EVERYTHING), Config::default(), config("{template: {}, queues: {}, listen: none}")]
    {
        assert_eq!(crate::config(&config.to_yaml()), config);
        assert_eq!(crate::config(&serde_json::to_string(&config).unwrap()), config);
    }
}

#[test]
fn mistakes_name_the_line_and_the_key() {
    assert_refused(
        Config::parse,
        &[
            (
                "queues:\n  a:\n    capacty: 5%",
                "f:3: queues.a.capacty: unknown key; did you mean `capacity`?",
            ),
            (
                "queues:\n  a: {capacity: 70%, max: 90%}\n  b:\n    capacity: 50%",
                "f:4: queues.b.capacity: brings the siblings' capacities to 120%",
            ),
            ("queues: {a: {capacity: 70}}", "`70` is not a percentage (70%)"),
            ("queues: {a: {max: 120%}}", "queues.a.max: `120%` is more than 100%"),
            (
                "resources: {cpu: 4}\nqueues:\n  a: {capacity: {cpu: 3}}\n  b: {capacity: {cpu: 2}}",
                "f:4: queues.b.capacity: brings the siblings' cpu to 5, more than the 4",
            ),
            ("queues:", "f:1: queues: lists no queue"),
            ("queues: {a.b: {}}", "has a dot"),
            ("queues: {root: {}}", "the top level is root"),
            ("queues: {\"a\\n\": {}}", "control character"),
            ("ordering: fiar", "did you mean `fair`?"),
            ("max_running_jobs: -1", "may not be negative"),
            ("resources: {cpus: 4}", "did you mean `cpu`?"),
            ("resources: {a: 1, b: 1, c: 1, d: 1, e: 1, f: 1}", "at most 5 resources"),
            ("preemption: {interval: 0s}", "preemption.interval: must be at least 1ms"),
            ("sinks: {../x: {}}", "is not a name"),
            ("admins: [u1]", "expected {users:"),
            (
                "queues: {train: {}}\nmappings:\n  - user: a\n    queue: trian",
                "f:4: mappings[0].queue: there is no queue `trian`; did you mean `train`?",
            ),
            ("mappings: [{queue: root}]", "holds queues, not jobs"),
            ("mappings: [{queue: \"x.{user}\"}]", "there is no queue `x`"),
            ("mappings: [{queue: \"{usr}\"}]", "can be filled in"),
            (
                "queues: {a: {queues: {x: }}, b: {queues: {x: }}}\nmappings: [{queue: x}]",
                "several queues",
            ),
        ],
    );
}

#[test]
fn a_resource_must_be_offered_by_something() {
    let config = config("queues:\n  a:\n    max: {licnece: 1, gpu: 1}");
    assert_eq!(config.check_resources(&["licnece"]), Ok(()));
    assert_eq!(
        config.check_resources(&["licence"]).unwrap_err().to_string(),
        "f:3: queues.a.max.licnece: no such resource is offered; did you mean `licence`?"
    );
}

#[test]
fn a_capacity_above_its_max_is_a_warning() {
    let warnings = config("queues: {a: {capacity: 70%, max: 50%}}").warnings;
    assert_eq!(warnings, ["queues.a.capacity: is above the queue's max, which wins"]);
}

#[test]
fn changes_are_listed_by_key() {
    let old = config("queues: {a: {max: 50%}, b: {capacity: 10%}}");
    let new = config("{log: {level: debug}, queues: {a: {max: {cpu: 2}}, c: {}}}");
    let changes: Vec<_> = Config::changes(&old, &new).iter().map(ToString::to_string).collect();
    assert_eq!(
        changes,
        [
            "log.level: info -> debug",
            "queues.a.max: 50% -> {cpu: 2}",
            "queues.c: added, capacity 1w",
            "queues.b: removed"
        ]
    );
    assert_eq!(Config::changes(&new, &new), []);
}
