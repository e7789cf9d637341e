use super::*;
use std::collections::HashMap;

const NODES: usize = 16;
const PODS_ON_EACH: usize = 40;

fn burst(name: &str, count: usize) -> impl Iterator<Item = Value> {
    (0..count).map(move |number| {
        let pod = pod(&format!("default/{name}{number}"), json!({"cpu": "100m"}));
        labelled(pod, json!({"burst": name, "allot/job": format!("{name}{}", number % 7)}))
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

/// Adds nodes, and pods that more than fill them. Returns at a moment when some of those are bound
/// and many have yet to be.
fn begin_burst(cluster: &Cluster, rig: &Rig, nodes: &mut usize) {
    let signal =
        |processes: &[u64], signal| processes.iter().for_each(|&pid| send_signal(pid, signal));
    for _ in 0..5 {
        let (name, before) = (format!("p{nodes}x"), *nodes);
        *nodes += NODES;
        cluster.create(burst(&name, NODES * PODS_ON_EACH + 20));
        let processes = rig.started_processes();
        signal(&processes, Signal::STOP);
        cluster.create((before..*nodes).map(|number| node(&format!("n{number}"), json!({}))));
        signal(&processes, Signal::CONT);
        let path = format!(
            "/api/v1/pods?limit=1&labelSelector=burst%3D{name}&fieldSelector=spec.nodeName!%3D"
        );
        wait_until("the burst to begin", || cluster.get(&path)["items"][0].is_object());
        signal(&processes, Signal::STOP);
        let to_come = *nodes * PODS_ON_EACH - cluster.keys("", is_bound).len();
        signal(&processes, Signal::CONT);
        if to_come > NODES * PODS_ON_EACH / 4 {
            return;
        }
        await_full(cluster, rig, *nodes);
    }
    panic!("every burst was over too soon");
}

#[test]
#[ignore = "needs kube-apiserver and etcd; .ci/run runs it"]
fn a_crash_of_allot_or_of_the_api_server_in_a_burst_leaves_the_books_right() {
    let (mut cluster, mut nodes) = (Cluster::new(&[]), 0);
    let mut rig = cluster.allot("", "");
    begin_burst(&cluster, &rig, &mut nodes);
    rig.stop(Signal::KILL);
    // The cluster moves on while allot is down.
    cluster.delete(&pod_path(&cluster.keys("", is_bound)[0]));
    rig.start();
    for key in cluster.keys("", |pod| !is_bound(pod)).iter().rev().step_by(30).take(10) {
        cluster.delete(&pod_path(key));
    }
    await_full(&cluster, &rig, nodes);

    begin_burst(&cluster, &rig, &mut nodes);
    cluster.plane.stop();
    rig.daemon().await_stderr("nothing is scheduled for now");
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
