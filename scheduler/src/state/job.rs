use super::{AccountId, ClassId, GateId, Meter, Muster, Rank, Rare, Run, Runs, Tries, Waits};
use crate::*;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::collections::{BTreeMap, BTreeSet};

id!(pub(crate) JobSlot);

#[derive(Clone)]
pub(crate) struct Job {
    pub id: JobId,
    pub member: AccountId,
    pub user: UserId,
    pub submitted: Time,
    pub started: Option<Time>,
    /// Whether it counts as a running job: from a start, until it ends or is held with nothing running.
    pub open: bool,
    /// How many of the jobs that it comes after are live.
    pub unmet: u32,
    pub backoff: Option<Box<Backoff>>,
    /// Never empty.
    pub restraints: Option<Box<Restraints>>,
    pub mishaps: Option<Box<Mishaps>>,
    /// Where its waiting time is read from, while it waits.
    pub meter: Option<Meter>,
    /// One for each group.
    pub progress: SmallVec<[Progress; 1]>,
    pub spec: JobSpec,
    /// Past waits, less the meter's reading when the present wait began.
    pub waits: Waits,
    pub dependents: Rare<Vec<JobId>>,
    pub counted_as_held_back: bool,
}

/// How far a group has come. However many tasks it has, only those that have run take space.
#[derive(Clone, Default)]
pub(crate) struct Progress {
    pub counts: TaskCounts,
    /// How many of its first indexes have been started, held or cancelled.
    pub begun: u32,
    pub kind: KindId,
    pub seat: Option<Seat>,
    pub runs: Runs,
    /// By index. They go before tasks that have never run.
    pub requeued: Rare<BTreeMap<u32, Tries>>,
    /// A node for each task that room is promised to, sorted.
    pub promised: Rare<Vec<NodeId>>,
    pub apart: Option<Box<Apart>>,
}

/// What keeps a whole job waiting, of the kinds that are rare.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Restraints {
    pub held_by: Option<Name>,
    pub awaits: Vec<Awaited>,
    /// How many members of its gang have been told to stop.
    pub leaving: u32,
}

/// Tasks that were held or cancelled on their own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Apart {
    /// The positions past `begun` that have been taken out of turn.
    pub taken: BTreeSet<u32>,
    /// By index, each with who held it. They count as pending.
    pub held: BTreeMap<u32, (Tries, Name)>,
}

impl Progress {
    #[inline]
    pub fn held(&self) -> u32 {
        self.apart.as_ref().map_or(0, |apart| apart.held.len() as u32)
    }

    /// Moves on to the next index that still has its turn.
    #[inline]
    pub fn pass_index(&mut self) {
        self.begun += 1;
        while self.apart.as_mut().is_some_and(|apart| apart.taken.remove(&self.begun)) {
            self.begun += 1;
        }
    }

    pub fn awaits_turn(&self, position: u32) -> bool {
        position >= self.begun
            && self.apart.as_ref().is_none_or(|apart| !apart.taken.contains(&position))
    }

    /// Takes a pending task from wherever it waits. The counts stay as they are.
    pub fn take_pending(&mut self, index: u32, position: u32) -> Option<Tries> {
        if !self.awaits_turn(position) {
            return self
                .requeued
                .remove(&index)
                .or_else(|| Some(self.apart.as_mut()?.held.remove(&index)?.0));
        }
        if position == self.begun {
            self.pass_index();
        } else {
            self.apart.get_or_insert_default().taken.insert(position);
        }
        Some(Tries::default())
    }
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
    /// It stands for all of a gang, as one task.
    pub gang: bool,
    pub overruns: u16,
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

    pub fn state(&self) -> JobState {
        let cancelled = self.mishaps.as_ref().and_then(|mishaps| mishaps.cancelled.as_ref());
        match self.totals() {
            TaskCounts { running: 1.., .. } => JobState::Running,
            TaskCounts { pending: 1.., .. } => JobState::Pending,
            _ if cancelled.is_some_and(|cause| *cause != Cancellation::Gang) => JobState::Killed,
            TaskCounts { failed: 1.., .. } => JobState::Failed,
            TaskCounts { killed: 1.., .. } => JobState::Killed,
            _ => JobState::Succeeded,
        }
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

    pub fn held_by(&self) -> Option<&Name> {
        self.restraints.as_ref()?.held_by.as_ref()
    }

    pub fn awaits(&self) -> &[Awaited] {
        self.restraints.as_ref().map_or(&[], |restraints| &restraints.awaits)
    }

    pub fn restrain(&mut self, change: impl FnOnce(&mut Restraints)) {
        change(self.restraints.get_or_insert_default());
        self.restraints.take_if(|restraints| **restraints == Restraints::default());
    }

    /// How many tasks of the group only room or a limit can keep waiting.
    #[inline]
    pub fn ready_tasks(&self, group: u16) -> u32 {
        let progress = self.progress(group);
        let waiting = progress.counts.pending - progress.held();
        let free = self.unmet == 0 && self.backoff.is_none() && self.restraints.is_none();
        if waiting == 0 || !free || self.unfinished_before(group).is_some() {
            return 0;
        }
        let most = self.group(group).max_running.map_or(u32::MAX, Into::into);
        waiting.min(most.saturating_sub(progress.counts.running))
    }

    /// Why it waits, where no task of it is ready.
    pub fn own_code(&self) -> Option<Code> {
        let waiting = |&group: &u16| self.progress(group).counts.pending > 0;
        let unheld =
            |&group: &u16| self.progress(group).counts.pending > self.progress(group).held();
        self.groups().find(waiting)?;
        let mut unheld = self.groups().filter(unheld).peekable();
        Some(if self.held_by().is_some() || unheld.peek().is_none() {
            Code::Held
        } else if self.backoff.is_some() {
            Code::Backoff
        } else if self.unmet == 0
            && self.awaits().is_empty()
            && unheld.any(|group| self.unfinished_before(group).is_none())
        {
            match self.muster() {
                Muster::Held => Code::Held,
                Muster::Leaving(_) | Muster::Short(_) => Code::Gang,
                _ => Code::ArrayLimit,
            }
        } else {
            Code::Dependency
        })
    }

    pub fn position(&self, task: Task) -> Option<u32> {
        self.spec.groups.get(usize::from(task.group))?.indexes.position(task.index)
    }

    pub fn state_of(&self, task: Task) -> Option<TaskState> {
        let (position, progress) = (self.position(task)?, self.progress(task.group));
        let mishap = |mishaps: &Mishaps| mishaps.unsuccessful.find(task.group, position).is_some();
        Some(if let Some(run) = progress.runs.get(task.index) {
            let Task { group, index } = task;
            TaskState::Running(run.describe(TaskId {
                job: self.id,
                group,
                index,
                attempt: run.tries.attempts,
            }))
        } else if progress.apart.as_ref().is_some_and(|apart| apart.held.contains_key(&task.index))
        {
            TaskState::Held
        } else if progress.awaits_turn(position) || progress.requeued.contains_key(&task.index) {
            TaskState::Pending
        } else if self.mishaps.as_deref().is_some_and(mishap) {
            TaskState::Unsuccessful
        } else {
            TaskState::Succeeded
        })
    }

    pub fn note_unsuccessful(&mut self, stretch: Stretch) {
        std::sync::Arc::make_mut(&mut self.mishaps_mut().unsuccessful).add(stretch);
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

    pub fn id_of(&self, group: u16, index: u32) -> Option<TaskId> {
        let attempt = self.progress(group).runs.get(index)?.tries.attempts;
        Some(TaskId { job: self.id, group, index, attempt })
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
