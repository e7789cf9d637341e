//! Gangs and leaders.

use super::relay::{Relay, Verdict, is_bind};
use super::*;

const POD_GROUPS: &str = "/apis/scheduling.x-k8s.io/v1alpha1/namespaces/default/podgroups";

fn define_pod_groups(cluster: &Cluster) {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    cluster.create([json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": "podgroups.scheduling.x-k8s.io",
        },
        "spec": {
            "group": "scheduling.x-k8s.io",
            "scope": "Namespaced",
            "names": {"kind": "PodGroup", "plural": "podgroups"},
            "versions": [{"name": "v1alpha1", "served": true, "storage": true, "schema": schema}],
        },
    })]);
    wait_until("PodGroups to be served", || cluster.get(POD_GROUPS).is_object());
}

fn set_minimum(cluster: &Cluster, name: &str, minimum: u32) {
    cluster.call(Method::DELETE, &format!("{POD_GROUPS}/{name}"), &Value::Null).ok();
    cluster.create([json!({
        "apiVersion": "scheduling.x-k8s.io/v1alpha1",
        "kind": "PodGroup",
        "metadata": {"namespace": "default", "name": name},
        "spec": {"minMember": minimum},
    })]);
}

/// Pods of one CPU, named `key` and a number.
fn gang(key: &str, size: u32) -> Vec<Value> {
    let annotations = json!({"allot/job": key, "allot/gang": size.to_string()});
    let metadata = json!({"metadata": {"annotations": annotations}});
    (0..size).map(|number| with(cpus(&format!("{key}{number}"), 1), metadata.clone())).collect()
}

fn delete_all(cluster: &Cluster, prefix: &str) {
    cluster.keys(prefix, |_| true).iter().for_each(|key| cluster.delete(&pod_path(key)));
}

#[test]
#[ignore = "needs kube-apiserver and etcd; .ci/run runs it"]
fn gangs_start_whole_one_after_the_other_and_drivers_leave_room_for_executors() {
    let cluster = Cluster::new(&[]);
    define_pod_groups(&cluster);
    let member = |name: &str, number| {
        labelled(
            cpus(&format!("default/{name}{number}"), 1),
            json!({"scheduling.x-k8s.io/pod-group": name}),
        )
    };
    cluster.create([node("n0", json!({}))]);
    let queues = "queues: {default: {capacity: 100%, leader_share: 25%}}";
    let rig = cluster.allot("full_size: {cpu: 8}, status_rate: 1000", queues);
    cluster.create((0..5).flat_map(|number| [member("x", number), member("y", number)]));
    cluster.await_count("", 10, says("Waiting", "does not exist"));
    set_minimum(&cluster, "x", 9);
    cluster.await_count("default/x", 5, |pod| {
        says("Waiting", "gang: ")(pod) && !says("Waiting", "exist")(pod)
    });
    set_minimum(&cluster, "x", 5);
    cluster.await_count("default/x", 5, says("Unschedulable", ""));
    set_minimum(&cluster, "y", 5);
    wait_until("both to wait", || rig.queue("root")["pending_tasks"] == 10);
    assert_eq!(cluster.keys("", is_bound).len(), 0);

    // Eight CPUs would hold four of each.
    cluster.create([node("n1", json!({}))]);
    cluster.await_count("default/x", 5, is_bound);
    assert_has(&rig.queue("root"), json!({"running_tasks": 5, "pending_tasks": 5}));
    cluster.keys("default/x", is_bound).iter().for_each(|key| cluster.set_phase(key, "Succeeded"));
    cluster.await_count("default/y", 5, is_bound);
    delete_all(&cluster, "");

    let spark = |role: &str, app: &str, number: u32| {
        let labels = json!({"spark-app-selector": app, "spark-role": role});
        labelled(cpus(&format!("default/{role}-{app}-{number}"), 1), labels)
    };
    cluster.create((0..40).map(|app| spark("driver", &format!("app{app}"), 0)));
    cluster.await_count("default/driver", 38, says("Waiting", "leader_limit"));
    cluster.await_count("default/driver", 2, is_bound);
    for driver in cluster.keys("default/driver", is_bound) {
        cluster.create(
            (0..3).map(|number| spark("executor", driver.split('-').nth(1).unwrap(), number)),
        );
    }
    cluster.await_count("default/executor", 6, is_bound);
    let by_annotation = json!({"metadata": {"annotations": {"allot/leader": "true"}}});
    cluster.create([with(cpus("default/launcher", 1), by_annotation)]);
    cluster.await_condition("default/launcher", "Waiting", "leader_limit");
}

#[test]
#[ignore = "needs kube-apiserver and etcd; .ci/run runs it"]
fn a_gang_stays_whole_through_a_failed_bind_a_crash_and_preemption() {
    let cluster = Cluster::new(&["a", "b"]);
    let relay = Relay::new(&cluster);
    cluster.create([node("n0", json!({}))]);
    let mut rig = Rig::new(&config(&relay.kubeconfig, "", TWO_TEAMS));

    // The server will not bind one member, so none is bound.
    let is_refused = |path: &str| path.contains("/pods/x2/binding");
    relay.follow(move |path| if is_refused(path) { Verdict::Refuse(403) } else { Verdict::Pass });
    cluster.create(gang("a/x", 3));
    wait_until("a second try", || relay.answers(is_refused).len() > 1);
    assert_eq!(cluster.keys("", is_bound).len(), 0);

    // It passes the dry run and then fails, so the others are evicted.
    relay.follow(|path| if is_bind(path, "x2") { Verdict::Refuse(403) } else { Verdict::Pass });
    cluster.await_count("a/x", 2, is_terminating);
    assert_eq!(cluster.keys("", |pod| !is_bound(pod)), ["a/x2"]);
    delete_all(&cluster, "a/x");

    // allot is killed between two binds, and the last member still gets its room.
    relay.follow(|path| if is_bind(path, "y3") { Verdict::Hold } else { Verdict::Pass });
    cluster.create(gang("a/y", 4));
    cluster.await_count("a/y", 3, is_bound);
    cluster.create([cpus("a/rival", 1)]);
    wait_until("the rival to wait", || rig.queue("root")["pending_tasks"] == 1);
    rig.crash_and_restart();
    relay.pass();
    cluster.await_count("a/y", 4, is_bound);
    cluster.delete(&pod_path("a/rival"));

    // A budget that guards one member saves all, until it is gone.
    cluster.patch(&pod_path("a/y0"), json!({"metadata": {"labels": {"guarded": "true"}}}));
    cluster.keys("a/y", is_bound).iter().for_each(|key| cluster.set_phase(key, "Running"));
    let budget = cluster.guard("a", json!({"guarded": "true"}));
    cluster.create([cpus("b/owed", 1)]);
    wait_until("the gang to be spared", || of_type(&rig.history(""), "stop_refused").len() >= 4);
    assert_eq!(cluster.keys("", is_terminating).len(), 0);
    cluster.delete(&budget);
    // The restart ends its shield early.
    rig.crash_and_restart();
    cluster.await_count("a/y", 4, is_terminating);
    delete_all(&cluster, "a/y");
    cluster.await_bound("b/owed");
}
