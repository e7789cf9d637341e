use super::jobs::{self, JobFilter, Listed};
use super::page::{self, Key, Recorded};
use super::{Seq, schema};
use allot_scheduler::{Names, Replay, Scheduler, Time};
use anyhow::{Context, Result, ensure};
use rusqlite::{Connection, OptionalExtension};
use std::path::Path;

/// Small rows are read together until they come to this many events.
const BATCH_EVENTS: usize = 1024;

/// A connection of its own to the journal, which never holds up the writer.
pub struct Reader {
    db: Connection,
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
                .with_context(|| format!("the events after number {after} are damaged"))?;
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
                    return page::decode(
                        first_seq,
                        &lz4_flex::decompress_size_prepended(data)?,
                        &mut self.events,
                    );
                }
                None => page::decode(first_seq, data, &mut self.events)?,
            }
            if self.events.len() >= BATCH_EVENTS {
                break;
            }
        }
        Ok(())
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

    /// The scheduler after the last event, the place and time of the checkpoint that it was rebuilt
    /// from, and that event's number.
    pub(super) fn replay(&mut self) -> Result<(Scheduler, (Seq, Time), Seq)> {
        let sql = "SELECT seq, time, data FROM checkpoints ORDER BY seq DESC LIMIT 1";
        let latest: Option<(Seq, Time, Vec<u8>)> =
            self.db.query_row(sql, [], |row| row.try_into()).optional()?;
        let (mut replay, checkpoint) = match latest {
            Some((seq, time, data)) => (
                restore(&data)
                    .with_context(|| format!("the checkpoint at event {seq} is damaged"))?,
                (seq, time),
            ),
            None => (Replay::default(), (0, 0)),
        };
        let mut last = checkpoint.0;
        while !self.read(last, Seq::MAX, None)?.is_empty() {
            for Recorded { seq, time, event } in &self.events {
                last += 1;
                ensure!(*seq == last, "event {last} is missing");
                replay.apply(*time, event).with_context(|| format!("event {seq} is damaged"))?;
            }
        }
        Ok((replay.finish(), checkpoint, last))
    }

    pub fn list(&self, filter: &JobFilter) -> Result<Vec<Listed>> {
        jobs::list(&self.db, filter)
    }
}

fn restore(data: &[u8]) -> Result<Replay> {
    Ok(Replay::from_checkpoint(postcard::from_bytes(&lz4_flex::decompress_size_prepended(data)?)?)?)
}
