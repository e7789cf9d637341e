//! What another configuration would do to the live state.

use super::amounts::seconds;
use super::{Amounts, ReasonView, Words};
use allot_scheduler::*;
use allot_simulator::{Aftermath, Starts, Victim};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A list has so many entries at most. The counts beside it are whole.
const MOST_LISTED: usize = 1_000;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct EffectsView {
    /// Those whose capacity or max would move.
    pub queues: Vec<MovedQueue>,
    pub tasks_started: u64,
    pub jobs_started: u64,
    pub starts: Vec<StartView>,
    pub tasks_preempted: u64,
    pub preempted: Vec<VictimView>,
    /// Waiting jobs that would no longer fit any node or limit, even alone.
    pub jobs_stranded: u64,
    pub stranded: Vec<StrandedView>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct MovedQueue {
    pub path: Name,
    pub used: Amounts,
    /// Null for a queue that is added, and for one that is removed.
    pub before: Option<Bounds>,
    pub after: Option<Bounds>,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Bounds {
    pub capacity: Amounts,
    pub max: Amounts,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct JobName {
    pub job: JobId,
    pub name: Name,
    pub user: Name,
    pub queue: Name,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct StartView {
    #[serde(flatten)]
    pub job: JobName,
    /// How many of its tasks.
    pub at_once: u64,
    pub after_preemption: u64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct VictimView {
    #[serde(flatten)]
    pub job: JobName,
    pub group: u16,
    pub task: u32,
    pub ran_seconds: serde_json::Number,
    pub for_job: JobId,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct StrandedView {
    #[serde(flatten)]
    pub job: JobName,
    pub reason: ReasonView,
}

fn moved_queues(before: &Scheduler, after: &Scheduler) -> Vec<MovedQueue> {
    let kept = |scheduler: &Scheduler| -> Vec<(Name, Amounts, Bounds)> {
        let words = Words::live(scheduler);
        let amounts = |resources: &Resources| Amounts::among(resources, scheduler.total(), words);
        let describe = |queue: &QueueStatus| {
            let bounds = Bounds { capacity: amounts(&queue.capacity), max: amounts(&queue.max) };
            (words.names.queue(queue.id).into(), amounts(&queue.usage.used), bounds)
        };
        let queues = scheduler.queues();
        queues.iter().filter(|queue| queue.state != QueueState::Draining).map(describe).collect()
    };
    let mut old: BTreeMap<_, _> =
        kept(before).into_iter().map(|(path, used, bounds)| (path, (used, bounds))).collect();
    let mut moved = Vec::new();
    for (path, used, bounds) in kept(after) {
        let (used, before) =
            old.remove(&path).map_or((used, None), |(used, old)| (used, Some(old)));
        if before.as_ref() != Some(&bounds) {
            moved.push(MovedQueue { path, used, before, after: Some(bounds) });
        }
    }
    let removed =
        |(path, (used, bounds))| MovedQueue { path, used, before: Some(bounds), after: None };
    moved.into_iter().chain(old.into_iter().map(removed)).collect()
}

/// A reason that no other job's end can lift.
fn lasting_reason(scheduler: &Scheduler, job: JobId) -> Option<Reason> {
    scheduler.reasons(job).into_iter().find(|reason| match reason {
        Reason::Limit { shortfall, .. } => shortfall.asked > shortfall.limit,
        Reason::JobLimit { limit, .. } => *limit == 0,
        _ => reason.code() == Code::TooLarge,
    })
}

impl EffectsView {
    /// `after` is `before` with the new configuration, and has yet to place anything.
    pub fn new(before: Scheduler, mut after: Scheduler) -> Self {
        let Aftermath { starts, victims } =
            Aftermath::of(after.fork()).beyond(&Aftermath::of(before.fork()));
        while after.next_placement().is_some() {}
        let words = Words::live(&after);
        let name = |job: JobId| {
            let spec = before.spec(job)?;
            let queue = words.names.queue(spec.queue).into();
            Some(JobName { job, name: spec.name.clone(), user: spec.user.clone(), queue })
        };
        let start = |(&job, &Starts { at_once, after_preemption })| {
            Some(StartView { job: name(job)?, at_once, after_preemption })
        };
        let victim = |(task, &Victim { for_job, ran }): (&TaskId, _)| {
            let (job, group, task) = (name(task.job)?, task.group, task.index);
            Some(VictimView { job, group, task, ran_seconds: seconds(ran), for_job })
        };
        let strands = |job| {
            lasting_reason(&after, job)
                .filter(|_| lasting_reason(&before, job).is_none())
                .zip(Some(job))
        };
        let stranded: Vec<_> = after.job_ids().into_iter().filter_map(strands).collect();
        let explain = |(reason, job): &(Reason, JobId)| {
            Some(StrandedView { job: name(*job)?, reason: ReasonView::new(reason, words) })
        };
        Self {
            queues: moved_queues(&before, &after),
            tasks_started: starts.values().map(|it| it.at_once + it.after_preemption).sum(),
            jobs_started: starts.len() as u64,
            starts: starts.iter().filter_map(start).take(MOST_LISTED).collect(),
            tasks_preempted: victims.len() as u64,
            preempted: victims.iter().filter_map(victim).take(MOST_LISTED).collect(),
            jobs_stranded: stranded.len() as u64,
            stranded: stranded.iter().filter_map(explain).take(MOST_LISTED).collect(),
        }
    }
}
