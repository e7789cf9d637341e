use super::relay::{Relay, Verdict};
use super::*;
use std::collections::HashMap;

const NODES: usize = 16;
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

/// Adds nodes, and pods that more than fill them. Returns while binds are on their way; the later
/// half is held back, so that the burst cannot be over.
fn begin_burst(cluster: &Cluster, relay: &Relay, nodes: &mut usize) {
    let (before, mut passed) = (*nodes, 0);
    *nodes += NODES;
    let binds = || relay.answers(|path| path.contains("/binding")).len();
    let earlier = binds();
    relay.follow(move |path| {
        passed += usize::from(path.contains("/binding"));
        let is_late = path.contains("/binding") && passed > NODES * PODS_ON_EACH / 2;
        if is_late { Verdict::Hold } else { Verdict::Pass }
    });
    cluster.create(burst(&format!("p{before}x"), NODES * PODS_ON_EACH + 20));
    cluster.create((before..*nodes).map(|number| node(&format!("n{number}"), json!({}))));
    wait_until("the burst to begin", || binds() > earlier + 50);
}

#[test]
#[ignore = "needs kube-apiserver and etcd; .ci/run runs it"]
fn a_crash_of_allot_or_of_the_api_server_in_a_burst_leaves_the_books_right() {
    let (mut cluster, mut nodes) = (Cluster::new(&[]), 0);
    let relay = Relay::new(&cluster);
    let mut rig = Rig::new(&config(&relay.kubeconfig, "", ""));
    begin_burst(&cluster, &relay, &mut nodes);
    rig.stop(Signal::KILL);
    // The cluster moves on while allot is down.
    cluster.delete(&pod_path(&cluster.keys("", is_bound)[0]));
    relay.pass();
    rig.start();
    for key in cluster.keys("", |pod| !is_bound(pod)).iter().rev().step_by(30).take(10) {
        cluster.delete(&pod_path(key));
    }
    await_full(&cluster, &rig, nodes);

    begin_burst(&cluster, &relay, &mut nodes);
    cluster.plane.stop();
    wait_until("allot to pause", || rig.get_json("health")["paused"].is_string());
    relay.pass();
    cluster.plane.start_etcd();
    // The new one turns many writes away (429).
    let strict = "--enable-priority-and-fairness=false --max-mutating-requests-inflight=24";
    cluster.plane.start_api_server(strict);
    await_full(&cluster, &rig, nodes);

    cluster.delete("/api/v1/nodes/n0");
    wait_until("n0 to go", || items(rig.json("nodes")).len() < nodes);
    for key in cluster.keys("", |pod| pod["spec"]["nodeName"] == "n0") {
        cluster.delete(&pod_path(&key));
    }
    await_full(&cluster, &rig, nodes - 1);
}

#[test]
#[ignore = "needs kube-apiserver and etcd; .ci/run runs it"]
fn a_second_instance_waits_for_the_lease_and_then_adopts_what_runs() {
    let cluster = Cluster::new(&[]);
    cluster.create([node("n0", json!({}))].into_iter().chain(burst("a", 30)));
    let first = cluster.allot("lease_duration: 12s", "");
    let mut second = Rig::new(&cluster.config("lease_duration: 12s", ""));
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

    // One that stops gives the Lease up.
    second.stop(Signal::TERM);
    await_full(&cluster, &first, 1);
}
