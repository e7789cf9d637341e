//! The API server's JSON, as far as allot reads it, and the facts that come of it.

mod affinity;
mod identity;
mod node;
mod pod;
mod quantity;
mod request;
mod selector;
mod storage;
#[cfg(test)]
mod tests;

pub use node::{CsiNode, Node};
pub use pod::Pod;
pub use storage::{Claim, SELECTED_NODE, StorageClass, Volume};

use crate::facts::{self, Fact, Pairs, Reference};
use crate::protocol::Kind;
use allot_scheduler::{Labels, Name};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};

pub trait Object: DeserializeOwned {
    const KIND: Kind;
    /// Lists them in all namespaces.
    const PATH: &str;
    fn metadata(&self) -> &Metadata;
    fn fact(self, scheduler_name: &str) -> Fact;
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    namespace: Name,
    name: Name,
    uid: Name,
    pub resource_version: Name,
    creation_timestamp: Option<Name>,
    deletion_timestamp: Option<IgnoredAny>,
    labels: Labels,
    annotations: Labels,
    owner_references: Vec<Owner>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Owner {
    kind: Name,
    name: Name,
    controller: bool,
}

impl Metadata {
    pub fn key(&self) -> Name {
        facts::key(&self.namespace, &self.name)
    }

    fn reference(&self) -> Reference {
        Reference {
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            uid: self.uid.clone(),
            version: self.resource_version.clone(),
        }
    }

    /// The label with this key, or else the annotation.
    fn tag(&self, key: &str) -> Option<&Name> {
        self.labels.get(key).or(self.annotations.get(key)).filter(|value| !value.is_empty())
    }
}

fn pairs(labels: Labels) -> Pairs {
    Pairs(labels.into_iter().collect())
}

/// The server writes `null` for some lists that are empty.
fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

#[derive(Deserialize)]
pub struct Namespace {
    metadata: Metadata,
}

impl Object for Namespace {
    const KIND: Kind = Kind::Namespace;
    const PATH: &str = "/api/v1/namespaces";

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn fact(self, _: &str) -> Fact {
        Fact::Namespace(pairs(self.metadata.labels))
    }
}

/// Of the coscheduling plugin, whose definition a cluster may not have.
#[derive(Deserialize)]
pub struct PodGroup {
    metadata: Metadata,
    #[serde(default)]
    spec: PodGroupSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodGroupSpec {
    min_member: i64,
}

impl Object for PodGroup {
    const KIND: Kind = Kind::PodGroup;
    const PATH: &str = "/apis/scheduling.x-k8s.io/v1alpha1/podgroups";

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn fact(self, _: &str) -> Fact {
        Fact::PodGroup(self.spec.min_member.clamp(1, u32::MAX.into()) as u32)
    }
}
