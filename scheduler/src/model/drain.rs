use crate::{Name, NodeId, TaskId, Time};
use serde::{Deserialize, Serialize};

/// Takes a node, or one of its GPUs, out of service. What runs there goes on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Drain {
    pub node: NodeId,
    /// By its index; `None` is the whole node.
    pub gpu: Option<u32>,
    /// When it begins, for as long as it is only planned.
    pub planned: Option<Time>,
    pub reason: String,
    pub by: Name,
    /// The task that still has the GPU, which is not counted a second time.
    pub holder: Option<TaskId>,
}
