//! What only this machine has: clients that jobs are attached to, and GPUs that others may take.

use super::Engine;
use crate::clock::now;
use crate::cluster::{Ticket, Visit};
use allot_scheduler::{Drain, JobId, Resource, TaskId, UNIT};
use anyhow::{Context, Result};
use std::os::fd::OwnedFd;

/// Who is said to have drained a GPU that kept failing.
const ITSELF: &str = "allot";

impl Engine {
    pub(super) fn expect_client(&mut self, job: JobId, ticket: Ticket) {
        if let Some(local) = self.cluster.local().filter(|_| self.scheduler.spec(job).is_some()) {
            local.clients.expect(job, ticket);
        }
    }

    pub(super) fn abandon(&mut self, job: JobId) {
        self.scheduler.cancel(now(), job, "its client's exit");
    }

    pub fn visit(&mut self, task: TaskId, visit: Visit, caller: OwnedFd) -> Result<()> {
        let stored = || self.journal.stored(task.job)?.context("the journal has lost the job");
        let local = self.cluster.local().context("this daemon runs no task on its own machine")?;
        local.visit(task, &stored, visit, caller)?;
        self.input(|scheduler, now| scheduler.note_entry(now, task));
        Ok(())
    }

    /// Tells the cluster which GPUs are drained. Returns whether that had changed.
    pub(super) fn share_drains(&mut self) -> bool {
        let Some(local) = self.cluster.local() else { return false };
        let drains = || self.scheduler.drains().filter(|drain| drain.gpu.is_some());
        let has_changed = !drains().eq(&local.gpus.drains);
        if has_changed {
            local.gpus.drains = drains().cloned().collect();
        }
        has_changed
    }

    pub(super) fn drain_failing(&mut self, gpu: u32, jobs: &[JobId]) {
        let jobs: Vec<_> = jobs.iter().map(ToString::to_string).collect();
        let reason = format!("jobs {} failed on it at once, and run on others", jobs.join(", "));
        tracing::warn!("GPU {gpu}: {reason}");
        let nodes = self.scheduler.nodes();
        let (Some(node), Some(local)) = (nodes.first(), self.cluster.local()) else { return };
        let drains = self.scheduler.drains_of(node.id);
        // Any user can make their jobs fail, so this must not be able to close the machine.
        let own = drains.iter().filter(|drain| drain.by == ITSELF).count() as u64;
        if own < node.total[Resource::GPU] / UNIT / 2 && drains.iter().all(|it| it.gpu != Some(gpu))
        {
            let (holder, by) = (local.gpus.holder(gpu), ITSELF.into());
            let drain = Drain { node: node.id, gpu: Some(gpu), planned: None, reason, by, holder };
            self.scheduler.drain(now(), drain);
        }
    }

    pub(super) fn recount_gpus(&mut self) {
        let local = self.cluster.local().filter(|local| local.have_gpus_changed());
        let node = local.map(|local| local.node(&self.config));
        if let Some(Err(error)) = node.map(|node| self.set_nodes(vec![node])) {
            tracing::error!("cannot tell the scheduler which GPUs are free: {error}");
        }
    }
}
