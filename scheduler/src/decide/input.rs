//! The inputs of every day, but for a submission.

use super::foresee::{BATCH, Batch};
use crate::state::*;
use crate::*;
use std::sync::Arc;

/// A start that the cluster refuses is never a failure, or a full disk would fail every waiting task.
const FIRST_BACKOFF: Millis = 1_000;
/// The backoff doubles with each refusal in a row, so many times.
const DOUBLINGS: u8 = 5;

impl Scheduler {
    /// Takes a whole new policy. A queue that it leaves out drains, and nothing that runs is ended.
    pub fn configure(&mut self, now: Time, policy: Arc<Policy>) {
        self.advance(now);
        self.emit(Event::Configured(policy));
        self.drop_hopeless_holds();
    }

    /// Adds or changes the nodes in `present`, and removes those named in `gone`. Tasks on a node
    /// that has gone run until the cluster reports their end.
    pub fn update_nodes(
        &mut self,
        now: Time,
        present: Vec<NodeSpec>,
        gone: &[Name],
    ) -> Result<(), TooManyResources> {
        self.check_nodes(&present)?;
        self.advance(now);
        let gone = gone.iter().filter_map(|name| self.names.find_node(name)).collect();
        let names: Vec<_> = present.iter().map(|spec| spec.name.clone()).collect();
        self.emit(Event::NodesChanged { present, gone });
        for name in names {
            let id = self.names.node(&name);
            self.note_offer(id, Offer::Made);
        }
        self.drop_hopeless_holds();
        Ok(())
    }

    /// Whether [`Self::update_nodes`] would take these.
    pub fn check_nodes(&self, present: &[NodeSpec]) -> Result<(), TooManyResources> {
        self.resource_names_with(present.iter().flat_map(|spec| &spec.resources)).map(drop)
    }

    pub(super) fn drop_hopeless_holds(&mut self) {
        for leaf in self.subtree(ROOT) {
            let Some(held) = self.reservation(leaf) else { continue };
            let class = self.classes[held.class].key;
            let within = |id: AccountId| {
                self.accounts[id].limit.as_ref().is_none_or(|limit| held.need.fits_in(&limit.max))
            };
            let demand = &self.shapes.demands[class.shape];
            let suits = match demand.parts() {
                Some(parts) => self.sites_will_do(held, parts),
                None => self.node(held.node).suits(demand),
            };
            if !suits || !self.path(class.member).all(within) {
                self.unreserve(leaf, Release::Hopeless);
            }
        }
        self.break_hopeless_promises();
    }

    /// Returns whether the job is live.
    pub fn cancel(&mut self, now: Time, job: JobId, by: &str) -> bool {
        self.advance(now);
        let Some(&slot) = self.slots.get(&job) else { return false };
        self.cancel_job(slot, Cancellation::By(by.into()));
        self.finish_if_done(slot);
        true
    }

    pub(crate) fn cancel_job(&mut self, slot: JobSlot, cause: Cancellation) {
        let job = &self.jobs[slot];
        if job.is_cancelled() {
            return;
        }
        self.emit(Event::JobCancelled { job: job.id, owner: job.owner(), cause });
        self.stop_job(slot, StopCause::Cancelled);
    }

    /// Tells its running tasks to stop, but for those that have been told.
    pub(super) fn stop_job(&mut self, slot: JobSlot, cause: StopCause) {
        let staying = self.jobs[slot].runs().filter(|(_, run)| run.stop.is_none());
        for (task, _) in staying.collect::<Vec<_>>() {
            self.emit(self.stopping(task, cause.clone()));
        }
    }

    /// Returns whether the job is live.
    pub fn set_priority(&mut self, now: Time, job: JobId, to: i32, by: &str) -> bool {
        self.advance(now);
        let Some(live) = self.slots.get(&job).map(|&slot| &self.jobs[slot]) else { return false };
        if live.spec.priority != to {
            self.emit(Event::PriorityChanged {
                job,
                owner: live.owner(),
                from: live.spec.priority,
                to,
                by: by.into(),
            });
        }
        true
    }

    /// The same as [`Self::task_ended`] for each, but faster on a large cluster.
    pub fn tasks_ended(&mut self, now: Time, ends: &[(TaskId, Exit)]) {
        let first_event = self.events.len();
        self.moving_afterwards(|this| {
            for batch in ends.chunks(BATCH) {
                this.foresee_ends(batch);
                for (task, exit) in batch {
                    this.task_ended(now, *task, exit.clone());
                }
            }
        });
        let leaves = self.events[first_event..].iter().filter_map(|(_, event)| match event {
            Event::TaskEnded(end) => Some(end.owner.queue),
            _ => None,
        });
        self.foresee_starts(&leaves.take(BATCH).collect::<Batch<_>>());
    }

    /// Returns whether that attempt was running; a repeated report changes nothing.
    pub fn task_ended(&mut self, now: Time, task: TaskId, exit: Exit) -> bool {
        self.advance(now);
        let Some(&slot) = self.slots.get(&task.job) else { return false };
        let job = &self.jobs[slot];
        let Some(run) = job.run(task) else { return false };
        let fate =
            match (run.stop, &exit) {
                _ if job.is_cancelled() => Fate::Cancelled,
                (Some(Stop::Cancelled), _) => Fate::Cancelled,
                (Some(Stop::TimeLimit), _) => Fate::TimedOut,
                (Some(Stop::Preempted), _) | (_, Exit::MachineDown) => {
                    if job.spec.terms().no_requeue { Fate::Evicted } else { Fate::Preempted }
                }
                (None, Exit::Code(0)) => Fate::Succeeded,
                (_, Exit::Refused(_)) => Fate::Deferred {
                    until: self.now + (FIRST_BACKOFF << run.tries.refusals.min(DOUBLINGS)),
                },
                (Some(Stop::Regrouped { failed: true }), _) => Fate::Retried,
                (Some(Stop::Regrouped { failed: false }), _) => Fate::Preempted,
                // A task whose status was lost may have succeeded, and must not run twice.
                (None, Exit::StatusLost) => Fate::Failed,
                (None, _) if run.tries.failures < job.group(task.group).retries => Fate::Retried,
                (None, _) => Fate::Failed,
            };
        let (node, ran) = (run.node, self.now - run.started);
        let leaves_gang = job.gang().is_some() && run.stop.is_none();
        self.emit(Event::TaskEnded(TaskEnd { task, owner: job.owner(), node, exit, fate, ran }));
        if leaves_gang {
            self.regroup(slot, task.task(), fate);
        }
        self.note_offer(node, Offer::Made);
        self.finish_if_done(slot);
        true
    }

    /// Also ends, however long the chain, the jobs that came after one that did not succeed.
    pub(crate) fn finish_if_done(&mut self, first: JobSlot) {
        let mut done: smallvec::SmallVec<[_; 4]> = smallvec::smallvec![first];
        while let Some(slot) = done.pop() {
            if let Some(gang) = self.jobs[slot].gang() {
                self.end_broken_gang(slot, gang);
            }
            let mut doomed =
                if self.awaited.is_empty() { Vec::new() } else { self.settle_awaited(slot) };
            let job = &self.jobs[slot];
            let (id, leaf, finished) = (job.id, job.spec.queue, job.is_done());
            if finished {
                let status = self.status(job);
                if status.state != JobState::Succeeded {
                    doomed.extend(job.dependents.iter());
                }
                self.emit(Event::JobFinished(Box::new(status)));
            }
            for dependent in doomed {
                if let Some(&slot) =
                    self.slots.get(&dependent).filter(|&&slot| !self.jobs[slot].is_cancelled())
                {
                    self.cancel_job(slot, Cancellation::Dependency(id));
                    done.push(slot);
                }
            }
            if finished {
                self.remove_if_drained(leaf);
            }
        }
    }

    pub(super) fn remove_if_drained(&mut self, leaf: QueueId) {
        let mut next = Some(leaf);
        while let Some(id) = next {
            let queue = &self.queues[id];
            if queue.origin != Origin::Draining || self.accounts[queue.account].live_jobs() > 0 {
                return;
            }
            next = queue.parent;
            self.emit(Event::QueueRemoved { queue: id });
        }
    }

    /// Does what has fallen due. Report the tasks that have ended first, so that one that ends just
    /// at its time limit is not killed.
    pub fn tick(&mut self, now: Time) {
        self.advance(now);
        // Applying each of these events takes its timer away.
        while let Some(&(_, timer)) = self.timers.first().filter(|&&(at, _)| at <= self.now) {
            self.emit(match timer {
                Timer::TimeLimit(task) => {
                    let job = &self.jobs[self.slots[&task.job]];
                    let cause =
                        StopCause::TimeLimit(job.group(task.group).time_limit.unwrap_or_default());
                    self.stopping(task, cause)
                }
                Timer::Warning(task) => {
                    let job = &self.jobs[self.slots[&task.job]];
                    let end =
                        job.run(task).map_or(0, |run| job.spec.end_time(task.group, run.started));
                    let signal = job.spec.terms().warning.map_or(0, |warning| warning.signal);
                    Event::TaskWarned {
                        task,
                        owner: job.owner(),
                        signal,
                        left: end.saturating_sub(self.now),
                    }
                }
                Timer::Backoff(job) => {
                    Event::BackoffEnded { job, owner: self.jobs[self.slots[&job]].owner() }
                }
                Timer::Idle(queue) => Event::QueueRemoved { queue },
            });
        }
        self.agenda.round |= self.round_due.take_if(|due| *due <= self.now).is_some();
    }
}
