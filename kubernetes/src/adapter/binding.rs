//! From a task's start to its pod's end. A placement is tentative until the pod is bound, and its
//! room is free only once the pod has finished or is gone.

use super::record::{Obstacle, PodId, Stage, Step};
use super::{Adapter, BY, Call, Timer};
use crate::protocol::{Action, Order, Ticket};
use allot_scheduler::{Exit, Millis, Name, Scheduler, TaskId};
use std::rc::Rc;

/// The rest of a burst waits here, where each is checked again just before it is sent.
const BINDS_IN_FLIGHT: usize = 256;
/// For so long a job whose eviction was refused is no victim.
const SHIELD: Millis = 15_000;
const EVICTION_RETRY: Millis = 5_000;
const VOLUME_PATIENCE: Millis = 600_000;
const SIGTERM: i32 = 15;

/// The value of the annotation that a bind leaves.
pub fn annotation(task: TaskId) -> Name {
    format!("{}/{}/{}", task.job, task.group, task.index).into()
}

impl Adapter {
    pub(super) fn take_calls(&mut self, scheduler: &mut Scheduler) {
        for call in std::mem::take(&mut self.calls) {
            match call {
                Call::Start(task) => self.start(task, scheduler),
                Call::Stop(task) => self.dirty.extend(self.tasks.get(&task)),
                Call::Finished(job) => {
                    let lines = self.lines.range((job, 0)..=(job, u16::MAX));
                    for line in lines.map(|(&line, _)| line).collect::<Vec<_>>() {
                        self.drop_cancelled(line, scheduler);
                    }
                    self.forget_job(job);
                }
            }
        }
    }

    fn start(&mut self, task: TaskId, scheduler: &mut Scheduler) {
        if self.tasks.contains_key(&task) || scheduler.running(task).is_none() {
            return;
        }
        self.muster(task, scheduler);
        match self.lines.get(&(task.job, task.group)).and_then(|line| line.values().next()) {
            Some(&id) => self.tie(id, task, scheduler),
            None => self.end_without_pod(task, scheduler),
        }
    }

    pub(super) fn tie(&mut self, id: PodId, task: TaskId, scheduler: &Scheduler) {
        self.set_stage(id, Stage::Placed { task, step: Step::Unsent });
        self.charge_node(id, scheduler);
        self.unsent.push_back(task);
    }

    pub(super) fn end_without_pod(&mut self, task: TaskId, scheduler: &mut Scheduler) {
        note_deleted(task, scheduler);
        scheduler.task_ended(scheduler.now(), task, Exit::Signal(SIGTERM));
    }

    pub(super) fn step_of(&self, task: TaskId) -> Option<(PodId, Step)> {
        let id = *self.tasks.get(&task)?;
        let Stage::Placed { step, .. } = self.pods[id].stage else { return None };
        Some((id, step))
    }

    pub(super) fn advance(&mut self, id: PodId, next: Step) {
        if let Stage::Placed { step, .. } = &mut self.pods[id].stage {
            *step = next;
        }
    }

    pub(super) fn order(&mut self, id: PodId, ticket: Ticket, action: Action) {
        self.orders.push(Order { ticket, object: self.pods[id].pod.id.clone(), action });
    }

    fn end(&mut self, id: PodId, task: TaskId, exit: Exit, scheduler: &mut Scheduler) {
        let stopping = scheduler.running(task).is_some_and(|it| it.stopping);
        let cancelled = stopping && !scheduler.is_preempted(task) && !self.pods[id].is_over();
        scheduler.task_ended(scheduler.now(), task, exit);
        self.volume_requests.remove(&task);
        self.touched.insert((task.job, task.group));
        match cancelled {
            true => self.park(id, Rc::new(Obstacle::cancelled(task.job))),
            false => self.set_stage(id, Stage::Idle),
        }
    }

    /// The pod waits again, behind its job's others so that it cannot hold them up for good.
    pub(super) fn give_back(
        &mut self,
        id: PodId,
        task: TaskId,
        cause: &str,
        scheduler: &mut Scheduler,
    ) {
        self.pods[id].turn = self.next_turn();
        self.note_commit(task, false, scheduler);
        self.end(id, task, Exit::Refused(cause.into()), scheduler);
        self.charge_node(id, scheduler);
        self.dirty.insert(id);
    }

    fn note_commit(&mut self, task: TaskId, succeeded: bool, scheduler: &Scheduler) {
        self.commits.extend(scheduler.started(task).map(|at| (succeeded, scheduler.now() - at)));
    }

    fn note_bound(&mut self, id: PodId, task: TaskId, scheduler: &Scheduler) {
        self.note_commit(task, true, scheduler);
        self.advance(id, Step::Bound);
        self.musters.entry(task.job).and_modify(|muster| muster.note_bound(task));
    }

    /// Brings a task into line with what is now known of its pod.
    pub(super) fn follow(
        &mut self,
        id: PodId,
        task: TaskId,
        step: Step,
        scheduler: &mut Scheduler,
    ) {
        let Some(running) = scheduler.running(task) else { return self.set_stage(id, Stage::Idle) };
        let (record, pod) = (&self.pods[id], &self.pods[id].pod);
        let deleted = record.gone || pod.terminating;
        if deleted && pod.ended != Some(Exit::Code(0)) {
            note_deleted(task, scheduler);
        }
        if !record.holds_room() || deleted && pod.node.is_none() {
            let exit = pod.ended.clone().unwrap_or(Exit::Signal(SIGTERM));
            return self.end(id, task, exit, scheduler);
        }
        if pod.node.as_ref().is_some_and(|node| node != scheduler.names().node(running.node)) {
            return self.end(id, task, Exit::Refused("it was bound elsewhere".into()), scheduler);
        }
        match step {
            _ if !step.is_bound() && pod.node.is_some() => {
                self.note_bound(id, task, scheduler);
                self.follow(id, task, Step::Bound, scheduler);
            }
            _ if step < Step::Binding && running.stopping => {
                self.end(id, task, Exit::Refused("it was stopped first".into()), scheduler)
            }
            Step::Volumes => match self.storage.is_ready(pod) {
                Ok(false) => {}
                Ok(true) => {
                    self.advance(id, Step::Unsent);
                    self.unsent.push_front(task);
                }
                Err(cause) => self.end(id, task, Exit::Refused(cause.into()), scheduler),
            },
            Step::Bound if running.stopping && !deleted => {
                let is_gang = self.job_keys.get(&task.job).is_some_and(|key| key.is_gang);
                match is_gang && scheduler.is_preempted(task) {
                    true => self.ask_to_evict(id, task),
                    false => self.evict(id, task),
                }
            }
            _ => {}
        }
    }

    pub(super) fn send_binds(&mut self, scheduler: &mut Scheduler) {
        while self.binds_in_flight < BINDS_IN_FLIGHT
            && let Some(task) = self.unsent.pop_front()
        {
            if let Some((id, Step::Unsent)) = self.step_of(task)
                && let Err(cause) = self.send_bind(id, task, scheduler)
            {
                self.give_back(id, task, &cause, scheduler);
                // The next must be checked against the nodes as they now are.
                return;
            }
        }
    }

    fn send_bind(&mut self, id: PodId, task: TaskId, scheduler: &Scheduler) -> Result<(), String> {
        let record = &self.pods[id];
        let (Some(asks), Some(node)) = (&record.pod.asks, record.site.clone()) else {
            return Ok(());
        };
        let constraints = self.constraints(record, asks)?;
        let labels = self.nodes.labels(&node).filter(|_| scheduler.still_suits(task, &constraints));
        let labels = labels.ok_or_else(|| format!("{node} changed before the pod was bound"))?;
        let requests = self.storage.prepare(&record.pod, &node, labels)?;
        if self.storage.is_ready(&record.pod)? {
            self.volume_requests.remove(&task);
            self.binds_in_flight += 1;
            let (step, ticket) = match self.musters.get(&task.job) {
                Some(muster) if muster.wants_rehearsal() => {
                    (Step::Rehearsing, Ticket::TrialBind(task))
                }
                _ => (Step::Binding, Ticket::Bind(task)),
            };
            self.advance(id, step);
            self.order(id, ticket, Action::Bind { node, task: annotation(task) });
            return Ok(());
        }
        let order = |(object, action)| Order { ticket: Ticket::Volume(task), object, action };
        self.orders.extend(requests.iter().cloned().map(order));
        self.volume_requests.insert(task, requests);
        self.timers.insert((scheduler.now() + VOLUME_PATIENCE, Timer::Volumes(task)));
        self.advance(id, Step::Volumes);
        Ok(())
    }

    pub(super) fn abandon_volumes(&mut self, task: TaskId, cause: &str, scheduler: &mut Scheduler) {
        if let Some((id, Step::Volumes)) = self.step_of(task) {
            for request in self.volume_requests.remove(&task).unwrap_or_default() {
                self.storage.assume(&request, false);
            }
            self.give_back(id, task, &format!("it needs a volume, and {cause}"), scheduler);
        }
    }

    pub(super) fn take_answers(&mut self, scheduler: &mut Scheduler) {
        for (ticket, outcome) in std::mem::take(&mut self.answers) {
            match (ticket, outcome) {
                (Ticket::Condition, _) => self.sweep.in_flight -= 1,
                (Ticket::Bind(task) | Ticket::TrialBind(task), outcome) => {
                    self.take_bind(task, outcome, scheduler)
                }
                (Ticket::TrialEvict(task), outcome) => {
                    self.take_trial_eviction(task, outcome, scheduler)
                }
                (Ticket::Volume(task), Err(cause)) => self.abandon_volumes(task, &cause, scheduler),
                (Ticket::Evict(task), Err(cause)) if scheduler.is_preempted(task) => {
                    self.spare(task, &cause, scheduler);
                    self.evict_again(task);
                }
                (Ticket::Evict(task), Err(_)) => {
                    self.timers.insert((scheduler.now() + EVICTION_RETRY, Timer::Evict(task)));
                }
                (Ticket::Volume(_) | Ticket::Evict(_), Ok(())) => {}
            }
        }
    }

    fn take_bind(&mut self, task: TaskId, outcome: Result<(), String>, scheduler: &mut Scheduler) {
        self.binds_in_flight -= 1;
        let Some((id, step @ (Step::Binding | Step::Rehearsing))) = self.step_of(task) else {
            return;
        };
        match outcome {
            Ok(()) if step == Step::Rehearsing => self.advance(id, Step::Rehearsed),
            Ok(()) => {
                self.note_bound(id, task, scheduler);
                self.dirty.insert(id);
            }
            // What has been seen of the pod since says more than the refusal.
            Err(_) if self.pods[id].is_over() || self.pods[id].pod.node.is_some() => {}
            Err(cause) => self.give_back(id, task, &cause, scheduler),
        }
    }

    pub(super) fn evict(&mut self, id: PodId, task: TaskId) {
        self.advance(id, Step::Evicting);
        self.order(id, Ticket::Evict(task), Action::Evict);
    }

    pub(super) fn spare(&mut self, task: TaskId, cause: &str, scheduler: &mut Scheduler) {
        scheduler.refuse_stop(scheduler.now(), task, cause);
        self.timers.insert((scheduler.now() + SHIELD, Timer::Shield(task.job)));
    }

    /// If its task is still to stop.
    pub(super) fn evict_again(&mut self, task: TaskId) {
        if let Some((id, Step::Evicting)) = self.step_of(task) {
            self.advance(id, Step::Bound);
            self.dirty.insert(id);
        }
    }
}

/// A pod that somebody deletes has not failed, and preemption may count on its room.
fn note_deleted(task: TaskId, scheduler: &mut Scheduler) {
    if scheduler.running(task).is_some_and(|running| !running.stopping) {
        scheduler.cancel_task(scheduler.now(), task.job, task.task(), BY).ok();
    }
}
