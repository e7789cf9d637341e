//! The code of `docs/plugins.md`, word for word.
#![allow(dead_code)]
//! Writes each event as one line of JSON.

use allot_plugin_api::file::{EventFile, FileSettings, Position};
use allot_plugin_api::{Context, Events, Result, Sink, Snapshot, export_sink};

pub struct Mine(EventFile);

impl Sink for Mine {
    type Settings = FileSettings;

    fn open(settings: FileSettings, context: &Context) -> Result<Self> {
        let file = settings.rolling_file(context, "mine.jsonl");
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

export_sink!(Mine);

#[test]
fn it_writes_a_line_for_each_event() -> Result<()> {
    use allot_plugin_api::{serde_json::json, testing::Harness};

    let state_dir = tempfile::tempdir()?;
    let mut sink = Harness::open::<Mine>(json!({"path": "out"}), state_dir.path())?;
    sink.events([json!({"seq": 1, "type": "job_submitted"}), json!({"seq": 2})])?;
    assert_eq!(std::fs::read_to_string(state_dir.path().join("out"))?.lines().count(), 2);
    Ok(())
}

#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    queue: Option<String>,
}
