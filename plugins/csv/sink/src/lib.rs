//! Writes the QUEUESTATE record of each round of preemption.

mod layout;

use std::io::Write;
use std::path::PathBuf;

use allot_plugin_api::file::{ByteSize, FileSettings, RollingFile, positive_size};
use allot_plugin_api::{Context, Result, Sink, Wants, serde_json};
use serde::Deserialize;

use layout::Layout;

/// The kind of record that this sink takes.
pub const QUEUE_STATE: &str = "queuestate";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    layout: Layout,
    // Not a flattened `FileSettings`, which would keep errors from naming their key.
    path: Option<PathBuf>,
    #[serde(deserialize_with = "positive_size")]
    max_size: Option<ByteSize>,
    #[serde(deserialize_with = "positive_size")]
    max_total: Option<ByteSize>,
}

pub struct Csv {
    layout: Layout,
    file: RollingFile,
}

impl Sink for Csv {
    type Settings = Settings;

    fn wants() -> Wants {
        Wants::nothing().with_records(QUEUE_STATE)
    }

    fn open(settings: Settings, context: &Context) -> Result<Self> {
        let Settings { layout, path, max_size, max_total } = settings;
        let file =
            FileSettings { path, max_size, max_total }.rolling_file(context, "queuestate.csv");
        Ok(Self { layout, file: file.with_header(layout.header()) })
    }

    fn record(&mut self, _kind: &str, json: &str) -> Result<()> {
        Ok(self.file.write_all(&self.layout.lines(serde_json::from_str(json)?)?)?)
    }

    fn flush(&mut self) -> Result<()> {
        Ok(self.file.sync()?)
    }
}
