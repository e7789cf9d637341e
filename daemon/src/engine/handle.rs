mod pace;

use super::{Engine, Request};
use crate::journal::Callback;
use anyhow::{Context, Result};
use pace::Turn;
use tokio::sync::{mpsc, oneshot};

/// Lets other threads run code on the engine's. Whatever they run holds up scheduling, so it must be short.
#[derive(Clone)]
pub struct Handle(pub(super) mpsc::UnboundedSender<Request>);

impl Handle {
    /// From now on this thread's questions reach the engine one at a time, with rests between them.
    pub fn pace_this_thread() {
        pace::begin();
    }

    pub fn tell(&self, request: impl FnOnce(&mut Engine) + Send + 'static) {
        self.0.send(Box::new(request)).ok();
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
        // While the journal fails, changes are refused, and a refusal must not wait for it.
        self.call(change, |engine| {
            if engine.journal_error.is_some() {
                &mut engine.after_commit
            } else {
                &mut engine.after_sync
            }
        })
        .await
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
        self.0.closed().await;
    }
}
