//! The scheduler's history for people: each action on one line, with why it was taken.

mod lines;

use std::time::Duration;

use allot_plugin_api::file::{EventFile, FileSettings};
use allot_plugin_api::{Context, Events, Gap, Result, Sink, Snapshot, Wants};

pub struct History(EventFile);

impl Sink for History {
    type Settings = FileSettings;

    fn wants() -> Wants {
        Wants::events().without_json().with_snapshots(Duration::from_secs(5))
    }

    fn open(settings: FileSettings, context: &Context) -> Result<Self> {
        EventFile::open(settings.rolling_file(context, "history.log"), lines::position_of).map(Self)
    }

    fn events(&mut self, events: Events<'_>) -> Result<()> {
        let mut writer = lines::EventWriter::default();
        self.0.append(events, |event, line| writer.write(event, line))
    }

    fn snapshot(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.0.append_other(&lines::of_snapshot(snapshot)?)
    }

    fn gap(&mut self, gap: Gap) -> Result<()> {
        self.0.append_other(&lines::of_gap(gap))
    }

    fn flush(&mut self) -> Result<()> {
        self.0.sync()
    }
}
