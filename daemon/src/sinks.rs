//! Joins the sinks to the daemon: their settings, their snapshots, and the journal as their source.

use crate::journal::{Reader, Seq};
use crate::state_dir::StateDir;
use crate::view::{EventView, Words};
use allot_formats::config::Config;
use allot_sink_host::{Batch, BuiltIn, EventSource, Launcher, Settings, SinkSettings};
use anyhow::Result;
use std::process::ExitCode;
use std::time::Duration;

/// The first argument that makes this binary a sink's host.
pub const HOST_ROLE: &str = "sink-host";

const BUILT_INS: &[BuiltIn] =
    &[BuiltIn::new::<allot_history::History>("history"), BuiltIn::new::<allot_csv::Csv>("csv")];

pub fn launcher() -> Launcher {
    Launcher::this_binary(HOST_ROLE, BUILT_INS)
}

pub fn settings(config: &Config) -> Settings {
    let sinks = config.sinks.iter().map(|(name, sink)| {
        let settings = SinkSettings {
            plugin: Some(sink.plugin.clone()),
            enabled: sink.enabled,
            snapshot_interval: sink.snapshot_interval.map(Duration::from_millis),
            stall_timeout: sink
                .stall_timeout
                .map_or(SinkSettings::default().stall_timeout, Duration::from_millis),
            settings: sink.settings.clone(),
        };
        (name.clone(), settings)
    });
    Settings { plugin_dir: config.plugin_dir.clone(), sinks: sinks.collect() }
}

/// A built-in sink runs unless it is turned off.
pub fn all_off() -> Settings {
    let off =
        |name: &str| (name.into(), SinkSettings { enabled: false, ..SinkSettings::default() });
    Settings { plugin_dir: None, sinks: ["history", "csv"].map(off).into() }
}

pub fn host_main() -> ExitCode {
    allot_sink_host::host_main(BUILT_INS, |state_dir| {
        Reader::open(&StateDir::at(state_dir).journal())
    })
}

impl EventSource for Reader {
    fn read(&mut self, after: Seq, upto: Seq, batch: &mut Batch) -> Result<()> {
        Reader::read(self, after, upto, None)?;
        let words = Words::recorded(self.names());
        self.events().iter().try_for_each(|recorded| {
            let view = EventView { recorded, words };
            batch.push(
                recorded.seq,
                recorded.time as i64,
                view.kind(),
                words.event(&recorded.event),
                |message, json| Ok(view.write_json(message, json)?),
            )
        })
    }
}
