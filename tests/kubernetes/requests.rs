//! Faults in single requests.

use super::relay::{Relay, Verdict, is_bind};
use super::*;

fn is_watch_of_pods(path: &str) -> bool {
    path.starts_with("/api/v1/pods?") && path.contains("watch=true")
}

#[test]
#[ignore = "needs kube-apiserver and etcd; .ci/run runs it"]
fn slow_lists_closed_watches_and_refused_or_lost_binds_place_no_pod_wrongly() {
    let mut cluster = Cluster::new(&[]);
    // Only a server that has started again finds the first version too old.
    cluster.plane.start_api_server("");
    let relay = Relay::new(&cluster);
    let resident = with(
        cpus("default/resident", 4),
        json!({"spec": {"schedulerName": "other", "nodeName": "n0"}}),
    );
    cluster.create([
        node("n0", json!({})),
        resident,
        cpus("default/first", 1),
        cpus("default/large", 9),
    ]);

    // The server ends each watch after a second. One list does not come.
    let briefly =
        |path: &mut String| *path = path.replace("timeoutSeconds=290", "timeoutSeconds=1");
    relay.follow(move |path| {
        briefly(path);
        if path.contains("/persistentvolumes?") { Verdict::Hold } else { Verdict::Pass }
    });
    let rig = Rig::new(&config(&relay.kubeconfig, "", ""));
    wait_until("a watch to be taken up again", || relay.answers(is_watch_of_pods).len() > 1);
    rig.allot("why default/first").fails(&["nothing is scheduled for now"]);
    assert_eq!((rig.json("jobs"), rig.json("nodes")), (json!([]), json!([])));
    relay.follow(move |path| {
        briefly(path);
        Verdict::Pass
    });
    cluster.await_condition("default/first", "Unschedulable", "no_room");

    // A pod goes while nothing is watched, and the version to watch from is too old by then (410).
    let (sender, unwatched) = std::sync::mpsc::channel();
    relay.follow(move |path| match is_watch_of_pods(path) {
        true => sender.send(()).map_or(Verdict::Hold, |()| Verdict::Hold),
        false => Verdict::Pass,
    });
    wait_until("the watch to be closed", || unwatched.try_recv().is_ok());
    cluster.delete(&pod_path("default/resident"));
    let mut expired = false;
    relay.follow(move |path| {
        if is_watch_of_pods(path) && !std::mem::replace(&mut expired, true) {
            *path = "/api/v1/pods?watch=true&resourceVersion=1".into();
        }
        Verdict::Pass
    });
    cluster.await_bound("default/first");
    assert_eq!(
        relay.answers(|path| path.starts_with("/api/v1/pods?") && path.contains("limit=")).len(),
        2
    );

    let mut tries = BTreeMap::<String, u32>::new();
    let (sender, in_flight) = std::sync::mpsc::channel();
    relay.follow(move |path| {
        match *tries.entry(path.clone()).and_modify(|it| *it += 1).or_insert(1) {
            1..=2 if is_bind(path, "throttled") => Verdict::Refuse(429),
            1 if is_bind(path, "lost") => Verdict::Lose,
            1 if is_bind(path, "denied") => Verdict::Refuse(403),
            _ if is_bind(path, "doomed") => {
                sender.send(()).map_or(Verdict::Hold, |()| Verdict::Hold)
            }
            _ => Verdict::Pass,
        }
    });
    let names = ["throttled", "lost", "denied"];
    cluster.create(names.map(|name| pod(&format!("default/{name}"), json!({"cpu": "500m"}))));
    let answers = |name| relay.answers(|path| is_bind(path, name));
    wait_until("three binds to be settled", || {
        names.map(answers) == [vec![429, 429, 200], vec![200, 409], vec![403, 200]]
    });

    // A pod is deleted while its bind is on the way, and the next gets its room.
    cluster.create([cpus("default/doomed", 1)]);
    wait_until("the bind to be sent", || in_flight.try_recv().is_ok());
    cluster.create([cpus("default/next", 1)]);
    cluster.await_condition("default/next", "Unschedulable", "no_room");
    cluster.delete(&pod_path("default/doomed"));
    relay.pass();
    cluster.await_bound("default/next");
    wait_until("the books to be right", || {
        has(&rig.queue("root"), &json!({"running_tasks": 5, "pending_tasks": 1}))
    });
    let history = rig.history("");
    let refused = of_type(&history, "task_ended")
        .into_iter()
        .filter(|end| end["message"].as_str().unwrap().contains("the test refuses this"));
    assert_eq!(refused.count(), 1, "{history:?}");
}
