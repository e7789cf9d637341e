use crate::{
    Awaited, Berth, Code, Demand, Drain, JobId, JobSpec, JobStatus, KindId, Level, Millis, Name,
    NodeId, NodeSpec, Policy, QueueId, Reason, Refusal, Resource, Resources, Task, TaskId, Time,
    UserId,
};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Something that was decided or that happened. Applying events is the only way that recorded state
/// changes. With [`crate::Names`], each can be understood without those before it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Configured(Arc<Policy>),
    NodesChanged {
        present: Vec<NodeSpec>,
        gone: Vec<NodeId>,
    },
    /// These are now the names of the resources, though no node need have them.
    ResourcesNamed {
        names: Vec<Name>,
    },
    /// A leaf made on demand from its parent's template.
    QueueCreated {
        path: Name,
    },
    /// A queue that has drained, or that was made on demand and has been idle.
    QueueRemoved {
        queue: QueueId,
    },
    /// `waits` is why it was left waiting, where it was.
    JobSubmitted {
        job: JobId,
        spec: Box<JobSpec>,
        waits: Option<Code>,
    },
    JobRejected {
        name: Name,
        user: Name,
        refusal: Box<Refusal>,
    },
    PriorityChanged {
        job: JobId,
        owner: Owner,
        from: i32,
        to: i32,
        by: Name,
    },
    /// Its waiting tasks are dropped. It finishes once its running tasks have ended.
    JobCancelled {
        job: JobId,
        owner: Owner,
        cause: Cancellation,
    },
    BackoffEnded {
        job: JobId,
        owner: Owner,
    },
    /// Its request, limits or queue have changed. `owner` is as it was before.
    JobUpdated {
        job: JobId,
        owner: Owner,
        from: Box<JobSpec>,
        to: Box<JobSpec>,
        by: Name,
    },
    /// A group has gained or lost waiting tasks. One that is new is `added`, with none.
    GroupResized {
        job: JobId,
        owner: Owner,
        group: u16,
        from: u32,
        to: u32,
        added: Option<Box<crate::Group>>,
    },
    /// The job, or one of its waiting tasks, starts nothing until it is released.
    JobHeld {
        job: JobId,
        owner: Owner,
        task: Option<Task>,
        by: Name,
    },
    /// Without a task, it also releases those that were held on their own.
    JobReleased {
        job: JobId,
        owner: Owner,
        task: Option<Task>,
        by: Name,
    },
    /// One of the job's [`crate::Terms::awaits`] is met.
    DependencyMet {
        job: JobId,
        owner: Owner,
        awaited: Awaited,
    },
    /// One task is dropped if it waits, and otherwise is not queued again.
    TaskCancelled {
        job: JobId,
        owner: Owner,
        task: Task,
        by: Name,
    },
    /// The cluster must now send the task this signal; its time limit is `left` away.
    TaskWarned {
        task: TaskId,
        owner: Owner,
        signal: i32,
        left: Millis,
    },
    /// Its owner runs a further command inside it.
    TaskEntered {
        task: TaskId,
        owner: Owner,
    },
    /// It takes the place of any other drain of the same node or GPU.
    Drained(Box<Drain>),
    /// A planned drain is so near that some waiting task would no longer end before it.
    DrainNeared {
        planned: Time,
    },
    DrainBegan {
        node: NodeId,
        gpu: Option<u32>,
    },
    Resumed {
        node: NodeId,
        gpu: Option<u32>,
        by: Name,
    },
    JobFinished(Box<JobStatus>),
    TaskStarted(TaskStart),
    /// The cluster must now end the task: SIGTERM, a grace, SIGKILL.
    TaskStopping {
        task: TaskId,
        owner: Owner,
        cause: StopCause,
        /// `None` leaves it to the cluster.
        grace: Option<Millis>,
    },
    /// The cluster would not end a victim. It runs on, and what its job now runs is shielded.
    StopRefused {
        task: TaskId,
        owner: Owner,
        cause: Box<str>,
    },
    ShieldLifted {
        job: JobId,
        owner: Owner,
    },
    TaskEnded(TaskEnd),
    /// The verdict of one check on one demand has changed. `None` means that it now passes.
    Waiting {
        check: Box<Check>,
        reason: Option<Box<Reason>>,
    },
    /// `ahead_of` is the job that would have taken the room. A gang has `berths`, the first of them on
    /// `node`, which take the place of any that it had.
    Reserved {
        job: JobId,
        group: u16,
        owner: Owner,
        node: NodeId,
        request: Resources,
        ahead_of: JobId,
        berths: Box<[Berth]>,
    },
    /// A reservation ended other than by its task starting or its job being cancelled.
    Unreserved {
        job: JobId,
        owner: Owner,
        node: NodeId,
        cause: Release,
    },
    /// A task within its capacity took room that this job had reserved beyond its own.
    GaveWay {
        job: JobId,
        owner: Owner,
        to: JobId,
    },
    /// Room on the node is held for one task, for which `victims` tasks are preempted.
    Promised {
        job: JobId,
        group: u16,
        owner: Owner,
        node: NodeId,
        request: Resources,
        victims: u32,
    },
    /// The promised room will not come, because nodes or limits have shrunk.
    PromiseBroken {
        job: JobId,
        group: u16,
        owner: Owner,
        node: NodeId,
    },
    /// The clock jumped forward. Running tasks count as started that much later.
    ClockStepped {
        by: Millis,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    pub queue: QueueId,
    pub user: UserId,
}

/// One check, as all waiting tasks with one demand meet it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Check {
    /// The limit that is checked, or `None` for the room on the nodes.
    pub level: Option<Level>,
    pub demand: Demand,
    /// Set where it is checked for the task that holds this leaf's reservation.
    pub holder: Option<QueueId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskStart {
    pub task: TaskId,
    pub owner: Owner,
    pub kind: KindId,
    pub node: NodeId,
    pub request: Resources,
    pub via: Via,
    /// Over `large_task_memory`, or placed from a reservation.
    pub large: bool,
    /// Its user was already at or past their share.
    pub over_share: bool,
    /// It takes its queue past its capacity.
    pub borrowed: bool,
    /// Since its job was submitted.
    pub waited: Millis,
    /// What it last waited for.
    pub waited_for: Option<Code>,
}

/// Whose room a task started in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    FreeRoom,
    Reservation,
    /// Another queue's reservation gave way.
    Guarantee,
    Backfill,
    Preemption,
    /// It has a GPU that is planned to drain after its time limit.
    BeforeDrain,
    /// It was found running.
    Adopted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskEnd {
    pub task: TaskId,
    pub owner: Owner,
    pub node: NodeId,
    pub exit: Exit,
    pub fate: Fate,
    pub ran: Millis,
}

/// How an attempt ended, as the cluster saw it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    OutOfMemory,
    CannotStart(Box<str>),
    /// The cluster would not take the task for now, and nothing ran.
    Refused(Box<str>),
    StatusLost,
    MachineDown,
}

/// What the scheduler makes of an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fate {
    Succeeded,
    Failed,
    Cancelled,
    TimedOut,
    /// It failed, and is queued again at the cost of a retry.
    Retried,
    /// It is queued again, in its old place and at no cost.
    Preempted,
    /// It was preempted or its machine went down, and its job may not be queued again.
    Evicted,
    /// The cluster refused it. It is queued again, and its job rests until then.
    Deferred {
        until: Time,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum StopCause {
    Cancelled,
    TimeLimit(Millis),
    Preempted(Box<Reclaim>),
    /// This member of its gang is queued again, and all start again together. If it `failed`, that
    /// costs each of them a retry.
    Gang {
        member: Task,
        failed: bool,
    },
}

/// The numbers behind one preemption, as they stood when the victim was chosen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reclaim {
    pub for_job: JobId,
    pub for_queue: QueueId,
    pub victim_queue: QueueId,
    pub resource: Resource,
    pub victim_used: u64,
    pub victim_capacity: u64,
    pub waiter_used: u64,
    pub waiter_capacity: u64,
    pub grace: Millis,
    /// The victim's user and the waiter's, where they are in one queue. The numbers are then
    /// those users' usage and shares.
    pub users: Option<(UserId, UserId)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cancellation {
    By(Name),
    /// A job that it came after did not succeed.
    Dependency(JobId),
    /// Too few of its tasks are left to make up its gang.
    Gang,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Release {
    /// It was beyond its queue's capacity, and this job is within its own.
    GaveWay(JobId),
    /// This job, in the same queue, has a higher priority.
    Outranked(JobId),
    /// This job, which is older, needs the node for its gang.
    OlderGang(JobId),
    /// Preemption now makes room for the task.
    Reclaiming,
    /// The node or a limit has become too small for the task.
    Hopeless,
    /// Its job was held or changed.
    Withdrawn,
}
