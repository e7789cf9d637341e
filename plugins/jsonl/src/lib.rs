//! Writes each event as one line of JSON.

use allot_plugin_api::file::{EventFile, FileSettings, Position};
use allot_plugin_api::{Context, Events, Result, Sink, Snapshot, export_sink};

pub struct Jsonl(EventFile);

impl Sink for Jsonl {
    type Settings = FileSettings;

    fn open(settings: FileSettings, context: &Context) -> Result<Self> {
        let file = settings.rolling_file(context, "events.jsonl");
        EventFile::open(file, Position::of_json).map(Self)
    }

    fn events(&mut self, events: Events<'_>) -> Result<()> {
        self.0.append(events, |event, line| {
            line.push_str(event.json);
            Ok(())
        })
    }

    fn snapshot(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.0.append_other(&format!("{{\"type\":\"snapshot\",\"snapshot\":{}}}\n", snapshot.json))
    }

    fn flush(&mut self) -> Result<()> {
        self.0.sync()
    }
}

export_sink!(Jsonl);
