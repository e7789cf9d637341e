use super::*;
use std::collections::HashMap;

const NODES: usize = 40;
const PODS_ON_EACH: usize = 40;

fn burst(name: &str, count: usize) -> impl Iterator<Item = Value> {
    (0..count).map(move |number| {
        let pod = pod(&format!("default/{name}{number}"), json!({"cpu": "100m"}));
        labelled(pod, json!({"allot/job": format!("{name}{}", number % 7)}))
    })
}

/// Waits until every node is exactly full, and allot's books say what the cluster does.
#[track_caller]
fn await_full(cluster: &Cluster, rig: &Rig, nodes: usize) {
    wait_until("the books to equal the cluster's", || {
        let (pods, mut counts) = (cluster.pods(), HashMap::new());
        for node in pods.values().filter_map(|pod| pod["spec"]["nodeName"].as_str()) {
            *counts.entry(node).or_insert(0) += 1;
        }
        assert!(counts.values().all(|&count| count <= PODS_ON_EACH), "overcommitted: {counts:?}");
        let (bound, booked) = (counts.values().sum::<usize>(), items(rig.json("nodes")));
        let agrees = |node: &Value| {
            node["running_tasks"]
                == counts.get(node["name"].as_str().unwrap()).copied().unwrap_or(0)
        };
        bound == nodes * PODS_ON_EACH
            && booked.len() == nodes
            && booked.iter().all(agrees)
            && has(
                &rig.queue("root"),
                &json!({"running_tasks": bound, "pending_tasks": pods.len() - bound}),
            )
    });
}

fn await_some_bound(cluster: &Cluster, key: &str) {
    cluster.await_bound(key);
    assert!(cluster.has_unbound_pods(), "the burst is over");
}

#[test]
#[ignore = "needs kube-apiserver and etcd; .ci/run runs it"]
fn a_crash_of_allot_or_of_the_api_server_in_a_burst_leaves_the_books_right() {
    let mut cluster = Cluster::new(&[]);
    cluster.create((0..NODES).map(|number| node(&format!("n{number}"), json!({}))));
    cluster.create(burst("a", NODES * PODS_ON_EACH + 100));
    let mut rig = cluster.allot("", "");
    await_some_bound(&cluster, "default/a7");
    rig.stop(Signal::KILL);
    let bound = cluster.keys("", is_bound);
    assert!(bound.len() < NODES * PODS_ON_EACH, "the crash came too late");
    // The cluster moves on while allot is down.
    cluster.delete(&pod_path(&bound[0]));
    rig.start();
    for key in cluster.keys("", |pod| !is_bound(pod)).iter().step_by(40) {
        cluster.delete(&pod_path(key));
    }
    await_full(&cluster, &rig, NODES);

    cluster.create(burst("b", NODES * PODS_ON_EACH / 2));
    cluster.create((NODES..NODES * 3 / 2).map(|number| node(&format!("n{number}"), json!({}))));
    await_some_bound(&cluster, "default/b7");
    // The new one has forgotten what was being watched (410), and turns most writes away (429).
    let strict = "--enable-priority-and-fairness=false --max-mutating-requests-inflight=24";
    cluster.plane.stop();
    cluster.plane.start_etcd();
    cluster.plane.start_api_server(strict);
    await_full(&cluster, &rig, NODES * 3 / 2);
    assert_contains(&rig.log(), &["nothing is scheduled for now"]);

    cluster.delete("/api/v1/nodes/n0");
    wait_until("n0 to go", || items(rig.json("nodes")).len() < NODES * 3 / 2);
    for key in cluster.keys("", |pod| pod["spec"]["nodeName"] == "n0") {
        cluster.delete(&pod_path(&key));
    }
    await_full(&cluster, &rig, NODES * 3 / 2 - 1);
}

#[test]
#[ignore = "needs kube-apiserver and etcd; .ci/run runs it"]
fn a_second_instance_waits_for_the_lease_and_then_adopts_what_runs() {
    let cluster = Cluster::new(&[]);
    cluster.create([node("n0", json!({}))].into_iter().chain(burst("a", 30)));
    let first = cluster.allot("lease_duration: 6s", "");
    let second = Rig::new(&cluster.config("lease_duration: 6s", ""));
    second.daemon().await_stderr("the Lease allot is held by");
    cluster.await_count("", 30, is_bound);
    assert_eq!(second.json("jobs"), json!([]));

    // It is frozen with its client, and wakes to find the Lease gone.
    let frozen = first.started_processes();
    frozen.iter().for_each(|&pid| send_signal(pid, Signal::STOP));
    cluster.create(burst("b", 20));
    await_full(&cluster, &second, 1);
    assert_eq!(
        of_type(&second.history(""), "task_started")
            .iter()
            .filter(|it| it["via"] == "adopted")
            .count(),
        30
    );
    frozen.iter().for_each(|&pid| send_signal(pid, Signal::CONT));
    first.daemon().await_stderr("the Lease allot");
    await_full(&cluster, &second, 1);

    drop(second);
    await_full(&cluster, &first, 1);
}
