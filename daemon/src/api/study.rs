//! Slow reads, on a copy of the scheduler and a thread that may block.

use super::Api;
use super::error::Reply;
use crate::journal::{Reader, Seq};
use allot_scheduler::Scheduler;

/// The state at one moment, and the journal, which holds all up to `last` and may have moved on.
pub struct Study {
    pub scheduler: Scheduler,
    pub last: Seq,
    pub reader: Reader,
}

impl Api {
    pub async fn study<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Scheduler) -> Reply<T> + Send + 'static,
    ) -> Reply<T> {
        let fork = self.daemon.engine.ask(|engine| engine.scheduler.fork()).await?;
        tokio::task::spawn_blocking(move || read(&fork)).await.map_err(anyhow::Error::from)?
    }

    pub async fn study_with_journal<T: Send + 'static>(
        &self,
        read: impl FnOnce(&mut Study) -> Reply<T> + Send + 'static,
    ) -> Reply<T> {
        let copy =
            self.daemon.engine.ask(|engine| (engine.scheduler.fork(), engine.journal.last_seq()));
        let ((scheduler, last), journal) = (copy.await?, self.daemon.state_dir.journal());
        let read = move || read(&mut Study { scheduler, last, reader: Reader::open(&journal)? });
        tokio::task::spawn_blocking(read).await.map_err(anyhow::Error::from)?
    }
}
