//! The state of queues, users and nodes at one moment.

use super::{Amounts, Metric, Words};
use crate::journal::Seq;
use allot_runner::Enforcement;
use allot_scheduler::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct UserView {
    pub name: Name,
    pub used: Amounts,
    pub running_tasks: u64,
    pub pending_tasks: u64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct QueueView {
    pub path: Name,
    pub leaf: bool,
    pub state: QueueState,
    pub capacity: Amounts,
    pub max: Amounts,
    pub used: Amounts,
    /// The part of `used` that is beyond `capacity`.
    pub borrowed: Amounts,
    pub reserved: Amounts,
    pub pending: Amounts,
    pub headroom: Amounts,
    pub running_tasks: u64,
    pub pending_tasks: u64,
    pub running_jobs: u32,
    pub pending_jobs: u32,
    pub users: Vec<UserView>,
}

impl QueueView {
    pub fn new(queue: &QueueStatus, total: &Resources, words: Words) -> Self {
        let (amounts, usage) =
            (|resources: &Resources| Amounts::among(resources, total, words), &queue.usage);
        let user = |(user, usage): &(UserId, Usage)| UserView {
            name: words.names.user(*user).into(),
            used: amounts(&usage.used),
            running_tasks: usage.running_tasks,
            pending_tasks: usage.pending_tasks,
        };
        Self {
            path: words.names.queue(queue.id).into(),
            leaf: queue.leaf,
            state: queue.state,
            capacity: amounts(&queue.capacity),
            max: amounts(&queue.max),
            used: amounts(&usage.used),
            borrowed: amounts(&usage.used.less(&queue.capacity)),
            reserved: amounts(&usage.reserved),
            pending: amounts(&usage.pending),
            headroom: amounts(&queue.headroom),
            running_tasks: usage.running_tasks,
            pending_tasks: usage.pending_tasks,
            running_jobs: usage.running_jobs,
            pending_jobs: usage.pending_jobs,
            users: queue.users.iter().map(user).collect(),
        }
    }
}

/// What `allot queues` shows and sinks are sent.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Snapshot {
    pub time: String,
    /// The last event that it reflects.
    pub seq: Seq,
    pub live_jobs: usize,
    /// Parents before their children.
    pub queues: Vec<QueueView>,
    /// Why the last reload was refused, until one succeeds.
    pub reload_error: Option<String>,
    pub journal_error: Option<String>,
    #[serde(skip_deserializing)]
    pub metrics: Vec<Metric>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct NodeView {
    pub name: Name,
    pub resources: Amounts,
    pub used: Amounts,
    /// Free, and held for the job `reserved_for`.
    pub reserved: Amounts,
    pub reserved_for: Option<JobId>,
    pub labels: Labels,
    pub running_tasks: usize,
    pub drains: Vec<super::DrainView>,
    pub memory_enforced: bool,
    pub cpu_weighted: bool,
    /// Why either is not.
    pub not_enforced_because: Option<String>,
    #[serde(flatten)]
    pub gpus: super::GpusView,
}

impl NodeView {
    pub fn new(node: &NodeStatus, enforcement: &Enforcement, words: Words) -> Self {
        let amounts = |resources: &Resources| Amounts::among(resources, &node.total, words);
        let drains = words.scheduler.map_or(&[][..], |scheduler| scheduler.drains_of(node.id));
        Self {
            name: words.names.node(node.id).into(),
            resources: amounts(&node.total),
            used: amounts(&node.used),
            reserved: amounts(&node.held.map(|(_, held)| held).unwrap_or_default()),
            reserved_for: node.held.map(|(job, _)| job),
            labels: node.labels.clone(),
            running_tasks: node.running_tasks,
            drains: drains.iter().map(|drain| super::DrainView::new(drain, words)).collect(),
            memory_enforced: enforcement.memory.is_ok(),
            cpu_weighted: enforcement.cpu.is_ok(),
            not_enforced_because: enforcement.memory.clone().and(enforcement.cpu.clone()).err(),
            gpus: Default::default(),
        }
    }
}

/// The record that the `csv` sink writes: what a round of preemption would see now.
pub fn queue_state(scheduler: &Scheduler, time: Time) -> String {
    let words = Words::live(scheduler);
    let amounts = |resources: &Resources| Amounts::among(resources, scheduler.total(), words);
    let leaf = |share: &QueueShare| {
        json!({
            "path": words.names.queue(share.queue),
            "used": amounts(&share.used),
            "pending": amounts(&share.pending),
            "guarantee": amounts(&share.guarantee),
            "ideal": amounts(&share.ideal),
            "excess": amounts(&share.excess),
            "target": amounts(&share.target),
        })
    };
    json!({"time_ms": time, "queues": scheduler.shares().iter().map(leaf).collect::<Vec<_>>()})
        .to_string()
}
