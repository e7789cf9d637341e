//! The state of queues, users and metrics at one moment.

use std::collections::BTreeMap;

use serde::Deserialize;

/// Amounts by resource, with `cpu` in CPUs and `memory` in bytes.
pub type Amounts = BTreeMap<String, f64>;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Snapshot {
    /// In RFC 3339.
    pub time: String,
    /// The last event that this state reflects.
    pub seq: u64,
    pub live_jobs: u64,
    /// Parents come before their children.
    pub queues: Vec<QueueState>,
    pub metrics: Vec<Metric>,
    /// The whole snapshot, with any fields that later daemons add.
    #[serde(skip)]
    pub json: String,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct QueueState {
    pub path: String,
    pub leaf: bool,
    pub capacity: Amounts,
    pub max: Amounts,
    pub used: Amounts,
    pub reserved: Amounts,
    pub pending: Amounts,
    pub running_tasks: u64,
    pub pending_tasks: u64,
    pub running_jobs: u64,
    pub pending_jobs: u64,
    pub users: Vec<UserState>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct UserState {
    pub name: String,
    pub used: Amounts,
    pub running_tasks: u64,
    pub pending_tasks: u64,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Metric {
    pub name: String,
    /// `counter` or `gauge`. Later daemons may add kinds.
    pub kind: String,
    pub labels: BTreeMap<String, String>,
    pub value: f64,
}
