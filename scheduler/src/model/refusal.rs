use crate::{JobId, Millis, Name, Resource};
use serde::{Deserialize, Serialize};

/// Why a job was not accepted. Queues are given by their full paths.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Refusal {
    UnknownQueue {
        name: Name,
        usable: Vec<Name>,
    },
    AmbiguousQueue {
        name: Name,
        matches: Vec<Name>,
    },
    NotALeaf {
        queue: Name,
        leaves: Vec<Name>,
    },
    /// It names no queue, and the user may use none or several.
    NoQueue {
        usable: Vec<Name>,
    },
    Stopped {
        queue: Name,
    },
    NotAllowed {
        queue: Name,
        user: Name,
        usable: Vec<Name>,
    },
    TooManyPending {
        queue: Name,
        user: Option<Name>,
        limit: u32,
    },
    UnknownResource {
        name: Name,
        known: Vec<Name>,
    },
    UnknownJob {
        job: JobId,
    },
    /// One task asks for more than it could ever be given.
    TooLarge {
        ceiling: Ceiling,
        resource: Resource,
        asked: u64,
        limit: u64,
    },
    NoNode {
        selector: crate::Selector,
    },
    TooLong {
        queue: Name,
        asked: Millis,
        limit: Millis,
    },
    /// A limit of zero running jobs.
    NoJobsAllowed {
        queue: Name,
    },
    Malformed(Malformed),
}

/// The bound that a request is over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ceiling {
    LargestNode,
    QueueMax(Name),
    UserCap(Name),
    MaxTask(Name),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Malformed {
    /// None, or more than [`crate::MAX_GROUPS`].
    Groups,
    /// More than [`crate::MAX_TASKS`].
    Tasks,
    /// None, or out of order.
    Indexes,
    /// A group waits for itself or for a later one.
    GroupOrder,
    /// A task asks for nothing, so any number of them would start at once.
    EmptyRequest,
    /// More than [`crate::MAX_AMOUNT`] of something.
    HugeRequest,
}

/// Nodes and queues together name more than [`crate::DIMENSIONS`] resources.
#[derive(Clone, Debug, PartialEq)]
pub struct TooManyResources {
    pub name: Name,
}

impl std::fmt::Display for TooManyResources {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let named = crate::DIMENSIONS - 3;
        write!(
            f,
            "resource {:?} is one too many: {named} may be in use beside cpu, memory and gpu",
            self.name
        )
    }
}

impl std::error::Error for TooManyResources {}
