//! Drives a sink in a unit test, through the same interface that the daemon uses.

use std::path::Path;

use anyhow::{Context as _, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::abi::Plugin;
use crate::host::{Batch, OpenSink};
use crate::{Context, Gap, Result, Sink};

pub struct Harness(OpenSink);

impl Harness {
    pub fn open<S: Sink>(settings: Value, state_dir: &Path) -> Result<Self> {
        Plugin::of::<S>().open_sink(&settings, &Context::new("test", state_dir)).map(Self)
    }

    /// Sends one batch. Each event needs a `seq`; its `time`, `type` and `message` may be left out.
    pub fn events(&mut self, events: impl IntoIterator<Item = Value>) -> Result<()> {
        let mut batch = Batch::default();
        for mut event in events {
            ensure!(event.is_object(), "an event is an object");
            let mut text = |key: &str, default: &str| {
                let text = event[key].as_str().unwrap_or(default).to_owned();
                event[key] = json!(text);
                text
            };
            let time: Timestamp = text("time", "2026-01-01T00:00:00.000Z").parse()?;
            let (kind, message) = (text("type", "test"), text("message", "a test event"));
            let seq = event["seq"].as_u64().context("an event needs a `seq`")?;
            batch.push(seq, time.as_millisecond(), &kind, message, |_, json| {
                Ok(serde_json::to_writer(json, &event)?)
            })?;
        }
        self.0.events(batch.as_raw()?)
    }

    pub fn snapshot(&mut self, snapshot: Value) -> Result<()> {
        self.0.snapshot(&snapshot.to_string())
    }

    pub fn record(&mut self, kind: &str, record: Value) -> Result<()> {
        self.0.record(kind, &record.to_string())
    }

    pub fn gap(&mut self, gap: Gap) -> Result<()> {
        self.0.gap(gap)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.0.flush()
    }
}
