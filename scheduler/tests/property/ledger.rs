//! Books kept from the events and the public answers alone, to set beside the scheduler's own.

use allot_scheduler::*;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

#[derive(Clone)]
pub struct Running {
    pub start: TaskStart,
    /// Once it has been told to stop, when it is killed.
    pub killed_at: Option<Time>,
    pub no_borrow: bool,
    /// From preemption, since the cluster refused to stop a task of its job.
    pub shielded: bool,
}

#[derive(Clone, Default)]
pub struct Ledger {
    pub running: BTreeMap<TaskId, Running>,
    pub succeeded: BTreeMap<JobId, bool>,
    /// The jobs that count as running.
    pub open: BTreeSet<JobId>,
    /// The settings that each queue was last given.
    pub policies: BTreeMap<QueueId, Arc<QueuePolicy>>,
    /// For each live job, the time charged so far and the reason that it was last told.
    waits: BTreeMap<JobId, (Waited, Option<Code>)>,
    /// Jobs, and single tasks.
    held: BTreeSet<(JobId, Option<Task>)>,
    now: Time,
}

impl Ledger {
    pub fn enter(&mut self, scheduler: &Scheduler, events: &[(Time, Event)]) {
        let passed = scheduler.now() - std::mem::replace(&mut self.now, scheduler.now());
        for (waited, code) in self.waits.values_mut() {
            code.iter().for_each(|&code| waited.0[code as usize] += passed);
        }
        for (_, event) in events {
            self.enter_event(scheduler, event);
            if let Event::JobHeld { job, .. }
            | Event::TaskEnded(TaskEnd { task: TaskId { job, .. }, .. }) = event
                && self.held.contains(&(*job, None))
                && self.running.keys().all(|task| task.job != *job)
            {
                self.open.remove(job);
            }
        }
        for job in scheduler.job_ids() {
            let (waited, code) = self.waits.entry(job).or_default();
            let status = scheduler.job(job).unwrap();
            assert_eq!(status.waited, *waited, "the waits of job {job}");
            *code = scheduler.reasons(job).first().map(Reason::code);
            assert_eq!(code.is_some(), TaskCounts::sum(&status.counts).pending > 0, "job {job}");
        }
        self.note_policies(scheduler);
        self.compare_usage(scheduler);
    }

    fn enter_event(&mut self, scheduler: &Scheduler, event: &Event) {
        match event {
            Event::JobHeld { job, task, .. } => assert!(self.held.insert((*job, *task))),
            Event::JobReleased { job, task, .. } => {
                self.held.retain(|held| held.0 != *job || task.is_some() && held.1 != *task)
            }
            Event::TaskStarted(start) => {
                let (job, one) = (start.task.job, Some(start.task.task()));
                assert!(
                    !self.held.contains(&(job, None)) && !self.held.contains(&(job, one)),
                    "{start:?} is held"
                );
                self.open.insert(job);
                let no_borrow = scheduler.spec(job).unwrap().terms().no_borrow;
                let task =
                    Running { start: start.clone(), killed_at: None, no_borrow, shielded: false };
                assert!(self.running.insert(start.task, task).is_none(), "{start:?} ran twice");
            }
            Event::TaskStopping { task, cause, .. } => {
                let grace = match cause {
                    StopCause::Preempted(reclaim) => {
                        assert!(!self.running[task].shielded, "{task:?} is shielded");
                        reclaim.grace
                    }
                    _ => 0,
                };
                self.running.get_mut(task).unwrap().killed_at = Some(self.now + grace);
            }
            Event::StopRefused { task, .. } => {
                self.running.get_mut(task).unwrap().killed_at = None;
                self.shield(task.job, true);
            }
            Event::ShieldLifted { job, .. } => self.shield(*job, false),
            Event::TaskEnded(end) => {
                let warned = self.running.remove(&end.task).unwrap().killed_at.is_some();
                assert!(!(warned && end.fate == Fate::Succeeded), "{end:?} had been warned");
            }
            Event::JobFinished(status) => {
                let (waited, _) = self.waits.remove(&status.id).unwrap_or_default();
                assert_eq!(status.waited, waited, "the waits of job {}", status.id);
                self.succeeded.insert(status.id, status.state == JobState::Succeeded);
            }
            _ => {}
        }
    }

    fn shield(&mut self, job: JobId, shielded: bool) {
        let own = self.running.iter_mut().filter(|(task, _)| task.job == job);
        own.for_each(|(_, task)| task.shielded = shielded);
    }

    fn note_policies(&mut self, scheduler: &Scheduler) {
        let configured = |path: &str, leaf: bool| {
            scheduler.policy().queues.iter().find(|queue| queue.path == path && queue.leaf == leaf)
        };
        for queue in scheduler.queues() {
            let path = scheduler.names().queue(queue.id);
            let template = || configured(path.rsplit_once('.')?.0, false)?.template.as_ref();
            if queue.state == QueueState::Draining {
                self.policies.remove(&queue.id);
            } else {
                let policy = configured(path, queue.leaf).or_else(template);
                self.policies.insert(queue.id, policy.expect("the queue has an origin").clone());
            }
        }
    }

    pub fn used_by(&self, counted: impl Fn(&TaskStart) -> bool) -> Resources {
        let starts = self.running.values().map(|task| &task.start).filter(|start| counted(start));
        starts.fold(Resources::ZERO, |sum, start| sum + &start.request)
    }

    fn compare_usage(&self, scheduler: &Scheduler) {
        for node in scheduler.nodes() {
            assert_eq!(node.used, self.used_by(|start| start.node == node.id));
        }
        let queues = scheduler.queues();
        assert_eq!(queues[0].usage.used, self.used_by(|_| true));
        for queue in queues {
            for (user, usage) in queue.users {
                let owner = Owner { queue: queue.id, user };
                assert_eq!(usage.used, self.used_by(|start| start.owner == owner));
            }
        }
    }
}
