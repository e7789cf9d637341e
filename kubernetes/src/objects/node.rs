use super::quantity::{Quantities, amounts};
use super::{Metadata, Object, or_empty};
use crate::facts::{self, Fact, NODE_NAME};
use crate::protocol::Kind;
use allot_scheduler::{Name, TAINT};
use serde::Deserialize;

/// `PreferNoSchedule` is only a preference.
pub const HARD_EFFECTS: [&str; 2] = ["NoSchedule", "NoExecute"];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Node {
    metadata: Metadata,
    spec: NodeSpec,
    status: NodeStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeSpec {
    unschedulable: bool,
    taints: Vec<Taint>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Taint {
    key: Name,
    value: Name,
    effect: Name,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeStatus {
    allocatable: Quantities,
}

impl Object for Node {
    const KIND: Kind = Kind::Node;
    const PATH: &str = "/api/v1/nodes";

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn fact(self, _: &str) -> Fact {
        let cordon = self.spec.unschedulable.then(|| Taint {
            key: "node.kubernetes.io/unschedulable".into(),
            value: Name::default(),
            effect: "NoSchedule".into(),
        });
        let taints = cordon.into_iter().chain(self.spec.taints);
        let hard = taints.filter(|taint| HARD_EFFECTS.contains(&taint.effect.as_str()));
        let mut labels = self.metadata.labels;
        labels.extend(hard.map(|it| (format!("{TAINT}{}:{}", it.effect, it.key).into(), it.value)));
        labels.insert(NODE_NAME.into(), self.metadata.name);
        Fact::Node(facts::Node { allocatable: amounts(self.status.allocatable), labels })
    }
}

#[derive(Deserialize)]
pub struct CsiNode {
    metadata: Metadata,
    #[serde(default)]
    spec: CsiNodeSpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CsiNodeSpec {
    #[serde(deserialize_with = "or_empty")]
    drivers: Vec<Driver>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Driver {
    name: Name,
    allocatable: Allocatable,
}

#[derive(Default, Deserialize)]
struct Allocatable {
    count: Option<u32>,
}

impl Object for CsiNode {
    const KIND: Kind = Kind::VolumeLimits;
    const PATH: &str = "/apis/storage.k8s.io/v1/csinodes";

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn fact(self, _: &str) -> Fact {
        let limit = |driver: Driver| Some((driver.name, driver.allocatable.count?));
        Fact::VolumeLimits(self.spec.drivers.into_iter().filter_map(limit).collect())
    }
}
