use super::{AccountId, ClassId, Clock, GateId, Meter, Rank, Run, Runs, Tries};
use crate::*;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::collections::BTreeMap;

id!(pub(crate) JobSlot);

#[derive(Clone)]
pub(crate) struct Job {
    pub id: JobId,
    pub member: AccountId,
    pub user: UserId,
    pub submitted: Time,
    pub started: Option<Time>,
    /// How many of the jobs that it comes after are live.
    pub unmet: u32,
    pub backoff: Option<Box<Backoff>>,
    pub mishaps: Option<Box<Mishaps>>,
    /// Where its waiting time is read from, while it waits.
    pub meter: Option<Meter>,
    /// One for each group.
    pub progress: SmallVec<[Progress; 1]>,
    pub spec: JobSpec,
    /// Past waits, less the meter's reading when the present wait began.
    pub waits: Clock,
    pub dependents: Vec<JobId>,
    pub counted_as_held_back: bool,
}

/// How far a group has come. However many tasks it has, only those that have run take space.
#[derive(Clone, Default)]
pub(crate) struct Progress {
    pub counts: TaskCounts,
    /// How many of its indexes have been started at least once.
    pub begun: u32,
    pub kind: KindId,
    pub seat: Option<Seat>,
    pub runs: Runs,
    /// By index. They go before tasks that have never run.
    pub requeued: BTreeMap<u32, Tries>,
    /// A node for each task that room is promised to, sorted.
    pub promised: Vec<NodeId>,
}

/// A group's place in its wait class.
#[derive(Clone, Copy)]
pub(crate) struct Seat {
    pub rank: Rank,
    pub class: ClassId,
    /// That of its class.
    pub gate: GateId,
    pub tasks: u32,
    pub opens_job: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Backoff {
    pub until: Time,
    pub message: String,
}

impl Job {
    pub fn owner(&self) -> Owner {
        Owner { queue: self.spec.queue, user: self.user }
    }

    pub fn group(&self, group: u16) -> &Group {
        &self.spec.groups[usize::from(group)]
    }

    pub fn progress(&self, group: u16) -> &Progress {
        &self.progress[usize::from(group)]
    }

    pub fn progress_mut(&mut self, group: u16) -> &mut Progress {
        &mut self.progress[usize::from(group)]
    }

    pub fn groups(&self) -> std::ops::Range<u16> {
        0..self.progress.len() as u16
    }

    pub fn mishaps_mut(&mut self) -> &mut Mishaps {
        self.mishaps.get_or_insert_default()
    }

    pub fn is_cancelled(&self) -> bool {
        self.mishaps.as_ref().is_some_and(|mishaps| mishaps.cancelled.is_some())
    }

    pub fn is_done(&self) -> bool {
        self.progress.iter().all(|progress| progress.counts.unfinished() == 0)
    }

    /// The first group that this one comes after and that has tasks left.
    pub fn unfinished_before(&self, group: u16) -> Option<u16> {
        self.group(group)
            .after
            .iter()
            .copied()
            .find(|&before| self.progress(before).counts.unfinished() > 0)
    }

    /// Whether the group has tasks that only room or a limit can keep waiting.
    pub fn is_ready(&self, group: u16) -> bool {
        self.progress(group).counts.pending > 0
            && self.unmet == 0
            && self.backoff.is_none()
            && self.unfinished_before(group).is_none()
    }

    /// The attempt that the group would start next.
    pub fn next_task(&self, group: u16) -> TaskId {
        let progress = self.progress(group);
        let (index, attempts) = match progress.requeued.first_key_value() {
            Some((&index, tries)) => (index, tries.attempts),
            None => (self.group(group).indexes.nth(progress.begun).expect("a task is pending"), 0),
        };
        TaskId { job: self.id, group, index, attempt: attempts + 1 }
    }

    pub fn run(&self, task: TaskId) -> Option<&Run> {
        let run = self.progress.get(usize::from(task.group))?.runs.get(task.index)?;
        Some(run).filter(|run| run.tries.attempts == task.attempt)
    }

    /// Its running tasks, in order.
    pub fn runs(&self) -> impl Iterator<Item = (TaskId, Run)> + '_ {
        self.groups().flat_map(move |group| {
            self.progress(group).runs.iter().map(move |(index, run)| {
                (TaskId { job: self.id, group, index, attempt: run.tries.attempts }, *run)
            })
        })
    }

    pub fn used(&self) -> Resources {
        let groups = self.spec.groups.iter().zip(&self.progress);
        groups.fold(Resources::ZERO, |sum, (group, progress)| {
            sum + &group.request.times(progress.counts.running.into())
        })
    }
}
