//! Random terms, holds, updates and drains, and what must hold because of them.

use crate::dice::{Dice, Feature};
use crate::ledger::Ledger;
use allot_scheduler::*;
use std::num::NonZeroU32;

impl Dice {
    pub fn array_limit(&mut self) -> Option<NonZeroU32> {
        NonZeroU32::new(self.pick(&[0, 0, 1, 2, 3])).filter(|_| self.uses(Feature::Controls))
    }

    fn task_of(&mut self, scheduler: &Scheduler, job: JobId) -> Option<Task> {
        let (group, spec) = self.any(scheduler.spec(job)?.groups.iter().enumerate())?;
        let index =
            spec.indexes.nth(self.between(0..=spec.indexes.count().saturating_sub(1)) as u32)?;
        Some(Task { group: group as u16, index })
    }

    pub fn terms(&mut self, scheduler: &Scheduler, timed: bool) -> Terms {
        let mut awaits = vec![];
        while self.uses(Feature::Terms) && self.at_times(Feature::Dependencies, 4) {
            let job = JobId(scheduler.last_job().saturating_sub(self.between(0..=5)));
            let task = self.task_of(scheduler, job).filter(|_| self.one_in(2));
            awaits.push(Awaited { job, task, any_end: self.one_in(2) });
        }
        let warning = Warning { signal: 10, before: self.pick(&[500, 900]) };
        Terms {
            no_requeue: self.at_times(Feature::Terms, 4),
            no_borrow: self.at_times(Feature::NoBorrow, 4),
            grace: self.at_times(Feature::Terms, 4).then(|| self.pick(&[0, 1_000])),
            warning: (timed && self.at_times(Feature::Terms, 2)).then_some(warning),
            awaits,
            gang: None,
        }
    }

    fn update(&mut self, scheduler: &Scheduler) -> Update {
        let like = self.submission(scheduler);
        let group = &like.groups[0];
        Update {
            group: self.one_in(4).then(|| self.pick(&[0, 1])),
            request: if self.one_in(3) { group.request.clone() } else { Amounts::new() },
            time_limit: self.one_in(2).then_some(group.time_limit),
            max_running: self.one_in(3).then_some(group.max_running),
            queue: like.queue.filter(|_| self.one_in(3)),
        }
    }

    pub fn control(&mut self, scheduler: &mut Scheduler, now: Time, job: JobId) {
        let task = self.task_of(scheduler, job).filter(|_| self.one_in(2));
        let before = scheduler.job(job).map(|status| (status.spec, status.counts));
        let answer = match (self.between(0..=7), task) {
            (0, _) => scheduler.hold(now, job, task, "u1"),
            (1 | 2, _) => scheduler.release(now, job, task, "u1"),
            (3 | 4, Some(task)) => scheduler.cancel_task(now, job, task, "u1"),
            _ => {
                let who = Identity { user: "u1".into(), groups: vec![] };
                scheduler.update(now, job, &self.update(scheduler), &who)
            }
        };
        let after = scheduler.job(job).map(|status| (status.spec, status.counts));
        assert!(answer.is_ok() || before == after, "{answer:?} changed job {job}");
    }

    pub fn maintain(&mut self, scheduler: &mut Scheduler, ledger: &Ledger, now: Time) {
        if let Some(drain) =
            self.any(scheduler.drains().cloned().collect::<Vec<_>>()).filter(|_| self.one_in(2))
        {
            assert!(scheduler.resume(now, drain.node, drain.gpu, "u1"));
            return;
        }
        let Some(node) = self.any(scheduler.nodes()) else { return };
        let drain = Drain {
            node: node.id,
            gpu: self.pick(&[None, Some(0), Some(1)]),
            planned: self
                .pick(&[None, Some(3_000), Some(10_000), Some(30_000)])
                .map(|ahead| now + ahead),
            reason: "repair".into(),
            by: "u1".into(),
            holder: self.any(ledger.running.keys()).copied(),
        };
        assert!(scheduler.drain(now, drain));
    }
}

pub fn check_start(scheduler: &Scheduler, start: &TaskStart) {
    let (status, now) = (scheduler.job(start.task.job).unwrap(), scheduler.now());
    let at = usize::from(start.task.group);
    let (group, terms) = (&status.spec.groups[at], status.spec.terms());
    let most = group.max_running.map_or(u32::MAX, NonZeroU32::get);
    assert!(status.counts[at].running <= most, "{start:?} is past its array's limit");
    let claimed = matches!(start.via, Via::Reservation | Via::Preemption);
    assert!(!terms.no_borrow || !start.borrowed || claimed, "{start:?} borrows");
    let end = group.time_limit.map_or(Time::MAX, |limit| now + limit);
    for drain in scheduler.drains_of(start.node) {
        let bears = drain.gpu.is_none() || drain.holder == Some(start.task);
        assert!(!bears || drain.planned.is_some_and(|at| end <= at), "{start:?} ignores {drain:?}");
    }
    for awaited in &terms.awaits {
        let over = match awaited.task.and_then(|task| scheduler.task_state(awaited.job, task)) {
            None => scheduler.spec(awaited.job).is_none(),
            Some(TaskState::Unsuccessful) => awaited.any_end,
            Some(state) => state == TaskState::Succeeded,
        };
        assert!(over, "{start:?} did not wait for {awaited:?}");
    }
}
