//! The end of a turn: first the journal, then the cluster, and the replies once the disk has it all.

use super::Engine;
use allot_scheduler::{Event, Resource, Resources, TaskId};
use anyhow::Context;

impl Engine {
    /// To be called before any change, since none could be made durable.
    pub fn require_journal(&self) -> anyhow::Result<()> {
        self.journal_error
            .as_ref()
            .map_or(Ok(()), |error| anyhow::bail!("the journal cannot be written: {error}"))
    }

    pub(super) fn commit(&mut self) {
        let wrote = self.journal.has_uncommitted();
        let written = !self.timers.is_backing_off() && self.write();
        self.after_commit.drain(..).for_each(|reply| reply());
        if !written {
            return;
        }
        for event in std::mem::take(&mut self.outbox) {
            self.act_on(event);
        }
        self.cluster.flush();
        if wrote || !self.unacknowledged.is_empty() {
            self.timers.wrote();
        }
        if !self.after_sync.is_empty() || self.timers.sync.rings() {
            self.sync();
        }
        self.keep_house();
    }

    pub(super) fn write(&mut self) -> bool {
        let outcome = match self.syncer.fault() {
            Some(fault) => Err(anyhow::Error::msg(fault)),
            None => self.journal.commit(self.scheduler.names()),
        };
        match outcome {
            Ok(()) => {
                if self.journal_error.take().is_some() {
                    tracing::info!("the journal can be written again");
                }
                true
            }
            Err(error) => {
                if self.journal_error.replace(format!("{error:#}")).is_none() {
                    tracing::error!(
                        "cannot write the journal, so no job is taken or started until it can be: {error:#}"
                    );
                    self.handle.failures.send_replace(format!("{error:#}"));
                }
                self.timers.back_off();
                false
            }
        }
    }

    fn act_on(&mut self, event: Event) {
        match event {
            Event::TaskStarted(start) => self.start_task(start.task, &start.request),
            Event::TaskStopping { task, grace, .. } => {
                self.cluster.stop(task, grace.unwrap_or(self.config.stop_grace))
            }
            Event::TaskWarned { task, signal, .. } => self.cluster.signal(task, signal),
            Event::JobFinished(status) => {
                self.cluster.forget(status.id);
                for watcher in self.watchers.remove(&status.id).into_iter().flatten() {
                    self.after_sync.push(Box::new(move || watcher.send(()).unwrap_or_default()));
                }
            }
            _ => {}
        }
    }

    pub(super) fn start_task(&mut self, task: TaskId, request: &Resources) {
        if request[Resource::GPU] > 0 {
            self.share_drains();
        }
        self.cluster.start(task, request, &|| {
            self.journal.stored(task.job)?.context("the journal has lost the job's command")
        });
    }

    fn sync(&mut self) {
        self.timers.sync.stop();
        let mut callbacks = std::mem::take(&mut self.after_sync);
        if !self.unacknowledged.is_empty() {
            let (handle, ended) = (self.handle.clone(), std::mem::take(&mut self.unacknowledged));
            callbacks.push(Box::new(move || {
                handle.tell(move |engine| engine.cluster.acknowledge(&ended))
            }));
        }
        self.syncer.sync(self.journal.committed(), callbacks);
    }
}
