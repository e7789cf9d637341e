use super::jobs::{self, Change, Finished, Private, Stored};
use super::page::OpenPage;
use super::{Reader, Seq, blob, damage, mark, schema};
use crate::cluster::Ticket;
use allot_runner::Usage;
use allot_scheduler::{Event, JobId, JobState, Name, Names, Scheduler, Time};
use anyhow::{Result, ensure};
use parking_lot::Mutex;
use rusqlite::{Connection, params};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A larger file would take too long, so only what recovery reads of it is checked.
const CHECKED_AT_START: u64 = 64 << 20;
/// With less free, no job is taken. The log's own reserve is then left to ends and cancels.
const LEAST_ROOM: u64 = 1 << 20;

/// Gathers events, and writes all that it has gathered in one transaction.
pub struct Writer {
    pub(super) path: PathBuf,
    /// Shared with the housekeeper, which holds it only briefly.
    pub(super) db: Arc<Mutex<Connection>>,
    /// The last is open, and those before it wait to be sealed.
    pages: Vec<OpenPage>,
    resources: Vec<Name>,
    changes: Vec<Change>,
    names_written: [usize; 4],
    last_seq: Seq,
    committed: Seq,
}

pub(super) fn name_spaces(names: &Names) -> [&Vec<Name>; 4] {
    [&names.queues, &names.users, &names.nodes, &names.kinds]
}

impl Writer {
    /// Opens or makes the journal. Returns the scheduler as it stood after the last event, and the
    /// place and time of the latest checkpoint.
    pub fn open(path: &Path) -> Result<(Self, Scheduler, (Seq, Time))> {
        Self::recover(path).map_err(|error| damage::explain(error, path, "open"))
    }

    fn recover(path: &Path) -> Result<(Self, Scheduler, (Seq, Time))> {
        let durable = mark::read(path);
        let is_there = path.metadata().is_ok_and(|file| file.len() > 0);
        ensure!(is_there || durable == 0, "it is missing or empty, and had {durable} events");
        let db = schema::open_to_write(path)?;
        let mut reader = Reader::open(path)?;
        let (scheduler, checkpoint, last_seq) = reader.replay()?;
        ensure!(
            last_seq >= durable,
            "it ends at event {last_seq} and had {durable}, so its -wal file is lost or damaged, or it is an old copy"
        );
        if path.metadata()?.len() <= CHECKED_AT_START {
            reader.check_structure()?;
        }
        let resources = scheduler.names().resources.clone();
        let mut page = OpenPage::new(last_seq + 1, resources.join(","));
        let mut after = reader.before(Time::MAX)?;
        while let Some(first) =
            reader.read(after, last_seq, None)?.first().map(|recorded| recorded.seq)
        {
            page.first_seq = page.first_seq.min(first);
            reader.events().iter().for_each(|recorded| page.push(recorded.time, &recorded.event));
            after = page.last_seq();
        }
        page.written = (page.count, page.data.len());
        let names_written = name_spaces(reader.load_names()?).map(Vec::len);
        schema::trust(&db)?;
        let db = Arc::new(Mutex::new(db));
        let writer = Self {
            path: path.into(),
            db,
            pages: vec![page],
            resources,
            changes: Vec::new(),
            names_written,
            last_seq,
            committed: last_seq,
        };
        Ok((writer, scheduler, checkpoint))
    }

    /// To be called before a job is taken.
    pub fn require_room(&self) -> Result<()> {
        // Some file systems give no sizes.
        let disk = rustix::fs::statvfs(&self.path).ok().filter(|disk| disk.f_blocks > 0);
        ensure!(
            disk.is_none_or(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) >= LEAST_ROOM),
            "the disk of the state folder is full, so no job is taken until there is room"
        );
        Ok(())
    }

    pub fn committed(&self) -> Seq {
        self.committed
    }

    pub fn last_seq(&self) -> Seq {
        self.last_seq
    }

    pub fn has_uncommitted(&self) -> bool {
        self.last_seq > self.committed
    }

    /// `private` is asked for where the event accepts a job.
    pub fn append(
        &mut self,
        time: Time,
        event: &Event,
        names: &Names,
        private: impl FnOnce() -> Private,
    ) {
        let renamed = matches!(event, Event::NodesChanged { .. } | Event::ResourcesNamed { .. })
            && self.resources != names.resources;
        if renamed {
            self.resources.clone_from(&names.resources);
        }
        if renamed || self.pages.last().is_none_or(OpenPage::is_full) {
            self.end_page();
        }
        self.last_seq += 1;
        let seq = self.last_seq;
        self.pages.last_mut().expect("a page is open").push(time, event);
        match event {
            Event::JobSubmitted { job, spec, .. } => {
                let (user, queue) = (spec.user.clone(), names.queue(spec.queue).into());
                self.changes.push(Change::Submitted {
                    job: *job,
                    seq,
                    time,
                    name: spec.name.clone(),
                    user,
                    queue,
                    private: Box::new(private()),
                });
            }
            Event::JobUpdated { job, from, to, .. } if from.queue != to.queue => {
                self.changes.push(Change::Moved { job: *job, queue: names.queue(to.queue).into() });
            }
            Event::JobFinished(status) => self.changes.push(Change::finished(seq, status, names)),
            _ => {}
        }
    }

    /// Adds to the job's totals, with the next commit. It is in no event, so a task costs no bytes.
    pub fn add_usage(&mut self, job: JobId, usage: Usage) {
        match self.changes.last_mut() {
            _ if usage == Usage::default() => {}
            Some(Change::Used { job: last, usage: sum }) if *last == job => *sum += usage,
            _ => self.changes.push(Change::Used { job, usage }),
        }
    }

    /// Of the job's tasks that have ended.
    pub fn usage(&self, job: JobId) -> Result<Option<Usage>> {
        jobs::usage(&self.db.lock(), job)
    }

    /// The live jobs that have a client's input or terminal.
    pub fn attached(&self) -> Result<Vec<(JobId, Ticket)>> {
        jobs::attached(&self.db.lock())
    }

    /// The next commit seals what there is, so that retention can cut here.
    pub fn end_page(&mut self) {
        self.pages.retain(|page| page.count > 0);
        self.pages.push(OpenPage::new(self.last_seq + 1, self.resources.join(",")));
    }

    /// Writes without syncing. After an error nothing is lost, and it may be called again.
    pub fn commit(&mut self, names: &Names) -> Result<()> {
        let changed = self.has_uncommitted() || self.pages.len() > 1;
        let Some((open, full)) = self.pages.split_last_mut().filter(|_| changed) else {
            return Ok(());
        };
        let spaces = name_spaces(names);
        let db = self.db.lock();
        // One statement is a transaction by itself, and saves two.
        let alone = full.is_empty()
            && self.changes.is_empty()
            && spaces.map(Vec::len) == self.names_written;
        let transaction = if alone { None } else { Some(db.unchecked_transaction()?) };
        for (space, (names, &written)) in spaces.iter().zip(&self.names_written).enumerate() {
            for (id, name) in names.iter().enumerate().skip(written) {
                db.prepare_cached("INSERT INTO names VALUES (?, ?, ?)")?.execute(params![
                    space,
                    id,
                    name.as_str()
                ])?;
            }
        }
        for page in full {
            let (keys, data) = page.seal()?;
            db.prepare_cached("DELETE FROM events WHERE first_seq >= ?")?
                .execute([page.first_seq])?;
            insert_row(&db, page, page.first_seq, Some(&keys), &data)?;
        }
        let (events, bytes) = open.written;
        if open.count > events {
            insert_row(
                &db,
                open,
                open.first_seq + events,
                None,
                &blob::seal(open.data[bytes..].into()),
            )?;
        }
        self.changes.iter().try_for_each(|change| change.write(&db))?;
        transaction.map(|transaction| transaction.commit()).transpose()?;

        open.written = (open.count, open.data.len());
        self.pages.drain(..self.pages.len() - 1);
        self.changes.clear();
        (self.names_written, self.committed) = (spaces.map(Vec::len), self.last_seq);
        Ok(())
    }

    /// Of a job whose submission has been committed.
    pub fn stored(&self, job: JobId) -> Result<Option<Stored>> {
        jobs::stored(&self.db.lock(), job)
    }

    pub fn finished(&self, job: JobId) -> Result<Option<Finished>> {
        match self.just_finished(job) {
            Some(finished) => Ok(Some(finished.clone())),
            None => jobs::finished(&self.db.lock(), job),
        }
    }

    /// Of a finished job. It does not read the summary, which may be large.
    pub fn succeeded(&self, job: JobId) -> Result<Option<bool>> {
        match self.just_finished(job) {
            Some(finished) => Ok(Some(finished.status.state == JobState::Succeeded)),
            None => jobs::succeeded(&self.db.lock(), job),
        }
    }

    fn just_finished(&self, job: JobId) -> Option<&Finished> {
        self.changes.iter().find_map(|change| match change {
            Change::Finished { finished, .. } if finished.status.id == job => Some(&**finished),
            _ => None,
        })
    }
}

fn insert_row(
    db: &Connection,
    page: &OpenPage,
    first_seq: Seq,
    keys: Option<&[u8]>,
    data: &[u8],
) -> Result<()> {
    let mut statement = db.prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)")?;
    statement.execute(params![
        first_seq,
        page.last_seq(),
        page.last_time,
        page.resources,
        keys,
        data
    ])?;
    Ok(())
}
