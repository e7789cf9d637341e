//! Each GPU of this machine, and who has it.

use allot_scheduler::{JobId, Name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;

/// A process on a GPU that allot has not given to it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Outsider {
    pub pid: u32,
    /// Null where the daemon cannot see the process.
    pub user: Option<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct GpuView {
    pub index: u32,
    /// Null for a GPU that is configured and was never detected.
    pub uuid: Option<String>,
    pub name: Option<String>,
    pub job: Option<JobId>,
    pub task: Option<u32>,
    pub outside: Vec<Outsider>,
    pub vanished: bool,
    /// The reason of its drain.
    pub drained: Option<String>,
    /// When that begins, while it is only planned.
    pub drained_from: Option<jiff::Timestamp>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct GpusView {
    pub gpus: Vec<GpuView>,
    /// A task cannot open the GPUs that it was not given.
    pub gpus_enforced: bool,
    pub gpus_not_enforced_because: Option<String>,
    /// Set while NVML does not answer, so that `gpus` may be out of date.
    pub gpus_unseen_seconds: Option<u64>,
}

impl GpusView {
    /// For `why`.
    pub fn note(&self) -> Option<String> {
        let each: Vec<_> =
            self.gpus.iter().map(|gpu| format!("GPU {}: {gpu}", gpu.index)).collect();
        (!each.is_empty()).then(|| each.join("; ") + ".")
    }
}

impl fmt::Display for GpuView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let job = self.job.map(|job| match self.task {
            Some(task @ 1..) => format!("job {job}.{task}"),
            _ => format!("job {job}"),
        });
        let outsider = |Outsider { pid, user }: &Outsider| {
            format!("used outside allot by {} (pid {pid})", user.as_deref().unwrap_or("someone"))
        };
        let mut parts: Vec<_> = job.into_iter().chain(self.outside.iter().map(outsider)).collect();
        parts.extend(self.vanished.then(|| "vanished".into()));
        let planned = if self.drained_from.is_some() { "to be " } else { "" };
        parts.extend(self.drained.iter().map(|reason| format!("{planned}drained: {reason}")));
        if parts.is_empty() { f.write_str("free") } else { f.write_str(&parts.join(", ")) }
    }
}
