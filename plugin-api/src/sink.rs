//! The trait that a sink implements.

use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Events, Gap, Result, Snapshot};

/// Receives what the scheduler did. After an error or a panic the sink is opened afresh, and
/// receives again every event since its last successful [`flush`](Sink::flush).
pub trait Sink: Sized + 'static {
    /// The sink's own keys in its entry under `sinks`. What does not parse refuses the reload.
    type Settings: DeserializeOwned;

    fn wants() -> Wants {
        Wants::events()
    }

    /// Called at start, and in a new process whenever the settings change.
    fn open(settings: Self::Settings, context: &Context) -> Result<Self>;

    /// Events arrive in order and at least once.
    fn events(&mut self, _events: Events<'_>) -> Result<()> {
        Ok(())
    }

    fn snapshot(&mut self, _snapshot: &Snapshot) -> Result<()> {
        Ok(())
    }

    /// A record of one of the kinds named in [`Wants::with_records`].
    fn record(&mut self, _kind: &str, _json: &str) -> Result<()> {
        Ok(())
    }

    /// Retention removed these events before the sink received them.
    fn gap(&mut self, _gap: Gap) -> Result<()> {
        Ok(())
    }

    /// Makes all that was received durable. The sink's cursor moves once this succeeds.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }
}

/// The settings of a sink that has none.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoSettings {}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Context {
    /// The sink's name under `sinks`.
    pub name: String,
    /// The daemon's state folder, to which paths in settings are relative.
    pub state_dir: PathBuf,
}

impl Context {
    pub fn new(name: impl Into<String>, state_dir: impl Into<PathBuf>) -> Self {
        Self { name: name.into(), state_dir: state_dir.into() }
    }
}

/// What the daemon sends to a sink.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Wants {
    pub events: bool,
    pub without_json: bool,
    /// Applies where the sink's entry sets no `snapshot_interval`.
    pub snapshot_interval: Option<Duration>,
    pub records: Vec<String>,
}

impl Wants {
    pub fn nothing() -> Self {
        Self::default()
    }

    pub fn events() -> Self {
        Self { events: true, ..Self::default() }
    }

    /// Leaves each event's `json` empty, which spares most of the work of delivering it.
    pub fn without_json(self) -> Self {
        Self { without_json: true, ..self }
    }

    pub fn with_snapshots(self, interval: Duration) -> Self {
        Self { snapshot_interval: Some(interval), ..self }
    }

    pub fn with_records(mut self, kind: &str) -> Self {
        self.records.push(kind.to_owned());
        self
    }
}
