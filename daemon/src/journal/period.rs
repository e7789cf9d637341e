//! Reads a stretch of the past.

use super::{Reader, Recorded, Seq};
use allot_scheduler::{Replay, Time};
use anyhow::{Result, ensure};

impl Reader {
    /// The state just before the events of `since`, and the number of the last event in it. If less
    /// than that is retained, its time is the earliest that is.
    pub fn start_of_period(&mut self, since: Time) -> Result<(Replay, Seq)> {
        let (mut replay, last, earliest) = match self.horizon()? {
            Some(horizon) => {
                let (replay, last) = self.state_at(since.saturating_sub(1).max(horizon))?;
                (replay, last, horizon)
            }
            None => {
                let first = self.read(0, 1, None)?.first().map_or(since, |first| first.time);
                let (replay, last) =
                    if since > first { self.state_at(since - 1)? } else { Default::default() };
                (replay, last, first)
            }
        };
        replay.advance(since.max(earliest));
        Ok((replay, last))
    }

    /// Some of the events that follow `last`, which is moved past them; none at the journal's end.
    pub fn read_on(&mut self, last: &mut Seq) -> Result<&[Recorded]> {
        let events = self.read(*last, Seq::MAX, None)?;
        let gapless = events.iter().zip(*last + 1..).all(|(recorded, seq)| recorded.seq == seq);
        ensure!(gapless, "retention has just removed part of the period; try again");
        *last += events.len() as u64;
        Ok(events)
    }
}
