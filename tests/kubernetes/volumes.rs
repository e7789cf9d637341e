use super::model::{HOST, bound_to, claim, volume};
use super::*;

const CLAIMS: &str = "/api/v1/namespaces/default/persistentvolumeclaims";

fn using(name: &str, claim: &str) -> Value {
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]);
    with(cpus(&format!("default/{name}"), 1), json!({"spec": {"volumes": volumes}}))
}

fn class(name: &str, provisioner: &str, more: Value) -> Value {
    let class = json!({
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": name},
        "provisioner": provisioner,
        "volumeBindingMode": "WaitForFirstConsumer",
    });
    with(class, more)
}

/// The test plays the provisioner and the volume controller.
#[test]
#[ignore = "needs kube-apiserver and etcd; .ci/run runs it"]
fn a_pod_is_bound_only_once_its_volumes_are_and_where_they_are() {
    let cluster = Cluster::new(&[]);
    let on_n1 = json!([{"matchLabelExpressions": [{"key": HOST, "values": ["n1"]}]}]);
    let of_class = |class: &str| json!({"spec": {"storageClassName": class}});
    cluster.create(["n0", "n1", "n2"].map(|name| node(name, json!({}))));
    cluster.create([
        class("made", "test", json!({"allowedTopologies": on_n1})),
        class("local", "kubernetes.io/no-provisioner", json!({})),
        using("first", "made"),
    ]);
    let rig = cluster.allot("", "");
    cluster.await_condition("default/first", "Waiting", "the claim made does not exist");

    cluster.create([claim("made", of_class("made"))]);
    let (made, selected) = (format!("{CLAIMS}/made"), "volume.kubernetes.io/selected-node");
    let await_selection = || {
        wait_until("a node to be selected", || {
            cluster.get(&made)["metadata"]["annotations"][selected] == "n1"
        })
    };
    await_selection();
    cluster.await_condition("default/first", "Waiting", "it has room on n1");
    // So a provisioner says that it has failed.
    cluster.patch(&made, json!({"metadata": {"annotations": {selected: null}}}));
    await_selection();
    cluster.create([volume("made", HOST, "n1", json!({}))]);
    cluster.patch(&made, bound_to("made"));
    assert_eq!(cluster.await_bound("default/first"), "n1");

    let alone = json!({"accessModes": ["ReadWriteOncePod"], "storageClassName": "local"});
    cluster.create([claim("disk", json!({"spec": alone})), using("second", "disk")]);
    cluster.await_condition("default/second", "Waiting", "no volume is available");
    cluster.create([volume("disk", HOST, "n2", alone)]);
    cluster
        .patch("/api/v1/persistentvolumes/disk/status", json!({"status": {"phase": "Available"}}));
    wait_until("the volume to be kept", || {
        cluster.get("/api/v1/persistentvolumes/disk")["spec"]["claimRef"]["name"] == "disk"
    });
    cluster.patch(&format!("{CLAIMS}/disk"), bound_to("disk"));
    assert_eq!(cluster.await_bound("default/second"), "n2");
    cluster.create([using("third", "disk")]);
    cluster.await_condition(
        "default/third",
        "Unschedulable",
        "another pod's use of the claim default/disk",
    );
    cluster.set_phase("default/second", "Succeeded");
    assert_eq!(cluster.await_bound("default/third"), "n2");

    let drivers = json!([{"name": "test", "nodeID": "n0", "allocatable": {"count": 1}}]);
    let limit = json!({"apiVersion": "storage.k8s.io/v1", "kind": "CSINode", "metadata": {"name": "n0"}, "spec": {"drivers": drivers}});
    cluster.create([limit]);
    wait_until("the limit to be known", || rig.ok("--json nodes").contains("volumes:test"));
    for name in ["many0", "many1"] {
        cluster.create([
            volume(name, HOST, "n0", json!({})),
            claim(name, bound_to(name)),
            using(name, name),
        ]);
    }
    cluster.await_count("default/many", 1, says("Unschedulable", "the limit on volumes of test"));
    cluster.await_count("default/many", 1, is_bound);
}
