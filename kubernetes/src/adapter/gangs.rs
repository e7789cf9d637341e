//! The scheduler starts and stops a gang in one step, and the API server takes one pod at a time.
//! So each member's bind or eviction is first tried as a dry run, and none is sent until enough
//! have passed. If a bind fails even so, the members that were bound with it are evicted.

use super::record::{PodId, Step};
use super::{Adapter, BY};
use crate::protocol::{Action, Ticket};
use allot_scheduler::{JobId, Scheduler, TaskId};

/// A gang's start, until each member is bound or has been given back.
pub struct Muster {
    /// So many more must be bound.
    needed: usize,
    bound: Vec<TaskId>,
    /// Enough dry runs have passed.
    released: bool,
}

impl Muster {
    pub fn wants_rehearsal(&self) -> bool {
        !self.released
    }

    pub fn note_bound(&mut self, task: TaskId) {
        self.needed = self.needed.saturating_sub(1);
        self.bound.push(task);
    }
}

impl Adapter {
    fn members(&self, job: JobId, scheduler: &Scheduler) -> Vec<(TaskId, PodId, Step)> {
        let tasks = scheduler.running_tasks(job).into_iter().map(|running| running.task);
        tasks.filter_map(|task| self.step_of(task).map(|(id, step)| (task, id, step))).collect()
    }

    /// To be called for a task that has yet to be bound, before it is given a pod.
    pub(super) fn muster(&mut self, task: TaskId, scheduler: &Scheduler) {
        let gang = scheduler.spec(task.job).and_then(|spec| spec.terms().gang);
        let Some(gang) = gang.filter(|_| !self.musters.contains_key(&task.job)) else { return };
        let mut staying = scheduler.running_tasks(task.job);
        staying.retain(|running| !running.stopping);
        let wanted = staying.len().min(gang.minimum as usize);
        staying.retain(|running| self.step_of(running.task).is_some_and(|(_, it)| it.is_bound()));
        let needed = wanted.saturating_sub(staying.len());
        // After a crash, some that started with it may have been bound.
        staying.retain(|running| Some(running.started) == scheduler.started(task));
        let bound = staying.iter().map(|running| running.task).collect();
        self.musters.insert(task.job, Muster { needed, bound, released: needed <= 1 });
    }

    pub(super) fn settle_gangs(&mut self, scheduler: &mut Scheduler) {
        for (job, mut muster) in std::mem::take(&mut self.musters) {
            if self.follow_muster(job, &mut muster, scheduler) {
                self.musters.insert(job, muster);
            }
        }
        for job in std::mem::take(&mut self.departures) {
            self.follow_departure(job, scheduler);
        }
    }

    /// Returns whether it goes on.
    fn follow_muster(
        &mut self,
        job: JobId,
        muster: &mut Muster,
        scheduler: &mut Scheduler,
    ) -> bool {
        let mut unbound = self.members(job, scheduler);
        unbound.retain(|(.., step)| !step.is_bound());
        if unbound.len() < muster.needed {
            let (sent, unsent): (Vec<_>, _) =
                unbound.into_iter().partition(|it| it.2 == Step::Binding);
            for (task, id, _) in unsent {
                self.give_back(id, task, "another pod of its gang could not be bound", scheduler);
            }
            for task in muster.bound.iter().filter(|_| sent.is_empty()) {
                scheduler.cancel_task(scheduler.now(), job, task.task(), BY).ok();
            }
            return !sent.is_empty();
        }
        let passed = || unbound.iter().filter(|(.., step)| *step == Step::Rehearsed);
        muster.released |= passed().count() >= muster.needed;
        for &(task, id, _) in passed().filter(|_| muster.released) {
            self.advance(id, Step::Unsent);
            self.unsent.push_front(task);
        }
        !unbound.is_empty()
    }

    /// For a member of a gang that is preempted.
    pub(super) fn ask_to_evict(&mut self, id: PodId, task: TaskId) {
        self.advance(id, Step::Asking);
        self.order(id, Ticket::TrialEvict(task), Action::Evict);
    }

    /// A budget that guards one member saves them all.
    pub(super) fn take_trial_eviction(
        &mut self,
        task: TaskId,
        outcome: Result<(), String>,
        scheduler: &mut Scheduler,
    ) {
        let Some((id, Step::Asking)) = self.step_of(task) else { return };
        let Err(cause) = outcome else {
            self.departures.insert(task.job);
            return self.advance(id, Step::Evictable);
        };
        for (task, id, step) in self.members(task.job, scheduler) {
            if matches!(step, Step::Asking | Step::Evictable) {
                self.spare(task, &cause, scheduler);
                self.advance(id, Step::Bound);
                self.dirty.insert(id);
            }
        }
    }

    fn follow_departure(&mut self, job: JobId, scheduler: &Scheduler) {
        let members = self.members(job, scheduler);
        if members.iter().any(|(.., step)| *step == Step::Asking) {
            self.departures.insert(job);
            return;
        }
        for (task, id, _) in members.into_iter().filter(|(.., step)| *step == Step::Evictable) {
            self.evict(id, task);
        }
    }
}
