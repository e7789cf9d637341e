mod pace;

use super::{Engine, Request};
use crate::journal::Callback;
use anyhow::{Context, Result, bail};
use pace::Turn;
use tokio::sync::{mpsc, oneshot, watch};

/// Lets other threads run code on the engine's. Whatever they run holds up scheduling, so it must be short.
#[derive(Clone)]
pub struct Handle {
    pub(super) requests: mpsc::UnboundedSender<Request>,
    /// Gets the cause each time that the journal begins to fail.
    pub(super) failures: watch::Sender<String>,
}

impl Handle {
    /// From now on this thread's questions reach the engine one at a time, with rests between them.
    pub fn pace_this_thread() {
        pace::begin();
    }

    pub fn tell(&self, request: impl FnOnce(&mut Engine) + Send + 'static) {
        self.requests.send(Box::new(request)).ok();
    }

    /// For a question. All that the answer reflects can be read from the journal, unless that is failing.
    pub async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut Engine) -> T + Send + 'static,
    ) -> Result<T> {
        self.call(question, |engine| &mut engine.after_commit).await
    }

    /// For a change. The answer comes once all that it reflects is durable.
    pub async fn change<T: Send + 'static>(
        &self,
        change: impl FnOnce(&mut Engine) -> T + Send + 'static,
    ) -> Result<T> {
        let mut failures = self.failures.subscribe();
        // While the journal fails, changes are refused, and a refusal must not wait for it.
        let answer = self.call(change, |engine| {
            if engine.journal_error.is_some() {
                &mut engine.after_commit
            } else {
                &mut engine.after_sync
            }
        });
        tokio::select! {
            biased;
            answer = answer => answer,
            _ = failures.changed() => bail!(
                "the journal cannot be written: {}. This request came just as it failed, and takes effect if this daemon finds room; look before you repeat it",
                *failures.borrow()
            ),
        }
    }

    async fn call<T: Send + 'static>(
        &self,
        request: impl FnOnce(&mut Engine) -> T + Send + 'static,
        stage: fn(&mut Engine) -> &mut Vec<Callback>,
    ) -> Result<T> {
        let (reply, answer) = oneshot::channel();
        let turn = Turn::wait().await;
        self.tell(move |engine| {
            let value = turn.spend(|| request(engine));
            stage(engine).push(Box::new(move || drop(reply.send(value))));
        });
        answer.await.ok().context(crate::engine::STOPPING)
    }

    /// Resolves when the engine's thread has ended.
    pub async fn stopped(&self) {
        self.requests.closed().await;
    }
}
