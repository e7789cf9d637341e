//! The table of jobs: what each keeps private, and its summary once it has finished.

use super::{Seq, blob};
use crate::cluster::Ticket;
use crate::cluster::pattern::Pattern;
use allot_runner::{ResourceLimits, Usage};
use allot_scheduler::{JobId, JobStatus, Name, Names, Time};
use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::ffi::OsString;

/// What only a job's owner and administrators may see. It is never part of an event.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Private {
    pub uid: u32,
    pub gid: u32,
    pub umask: u32,
    pub folder: OsString,
    /// One for each group.
    pub commands: Vec<Vec<OsString>>,
    pub keeps_output: bool,
    /// In place of the files that allot keeps.
    pub output: Option<Pattern>,
    /// The ticket of the client whose input or terminal it has.
    pub client: Option<u32>,
    /// This and the rest are stored apart, once for all jobs that have the same.
    #[serde(skip)]
    pub environment: Vec<(OsString, OsString)>,
    #[serde(skip)]
    pub limits: ResourceLimits,
    /// What is run in place of each command's first word.
    #[serde(skip)]
    pub script: Option<OsString>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Finished {
    pub status: JobStatus,
    /// Their places may since have gone to others.
    pub resources: Vec<Name>,
}

pub struct Stored {
    pub first_seq: Seq,
    pub last_seq: Option<Seq>,
    pub submitted: Time,
    pub private: Private,
}

#[derive(Default)]
pub struct JobFilter {
    pub before: Option<u64>,
    pub user: Option<String>,
    /// A full path; the queues below it count too.
    pub queue: Option<String>,
    pub finished: Option<bool>,
    pub final_state: Option<&'static str>,
    /// A part of the name, or the id.
    pub search: Option<String>,
    pub ids: Ids,
    pub limit: u32,
}

#[derive(Default)]
pub enum Ids {
    #[default]
    Any,
    Only(Vec<JobId>),
    Except(Vec<JobId>),
}

pub enum Listed {
    Live(JobId),
    Finished(Box<Finished>),
}

pub(super) enum Change {
    Submitted {
        job: JobId,
        seq: Seq,
        time: Time,
        name: Name,
        user: Name,
        queue: Name,
        private: Box<Private>,
    },
    Used {
        job: JobId,
        usage: Usage,
    },
    Moved {
        job: JobId,
        queue: Name,
    },
    Finished {
        seq: Seq,
        finished: Box<Finished>,
    },
}

impl Change {
    pub fn finished(seq: Seq, status: &JobStatus, names: &Names) -> Self {
        Self::Finished {
            seq,
            finished: Box::new(Finished {
                status: status.clone(),
                resources: names.resources.clone(),
            }),
        }
    }

    pub fn write(&self, db: &Connection) -> Result<()> {
        match self {
            Self::Submitted { job, seq, time, name, user, queue, private } => {
                let shared = (&private.environment, &private.limits, &private.script);
                let environment = store_environment(db, &blob::encode(&shared)?)?;
                let sql = "INSERT INTO jobs (id, first_seq, submitted, name, user, queue, environment, private, client) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
                let (client, private) = (private.client, blob::encode(private)?);
                db.prepare_cached(sql)?.execute(params![
                    job.0,
                    seq,
                    time,
                    name.as_str(),
                    user.as_str(),
                    queue.as_str(),
                    environment,
                    private,
                    client
                ])?;
            }
            Self::Moved { job, queue } => {
                db.prepare_cached("UPDATE jobs SET queue = ? WHERE id = ?")?
                    .execute(params![queue.as_str(), job.0])?;
            }
            Self::Used { job, usage } => {
                let sql = "UPDATE jobs SET peak_memory = max(coalesce(peak_memory, 0), ?), cpu_micros = coalesce(cpu_micros, 0) + ?, cut_outputs = cut_outputs + ? WHERE id = ?";
                db.prepare_cached(sql)?.execute([
                    usage.peak_memory,
                    usage.cpu_micros,
                    usage.cut_outputs,
                    job.0,
                ])?;
            }
            Self::Finished { seq, finished } => {
                let (status, summary) = (&finished.status, blob::encode(finished)?);
                let sql = "UPDATE jobs SET last_seq = ?, finished = ?, state = ?, summary = ? WHERE id = ?";
                db.prepare_cached(sql)?.execute(params![
                    seq,
                    status.finished,
                    crate::view::state_name(status.state),
                    summary,
                    status.id.0
                ])?;
            }
        }
        Ok(())
    }
}

fn store_environment(db: &Connection, data: &[u8]) -> Result<i64> {
    let hash: [u8; 32] = Sha256::digest(data).into();
    if let Some(id) = db
        .prepare_cached("SELECT id FROM environments WHERE hash = ?")?
        .query_row([hash], |row| row.get(0))
        .optional()?
    {
        return Ok(id);
    }
    Ok(db
        .prepare_cached("INSERT INTO environments (hash, data) VALUES (?, ?)")?
        .insert(params![hash, data])?)
}

/// SQLite's integers are signed, and no job has an id beyond them.
fn row_id(job: JobId) -> i64 {
    job.0.try_into().unwrap_or(i64::MAX)
}

pub(super) fn stored(db: &Connection, job: JobId) -> Result<Option<Stored>> {
    let sql = "SELECT first_seq, last_seq, submitted, private, data FROM jobs JOIN environments ON environments.id = environment WHERE jobs.id = ?";
    let mut statement = db.prepare_cached(sql)?;
    let mut rows = statement.query([row_id(job)])?;
    let Some(row) = rows.next()? else { return Ok(None) };
    let mut private: Private = blob::decode(row.get_ref(3)?.as_blob()?)?;
    (private.environment, private.limits, private.script) =
        blob::decode(row.get_ref(4)?.as_blob()?)?;
    Ok(Some(Stored {
        first_seq: row.get(0)?,
        last_seq: row.get(1)?,
        submitted: row.get(2)?,
        private,
    }))
}

pub(super) fn usage(db: &Connection, job: JobId) -> Result<Option<Usage>> {
    let sql = "SELECT peak_memory, cpu_micros, cut_outputs FROM jobs WHERE id = ? AND cpu_micros IS NOT NULL";
    let read = |row: &rusqlite::Row| {
        Ok(Usage { peak_memory: row.get(0)?, cpu_micros: row.get(1)?, cut_outputs: row.get(2)? })
    };
    Ok(db.prepare_cached(sql)?.query_row([row_id(job)], read).optional()?)
}

pub(super) fn attached(db: &Connection) -> Result<Vec<(JobId, Ticket)>> {
    let sql = "SELECT id, client, private FROM jobs WHERE client IS NOT NULL AND finished IS NULL";
    let read = |row: &rusqlite::Row| {
        let Private { uid, .. } = blob::decode(row.get_ref(2)?.as_blob()?)?;
        Ok((JobId(row.get(0)?), Ticket { uid, number: row.get(1)? }))
    };
    db.prepare(sql)?.query_and_then([], read)?.collect()
}

pub(super) fn finished(db: &Connection, job: JobId) -> Result<Option<Finished>> {
    let mut statement =
        db.prepare_cached("SELECT summary FROM jobs WHERE id = ? AND summary IS NOT NULL")?;
    let summary: Option<Vec<u8>> =
        statement.query_row([row_id(job)], |row| row.get(0)).optional()?;
    summary.map(|summary| blob::decode(&summary)).transpose()
}

pub(super) fn succeeded(db: &Connection, job: JobId) -> Result<Option<bool>> {
    let sql = "SELECT state = 'succeeded' FROM jobs WHERE id = ? AND state IS NOT NULL";
    Ok(db.prepare_cached(sql)?.query_row([row_id(job)], |row| row.get(0)).optional()?)
}

/// Newest first.
pub(super) fn list(db: &Connection, filter: &JobFilter) -> Result<Vec<Listed>> {
    let (ids, among) = match &filter.ids {
        Ids::Any => (None, "?8 IS NULL"),
        Ids::Only(ids) => (Some(ids), "id IN (SELECT value FROM json_each(?8))"),
        Ids::Except(ids) => (Some(ids), "id NOT IN (SELECT value FROM json_each(?8))"),
    };
    let mut statement = db.prepare_cached(&format!(
        "SELECT id, summary FROM jobs WHERE id < ?1 AND (?2 IS NULL OR user = ?2)
         AND (?3 IS NULL OR queue = ?3 OR (queue > ?3 || '.' AND queue < ?3 || '/'))
         AND (?4 IS NULL OR (finished IS NOT NULL) = ?4) AND (?5 IS NULL OR state = ?5)
         AND (?7 IS NULL OR instr(lower(name), lower(?7)) OR id = ?7) AND {among}
         ORDER BY id DESC LIMIT ?6"
    ))?;
    let before = row_id(JobId(filter.before.unwrap_or(u64::MAX)));
    let rows = statement.query(params![
        before,
        filter.user,
        filter.queue,
        filter.finished,
        filter.final_state,
        filter.limit,
        filter.search,
        ids.map(serde_json::to_string).transpose()?
    ])?;
    rows.and_then(|row| match row.get_ref(1)?.as_blob_or_null()? {
        Some(summary) => Ok(Listed::Finished(blob::decode(summary)?)),
        None => Ok(Listed::Live(JobId(row.get(0)?))),
    })
    .collect()
}
