use crate::{JobId, Millis, Name, Resource, Time};
use serde::{Deserialize, Serialize};

/// Why a job, or a change to one, was not accepted. Queues are given by their full paths.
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
    /// One task, or a gang of so many, asks for more than it could ever be given.
    TooLarge {
        tasks: u32,
        ceiling: Ceiling,
        resource: Resource,
        asked: u64,
        limit: u64,
    },
    NoNode {
        selector: crate::Selector,
    },
    /// The nodes hold only so many of a gang's tasks, even when empty.
    GangTooLarge {
        tasks: u32,
        fit: u32,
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
    GraceTooLong {
        queue: Name,
        asked: Millis,
        limit: Millis,
    },
    UnknownTask {
        job: JobId,
        index: u32,
    },
    Malformed(Malformed),
    Unchangeable(Obstacle),
}

/// What stands in the way of a change to a job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Obstacle {
    Finished,
    Cancelled,
    NoSuchGroup,
    /// A request or a queue cannot change under this many running tasks.
    Running(u32),
    /// A task has run this long, which is past the new time limit.
    AlreadyRan(Millis),
    /// A task would run into the drain that is planned for then.
    PlannedDrain(Time),
    /// A mapping keeps the job in this queue.
    Mapped(Name),
    /// The job has started, and this queue runs as many jobs as it may.
    JobLimit(Name),
    /// Only a waiting task can be held.
    TaskNotWaiting,
    /// One task cannot be released while its whole job is held.
    JobHeld,
}

impl From<Obstacle> for Refusal {
    fn from(obstacle: Obstacle) -> Self {
        Self::Unchangeable(obstacle)
    }
}

/// The bound that a request is over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ceiling {
    LargestNode,
    QueueMax(Name),
    UserCap(Name),
    MaxTask(Name),
    /// For a task that may not borrow.
    Capacity(Name),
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
    /// The warning needs a time limit that is longer than its lead.
    Warning,
    /// A gang's minimum is zero, over [`crate::MAX_GANG`], or more tasks than the job may run at once.
    Gang { minimum: u32, most: u32 },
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
