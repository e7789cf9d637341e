use super::*;

fn queues(who_may_use_b: &str) -> String {
    format!(
        "queues:\n  a: {{capacity: 50%, max: 50%}}\n  b: {{capacity: 50%, submit: {{users: [{who_may_use_b}]}}}}\n\
        mappings: [{{user: '*', queue: '{{user}}'}}]\n"
    )
}

fn owned(key: &str, cpu: u32) -> Value {
    let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "train", "uid": "1", "controller": true});
    with(cpus(key, cpu), json!({"metadata": {"ownerReferences": [owner]}}))
}

#[test]
#[ignore = "needs kube-apiserver and etcd; .ci/run runs it"]
fn a_cluster_grows_from_no_nodes_as_far_as_the_quota_and_pods_say_why_they_wait() {
    let cluster = Cluster::new(&["a", "b"]);
    let settings = "full_size: {cpu: 12}, placement: spread";
    let rig = cluster.allot(settings, &queues("b"));
    cluster.create((0..5).map(|number| owned(&format!("a/train{number}"), 2)));
    // Half of the full size is three of them, and nodes would not help the others.
    cluster.await_count("a/", 3, says("Unschedulable", "there is no node"));
    cluster.await_count("a/", 2, says("Waiting", ""));
    assert_has(
        &rig.json("jobs"),
        json!([{"name": "a/job/train", "user": "a", "queue": "root.a", "pending": 5}]),
    );

    // Half of its pod limit is no quota.
    cluster.create([node("n0", json!({"pods": 2}))]);
    cluster.await_count("a/", 2, is_bound);
    cluster.await_count("a/", 1, says("Unschedulable", "no_room"));
    cluster.create([node("n1", json!({}))]);
    cluster.await_count("a/", 2, says("Waiting", "queue_max: it asks 2 cpu"));
    let waiting = cluster.keys("a/", |pod| !is_bound(pod));
    let over_the_port = format!("--url http://{} why {}", rig.address(), waiting[0]);
    assert_contains(&rig.ok(&over_the_port), &["queue_max", "root.a"]);
    assert_has(
        &rig.json(&over_the_port),
        json!({"reason": {"code": "queue_max"}, "job": {"pending": 2}}),
    );
    rig.allot(&format!("--url {} cancel 1", rig.address())).fails(&["the port only reads"]);
    rig.allot("update 1 --cpu 1").fails(&["in its spec"]);
    rig.allot("why a/none").fails(&["no pod a/none"]);

    let bound = cluster.keys("a/", is_bound);
    cluster.set_phase(&bound[0], "Succeeded");
    cluster.set_phase(&bound[1], "Failed");
    cluster.await_count("a/", 5, is_bound);
    rig.await_job(1, json!({"succeeded": 1, "failed": 1, "running": 3, "pending": 0}));

    let claims =
        json!({"spec": {"resourceClaims": [{"name": "device", "resourceClaimName": "device"}]}});
    cluster.create([
        labelled(cpus("a/intruder", 0), json!({"queue": "b"})),
        with(cpus("b/dynamic", 0), claims),
        pod("b/exotic", json!({"example.com/fpga": 1})),
        with(cpus("b/gated", 0), json!({"spec": {"schedulingGates": [{"name": "later"}]}})),
        with(cpus("b/picky", 0), json!({"spec": {"nodeSelector": {"disk": "ssd"}}})),
    ]);
    cluster.await_condition("a/intruder", "Refused", "root.b");
    cluster.await_condition("b/dynamic", "Refused", "cannot evaluate the resource claim device");
    cluster.await_condition("b/exotic", "Unschedulable", "no node has example.com/fpga");
    assert_contains(&rig.ok("why b/gated"), &["scheduling gates later"]);
    let tainted = json!({"spec": {"taints": [{"key": "new", "effect": "NoSchedule"}]}});
    cluster.create([with(
        labelled(node("n2", json!({"example.com/fpga": 1})), json!({"disk": "ssd"})),
        tainted,
    )]);
    cluster.await_condition(
        "b/picky",
        "Unschedulable",
        "the label disk=ssd (2 nodes), the taint NoSchedule:new (1 node)",
    );

    rig.reload(&cluster.config(settings, &queues("a, b"))).ok();
    cluster.await_bound("a/intruder");
    cluster.patch("/api/v1/nodes/n2", json!({"spec": {"taints": null}}));
    cluster.patch(&pod_path("b/gated"), json!({"spec": {"schedulingGates": null}}));
    assert_eq!(["b/exotic", "b/picky"].map(|key| cluster.await_bound(key)), ["n2"; 2]);
    cluster.await_bound("b/gated");

    // The remedy for a pod is a label, and that moves it away from the rest of its job.
    cluster.create([owned("a/late", 1)]);
    cluster.await_condition("a/late", "Waiting", "queue_max");
    let why = rig.ok("why a/late");
    assert!(!why.contains("allot update"), "{why}");
    cluster.patch(&pod_path("a/late"), json!({"metadata": {"labels": {"allot/queue": "root.b"}}}));
    cluster.await_bound("a/late");
    assert_has(&rig.queue("root.b"), json!({"running_tasks": 5}));
    assert_eq!(of_type(&rig.history(""), "job_rejected").len(), 1);
    assert_contains(
        &rig.metrics(),
        &[r#"allot_tasks_scheduled_total{queue="root.a",kind="task"} 5"#],
    );
    rig.ok("report");
    assert_has(&rig.json("simulate --history")["jobs"][0], json!({"name": "a/job/train"}));
}

#[test]
#[ignore = "needs kube-apiserver and etcd; .ci/run runs it"]
fn the_admission_policy_lets_users_name_only_themselves() {
    let cluster = Cluster::new(&[]);
    let admin =
        |line: &str| cluster.kubectl("admin", &Vec::from_iter(line.split(' ')), "").unwrap();
    admin(
        "create clusterrole maker --verb=* --resource=pods,pods/status,deployments.apps,cronjobs.batch",
    );
    admin("create clusterrolebinding maker --clusterrole=maker --user=u1");
    let named = |user: &str| json!({"metadata": {"annotations": {"allot/user": user}, "labels": {"app": "x"}}});
    let create = |object: Value| {
        cluster.kubectl("u1", &["create", "--validate=false", "-f-"], &object.to_string())
    };
    let as_user = |name: &str, user| {
        with(with(cpus(&format!("default/{name}"), 1), json!({"apiVersion": "v1"})), named(user))
    };
    let mut tries = 0..;
    wait_until("the policy to be in force", || {
        create(as_user(&format!("early{}", tries.next().unwrap()), "u2")).is_err()
    });

    let template = |user| with(named(user), json!({"spec": cpus("a/b", 1)["spec"]}));
    let deployment = |user| {
        let spec = json!({"selector": {"matchLabels": {"app": "x"}}, "template": template(user)});
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": user}, "spec": spec})
    };
    let cron = |user| {
        let job = json!({"spec": {"template": with(template(user), json!({"spec": {"restartPolicy": "Never"}}))}});
        json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": user}, "spec": {"schedule": "@daily", "jobTemplate": job}})
    };
    for own in [as_user("own", "u1"), deployment("u1"), cron("u1")] {
        create(own).unwrap();
    }
    let change = named("u2").to_string();
    let patch =
        |more: &str| cluster.kubectl("u1", &["patch", "pod", "own", more, "-p", &change], "");
    let changes = ["--type=merge", "--subresource=status"].map(patch);
    for refused in [as_user("other", "u2"), deployment("u2"), cron("u2")]
        .map(create)
        .into_iter()
        .chain(changes)
    {
        assert_contains(&refused.unwrap_err(), &["allot/user must be your own name"]);
    }

    let account = json!({"spec": {"serviceAccountName": "robot"}});
    cluster.create([
        node("n0", json!({})),
        with(labelled(cpus("default/plain", 1), json!({"allot/user": "u2"})), account),
    ]);
    let rig = cluster.allot("user: annotation", "");
    let user = |key: &str| {
        rig.job(rig.json(&format!("why {key}"))["job"]["id"].as_u64().unwrap())["user"].take()
    };
    assert_eq!([user("default/own"), user("default/plain")], ["u1", "default:robot"]);
}
