//! allot as the scheduler of a real API server, under the shipped role. The tests play the kubelet.

mod agreement;
mod checker;
mod control_plane;
mod faults;
mod gangs;
mod model;
mod preemption;
mod queues;
mod relay;
mod requests;
mod volumes;

use crate::harness::*;
use control_plane::{ControlPlane, node, pod, with};
use hyper::Method;
use std::collections::BTreeMap;
use std::path::Path;

const TWO_TEAMS: &str = "queues: {a: {capacity: 50%}, b: {capacity: 50%}}
mappings: [{user: '*', queue: '{user}'}]
preemption: {enabled: true, interval: 100ms}
";

struct Cluster {
    plane: ControlPlane,
}

impl std::ops::Deref for Cluster {
    type Target = ControlPlane;
    fn deref(&self) -> &ControlPlane {
        &self.plane
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let listed = std::thread::panicking().then(|| self.get("/api/v1/pods?limit=30"));
        for pod in listed.iter().filter_map(|list| list["items"].as_array()).flatten() {
            let (name, node) = (&pod["metadata"]["name"], &pod["spec"]["nodeName"]);
            eprintln!("pod {name} on {node}: {}", pod["status"]["conditions"][0]);
        }
    }
}

/// `settings` go under `kubernetes`, and `rest` beside it.
fn config(kubeconfig: &Path, settings: &str, rest: &str) -> String {
    format!("cluster: kubernetes\nkubernetes: {{kubeconfig: {kubeconfig:?}, {settings}}}\n{rest}")
}

fn pod_path(key: &str) -> String {
    format!("/api/v1/namespaces/{}", key.replace('/', "/pods/"))
}

fn cpus(key: &str, count: u32) -> Value {
    pod(key, json!({"cpu": count}))
}

fn labelled(object: Value, labels: Value) -> Value {
    with(object, json!({"metadata": {"labels": labels}}))
}

impl Cluster {
    fn new(namespaces: &[&str]) -> Self {
        let plane = ControlPlane::start(tempfile::TempDir::new().unwrap());
        plane.create(
            namespaces.iter().map(|it| json!({"kind": "Namespace", "metadata": {"name": it}})),
        );
        Self { plane }
    }

    fn config(&self, settings: &str, rest: &str) -> String {
        config(&self.kubeconfig("allot"), settings, rest)
    }

    fn allot(&self, settings: &str, rest: &str) -> Rig {
        let rig = Rig::new(&self.config(settings, rest));
        rig.daemon().await_stderr("scheduling the pods");
        rig
    }

    /// Null if there is none.
    fn get(&self, path: &str) -> Value {
        self.call(Method::GET, path, &Value::Null).unwrap_or_default()
    }

    #[track_caller]
    fn patch(&self, path: &str, patch: Value) {
        self.call(Method::PATCH, path, &patch).unwrap();
    }

    fn delete(&self, path: &str) {
        self.call(Method::DELETE, &format!("{path}?gracePeriodSeconds=0"), &Value::Null).unwrap();
    }

    fn set_phase(&self, key: &str, phase: &str) {
        let ready = json!([{"type": "Ready", "status": "True"}]);
        self.patch(
            &(pod_path(key) + "/status"),
            json!({"status": {"phase": phase, "conditions": ready}}),
        );
    }

    /// Makes a disruption budget that lets none of these pods go, and returns its path.
    fn guard(&self, namespace: &str, labels: Value) -> String {
        self.create([json!({
            "apiVersion": "policy/v1",
            "kind": "PodDisruptionBudget",
            "metadata": {"namespace": namespace, "name": "guard"},
            "spec": {"maxUnavailable": 0, "selector": {"matchLabels": labels}},
        })]);
        let path = format!("/apis/policy/v1/namespaces/{namespace}/poddisruptionbudgets/guard");
        let status = json!({"observedGeneration": 1, "disruptionsAllowed": 0, "currentHealthy": 2, "desiredHealthy": 2, "expectedPods": 2});
        self.patch(&format!("{path}/status"), json!({"status": status}));
        path
    }

    /// By `NAMESPACE/NAME`.
    fn pods(&self) -> BTreeMap<String, Value> {
        let key = |pod: &Value| {
            ["namespace", "name"].map(|it| pod["metadata"][it].as_str().unwrap()).join("/")
        };
        let Value::Array(pods) = self.get("/api/v1/pods")["items"].take() else {
            panic!("no list")
        };
        pods.into_iter().map(|pod| (key(&pod), pod)).collect()
    }

    /// Those whose keys begin so, and that pass the test.
    fn keys(&self, prefix: &str, test: impl Fn(&Value) -> bool) -> Vec<String> {
        let pods = self.pods().into_iter();
        pods.filter(|(key, pod)| key.starts_with(prefix) && test(pod)).map(|(key, _)| key).collect()
    }

    #[track_caller]
    fn await_count(&self, prefix: &str, count: usize, test: impl Fn(&Value) -> bool) {
        wait_until(&format!("{count} such pods of {prefix}"), || {
            self.keys(prefix, &test).len() == count
        });
    }

    /// Returns its node.
    #[track_caller]
    fn await_bound(&self, key: &str) -> String {
        wait_until(&format!("{key} to be bound"), || is_bound(&self.get(&pod_path(key))));
        self.get(&pod_path(key))["spec"]["nodeName"].as_str().unwrap().into()
    }

    #[track_caller]
    fn await_condition(&self, key: &str, reason: &str, part: &str) {
        wait_until(&format!("{key} to be {reason} with {part:?}"), || {
            says(reason, part)(&self.get(&pod_path(key)))
        });
    }
}

fn is_bound(pod: &Value) -> bool {
    pod["spec"]["nodeName"].is_string()
}

fn is_terminating(pod: &Value) -> bool {
    pod["metadata"]["deletionTimestamp"].is_string()
}

/// Whether a pod's `PodScheduled` condition is false, for such a reason.
fn says(reason: &str, part: &str) -> impl Fn(&Value) -> bool {
    move |pod| {
        let condition = &pod["status"]["conditions"][0];
        has(condition, &json!({"type": "PodScheduled", "status": "False", "reason": reason}))
            && condition["message"].as_str().is_some_and(|message| message.contains(part))
    }
}

#[test]
fn without_an_api_server_nothing_is_scheduled_and_the_daemon_says_why() {
    let rig = Rig::new("cluster: kubernetes\nkubernetes: {kubeconfig: missing}\n");
    rig.daemon().await_stderr("nothing is scheduled for now");
    rig.allot("why default/p").fails(&["nothing is scheduled for now"]);
    assert_contains(&rig.get("health"), &["failed to read kubeconfig"]);
    rig.allot("submit -- true").fails(&["schedulerName: allot"]);
    rig.reload("cluster: local").fails(&["cluster"]);
}

#[test]
fn the_shipped_configuration_is_valid() {
    let manifest = include_str!("../../etc/kubernetes/daemon.yaml");
    let config = manifest.split_once("allot.yaml: |\n").unwrap().1.split_once("---").unwrap().0;
    Rig::stopped(config).ok(&format!("config check {}", Rig::CONFIG));
}
