//! Tasks that start together or not at all.

use crate::{Demand, Drain, JobId, Name, NodeId};
use serde::{Deserialize, Serialize};

/// The largest minimum. All of a gang starts in one step, which must stay short.
pub const MAX_GANG: u32 = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gang {
    /// While fewer of the job's tasks run, those that make up this number start together.
    pub minimum: u32,
    /// The cluster adds its tasks and replaces those that it loses. So the gang waits while it has
    /// too few, and no member is stopped for what befalls another, preemption aside.
    pub grows: bool,
}

/// The tasks that one group gives to a gang that is about to start.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Part {
    pub group: u16,
    pub tasks: u32,
    /// Of each.
    pub demand: Demand,
}

/// Where some of those tasks are to run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Berth {
    pub node: NodeId,
    pub group: u16,
    pub tasks: u32,
}

/// Why the nodes hold only some of a gang.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Hindrance {
    /// They would not hold it even when empty. It names a resource, or a rule about neighbours.
    Size(Name),
    Drain(Box<Drain>),
    Unavailable(NodeId),
    HeldFor(JobId),
    /// It names the same.
    Room(Name),
}
