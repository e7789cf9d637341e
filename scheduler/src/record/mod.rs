//! Applies events. Nothing here decides: the same event changes the same state in the same way,
//! whether it was just made or comes from the journal.

mod capacity;
mod changes;
mod gates;
mod growth;
mod holds;
mod jobs;
mod limits;
mod nodes;
mod order;
mod outages;
mod pending;
mod replay;
mod steps;
mod tasks;
mod tree;
mod waiting;

pub(crate) use order::OVER_SHARE;
pub use replay::{Inconsistent, Replay};

use crate::*;

impl Scheduler {
    /// `None` where the event does not follow from the state.
    pub(crate) fn apply(&mut self, event: &Event) -> Option<()> {
        match event {
            Event::TaskStarted(start) => self.apply_start(start)?,
            Event::TaskEnded(end) => self.apply_end(end)?,
            Event::TaskStopping { task, cause, .. } => self.apply_stop(*task, cause)?,

            Event::TaskWarned { task, .. } => self.apply_warning(*task)?,
            Event::TaskEntered { .. } => {}
            Event::TaskCancelled { job, task, .. } => {
                self.apply_cancel_task(*self.slots.get(job)?, *task)?
            }

            Event::JobUpdated { job, to, .. } => self.apply_update(*self.slots.get(job)?, to)?,
            Event::JobHeld { job, task, by, .. } => {
                self.apply_hold(*self.slots.get(job)?, *task, by)?
            }
            Event::JobReleased { job, task, .. } => {
                self.apply_release(*self.slots.get(job)?, *task)?
            }
            Event::DependencyMet { job, awaited, .. } => {
                self.apply_dependency_met(*self.slots.get(job)?, awaited)
            }
            Event::JobSubmitted { job, spec, .. } => self.apply_submit(*job, spec)?,
            Event::GroupResized { job, group, to, added, .. } => {
                self.apply_resize(*self.slots.get(job)?, *group, *to, added.as_deref())?
            }
            Event::StopRefused { task, .. } => self.apply_stop_refused(*task)?,
            Event::ShieldLifted { job, .. } => self.shield(*self.slots.get(job)?, false)?,
            Event::JobRejected { .. } => {}
            Event::PriorityChanged { job, to, .. } => {
                self.apply_priority(*self.slots.get(job)?, *to)
            }
            Event::JobCancelled { job, cause, .. } => {
                self.apply_cancel(*self.slots.get(job)?, cause)
            }
            Event::BackoffEnded { job, .. } => self.set_backoff(*self.slots.get(job)?, None),
            Event::JobFinished(status) => self.apply_finish(status)?,

            Event::Waiting { check, reason } => {
                let gate = self.gate_of(check)?;
                self.gates.set_verdict(gate, reason.as_deref().map(Reason::code), self.now);
            }
            Event::Reserved { job, group, node, berths, .. } => {
                self.apply_reserve(*self.slots.get(job)?, *group, *node, berths)?
            }
            Event::Unreserved { job, cause, .. } => {
                self.apply_unreserve(*self.slots.get(job)?, *cause)
            }
            Event::GaveWay { job, to, .. } => {
                self.jobs[*self.slots.get(job)?].mishaps_mut().gave_way_to = Some(*to);
            }
            Event::Promised { job, group, node, .. } => {
                self.apply_promise(*self.slots.get(job)?, *group, *node)?
            }
            Event::PromiseBroken { job, group, node, .. } => {
                let slot = *self.slots.get(job)?;
                self.drop_promise(slot, *group, *node)?;
                self.sync_job(slot);
            }

            Event::Drained(drain) => {
                self.change_drain(drain.node, drain.gpu, |_| Some((**drain).clone()))?
            }
            Event::DrainBegan { node, gpu } => {
                self.change_drain(*node, *gpu, |drain| Some(Drain { planned: None, ..drain? }))?
            }
            Event::Resumed { node, gpu, .. } => self.change_drain(*node, *gpu, |_| None)?,
            Event::DrainNeared { .. } => self.apply_drain_neared(),

            Event::ClockStepped { by } => self.apply_step(*by)?,
            Event::Configured(policy) => self.apply_policy(policy.clone()),
            Event::NodesChanged { present, gone } => self.apply_nodes(present, gone)?,
            Event::ResourcesNamed { names } => {
                self.names.names.resources.clone_from(names);
                self.follow_full_size();
                self.share_out();
            }
            Event::QueueCreated { path } => self.apply_create_queue(path)?,
            Event::QueueRemoved { queue } => self.apply_remove_queue(*queue)?,
        }
        Some(())
    }
}
