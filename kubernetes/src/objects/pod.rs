use super::affinity::{Affinity, SpreadConstraint, Toleration};
use super::quantity::Quantities;
use super::request::{self, Container, Requirements};
use super::{Metadata, Object, identity, or_empty, pairs};
use crate::facts::{self, Asks, Fact};
use crate::protocol::Kind;
use allot_scheduler::{Exit, Labels, Name, Place};
use serde::Deserialize;
use serde::de::IgnoredAny;
use std::collections::BTreeMap;

/// Disks that are named in the pod itself. They have rules on sharing and limits of their own.
const INLINE_DISKS: [&str; 8] = [
    "awsElasticBlockStore",
    "azureDisk",
    "cinder",
    "gcePersistentDisk",
    "iscsi",
    "portworxVolume",
    "rbd",
    "vsphereVolume",
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    metadata: Metadata,
    pub spec: PodSpec,
    status: PodStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    scheduler_name: Name,
    pub node_name: Option<Name>,
    service_account_name: Option<Name>,
    priority: i32,
    #[serde(deserialize_with = "or_empty")]
    pub(super) containers: Vec<Container>,
    pub(super) init_containers: Vec<Container>,
    pub(super) resources: Requirements,
    pub(super) overhead: Quantities,
    node_selector: Labels,
    affinity: Affinity,
    tolerations: Vec<Toleration>,
    topology_spread_constraints: Vec<SpreadConstraint>,
    scheduling_gates: Vec<Named>,
    resource_claims: Vec<Named>,
    os: Option<Named>,
    volumes: Vec<PodVolume>,
}

#[derive(Deserialize)]
struct Named {
    name: Name,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PodVolume {
    name: Name,
    persistent_volume_claim: Option<ClaimSource>,
    #[serde(flatten)]
    other: BTreeMap<Name, IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClaimSource {
    claim_name: Name,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodStatus {
    phase: Name,
    reason: Name,
    conditions: Vec<Condition>,
    pub container_statuses: Vec<ContainerStatus>,
    pub init_container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Condition {
    r#type: Name,
    pub reason: Name,
    message: Name,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerStatus {
    pub name: Name,
    pub resources: Option<Requirements>,
    pub allocated_resources: Quantities,
    state: ContainerState,
}

#[derive(Default, Deserialize)]
struct ContainerState {
    terminated: Option<Terminated>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Terminated {
    exit_code: i32,
    reason: Name,
}

impl PodStatus {
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.r#type == kind)
    }

    fn exit(&self) -> Option<Exit> {
        let statuses = self.container_statuses.iter().chain(&self.init_container_statuses);
        let mut ends = statuses.filter_map(|status| status.state.terminated.as_ref());
        match (self.phase.as_str(), ends.find(|end| end.exit_code != 0)) {
            ("Succeeded", _) => Some(Exit::Code(0)),
            ("Failed", Some(end)) if end.reason == "OOMKilled" => Some(Exit::OutOfMemory),
            ("Failed", Some(end)) => Some(Exit::Code(end.exit_code)),
            ("Failed", None) if self.reason.is_empty() => Some(Exit::StatusLost),
            ("Failed", None) => Some(Exit::CannotStart(self.reason.as_str().into())),
            _ => None,
        }
    }
}

impl PodSpec {
    fn unsupported(&self) -> Option<Name> {
        let mut sources = self.volumes.iter().flat_map(|volume| volume.other.keys());
        let what = match sources.find(|source| INLINE_DISKS.contains(&source.as_str())) {
            Some(disk) => format!("a volume of the type {disk} that has no claim"),
            None => format!("the resource claim {}", self.resource_claims.first()?.name),
        };
        Some(format!("allot cannot evaluate {what}; use another scheduler for this pod").into())
    }

    fn claims(&self, pod: &Metadata) -> Vec<Name> {
        let claim = |volume: &PodVolume| match &volume.persistent_volume_claim {
            Some(source) => Some(source.claim_name.clone()),
            None => (volume.other.contains_key("ephemeral"))
                .then(|| format!("{}-{}", pod.name, volume.name).into()),
        };
        let mut claims: Vec<_> = self.volumes.iter().filter_map(claim).collect();
        claims.sort_unstable();
        claims.dedup();
        claims
    }

    fn asks(mut self, pod: &Metadata, status: &PodStatus) -> Asks {
        let identity = identity::of(pod);
        let service_account = self.service_account_name.take().unwrap_or("default".into());
        let identity = Asks { service_account, priority: self.priority, ..identity };
        let told = status.condition("PodScheduled").filter(|_| self.node_name.is_none());
        let spreads = std::mem::take(&mut self.topology_spread_constraints).into_iter();
        Asks {
            unsupported: identity.unsupported.or_else(|| self.unsupported()),
            gates: self.scheduling_gates.into_iter().map(|gate| gate.name).collect(),
            node_labels: self.node_selector,
            node_affinity: (self.affinity.node_affinity.required)
                .map(|nodes| Place { what: "its node affinity".into(), any_of: nodes.any_of() }),
            os: self.os.map(|os| os.name),
            tolerations: self.tolerations.iter().flat_map(Toleration::each).collect(),
            attracts: self.affinity.pod_affinity.terms(pod),
            spreads: spreads.filter_map(|spread| spread.hard(pod)).collect(),
            told: told.map(|told| (told.reason.clone(), told.message.clone())),
            ..identity
        }
    }
}

impl Object for Pod {
    const KIND: Kind = Kind::Pod;
    const PATH: &str = "/api/v1/pods";

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn fact(self, scheduler_name: &str) -> Fact {
        let Self { metadata, mut spec, status } = self;
        Fact::Pod(Box::new(facts::Pod {
            id: metadata.reference(),
            node: spec.node_name.clone(),
            terminating: metadata.deletion_timestamp.is_some(),
            ended: status.exit(),
            request: request::effective(&spec, &status),
            ports: request::host_ports(&spec),
            repels: std::mem::take(&mut spec.affinity.pod_anti_affinity).terms(&metadata),
            claims: spec.claims(&metadata),
            asks: (spec.scheduler_name == scheduler_name)
                .then(|| Box::new(spec.asks(&metadata, &status))),
            labels: pairs(metadata.labels),
        }))
    }
}
