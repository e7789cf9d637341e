//! The caller's side of the boundary, shared by the daemon's hosts and the test harness.

use std::fmt::{Display, Write};
use std::ops::Range;

use anyhow::anyhow;
use serde_json::Value;

use crate::abi::{BoxedInstance, Outcome, Plugin, RawBatch, RawEvent, Span};
use crate::{Context, Gap, Result, Wants};

// Kinds of message. Installed plugins know them by these names.
pub(crate) const FLUSH: &str = "flush";
pub(crate) const GAP: &str = "gap";
pub(crate) const SNAPSHOT: &str = "snapshot";
pub(crate) const RECORD_PREFIX: &str = "record:";

const FULL_BATCH_BYTES: usize = 256 * 1024;

/// A reusable buffer of events.
#[derive(Default)]
pub struct Batch {
    events: Vec<RawEvent>,
    words: String,
    json: Vec<u8>,
    without_json: bool,
}

impl Batch {
    pub fn new(wants: &Wants) -> Self {
        Self { without_json: wants.without_json, ..Self::default() }
    }

    /// Appends an event. `write_json` is given the formatted message, and appends the whole event
    /// as one JSON object on one line.
    pub fn push(
        &mut self,
        seq: u64,
        time_ms: i64,
        kind: &str,
        message: impl Display,
        write_json: impl FnOnce(&str, &mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        let (kind_start, json_start) = (self.words.len(), self.json.len());
        self.words.push_str(kind);
        let message_start = self.words.len();
        write!(self.words, "{message}")?;
        if !self.without_json {
            write_json(&self.words[message_start..], &mut self.json)?;
        }
        self.events.push(RawEvent {
            seq,
            time_ms,
            kind: Span { start: kind_start, end: message_start },
            message: Span { start: message_start, end: self.words.len() },
            json: Span { start: json_start, end: self.json.len() },
        });
        Ok(())
    }

    /// Whether the source should stop soon. A full batch still takes events.
    pub fn is_full(&self) -> bool {
        self.json.len().max(self.words.len()) >= FULL_BATCH_BYTES
    }

    pub fn clear(&mut self) {
        self.events.clear();
        self.words.clear();
        self.json.clear();
    }

    pub fn as_raw(&self) -> Result<RawBatch<'_>> {
        Ok(RawBatch {
            events: self.events.as_slice().into(),
            words: self.words.as_str().into(),
            json: std::str::from_utf8(&self.json)?.into(),
        })
    }
}

impl RawBatch<'_> {
    pub fn part(self, events: Range<usize>) -> Self {
        Self { events: self.events.slice(events), ..self }
    }
}

impl Plugin {
    pub fn wants(&self) -> Result<Wants> {
        Ok(serde_json::from_str(&result_of((self.describe)())?)?)
    }

    pub fn check_settings(&self, settings: &Value) -> Result<()> {
        result_of((self.check)(settings_json(settings).as_str().into()))
    }

    pub fn open_sink(&self, settings: &Value, context: &Context) -> Result<OpenSink> {
        let (settings, context) = (settings_json(settings), serde_json::to_string(context)?);
        result_of((self.open)(settings.as_str().into(), context.as_str().into())).map(OpenSink)
    }
}

fn settings_json(settings: &Value) -> String {
    if settings.is_null() { "{}".to_owned() } else { settings.to_string() }
}

fn result_of<T>(outcome: Outcome<T>) -> Result<T> {
    outcome.into_result().map_err(|error| anyhow!("{error}"))
}

pub struct OpenSink(BoxedInstance);

impl OpenSink {
    pub fn events(&mut self, batch: RawBatch<'_>) -> Result<()> {
        result_of(self.0.events(batch))
    }

    pub fn snapshot(&mut self, json: &str) -> Result<()> {
        self.message(SNAPSHOT, json)
    }

    pub fn record(&mut self, kind: &str, json: &str) -> Result<()> {
        self.message(&format!("{RECORD_PREFIX}{kind}"), json)
    }

    pub fn gap(&mut self, gap: Gap) -> Result<()> {
        self.message(GAP, &serde_json::to_string(&gap)?)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.message(FLUSH, "{}")
    }

    pub fn message(&mut self, kind: &str, json: &str) -> Result<()> {
        result_of(self.0.message(kind.into(), json.into()))
    }
}
