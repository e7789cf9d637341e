use super::quantity::Quantities;
use super::request::Requirements;
use super::selector::{LabelSelector, NodeSelector, NodeTerm};
use super::{Metadata, Object, pairs};
use crate::facts::{self, Fact, Storage};
use crate::protocol::Kind;
use allot_scheduler::{Is, Name, Test};
use serde::Deserialize;

pub const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
/// Each with the key that took its place.
const ZONE_LABELS: [(&str, &str); 4] = [
    ("topology.kubernetes.io/zone", "topology.kubernetes.io/zone"),
    ("topology.kubernetes.io/region", "topology.kubernetes.io/region"),
    ("failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"),
    ("failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"),
];

/// The fields of both a claim's spec and a volume's.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    storage_class_name: Name,
    access_modes: Vec<Name>,
    volume_mode: Name,
    volume_name: Option<Name>,
    resources: Requirements,
    selector: LabelSelector,
    capacity: Quantities,
    claim_ref: Option<Metadata>,
    node_affinity: NodeAffinity,
    csi: Csi,
}

#[derive(Default, Deserialize)]
struct NodeAffinity {
    required: Option<NodeSelector>,
}

#[derive(Default, Deserialize)]
struct Csi {
    driver: Option<Name>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    phase: Name,
}

impl Spec {
    fn storage(&self, metadata: &Metadata) -> Storage {
        let size = self.capacity.get("storage").or(self.resources.requests.get("storage"));
        let annotated = metadata.annotations.get("volume.beta.kubernetes.io/storage-class");
        Storage {
            class: annotated.unwrap_or(&self.storage_class_name).clone(),
            size: size.map_or(0, |size| size.whole()),
            access: self.access_modes.clone(),
            block: self.volume_mode == "Block",
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Claim {
    metadata: Metadata,
    spec: Spec,
    status: Status,
}

impl Object for Claim {
    const KIND: Kind = Kind::Claim;
    const PATH: &str = "/api/v1/persistentvolumeclaims";

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn fact(self, _: &str) -> Fact {
        let Self { metadata, spec, status } = self;
        let completed = metadata.annotations.contains_key("pv.kubernetes.io/bind-completed");
        Fact::Claim(Box::new(facts::Claim {
            id: metadata.reference(),
            deleting: metadata.deletion_timestamp.is_some(),
            bound: spec.volume_name.is_some() && (completed || status.phase == "Bound"),
            selected_node: metadata.annotations.get(SELECTED_NODE).cloned(),
            storage: spec.storage(&metadata),
            volume: spec.volume_name,
            selector: spec.selector.tests(),
        }))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Volume {
    metadata: Metadata,
    spec: Spec,
    status: Status,
}

impl Object for Volume {
    const KIND: Kind = Kind::Volume;
    const PATH: &str = "/api/v1/persistentvolumes";

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn fact(self, _: &str) -> Fact {
        let Self { metadata, spec, status } = self;
        let storage = spec.storage(&metadata);
        let zones = zones(&metadata);
        let terms = spec.node_affinity.required.map_or(vec![Vec::new()], NodeSelector::any_of);
        let in_zones = |term| zones.iter().map(move |zone| [term, &zone[..]].concat());
        Fact::Volume(Box::new(facts::Volume {
            id: metadata.reference(),
            available: status.phase == "Available" && metadata.deletion_timestamp.is_none(),
            claim: spec.claim_ref.map(|claim| claim.reference()),
            nodes: terms.iter().map(Vec::as_slice).flat_map(in_zones).collect(),
            driver: spec.csi.driver,
            storage,
            labels: pairs(metadata.labels),
        }))
    }
}

/// Older volumes give their zones as labels, which a node that is in no zone need not match.
fn zones(metadata: &Metadata) -> Vec<Vec<Test>> {
    let within = |&(key, current): &(&str, &str)| {
        let zones = metadata.labels.get(key)?.split("__").map(Name::from).collect();
        Some(Test { key: current.into(), is: Is::In(zones) })
    };
    let wanted: Vec<_> = ZONE_LABELS.iter().filter_map(within).collect();
    if wanted.is_empty() {
        return vec![wanted];
    }
    vec![wanted, ZONE_LABELS.map(|(key, _)| Test { key: key.into(), is: Is::Absent }).into()]
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StorageClass {
    metadata: Metadata,
    provisioner: Name,
    volume_binding_mode: Name,
    allowed_topologies: Vec<NodeTerm>,
}

impl Object for StorageClass {
    const KIND: Kind = Kind::StorageClass;
    const PATH: &str = "/apis/storage.k8s.io/v1/storageclasses";

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn fact(self, _: &str) -> Fact {
        Fact::StorageClass(facts::StorageClass {
            waits_for_consumer: self.volume_binding_mode == "WaitForFirstConsumer",
            provisioner: Some(self.provisioner).filter(|it| it != "kubernetes.io/no-provisioner"),
            nodes: match self.allowed_topologies {
                anywhere if anywhere.is_empty() => vec![Vec::new()],
                node_selector_terms => NodeSelector { node_selector_terms }.any_of(),
            },
        })
    }
}
