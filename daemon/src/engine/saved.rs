//! The engine on a saved simulation. It answers questions, and never decides, writes or starts anything.

use super::{Engine, Request};
use crate::view::{Amounts, Words};
use allot_formats::config::Config;
use allot_scheduler::Scheduler;
use std::sync::Arc;
use tokio::sync::mpsc;

/// With the run's queues and resources, for those who ask what was in force.
pub(super) fn config(base: &Config, scheduler: &Scheduler) -> Arc<Config> {
    let mut config = base.clone();
    config.policy = scheduler.policy().clone();
    config.resources = Amounts::of(scheduler.total(), Words::live(scheduler)).0.into();
    Arc::new(config)
}

impl Engine {
    pub(super) async fn only_answer(mut self, mut inbox: mpsc::UnboundedReceiver<Request>) {
        // Every change asks for the journal first, and so is refused.
        self.journal_error = Some("it holds a saved simulation, which cannot change".into());
        while !self.stopped
            && let Some(request) = inbox.recv().await
        {
            request(&mut self);
            self.after_commit.drain(..).chain(self.after_sync.drain(..)).for_each(|reply| reply());
        }
    }
}
