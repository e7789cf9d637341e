//! Fetches from memory what is about to be needed. Nothing here changes a decision.
//!
//! On a large cluster a task's job, user and class are out of cache, and each is found only through
//! the one before. Taking one step for several tasks at a time lets those waits overlap.

use crate::state::*;
use crate::*;
use smallvec::SmallVec;

/// How many tasks are looked ahead for at once.
pub(super) const BATCH: usize = 16;
/// With fewer live jobs, all is in cache anyway.
const MANY_JOBS: usize = 3_000;
/// How much of the start of a line is fetched.
const LINE_ENTRIES: usize = 48;

pub(super) type Batch<T> = SmallVec<[T; BATCH]>;

impl Scheduler {
    pub(super) fn foresee_ends(&self, ends: &[(TaskId, Exit)]) {
        if self.live_jobs() < MANY_JOBS {
            return;
        }
        let mut slots = [None; BATCH];
        let mut last = None;
        for (slot, (task, _)) in slots.iter_mut().zip(ends) {
            if last.replace(task.job) != Some(task.job) {
                *slot = self.slots.get(&task.job).map(|&slot| (task, slot));
            }
        }
        let tasks = || slots[..ends.len()].iter().flatten();
        tasks().for_each(|&(_, slot)| self.jobs.prefetch(slot));
        for &(task, slot) in tasks() {
            let job = &self.jobs[slot];
            job.progress.get(usize::from(task.group)).inspect(|progress| progress.runs.prefetch());
            self.accounts.prefetch(job.member);
            self.queues.prefetch(job.spec.queue);
            let counts = self.counts.queues.get(job.spec.queue.index());
            counts.inspect(|counts| prefetch(&counts.tasks_finished));
        }
        for &(task, slot) in tasks() {
            let job = &self.jobs[slot];
            self.accounts.prefetch(self.queues[job.spec.queue].account);
            if let Some(run) = job.run(*task) {
                prefetch(&self.node(run.node).residents[run.place as usize]);
            }
        }
        for &(_, slot) in tasks() {
            let job = &self.jobs[slot];
            let line = &self.accounts[self.queues[job.spec.queue].account].line;
            prefetch(&line[..line.len().min(LINE_ENTRIES)]);
            self.accounts[job.member].line.first().into_iter().for_each(prefetch);
        }
    }

    /// A leaf that has just lost a task is likely to be served next, with its first user's first job.
    pub(super) fn foresee_starts(&self, leaves: &[QueueId]) {
        if self.live_jobs() < MANY_JOBS {
            return;
        }
        let first = |account: AccountId| Some(self.accounts[account].line.first()?.id);
        let members: Batch<_> = leaves
            .iter()
            .filter_map(|&leaf| first(self.queues.get(leaf)?.account))
            .map(AccountId)
            .collect();
        members.iter().for_each(|&member| self.accounts.prefetch(member));
        let classes: Batch<_> = members.into_iter().filter_map(first).map(ClassId).collect();
        classes.iter().for_each(|&class| self.classes.prefetch(class));
        let jobs: Batch<_> = classes.iter().map(|&class| self.classes[class].head.1).collect();
        jobs.iter().for_each(|&job| self.jobs.prefetch(job));
        for job in jobs.into_iter().map(|job| &self.jobs[job]) {
            // Applying the start looks the job up by its id.
            std::hint::black_box(self.slots.get(&job.id));
            job.progress(0).runs.prefetch();
        }
    }
}
