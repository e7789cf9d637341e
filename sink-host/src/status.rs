//! What `allot sinks` shows.

use schemars::JsonSchema;
use std::fmt;

use serde::{Deserialize, Serialize};

/// Counts run from when the daemon first had the sink.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SinkStatus {
    pub name: String,
    pub plugin: String,
    pub state: SinkState,
    pub pid: Option<u32>,
    /// The last event that the sink has flushed.
    pub cursor: u64,
    /// Synced events past the cursor; 0 for a sink that takes no events or is disabled.
    pub lag: u64,
    /// Restarts after a failure. Upgrades and new settings do not count.
    pub restarts: u64,
    /// How often retention overtook the sink.
    pub gaps: u64,
    /// The events lost in those gaps.
    pub missed: u64,
    /// Snapshots and records that found the sink's pipe full.
    pub dropped: u64,
    /// Why the plugin's file is refused, else the sink's last failure.
    pub last_error: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SinkState {
    #[default]
    Starting,
    Running,
    /// It takes only records and has had none, so it needs no process yet.
    Idle,
    /// It failed, and starts again after a pause.
    Restarting,
    WaitingForPlugin,
    /// Its plugin's file is unusable, and no earlier version runs.
    Refused,
    Disabled,
}

impl fmt::Display for SinkState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
