//! Submitting, listing and changing jobs.

use crate::harness::*;

#[test]
fn a_job_that_would_be_costly_to_keep_is_refused() {
    let rig = Rig::new(ONE_CPU);
    let refusal = |groups: Vec<Value>, variable: usize| {
        let job =
            json!({"groups": groups, "folder": "/", "environment": [["A", "x".repeat(variable)]]});
        rig.post("jobs", &job).unwrap().1
    };
    let odd: Vec<_> = (0..6_000).map(|at| (2 * at + 1).to_string()).collect();
    let scattered = json!({"command": ["true"], "array": odd.join(",")});
    assert_contains(&refusal(vec![scattered; 2], 1), &["at most 10000 parts"]);
    assert_contains(&refusal(vec![json!({"command": ["true"]}); 1_000], 100_000), &["environment"]);
    rig.allot("submit --memory 0 true").fails(&["more than zero"]);
}

#[test]
fn a_job_is_listed_shown_and_explained() {
    let rig = Rig::new("resources: {cpu: 8, memory: 16Gi}");
    assert_eq!(rig.json("jobs"), json!([]));
    assert_eq!(rig.ok("jobs"), "");
    let holder = rig.submit("--cpu 2 --memory 14Gi --name holder", FOREVER);
    assert_eq!(rig.json("submit --memory 4Gi -- /bin/echo argument"), json!({"id": 2}));

    let waiter = json!({
        "id": 2, "name": "echo", "queue": "root.default", "state": "pending", "running": 0,
        "pending": 1, "succeeded": 0, "failed": 0, "preempted": 0, "reason": {"code": "no_room"},
    });
    assert_has(&rig.job(2), waiter.clone());
    assert_has(&rig.json("jobs"), json!([{"state": "running", "reason": null}, waiter]));
    assert_has(&rig.json("jobs --state pending"), json!([{"id": 2}]));
    assert_contains(&rig.ok("jobs"), &["holder", "running", "no_room (memory)"]);
    assert_contains(&rig.ok("show last"), &["/bin/echo argument", "no_room"]);
    assert_contains(&rig.ok("why 2"), &["no_room", "memory", "4 GiB", "2 GiB", "holder"]);
    assert_has(&rig.json("why 2"), json!({"reason": {"code": "no_room"}}));

    assert_has(&rig.json(&format!("cancel {holder}")), json!([{"id": holder}]));
    assert_has(&rig.json("wait 2"), json!([{"state": "succeeded", "succeeded": 1}]));
    let why = rig.json("why 2");
    assert_has(&why, json!({"reason": null, "waited": [{"code": "no_room"}]}));
    assert!(why["waited"][0]["seconds"].as_f64().unwrap() > 0.0);
    assert_has(&rig.json("logs 2"), json!({"stdout": "argument\n", "stderr": ""}));
}

#[test]
fn queues_and_nodes_show_usage_and_borrowing() {
    let rig = Rig::new(&TWO_QUEUES.replace("cpu: 4", "cpu: 4, memory: 8Gi"));
    rig.submit("-q a --array 1-3", FOREVER);
    assert_has(&rig.queue("root"), json!({"capacity": {"cpu": 4, "memory": 8u64 << 30}}));
    assert_has(
        &rig.queue("root.a"),
        json!({"capacity": {"cpu": 2}, "max": {"cpu": 4}, "used": {"cpu": 3}, "borrowed": {"cpu": 1}}),
    );
    assert_contains(&rig.ok("queues --users"), &["BORROWED", "@"]);
    let nodes = rig.json("nodes");
    assert_has(&nodes, json!([{"resources": {"cpu": 4}, "used": {"cpu": 3}, "running_tasks": 3}]));
    assert_eq!(
        rig.ok("nodes").contains("Not enforced"),
        nodes[0]["not_enforced_because"].is_string()
    );
    assert_eq!(rig.json("jobs -q b"), json!([]));
    assert_contains(&rig.allot("jobs -q b").stderr, &["no job matches"]);
}

#[test]
fn wait_exits_1_unless_all_succeeded() {
    let rig = Rig::new(FOUR_CPUS);
    rig.submit("", "true");
    rig.submit("", "exit 3");
    assert_eq!(rig.ok("wait 1"), "");
    let outcome = rig.allot("wait 1 2");
    assert_eq!(outcome.status, Some(1));
    outcome.fails(&["job 2 failed", "exit status 3"]);
}

#[test]
fn mistakes_are_refused_with_the_cause() {
    let rig =
        Rig::new("resources: {cpu: 4, licence: 1}\nqueues: {research: {}, batch: {max: 50%}}");
    for (line, cause) in [
        ("submit -q reserch true", "did you mean research?"),
        ("submit -q batch --resource license=1 true", "did you mean licence?"),
        ("submit -q research --cpu 12 true", "no node is that large"),
        ("submit -q batch --cpu 3 true", "the max of root.batch is 2"),
        ("submit -q batch --gpu 0.5 true", "whole"),
        ("submit -q batch --after 7 true", "no such job"),
        ("submit -q batch --array 5-1 true", "--array"),
        ("submit -q batch ''", "the command is empty"),
        ("submit true", "root.batch"),
        ("submit -f missing.yaml", "missing.yaml"),
        ("run -q reserch true", "did you mean research?"),
        ("jobs -q bach", "did you mean batch?"),
        ("jobs --state done", "is no state"),
        ("show last", "no job yet"),
        ("priority 9 1", "there is no job 9"),
        ("history --job 9", "there is no job 9"),
        ("show 18446744073709551615", "there is no job"),
    ] {
        rig.allot(line).fails(&[cause]);
    }
    for verb in ["show", "why", "logs", "wait", "cancel"] {
        rig.allot(&format!("{verb} 9")).fails(&["there is no job 9"]);
    }
    assert_eq!(rig.shell(r#""$0" show 9 2> /dev/full"#).status, Some(1));
    assert_eq!(rig.json("jobs"), json!([]));
}

#[test]
fn a_dry_run_submits_nothing() {
    let rig = Rig::new(ONE_CPU);
    assert_contains(&rig.ok("submit --dry-run true"), &["would start now"]);
    rig.submit("", FOREVER);
    let before = rig.history("");
    assert_has(
        &rig.json("submit --dry-run true"),
        json!({"id": null, "reason": {"code": "no_room"}}),
    );
    rig.allot("submit --dry-run --cpu 2 true").fails(&["can never run"]);
    assert_eq!(rig.history(""), before);
    assert_eq!(rig.submit("", "true"), 2);
}

#[test]
fn priority_orders_a_queue_and_can_be_changed() {
    let (rig, note) = (Rig::new(ONE_CPU), "echo $ALLOT_JOB_ID >> order");
    rig.submit("", FOREVER);
    for flags in ["", "--priority 5", "", "--priority -1"] {
        rig.submit(flags, note);
    }
    assert_has(&rig.json("priority 4 9"), json!({"priority": 9}));
    rig.ok("cancel 1");
    rig.ok("wait 2 3 4 5");
    assert_eq!(rig.read("order"), "4\n3\n2\n5\n");
    rig.allot("priority 4 1").fails(&["has finished"]);
}

#[test]
fn after_waits_for_success() {
    let rig = Rig::new(FOUR_CPUS);
    let gate = rig.gate();
    let good = rig.submit("", &gate.to_string());
    let bad = rig.submit("", &format!("{gate}; false"));
    let submit_followers = || [good, bad].map(|job| rig.submit(&format!("--after {job}"), "true"));
    let early = submit_followers();
    assert_has(&rig.job(early[0]), json!({"reason": {"code": "dependency"}}));
    gate.open();
    rig.allot("wait 1 2").fails(&[]);
    for [follows_good, follows_bad] in [early, submit_followers()] {
        rig.ok(&format!("wait {follows_good}"));
        rig.allot(&format!("wait {follows_bad}")).fails(&["killed", &format!("job {bad}")]);
    }
}

#[test]
fn a_reduce_group_waits_for_its_map_group() {
    let rig = Rig::new(FOUR_CPUS);
    let gate = rig.gate();
    rig.write(
        "job.yaml",
        &format!(
            "name: sum\ngroups:\n- {{kind: reduce, command: 'cat part-*'}}\n\
             - kind: map\n  array: 1-3\n  command: {gate}; echo $ALLOT_TASK_ID > part-$ALLOT_TASK_ID"
        ),
    );
    assert_eq!(rig.ok("submit -f job.yaml"), "1\n");
    assert_has(&rig.job(1), json!({"name": "sum", "running": 3, "reason": {"code": "dependency"}}));
    gate.open();
    assert_eq!(rig.ok("logs -f 1"), "1\n2\n3\n");
    assert_contains(
        &rig.metrics(),
        &[r#"allot_tasks_scheduled_total{queue="root.default",kind="map"} 3"#],
    );
}

#[test]
fn cancelling_again_and_again_leaks_no_usage() {
    let rig =
        Rig::new("resources: {cpu: 8}\nqueues: {default: {capacity: 50%, user_limit_factor: 1}}");
    for round in 0..100 {
        // Tasks that are starting, running and exiting all meet a cancel.
        let job = rig.submit("--array 1-10 --no-output", ["true", FOREVER][round % 2]);
        assert_eq!(rig.post(&format!("jobs/{job}/cancel"), &json!({})).unwrap().0, 200);
    }
    wait_until("no live job", || rig.json("jobs --state live") == json!([]));
    let nothing = json!({"used": {"cpu": 0}, "reserved": {"cpu": 0}, "running_tasks": 0});
    assert_has(&rig.queue("root.default"), nothing.clone());
    assert_has(&rig.queue("root.default"), json!({"users": []}));
    assert_has(&rig.json("nodes")[0], nothing);
    let next = rig.submit("--array 1-10", FOREVER);
    assert_has(&rig.job(next), json!({"running": 4, "reason": {"code": "user_limit"}}));
}

#[test]
fn the_bytes_written_for_a_job_do_not_grow_with_the_backlog() {
    let rig = Rig::new("resources: {cpu: 1}\nsinks: {history: {enabled: false}}");
    rig.submit("", FOREVER);
    let written = || -> u64 {
        let counts = rig.read(&format!("/proc/{}/io", rig.daemon().id()));
        counts.lines().find_map(|line| line.strip_prefix("wchar: ")).unwrap().parse().unwrap()
    };
    let batch = |_| {
        let before = written();
        (0..250).for_each(|_| assert!(rig.post_job("true").is_some()));
        written() - before
    };
    let batches: Vec<_> = (0..10).map(batch).collect();
    assert!(batches[9] < 2 * batches[0], "{batches:?}");
    // More than one page of the listing.
    assert_consecutive(
        items(rig.json("jobs")).iter().map(|job| job["id"].as_u64().unwrap()),
        2_501,
    );
}

#[test]
fn a_task_cannot_do_without_cpu() {
    let rig = Rig::new(FOUR_CPUS);
    rig.allot("submit --cpu 0 --memory 1Mi --array 1-100000000 -- true").fails(&["some CPU"]);
}

#[test]
fn logs_says_when_the_output_is_gone() {
    let rig = Rig::new(FOUR_CPUS);
    rig.ok("run -- echo kept");
    std::fs::remove_dir_all(rig.job(1)["output"].as_str().unwrap()).unwrap();
    rig.allot("logs 1").fails(&["is gone"]);
}
