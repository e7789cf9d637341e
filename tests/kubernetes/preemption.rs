use super::*;

#[test]
#[ignore = "needs kube-apiserver and etcd; .ci/run runs it"]
fn eviction_respects_a_budget_and_frees_room_only_once_the_victim_is_gone() {
    let cluster = Cluster::new(&["a", "b"]);
    let class = |name: &str, value: i32| json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}, "value": value});
    cluster.create([node("n0", json!({})), class("low", -1)]);
    cluster.guard("a", json!({"allot/job": "guarded"}));
    let rig = cluster.allot("", TWO_TEAMS);
    // By their priority these would be the first victims.
    let guarded = |key| {
        with(
            labelled(cpus(key, 1), json!({"allot/job": "guarded"})),
            json!({"spec": {"priorityClassName": "low"}}),
        )
    };
    cluster.create([
        guarded("a/guarded0"),
        guarded("a/guarded1"),
        cpus("a/free0", 1),
        cpus("a/free1", 1),
    ]);
    cluster.await_count("a/", 4, is_bound);
    cluster.keys("a/", is_bound).iter().for_each(|key| cluster.set_phase(key, "Running"));
    assert!(
        items(rig.json("jobs"))
            .iter()
            .any(|job| has(job, &json!({"name": "a/app/guarded", "priority": -1})))
    );

    cluster.create([cpus("b/owed", 1)]);
    cluster.await_count("a/free", 1, is_terminating);
    cluster.await_condition("b/owed", "Waiting", "the victims have yet to exit");
    assert_eq!(cluster.keys("a/", is_terminating).len(), 1);
    let refusals = rig.history("");
    assert_contains(
        of_type(&refusals, "stop_refused")[0]["cause"].as_str().unwrap(),
        &["disruption budget"],
    );

    cluster.delete(&pod_path(&cluster.keys("a/", is_terminating)[0]));
    cluster.await_bound("b/owed");
    assert_has(
        of_type(&rig.history(""), "task_ended")[0],
        json!({"state": "preempted", "requeued": false}),
    );

    // A cancelled job's pods are evicted, and those that wait are left to their owner.
    cluster.create([cpus("b/large", 9)]);
    cluster.await_condition("b/large", "Unschedulable", "too_large");
    for key in ["b/owed", "b/large"] {
        rig.ok(&format!("cancel {}", rig.json(&format!("why {key}"))["job"]["id"]));
    }
    cluster.await_count("b/owed", 1, is_terminating);
    cluster.await_condition("b/large", "Refused", "cancelled");
}
