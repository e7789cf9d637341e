//! What the random pods of the end-to-end tests leave out.

use super::{Object, Pod};
use crate::facts::{self, Fact, Gang};
use serde_json::{Value, json};

fn read(pod: Value) -> facts::Pod {
    let Fact::Pod(pod) = serde_json::from_value::<Pod>(pod).unwrap().fact("") else { panic!() };
    *pod
}

fn cpu_of(spec: Value, status: Value) -> u64 {
    let request = read(json!({"spec": spec, "status": status})).request;
    request.iter().find(|(name, _)| name == "cpu").unwrap().1 / 1000
}

fn asking(cpu: &str) -> Value {
    json!({"name": "main", "resources": {"requests": {"cpu": cpu}}})
}

#[test]
fn a_pods_own_request_replaces_its_containers_and_overhead_comes_on_top() {
    let mut spec = json!({"containers": [asking("1"), asking("2")], "overhead": {"cpu": "1"}});
    assert_eq!(cpu_of(spec.clone(), json!({})), 4);
    spec["resources"] = json!({"requests": {"cpu": "6"}});
    assert_eq!(cpu_of(spec, json!({})), 7);
}

#[test]
fn a_resize_is_charged_its_largest_amount_unless_it_is_infeasible() {
    let spec = |cpu| json!({"containers": [asking(cpu)]});
    let mut status = json!({"containerStatuses": [asking("4")]});
    assert_eq!([cpu_of(spec("2"), status.clone()), cpu_of(spec("8"), status.clone())], [4, 8]);
    status["conditions"] = json!([{"type": "PodResizePending", "reason": "Infeasible"}]);
    assert_eq!(cpu_of(spec("8"), status), 4);
}

#[test]
fn the_labels_of_yunikorn_and_spark_give_job_queue_and_role() {
    let asks = |labels: Value| {
        let metadata = json!({"namespace": "lab", "name": "p", "labels": labels});
        read(json!({"metadata": metadata})).asks.unwrap()
    };
    let worker = asks(
        json!({"applicationId": "x", "yunikorn.apache.org/queue": "root.a", "queue": "b", "allot/gang": "3"}),
    );
    assert_eq!((worker.job.as_str(), worker.queue.as_deref()), ("lab/app/x", Some("root.a")));
    assert_eq!((worker.leader, worker.gang), (false, Some(Gang::Of(3))));
    let driver =
        asks(json!({"spark-app-selector": "y", "spark-role": "driver", "allot/gang": "3"}));
    assert_eq!((driver.job.as_str(), driver.leader, driver.gang), ("lab/app/y", true, None));
    assert!(asks(json!({"allot/gang": "many"})).unsupported.is_some());
}
