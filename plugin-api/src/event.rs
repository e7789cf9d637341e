//! Events as a sink sees them: views into the host's buffer.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::abi::{RawBatch, RawEvent, Span};

#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Event<'a> {
    /// Rises by one with each event.
    pub seq: u64,
    /// Milliseconds since the Unix epoch.
    pub time_ms: i64,
    /// The event's `type`. Later daemons add types.
    pub kind: &'a str,
    /// One sentence with the action and why. It may hold any text that a user wrote.
    pub message: &'a str,
    /// The whole event: one JSON object on one line. Later daemons add fields.
    pub json: &'a str,
}

impl<'a> Event<'a> {
    /// Reads the fields that `T` names.
    pub fn parse<T: Deserialize<'a>>(&self) -> Result<T> {
        Ok(serde_json::from_str(self.json)?)
    }
}

/// A batch of events, in order.
#[derive(Clone)]
pub struct Events<'a> {
    remaining: std::slice::Iter<'a, RawEvent>,
    words: &'a str,
    json: &'a str,
}

impl<'a> From<RawBatch<'a>> for Events<'a> {
    fn from(RawBatch { events, words, json }: RawBatch<'a>) -> Self {
        Self { remaining: events.as_slice().iter(), words: words.as_str(), json: json.as_str() }
    }
}

impl<'a> Iterator for Events<'a> {
    type Item = Event<'a>;

    #[inline]
    fn next(&mut self) -> Option<Event<'a>> {
        let raw = self.remaining.next()?;
        let cut = |text: &'a str, span: Span| &text[span.start..span.end];
        Some(Event {
            seq: raw.seq,
            time_ms: raw.time_ms,
            kind: cut(self.words, raw.kind),
            message: cut(self.words, raw.message),
            json: cut(self.json, raw.json),
        })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.remaining.size_hint()
    }
}

impl ExactSizeIterator for Events<'_> {}

/// The events from `first` to `last`, both included, are gone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub first: u64,
    pub last: u64,
}
