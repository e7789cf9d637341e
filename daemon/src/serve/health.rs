//! What anyone may know of how the daemon itself is doing.

use super::Daemon;
use super::reload::Record;
use crate::journal::Seq;
use crate::timings::{Latency, Operations};
use allot_sink_host::SinkStatus;
use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
pub struct Health {
    pub version: &'static str,
    pub started: jiff::Timestamp,
    /// On Kubernetes, why nothing is scheduled, while that is so.
    pub paused: Option<String>,
    pub journal: JournalHealth,
    pub reloads: Record,
    /// Without `last_error`, which may quote a sink's settings.
    pub sinks: Vec<SinkStatus>,
    pub latencies: Operations<Latency>,
    pub log_lines_lost: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct JournalHealth {
    /// Why it cannot be written, while that is so.
    pub error: Option<String>,
    /// The number of the last event.
    pub events: Seq,
    /// Those that a power cut would lose. None of them has been acknowledged.
    pub unsynced_events: u64,
    pub bytes: u64,
}

impl Daemon {
    pub async fn health(&self) -> Result<Health> {
        let (error, events) = self
            .engine
            .ask(|engine| (engine.journal_error.clone(), engine.journal.last_seq()))
            .await?;
        let hindrance = |engine: &mut crate::engine::Engine| {
            engine.cluster.kubernetes()?.hindrance().map(Into::into)
        };
        let paused = self.engine.ask(hindrance).await?;
        let journal = JournalHealth {
            // That one is not meant to be written.
            error: error.filter(|_| !self.state_dir.is_saved()),
            events,
            unsynced_events: events.saturating_sub(*self.synced.borrow()),
            bytes: self.state_dir.journal().metadata().map_or(0, |file| file.len()),
        };
        let public = |sink| SinkStatus { last_error: None, ..sink };
        Ok(Health {
            version: env!("CARGO_PKG_VERSION"),
            started: self.started,
            paused,
            journal,
            reloads: self.reloads.record(),
            sinks: self.sinks.status().into_iter().map(public).collect(),
            latencies: self.timings.summary(),
            log_lines_lost: self.log.lines_lost(),
        })
    }
}
