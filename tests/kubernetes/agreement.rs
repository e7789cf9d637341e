//! Placement, against a checker of its own and against kube-scheduler.

use super::checker::Checker;
use super::model::{Node, Pod, rack_storage};
use super::*;
use fastrand::Rng;
use std::collections::HashMap;

fn seeded() -> Rng {
    Rng::with_seed(std::env::var("ALLOT_PROPERTY_SEED").map_or(1, |seed| seed.parse().unwrap()))
}

/// Another scheduler's pod, bound wherever it falls.
fn resident(rng: &mut Rng, nodes: &[Node], apps: u32, rarity: u32, number: usize) -> Pod {
    let node = &nodes[rng.usize(..nodes.len())];
    let name = format!("{}-resident{number}", node.realm);
    Pod {
        name,
        node: Some(node.name.clone()),
        gated: false,
        ..Pod::random(rng, &node.realm, apps, rarity)
    }
}

#[test]
#[ignore = "needs kube-apiserver and etcd; .ci/run runs it"]
fn random_pods_break_no_constraint_and_none_waits_that_would_fit() {
    let count: usize =
        std::env::var("ALLOT_TEST_PODS").map_or(2_000, |count| count.parse().unwrap());
    let (apps, kinds) = (count as u32 / 64, count / 20);
    let mut rng = seeded();
    let nodes: Vec<_> =
        (0..count / 40).map(|number| Node::random(&mut rng, "r", number, 12)).collect();
    let residents: Vec<_> =
        (0..count / 50).map(|number| resident(&mut rng, &nodes, apps, 12, number)).collect();
    let templates: Vec<_> = (0..kinds).map(|_| Pod::random(&mut rng, "r", apps, 12)).collect();
    let copy = |number| Pod { name: format!("p{number}"), ..templates[rng.usize(..kinds)].clone() };
    let pods: Vec<_> = (0..count).map(copy).collect();

    let cluster = Cluster::new(&[]);
    cluster.create(nodes.iter().map(Node::object).chain(rack_storage()));
    cluster.create(residents.iter().map(|pod| pod.object("other")));
    cluster.create(pods.iter().map(|pod| pod.object("allot")));
    let rig = cluster.allot("status_rate: 1", "");
    let running = rig.queue("root")["running_tasks"].as_u64().unwrap() as usize;
    assert!(running > count / 3, "only {running} were placed");

    // Rules about other pods hold when a pod is placed, so the checker needs the order: the
    // history has that of the jobs, and each pod is a job.
    wait_until("the starts to be recorded", || {
        of_type(&rig.history(""), "task_started").len() >= running
    });
    let history = rig.history("");
    let (submitted, started) =
        (of_type(&history, "job_submitted"), of_type(&history, "task_started"));
    let names: HashMap<_, _> =
        submitted.iter().map(|it| (&it["job"], it["name"].as_str().unwrap())).collect();
    for last in started.iter().rev().take(300).rev() {
        cluster.await_bound(names[&last["job"]]);
    }
    let bound = cluster.pods();
    assert_eq!(bound.values().filter(|pod| is_bound(pod)).count(), started.len() + residents.len());

    let position = |name: &str| nodes.iter().position(|node| node.name == name).unwrap();
    let mut waiting: HashMap<_, _> =
        pods.iter().map(|it| (format!("default/{}", it.name), it)).collect();
    let mut checker = Checker::new(&nodes);
    residents.iter().for_each(|pod| checker.place(pod, position(pod.node.as_ref().unwrap())));
    for key in started.iter().map(|start| names[&start["job"]]) {
        let (pod, at) = (
            waiting.remove(key).unwrap(),
            position(bound[key]["spec"]["nodeName"].as_str().unwrap()),
        );
        assert_eq!(checker.broken(pod, at), None, "{pod:?} on {:?}", nodes[at]);
        checker.place(pod, at);
    }
    // The queue's one reservation may hold room on one node.
    let open = |at: &usize| waiting.values().any(|pod| checker.broken(pod, *at).is_none());
    let open: Vec<_> = (0..nodes.len()).filter(open).map(|at| &nodes[at].name).collect();
    assert!(open.len() <= 1, "pods wait that would fit on {open:?}");
}

#[test]
#[ignore = "needs kube-apiserver, kube-scheduler and etcd; .ci/run runs it"]
fn allot_and_kube_scheduler_agree_on_which_pods_can_be_placed() {
    const CASES: usize = 150;
    let cluster = Cluster::new(&[]);
    let (mut rng, mut objects, mut probes) = (seeded(), Vec::from_iter(rack_storage()), Vec::new());
    for case in 0..CASES {
        let seed = rng.u64(..);
        for scheduler in ["allot", "kube"] {
            let (rng, realm) = (&mut Rng::with_seed(seed), format!("{scheduler}{case}"));
            let nodes: Vec<_> = (0..3).map(|number| Node::random(rng, &realm, number, 1)).collect();
            objects
                .extend((0..4).map(|number| resident(rng, &nodes, 2, 3, number).object("other")));
            objects.extend(nodes.iter().map(Node::object));
            probes.push((
                scheduler,
                Pod { name: format!("{realm}-probe"), ..Pod::random(rng, &realm, 2, 3) },
            ));
        }
    }
    cluster.create(objects.into_iter().chain(probes.iter().map(|(by, pod)| pod.object(by))));
    let _both = (cluster.allot("status_rate: 1000", ""), cluster.kube_scheduler("kube"));

    let is_placed = |probe: &Pod| {
        let get = || cluster.get(&pod_path(&format!("default/{}", probe.name)));
        wait_until(&format!("an answer for {}", probe.name), || {
            get()["status"]["conditions"][0].is_object()
        });
        (is_bound(&get()), get()["status"]["conditions"][0]["message"].take())
    };
    let mut placed = 0;
    for pair in probes.chunks(2) {
        let (ours, theirs) = (is_placed(&pair[0].1), is_placed(&pair[1].1));
        assert_eq!(
            ours.0, theirs.0,
            "{:?}\nallot: {}\nkube-scheduler: {}",
            pair[0].1, ours.1, theirs.1
        );
        placed += usize::from(ours.0);
    }
    assert!(
        (CASES / 5..CASES * 4 / 5).contains(&placed),
        "{placed} placed: the cases are one-sided"
    );
}
