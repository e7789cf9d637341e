//! A rolling file that holds each event exactly once.

use std::io::Write;

use jiff::Timestamp;
use serde::Deserialize;

use super::RollingFile;
use crate::{Event, Events, Result};

const FAR_AHEAD_MS: i64 = 3_600_000;

/// Which event a line holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position {
    seq: u64,
    time_ms: i64,
}

impl Position {
    /// `time` is in RFC 3339, with milliseconds.
    pub fn new(seq: u64, time: &str) -> Option<Self> {
        Some(Self { seq, time_ms: time.parse::<Timestamp>().ok()?.as_millisecond() })
    }

    /// Reads a line that is an event's JSON.
    pub fn of_json(line: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Fields<'a> {
            seq: u64,
            time: &'a str,
        }
        let fields: Fields = serde_json::from_str(line).ok()?;
        Self::new(fields.seq, fields.time)
    }

    /// The time tells a repeat from an event of a new or restored journal, whose `seq` starts over.
    /// A line from a clock that was far ahead says nothing of events from one that is right.
    fn covers(self, event: &Event<'_>) -> bool {
        let now = Timestamp::now().as_millisecond();
        let was_corrected = self.time_ms > now + FAR_AHEAD_MS && event.time_ms <= now;
        event.seq <= self.seq && event.time_ms <= self.time_ms && !was_corrected
    }
}

/// The file is its own record of what it holds, so no crash can put the two at odds.
pub struct EventFile {
    file: RollingFile,
    /// The last event that an earlier run wrote, until a later one arrives.
    inherited: Option<Position>,
    lines: String,
}

impl EventFile {
    /// `position_of` recognizes the lines that [`append`](Self::append) wrote.
    pub fn open(file: RollingFile, position_of: fn(&str) -> Option<Position>) -> Result<Self> {
        let file = file.open()?;
        let inherited =
            file.find_backwards(|line| position_of(str::from_utf8(line).ok()?.trim_end()))?;
        Ok(Self { file, inherited, lines: String::new() })
    }

    /// Writes a line for each event that the file lacks. `format` appends it, without a newline.
    pub fn append(
        &mut self,
        events: Events<'_>,
        mut format: impl FnMut(&Event<'_>, &mut String) -> Result<()>,
    ) -> Result<()> {
        self.lines.clear();
        for event in events {
            self.inherited = self.inherited.filter(|last| last.covers(&event));
            if self.inherited.is_none() {
                format(&event, &mut self.lines)?;
                self.lines.push('\n');
            }
        }
        Ok(self.file.write_all(self.lines.as_bytes())?)
    }

    /// Writes whole lines that are not events.
    pub fn append_other(&mut self, lines: &str) -> Result<()> {
        Ok(self.file.write_all(lines.as_bytes())?)
    }

    pub fn sync(&self) -> Result<()> {
        Ok(self.file.sync()?)
    }
}
