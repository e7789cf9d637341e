use crate::{assert_refused, config};
use allot_formats::Error;
use allot_formats::yarn::{Imported, import_text};

const PREFIX: &str = "yarn.scheduler.capacity.";
const YARN_DEFAULTS: &str = "min_user_share: 100%\nuser_limit_factor: 1\nleader_share: 10%\n";
const TWO: &str = "root.queues=a,b; root.a.capacity=40; root.b.capacity=60";

/// Imports `key=value; key=value`, with each property on a line of its own.
fn import(properties: &str, file: &str) -> Result<Imported, Error> {
    let elements =
        properties.split(';').filter_map(|pair| pair.split_once('=')).map(|(key, value)| {
            let key = key.trim();
            let prefix = if key.starts_with("yarn.") { "" } else { PREFIX };
            format!("<property><name>{prefix}{key}</name><value>{value}</value></property>\n")
        });
    import_text(&format!("<configuration>{}</configuration>", elements.collect::<String>()), file)
}

#[track_caller]
fn assert_means(properties: &str, yaml: &str, left_out: &[&str]) {
    let imported = import(properties, "f").unwrap();
    let changes = allot_formats::config::Config::changes(
        &config(&format!("{YARN_DEFAULTS}{yaml}")),
        &config(&imported.yaml),
    );
    assert_eq!(changes, []);
    let keys: Vec<_> =
        imported.left_out.iter().map(|left| left.key.trim_start_matches(PREFIX)).collect();
    assert_eq!(keys, left_out);
    assert!(keys.iter().all(|key| imported.yaml.contains(&format!("#     {key}\n"))));
}

#[test]
fn a_leaf_takes_one_line() {
    let yaml = import(&format!("{TWO}; root.a.maximum-capacity=62.5"), "f").unwrap().yaml;
    let queues = "queues:\n  a: {capacity: 40%, max: 62.5%}\n  b: {capacity: 60%}\n";
    assert!(yaml.starts_with(&format!("{YARN_DEFAULTS}{queues}")), "{yaml}");
}

#[test]
fn limits_are_carried_over_and_the_rest_is_listed() {
    assert_means(
        "root.queues=a, b; root.a.capacity=100; root.a.queues=x; root.a.x.capacity=100;
         root.ordering-policy=priority-utilization; root.a.x.priority=3; root.a.user-limit-factor=9;
         root.a.maximum-allocation-mb=2048; root.a.x.maximum-allocation-vcores=2;
         root.a.x.ordering-policy=fair; root.a.x.minimum-user-limit-percent=25;
         root.a.x.user-limit-factor=-1; root.a.user-settings.j.doe.weight=1.5;
         root.a.disable_preemption=true; root.a.max-parallel-apps=5; root.b.state=stopped;
         root.b.maximum-application-lifetime=3600; root.b.maximum-applications=7;
         root.gone.capacity=5; node-locality-delay=40",
        "queues:
          a:
            capacity: 100%
            max_task: {memory: 2Gi}
            user_weights: {j.doe: 1.5}
            preemptible: false
            max_running_jobs: 5
            queues:
              x: {capacity: 100%, priority: 3, ordering: fair, min_user_share: 25%,
                  user_limit_factor: none, max_task: {memory: 2Gi, cpu: 2}}
          b: {capacity: 0%, user_limit_factor: none, state: stopped, max_time: 1h, max_pending_jobs: 7}",
        &["root.a.user-limit-factor", "root.gone.capacity", "node-locality-delay"],
    );
}

#[test]
fn the_share_for_masters_becomes_that_for_leaders() {
    let shares = "maximum-am-resource-percent=0.3; root.b.maximum-am-resource-percent=.625";
    let imported = import(&format!("{TWO}; {shares}"), "f").unwrap();
    let policy = config(&imported.yaml).policy;
    let shares: Vec<_> = policy.queues[1..].iter().map(|queue| queue.leader_share.0).collect();
    assert_eq!((shares, imported.left_out.len()), (vec![300_000, 625_000], 0));
    let error = import(&format!("{TWO}; maximum-am-resource-percent=NaN"), "f").err().unwrap();
    assert!(error.to_string().contains("a fraction such as 0.1"), "{error}");
}

#[test]
fn weights_amounts_and_templates() {
    assert_means(
        "legacy-queue-mode.enabled=false; root.queues=a,b; root.a.capacity=[memory=4096,vcores=2,yarn.io/gpu=1];
         root.b.capacity=[memory=2w,vcores=2w]; root.b.auto-queue-creation-v2.enabled=true;
         root.b.auto-queue-creation-v2.template.maximum-capacity=50;
         queue-mappings=g:ml:a,u:%user:b.%user,u:%user:%secondary_group; queue-mappings-override.enable=true",
        "queues:
           a: {capacity: {memory: 4Gi, cpu: 2, gpu: 1}}
           b: {capacity: 2w, template: {max: 50%, user_limit_factor: none}}
mappings:
           - {group: ml, queue: a, overrides: true}
           - {user: '*', queue: 'b.{user}', overrides: true}",
        &["queue-mappings"],
    );
}

#[test]
fn a_max_that_does_not_bind_in_yarn_is_left_out() {
    let maxima = ["root.a.maximum-capacity", "root.b.maximum-capacity"];
    assert_means(
        &format!("{TWO}; {}=[memory=1024]; {}=120", maxima[0], maxima[1]),
        "queues: {a: {capacity: 40%}, b: {capacity: 60%}}",
        &maxima,
    );
    assert_means(
        "root.queues=a; root.a.capacity=[memory=1024]; root.a.maximum-capacity=50",
        "queues: {a: {capacity: {memory: 1Gi}}}",
        &maxima[..1],
    );
}

#[test]
fn submission_is_as_open_as_in_yarn_and_nobody_is_made_an_administrator() {
    let acls = "root.a.acl_submit_applications=u1,u2 ml; root.b.acl_administer_queue=*";
    assert_means(
        &format!("{TWO}; {acls}; root.acl_submit_applications= ; root.acl_administer_queue= ops"),
        "submit: {}\nadminister: {groups: [ops]}\nqueues:
           a: {capacity: 40%, submit: {users: [u1, u2], groups: [ml]}}
           b: {capacity: 60%, submit: '*'}",
        &["root.b.acl_administer_queue"],
    );
    assert_means(
        &format!("{TWO}; {acls}"),
        "queues: {a: {capacity: 40%}, b: {capacity: 60%}}",
        &["root.a.acl_submit_applications", "root.b.acl_administer_queue"],
    );
}

#[test]
fn the_last_definition_wins_and_a_sum_within_tolerance_is_scaled() {
    assert_means(
        "root.queues=a,b; root.a.capacity=9; root.a.capacity=50.02; root.b.capacity=50.02",
        "queues: {a: {capacity: 50%}, b: {capacity: 50%}}",
        &["root.a.capacity"],
    );
}

#[test]
fn preemption_gets_yarns_defaults() {
    assert_means(
        &format!(
            "{TWO}; yarn.resourcemanager.scheduler.monitor.enable=true;
             yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill=5000"
        ),
        "queues: {a: {capacity: 40%}, b: {capacity: 60%}}
preemption: {enabled: true, grace: 5s, dead_zone: 10%, max_per_round: 10%, termination_factor: 20%}",
        &[],
    );
}

#[test]
fn what_yarn_refuses_is_refused_by_name() {
    let cases = [
        (
            "root.a.capacity=30",
            "f:1: yarn.scheduler.capacity.root.queues: the `capacity` of these queues adds up to 90%",
        ),
        ("root.a.capacity=140", "f:4: yarn.scheduler.capacity.root.a.capacity: `140` is not"),
        ("root.a.capacity=${share}", "has a variable"),
        ("root.b.capacity=2w", "root.b.capacity: YARN does not let siblings mix"),
        ("root.ordering-policy=fair", "root.ordering-policy: `fair` is not an order"),
        ("root.state=STOPPED; root.a.state=RUNNING", "root.a.state: YARN lets no queue run"),
        ("root.accessible-node-labels.x.capacity=100", "labels.x.capacity: the children's"),
        ("queue-mappings=u:u1:c", "queue-mappings: there is no queue `c`"),
        (
            "root.queues=a; root.a.capacity=[memory=9]; root.a.maximum-capacity=[memory=8]",
            "root.a.maximum-capacity: is less memory",
        ),
        (
            "root.a.queues=x; root.a.x.capacity=[memory=9]",
            "root.a.capacity: YARN requires amounts of both",
        ),
        (
            "root.queues=a; root.a.capacity=[memory=9]; root.a.queues=x; root.a.x.capacity=100",
            "root.a.capacity: YARN requires amounts of both",
        ),
        (
            "root.queues=a; root.a.capacity=[memory=9]; root.a.maximum-capacity=[memory=9];
             root.a.queues=x; root.a.x.capacity=[memory=1]; root.a.x.maximum-capacity=[memory=10]",
            "root.a.x.maximum-capacity: is more memory",
        ),
    ];
    assert_refused(|more, file| import(&format!("{TWO}; {more}"), file), &cases);
}

#[test]
fn xml_is_read_as_hadoop_reads_it() {
    let xml = format!(
        "\u{feff}<?xml version='1.0'?><configuration><!-- <property/> -->
         <property name='{PREFIX}root.queues' value='r&amp;d' final='true'/>
         <property><name>{PREFIX}root.queues</name><value>other</value></property>
         <property><description>a <b>note</b></description><value><![CDATA[10]]>&#48;</value>
           <name>\n{PREFIX}root.r&amp;d.capacity\n</name></property></configuration>"
    );
    assert!(import_text(&xml, "f").unwrap().yaml.contains("\"r&d\": {capacity: 100%}"));
    assert_refused(
        import_text,
        &[
            ("", "has no <property>"),
            ("<configuration><property/></configuration>", "at least one queue"),
            ("<allocations/>", "expected <configuration>"),
            ("<configuration>\n<property>", "f:2: the file ends inside <property>"),
            ("<configuration>\n<a></b>", "f:2: "),
            ("<!DOCTYPE c [<!ENTITY big 'x'>]><configuration>&big;</configuration>", "big"),
            ("<configuration><xi:include href='x'/></configuration>", "included files"),
            (&"<configuration>".repeat(20), "nested more than 16"),
        ],
    );
}
