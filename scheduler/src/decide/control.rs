//! Holds and releases jobs and single tasks, and cancels the latter. Asking for what is already so
//! changes nothing.

use crate::state::*;
use crate::*;

impl Scheduler {
    /// A job that may still be changed.
    pub(super) fn changeable(&self, job: JobId) -> Result<JobSlot, Obstacle> {
        let slot = *self.slots.get(&job).ok_or(Obstacle::Finished)?;
        if self.jobs[slot].is_cancelled() { Err(Obstacle::Cancelled) } else { Ok(slot) }
    }

    fn state_in(&self, slot: JobSlot, task: Task) -> Result<TaskState, Refusal> {
        let job = &self.jobs[slot];
        job.state_of(task).ok_or(Refusal::UnknownTask { job: job.id, index: task.index })
    }

    /// What runs goes on, and is held in its turn if it is queued again.
    pub fn hold(
        &mut self,
        now: Time,
        job: JobId,
        task: Option<Task>,
        by: &str,
    ) -> Result<(), Refusal> {
        self.advance(now);
        let slot = self.changeable(job)?;
        match task.map(|task| self.state_in(slot, task)).transpose()? {
            None if self.jobs[slot].held_by().is_some() => return Ok(()),
            None => self.withdraw_reservation(slot),
            Some(TaskState::Held) => return Ok(()),
            Some(TaskState::Pending) => {}
            Some(_) => return Err(Obstacle::TaskNotWaiting.into()),
        }
        self.emit(Event::JobHeld { job, owner: self.jobs[slot].owner(), task, by: by.into() });
        Ok(())
    }

    /// Only for the record, since the command takes no room of its own.
    pub fn note_entry(&mut self, now: Time, task: TaskId) {
        self.advance(now);
        if let Some(owner) = self.slots.get(&task.job).map(|&slot| self.jobs[slot].owner()) {
            self.events.push((self.now, Event::TaskEntered { task, owner }));
        }
    }

    /// Whose holds [`Self::release`] would undo.
    pub fn held_by(&self, job: JobId, task: Option<Task>) -> impl Iterator<Item = &Name> {
        let job = self.slots.get(&job).map(|&slot| &self.jobs[slot]);
        let groups = job.into_iter().flat_map(|job| (0..).zip(&job.progress));
        let named = groups.filter(move |&(group, _)| task.is_none_or(|task| task.group == group));
        let indexes = task.map_or(0..=u32::MAX, |task| task.index..=task.index);
        let apart = named.filter_map(|(_, progress)| progress.apart.as_ref());
        let of_tasks = apart.flat_map(move |apart| apart.held.range(indexes.clone()));
        job.and_then(Job::held_by).into_iter().chain(of_tasks.map(|(_, (_, by))| by))
    }

    pub fn release(
        &mut self,
        now: Time,
        job: JobId,
        task: Option<Task>,
        by: &str,
    ) -> Result<(), Refusal> {
        self.advance(now);
        let slot = self.changeable(job)?;
        let live = &self.jobs[slot];
        let held = match task.map(|task| self.state_in(slot, task)).transpose()? {
            Some(_) if live.held_by().is_some() => return Err(Obstacle::JobHeld.into()),
            Some(state) => state == TaskState::Held,
            None => live.held_by().is_some() || live.progress.iter().any(|group| group.held() > 0),
        };
        if held {
            self.emit(Event::JobReleased { job, owner: live.owner(), task, by: by.into() });
        }
        Ok(())
    }

    /// The job's other tasks go on.
    pub fn cancel_task(
        &mut self,
        now: Time,
        job: JobId,
        task: Task,
        by: &str,
    ) -> Result<(), Refusal> {
        self.advance(now);
        let Ok(slot) = self.changeable(job) else { return Ok(()) };
        let running = match self.state_in(slot, task)? {
            TaskState::Succeeded | TaskState::Unsuccessful => return Ok(()),
            TaskState::Running(running) => Some(running),
            TaskState::Pending | TaskState::Held => None,
        };
        if running.and_then(|running| self.run(running.task)?.stop) == Some(Stop::Cancelled) {
            return Ok(());
        }
        self.emit(Event::TaskCancelled {
            job,
            owner: self.jobs[slot].owner(),
            task,
            by: by.into(),
        });
        if let Some(running) = running.filter(|running| !running.stopping) {
            self.emit(self.stopping(running.task, StopCause::Cancelled));
        }
        self.finish_if_done(slot);
        Ok(())
    }

    pub(super) fn withdraw_reservation(&mut self, slot: JobSlot) {
        let leaf = self.jobs[slot].spec.queue;
        if self.reservation(leaf).is_some_and(|held| held.job == slot) {
            self.unreserve(leaf, Release::Withdrawn);
        }
    }

    /// The grace that a live job has asked for, as far as its queue allows that now.
    pub fn grace(&self, job: JobId) -> Option<Millis> {
        let spec = self.spec(job)?;
        Some(spec.terms().grace?.min(self.queues[spec.queue].policy.max_grace))
    }

    /// The event that stops a running task.
    pub(crate) fn stopping(&self, task: TaskId, cause: StopCause) -> Event {
        let grace = match &cause {
            StopCause::Preempted(reclaim) => Some(reclaim.grace),
            _ => self.grace(task.job),
        };
        Event::TaskStopping { task, owner: self.jobs[self.slots[&task.job]].owner(), cause, grace }
    }
}
