//! Slow reads, on a copy of the scheduler and a thread that may block.

use super::Api;
use super::error::Reply;
use crate::journal::{Reader, Seq};
use allot_scheduler::{Scheduler, Time};

/// The state at one moment, and the journal, which holds all up to `last` and may have moved on.
pub struct Study {
    pub scheduler: Scheduler,
    pub last: Seq,
    pub reader: Reader,
}

pub enum Subject {
    Fork(Box<Scheduler>),
    Past(Time),
}

impl Api {
    pub async fn fork(&self) -> Reply<Subject> {
        Ok(Subject::Fork(self.daemon.engine.ask(|engine| engine.scheduler.fork().into()).await?))
    }

    pub async fn study_state<T: Send + 'static>(
        &self,
        subject: Subject,
        read: impl FnOnce(&mut Scheduler) -> Reply<T> + Send + 'static,
    ) -> Reply<T> {
        let journal = self.daemon.state_dir.journal();
        blocking(move || match subject {
            Subject::Fork(mut fork) => read(&mut fork),
            Subject::Past(time) => read(&mut Reader::open(&journal)?.state_at(time)?.0.finish()),
        })
        .await
    }

    pub async fn study<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Scheduler) -> Reply<T> + Send + 'static,
    ) -> Reply<T> {
        self.study_state(self.fork().await?, |fork| read(fork)).await
    }

    pub async fn study_with_journal<T: Send + 'static>(
        &self,
        read: impl FnOnce(&mut Study) -> Reply<T> + Send + 'static,
    ) -> Reply<T> {
        let copy =
            self.daemon.engine.ask(|engine| (engine.scheduler.fork(), engine.journal.last_seq()));
        let ((scheduler, last), journal) = (copy.await?, self.daemon.state_dir.journal());
        blocking(move || read(&mut Study { scheduler, last, reader: Reader::open(&journal)? }))
            .await
    }
}

pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Reply<T> + Send + 'static,
) -> Reply<T> {
    tokio::task::spawn_blocking(work).await.map_err(anyhow::Error::from)?
}
