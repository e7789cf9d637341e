//! Dependencies on one task, or on any end of a job.

use crate::state::*;
use crate::*;

impl Scheduler {
    /// Frees the jobs whose wait on this one is over, and returns those that can now never run.
    /// Unless the job is done, only waits on its tasks are looked at.
    #[cold]
    pub(super) fn settle_awaited(&mut self, slot: JobSlot) -> Vec<JobId> {
        let job = &self.jobs[slot];
        let first = (!job.is_done()).then_some(Task { group: 0, index: 0 });
        let from = (Awaited { job: job.id, task: first, any_end: false }, JobId(0));
        let waits = self.awaited.range(from..).take_while(|(awaited, _)| awaited.job == job.id);
        let succeeded = |task: Option<Task>| match task.map(|task| job.state_of(task)) {
            None => Some(job.state() == JobState::Succeeded),
            Some(Some(TaskState::Succeeded)) => Some(true),
            Some(Some(TaskState::Unsuccessful) | None) => Some(false),
            Some(Some(_)) => None,
        };
        let over: Vec<_> = waits
            .filter_map(|&(awaited, waiter)| Some((awaited, waiter, succeeded(awaited.task)?)))
            .collect();
        let mut doomed = Vec::new();
        for (awaited, waiter, succeeded) in over {
            if succeeded || awaited.any_end {
                self.meet_dependency(waiter, awaited);
            } else {
                doomed.push(waiter);
            }
        }
        doomed
    }

    pub(super) fn meet_dependency(&mut self, job: JobId, awaited: Awaited) {
        let owner = self.jobs[self.slots[&job]].owner();
        self.emit(Event::DependencyMet { job, owner, awaited });
    }

    /// For a new job, since some of what it waits for may be over already.
    pub(super) fn settle_awaits_of(&mut self, job: JobId) {
        let Some(&slot) = self.slots.get(&job) else { return };
        let (live, finished): (Vec<_>, Vec<_>) = self.jobs[slot]
            .awaits()
            .iter()
            .partition(|awaited| self.slots.contains_key(&awaited.job));
        finished.into_iter().for_each(|awaited| self.meet_dependency(job, awaited));
        let mut live: Vec<_> =
            live.iter().filter(|on| on.task.is_some()).map(|on: &Awaited| on.job).collect();
        live.dedup();
        live.into_iter().for_each(|awaited| self.finish_if_done(self.slots[&awaited]));
    }

    /// The first job that a submission needs to succeed and that has finished otherwise.
    pub(super) fn failed_dependency(
        &self,
        submission: &Submission,
        succeeded: impl Fn(JobId) -> Option<bool>,
    ) -> Result<Option<JobId>, Refusal> {
        let whole = submission.after.iter().map(|&job| Awaited { job, task: None, any_end: false });
        let mut failed = None;
        for Awaited { job, task, any_end } in whole.chain(submission.terms().awaits.iter().copied())
        {
            if let Some(&slot) = self.slots.get(&job) {
                if let Some(task) = task.filter(|&task| self.jobs[slot].position(task).is_none()) {
                    return Err(Refusal::UnknownTask { job, index: task.index });
                }
            } else if !succeeded(job).ok_or(Refusal::UnknownJob { job })? && !any_end {
                failed.get_or_insert(job);
            }
        }
        Ok(failed)
    }
}
