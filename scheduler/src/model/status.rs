use crate::{
    Cancellation, Code, Exit, Fate, JobId, JobSpec, Labels, Millis, NodeId, QueueId, Reclaim,
    Resources, TaskId, Time, Unsuccessful, UserId,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    /// No task of it runs.
    Pending,
    Running,
    Succeeded,
    Failed,
    Killed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TaskCounts {
    pub pending: u32,
    pub running: u32,
    pub succeeded: u32,
    pub failed: u32,
    pub killed: u32,
    /// Attempts, since a preempted task waits again.
    pub preempted: u32,
    /// How long the attempts that have ended ran, in all.
    pub ran_ms: Millis,
}

impl TaskCounts {
    pub fn unfinished(&self) -> u32 {
        self.pending + self.running
    }

    pub fn sum<'a>(groups: impl IntoIterator<Item = &'a Self>) -> Self {
        groups.into_iter().fold(Self::default(), |sum, group| Self {
            pending: sum.pending + group.pending,
            running: sum.running + group.running,
            succeeded: sum.succeeded + group.succeeded,
            failed: sum.failed + group.failed,
            killed: sum.killed + group.killed,
            preempted: sum.preempted.saturating_add(group.preempted),
            ran_ms: sum.ran_ms.saturating_add(group.ran_ms),
        })
    }
}

/// Time in which at least one task of a job waited, by the reason that was charged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Waited(pub [Millis; Code::ALL.len()]);

impl Waited {
    /// The codes that were charged any time.
    pub fn spans(&self) -> impl Iterator<Item = (Code, Millis)> + '_ {
        Code::ALL.into_iter().zip(self.0).filter(|&(_, span)| span > 0)
    }
}

/// What has gone other than smoothly for a job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mishaps {
    pub cancelled: Option<Cancellation>,
    /// The first task that did not succeed, where one has ended for good.
    pub failure: Option<(TaskId, Exit, Fate)>,
    pub unsuccessful: Arc<Unsuccessful>,
    /// The job that its reservation last gave way to.
    pub gave_way_to: Option<JobId>,
    /// The last preemption of one of its tasks.
    pub preempted: Option<Reclaim>,
    /// How many tasks were preempted for it, and the numbers behind the last.
    pub reclaimed: Option<(u32, Reclaim)>,
}

/// A job, live or finished.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobStatus {
    pub id: JobId,
    pub spec: JobSpec,
    pub state: JobState,
    /// One for each group.
    pub counts: SmallVec<[TaskCounts; 1]>,
    pub submitted: Time,
    pub started: Option<Time>,
    pub finished: Option<Time>,
    pub waited: Waited,
    pub mishaps: Option<Box<Mishaps>>,
}

/// Where one task of a live job stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TaskState {
    Pending,
    /// It is held on its own, whether or not its job is.
    Held,
    Running(RunningTask),
    Succeeded,
    /// [`JobStatus::mishap_of`] says how.
    Unsuccessful,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RunningTask {
    pub task: TaskId,
    pub node: NodeId,
    pub started: Time,
    pub stopping: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum QueueState {
    Open,
    /// It takes no new jobs.
    Stopped,
    /// It has left the configuration, and goes when its last job has.
    Draining,
}

/// Work and usage, summed over a queue and all below it, or over one user in a leaf.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage {
    pub used: Resources,
    /// What reservations and preemptions have claimed for tasks that still wait.
    pub reserved: Resources,
    /// What the tasks that wait for room or for a limit ask in all.
    pub pending: Resources,
    pub running_tasks: u64,
    pub pending_tasks: u64,
    /// Jobs that have started a task and not finished, but for those held with nothing running.
    pub running_jobs: u32,
    pub pending_jobs: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct QueueStatus {
    pub id: QueueId,
    pub parent: Option<QueueId>,
    pub leaf: bool,
    pub state: QueueState,
    pub capacity: Resources,
    pub max: Resources,
    /// What could still start here, under its own max and every max above it.
    pub headroom: Resources,
    pub usage: Usage,
    pub users: Vec<(UserId, Usage)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodeStatus {
    pub id: NodeId,
    pub total: Resources,
    pub used: Resources,
    pub foreign: Resources,
    /// What is drained or unavailable, and not held by a task.
    pub withheld: Resources,
    pub unavailable: Resources,
    pub labels: Labels,
    pub running_tasks: usize,
    /// Free room that is held, and the first job that it is held for.
    pub held: Option<(JobId, Resources)>,
}

/// What a job's reservation holds.
#[derive(Clone, Debug, PartialEq)]
pub struct ReservationStatus {
    pub node: NodeId,
    /// How many more nodes it has, for a gang.
    pub other_nodes: u32,
    pub request: Resources,
    pub held: Resources,
    /// It would take its queue past its capacity, so it gives way to tasks within theirs.
    pub yielding: bool,
    pub outlook: Outlook,
}

/// When a reservation will be met at the latest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outlook {
    By(Time),
    /// Not until this job's task ends, which has no time limit.
    BlockedBy(JobId),
}
