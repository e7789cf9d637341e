//! How the history's lines read. Each starts with a time, and only an event's goes on with `#seq`.

use std::fmt::{self, Display, Write};

use allot_plugin_api::file::Position;
use allot_plugin_api::{Amounts, Event, Gap, Result, Snapshot};
use bytesize::ByteSize;
use jiff::Timestamp;

/// Keeps the last time as text, since under load many events share it.
#[derive(Default)]
pub struct EventWriter {
    time_ms: Option<i64>,
    time: String,
}

impl EventWriter {
    pub fn write(&mut self, event: &Event<'_>, line: &mut String) -> Result<()> {
        if self.time_ms != Some(event.time_ms) {
            self.time = format!("{:.3}", Timestamp::from_millisecond(event.time_ms)?);
            self.time_ms = Some(event.time_ms);
        }
        line.push_str(&self.time);
        Ok(write!(line, " #{} {}: {}", event.seq, event.kind, Plain(event.message))?)
    }
}

pub fn position_of(line: &str) -> Option<Position> {
    let (time, rest) = line.split_once(' ')?;
    let (seq, _) = rest.strip_prefix('#')?.split_once(' ')?;
    Position::new(seq.parse().ok()?, time)
}

pub fn of_gap(Gap { first, last }: Gap) -> String {
    let now = Timestamp::now();
    format!("{now:.3} gap: retention removed events {first} to {last} before they were written\n")
}

pub fn of_snapshot(snapshot: &Snapshot) -> Result<String> {
    let Snapshot { time, seq, live_jobs, queues, .. } = snapshot;
    let mut lines = format!("{time} snapshot: after event {seq}; live jobs {live_jobs}\n");
    for queue in queues {
        let path = Plain(&queue.path);
        writeln!(
            lines,
            "{time} snapshot queue {path}: used {}; capacity {}; max {}; reserved {}; pending {}; \
             tasks {} running, {} pending; jobs {} running, {} pending",
            Listed(&queue.used),
            Listed(&queue.capacity),
            Listed(&queue.max),
            Listed(&queue.reserved),
            Listed(&queue.pending),
            queue.running_tasks,
            queue.pending_tasks,
            queue.running_jobs,
            queue.pending_jobs,
        )?;
        for user in &queue.users {
            writeln!(
                lines,
                "{time} snapshot user {} in {path}: used {}; tasks {} running, {} pending",
                Plain(&user.name),
                Listed(&user.used),
                user.running_tasks,
                user.pending_tasks,
            )?;
        }
    }
    Ok(lines)
}

/// A user's text, which must not start a line, steer a terminal or reorder what follows it.
struct Plain<'a>(&'a str);

impl Display for Plain<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // With no early exit, this compiles to vector instructions.
        if self.0.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~')) {
            return f.write_str(self.0);
        }
        let mut written = 0;
        for (at, acting) in self.0.match_indices(allot_plugin_api::file::is_unsafe) {
            write!(f, "{}{}", &self.0[written..at], acting.escape_default())?;
            written = at + acting.len();
        }
        f.write_str(&self.0[written..])
    }
}

/// The amounts that are not zero.
struct Listed<'a>(&'a Amounts);

impl Display for Listed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for (resource, &amount) in self.0.iter().filter(|(_, amount)| **amount != 0.0) {
            write!(f, "{separator}{} ", Plain(resource))?;
            match resource.as_str() {
                "memory" => ByteSize(amount as u64).display().iec().fmt(f)?,
                _ => amount.fmt(f)?,
            }
            separator = ", ";
        }
        if separator.is_empty() { f.write_str("none") } else { Ok(()) }
    }
}
