//! What passes between the daemon and the client process: frames of postcard, each after its length.

use crate::facts::{Fact, Reference};
use allot_scheduler::{Millis, Name, TaskId};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Both executables must come from one build.
pub const VERSION: &str = concat!("allot-kubernetes ", env!("CARGO_PKG_VERSION"));

/// The daemon's first frame. [`Order`]s follow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub version: String,
    /// Found as `kubectl` or a pod would, where left out.
    pub kubeconfig: Option<PathBuf>,
    pub scheduler_name: Name,
    pub lease_namespace: Name,
    pub lease_duration: Millis,
    /// No two daemons that run at once have the same.
    pub identity: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    Pod,
    Node,
    Namespace,
    Claim,
    Volume,
    StorageClass,
    VolumeLimits,
    PodGroup,
}

impl Kind {
    pub const ALL: [Self; 8] = [
        Self::Pod,
        Self::Node,
        Self::Namespace,
        Self::Claim,
        Self::Volume,
        Self::StorageClass,
        Self::VolumeLimits,
        Self::PodGroup,
    ];
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Notice {
    /// What is known of this kind may be out of date. All that exists is sent before `Listed`.
    Listing(Kind),
    Listed(Kind),
    /// With its [`crate::facts::key`].
    Changed(Name, Fact),
    Deleted(Kind, Name),
    /// Every order is answered once, with the API server's words if it was refused.
    Done(Ticket, Result<(), String>),
    /// Why nothing can be scheduled for now.
    Trouble(String),
}

/// What an order was for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ticket {
    Bind(TaskId),
    Evict(TaskId),
    /// These two are dry runs.
    TrialBind(TaskId),
    TrialEvict(TaskId),
    Volume(TaskId),
    Condition,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub ticket: Ticket,
    pub object: Reference,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action {
    Bind {
        node: Name,
        task: Name,
    },
    Evict,
    /// Sets a pod's `PodScheduled` condition to false.
    Explain {
        reason: Name,
        message: String,
        first: bool,
    },
    /// Asks for a claim's volume to be made for this node.
    SelectNode(Name),
    /// Keeps a volume for this claim.
    Reserve(Reference),
}

pub fn encode(message: &impl Serialize, into: &mut Vec<u8>) {
    let start = into.len();
    into.extend([0; 4]);
    *into = postcard::to_extend(message, std::mem::take(into)).expect("messages can be encoded");
    let length = (into.len() - start - 4) as u32;
    into[start..][..4].copy_from_slice(&length.to_le_bytes());
}

/// Takes the first frame off `bytes`, if all of it is there.
pub fn decode<T: DeserializeOwned>(bytes: &mut &[u8]) -> postcard::Result<Option<T>> {
    let frame = bytes.split_first_chunk().and_then(|(length, rest): (&[u8; 4], _)| {
        rest.split_at_checked(u32::from_le_bytes(*length) as usize)
    });
    let Some((frame, rest)) = frame else { return Ok(None) };
    *bytes = rest;
    postcard::from_bytes(frame).map(Some)
}

impl Fact {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Pod(_) => Kind::Pod,
            Self::Node(_) => Kind::Node,
            Self::Namespace(_) => Kind::Namespace,
            Self::Claim(_) => Kind::Claim,
            Self::Volume(_) => Kind::Volume,
            Self::StorageClass(_) => Kind::StorageClass,
            Self::VolumeLimits(_) => Kind::VolumeLimits,
            Self::PodGroup(_) => Kind::PodGroup,
        }
    }
}
