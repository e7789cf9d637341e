use super::jobs::{self, Finished, JobFilter, Listed, Stored};
use super::page::{self, Key, Recorded};
use super::{Seq, blob, schema};
use crate::view::timestamp;
use allot_scheduler::{JobId, Names, Replay, Scheduler, Time};
use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OptionalExtension};
use std::path::Path;

/// Small rows are read together until they come to this many events.
const BATCH_EVENTS: usize = 1024;

/// A time before this one was asked about.
#[derive(Debug, thiserror::Error)]
#[error("that is past the retention; the earliest time that is kept is {:.3}", timestamp(*.0))]
pub struct Forgotten(pub Time);

/// A connection of its own to the journal, which never holds up the writer.
pub struct Reader {
    pub(super) db: Connection,
    names: Names,
    events: Vec<Recorded>,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { db: schema::open_to_read(path)?, names: Names::default(), events: Vec::new() })
    }

    /// What [`Self::read`] last gave.
    pub fn events(&self) -> &[Recorded] {
        &self.events
    }

    /// The names that go with those events.
    pub fn names(&self) -> &Names {
        &self.names
    }

    pub fn load_names(&mut self) -> Result<&Names> {
        let Names { queues, users, nodes, kinds, .. } = &mut self.names;
        let mut statement = self
            .db
            .prepare_cached("SELECT name FROM names WHERE space = ? AND id >= ? ORDER BY id")?;
        for (space, names) in [queues, users, nodes, kinds].into_iter().enumerate() {
            let mut rows = statement.query([space, names.len()])?;
            while let Some(row) = rows.next()? {
                names.push(row.get_ref(0)?.as_str()?.into());
            }
        }
        Ok(&self.names)
    }

    /// Some of the next events with `after < seq <= upto`, or none if there are no more. With `keys`,
    /// pages that hold none of them are passed over.
    pub fn read(&mut self, after: Seq, upto: Seq, keys: Option<&[Key]>) -> Result<&[Recorded]> {
        self.events.clear();
        if after < upto {
            self.read_rows(after, upto.min(i64::MAX as u64), keys)
                .with_context(|| format!("the events after number {after} are damaged"))
                // A reply that has begun can only be broken off, so the log must tell why.
                .inspect_err(|error| tracing::error!("{error:#}"))?;
            self.events.retain(|recorded| recorded.seq > after && recorded.seq <= upto);
            self.load_names()?;
        }
        Ok(&self.events)
    }

    fn read_rows(&mut self, after: Seq, upto: Seq, keys: Option<&[Key]>) -> Result<()> {
        let mut statement = self.db.prepare_cached(
            "SELECT first_seq, resources, keys, data FROM events WHERE last_seq > ?1 AND first_seq <= ?2
             AND first_seq >= coalesce((SELECT max(first_seq) FROM events WHERE first_seq <= ?1 + 1), 0)
             ORDER BY first_seq",
        )?;
        let mut rows = statement.query([after, upto])?;
        while let Some(row) = rows.next()? {
            let (first_seq, stored_keys) = (row.get(0)?, row.get_ref(2)?.as_blob_or_null()?);
            if let Some((stored, wanted)) = stored_keys.zip(keys)
                && !page::has_any(stored, wanted)?
            {
                continue;
            }
            if self.events.is_empty() {
                self.names.resources =
                    row.get_ref(1)?.as_str()?.split(',').map(Into::into).collect();
            }
            let data = row.get_ref(3)?.as_blob()?;
            match stored_keys {
                Some(_) => {
                    return page::decode(first_seq, &blob::expand(data)?, &mut self.events);
                }
                None => page::decode(first_seq, blob::open(data)?, &mut self.events)?,
            }
            if self.events.len() >= BATCH_EVENTS {
                break;
            }
        }
        Ok(())
    }

    /// Shows `visit` the events with `after < seq <= upto`, newest first, until it returns false.
    pub fn read_back(
        &mut self,
        after: Seq,
        mut upto: Seq,
        keys: Option<&[Key]>,
        mut visit: impl FnMut(&Recorded, &Names) -> bool,
    ) -> Result<()> {
        let sql = "SELECT max(first_seq) FROM events WHERE first_seq <= ?";
        while upto > after {
            let first: Option<Seq> =
                self.db.prepare_cached(sql)?.query_row([upto], |row| row.get(0))?;
            let Some(first) = first else { break };
            self.read(after.max(first - 1), upto, keys)?;
            if !self.events.iter().rev().all(|recorded| visit(recorded, &self.names)) {
                break;
            }
            upto = first - 1;
        }
        Ok(())
    }

    /// The last event that retention has removed, or 0.
    pub fn removed(&self) -> Result<Seq> {
        let sql = "SELECT coalesce((SELECT min(first_seq) - 1 FROM events), (SELECT max(seq) FROM checkpoints), 0)";
        Ok(self.db.prepare_cached(sql)?.query_row([], |row| row.get(0))?)
    }

    /// The end of the last page that is wholly before `time`, or 0.
    pub fn before(&self, time: Time) -> Result<Seq> {
        let sql = "SELECT last_seq FROM events WHERE keys IS NOT NULL AND last_time < ? ORDER BY last_time DESC, first_seq DESC LIMIT 1";
        Ok(self
            .db
            .query_row(sql, [time.min(i64::MAX as u64)], |row| row.get(0))
            .optional()?
            .unwrap_or(0))
    }

    pub fn last_checkpoint_time(&self) -> Result<Time> {
        Ok(self.db.query_row("SELECT max(time) FROM checkpoints", [], |row| row.get(0))?)
    }

    /// The earliest moment that is retained, or `None` while nothing has been removed.
    pub fn horizon(&self) -> Result<Option<Time>> {
        let sql = "SELECT min(time) FROM checkpoints WHERE NOT EXISTS (SELECT 1 FROM events WHERE first_seq = 1)";
        Ok(self.db.query_row(sql, [], |row| row.get(0))?)
    }

    /// The state once all that happened up to `time` has happened, and the number of the last event
    /// in it. It fails with [`Forgotten`] for a time before the [`Self::horizon`].
    pub fn state_at(&mut self, time: Time) -> Result<(Replay, Seq)> {
        if let Some(horizon) = self.horizon()?.filter(|&horizon| time < horizon) {
            return Err(Forgotten(horizon).into());
        }
        let (mut replay, (seq, _)) = self.checkpoint_before(time)?;
        let last = self.replay_from(seq, &mut replay, |_, next| next.time <= time)?;
        replay.advance(time);
        Ok((replay, last))
    }

    /// The scheduler after the last event, the place and time of the checkpoint that it was rebuilt
    /// from, and that event's number.
    pub(super) fn replay(&mut self) -> Result<(Scheduler, (Seq, Time), Seq)> {
        let (mut replay, checkpoint) = self.checkpoint_before(Time::MAX)?;
        let last = self.replay_from(checkpoint.0, &mut replay, |_, _| true)?;
        Ok((replay.finish(), checkpoint, last))
    }

    fn checkpoint_before(&self, time: Time) -> Result<(Replay, (Seq, Time))> {
        let sql =
            "SELECT seq, time, data FROM checkpoints WHERE time <= ? ORDER BY seq DESC LIMIT 1";
        let latest: Option<(Seq, Time, Vec<u8>)> =
            self.db.query_row(sql, [time.min(i64::MAX as u64)], |row| row.try_into()).optional()?;
        let Some((seq, time, data)) = latest else { return Ok(Default::default()) };
        let replay =
            restore(&data).with_context(|| format!("the checkpoint at event {seq} is damaged"))?;
        Ok((replay, (seq, time)))
    }

    /// Applies the events after `last` for as long as `goes_on`, which sees the state before each, says
    /// so. Returns the number of the last that was applied.
    pub fn replay_from(
        &mut self,
        mut last: Seq,
        replay: &mut Replay,
        mut goes_on: impl FnMut(&Scheduler, &Recorded) -> bool,
    ) -> Result<Seq> {
        while !self.read(last, Seq::MAX, None)?.is_empty() {
            for next @ Recorded { seq, time, event } in &self.events {
                ensure!(*seq == last + 1, "event {} is missing", last + 1);
                if !goes_on(replay.state(), next) {
                    return Ok(last);
                }
                replay.apply(*time, event).with_context(|| format!("event {seq} is damaged"))?;
                last = *seq;
            }
        }
        Ok(last)
    }

    pub fn finished(&self, job: JobId) -> Result<Option<Finished>> {
        jobs::finished(&self.db, job)
    }

    pub fn stored(&self, job: JobId) -> Result<Option<Stored>> {
        jobs::stored(&self.db, job)
    }

    pub fn list(&self, filter: &JobFilter) -> Result<Vec<Listed>> {
        jobs::list(&self.db, filter)
    }
}

fn restore(data: &[u8]) -> Result<Replay> {
    Ok(Replay::from_checkpoint(postcard::from_bytes(&blob::expand(data)?)?)?)
}
