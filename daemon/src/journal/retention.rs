//! Removes the oldest part of the past. What remains always begins at a checkpoint, and a live job
//! is in every checkpoint, so it loses only its early events.

use super::{Seq, schema};
use crate::cluster::output::unless_short;
use crate::state_dir::StateDir;
use allot_scheduler::{JobId, Millis, Time};
use anyhow::Result;
use parking_lot::Mutex;
use rusqlite::{Connection, Params};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

/// Output stays this long however large it is, so that its owner can fetch it.
const OUTPUT_GRACE: Millis = 3_600_000;
/// The scheduler may have to wait for one step, so each is small.
const ROWS_PER_STEP: usize = 200;

pub struct Bounds {
    /// What is older goes. Steps of the clock do not move it.
    pub horizon: Time,
    pub max_size: u64,
    pub now: Time,
}

/// Looks through a connection of its own, and changes through the writer's.
struct Sweep<'a> {
    look: Connection,
    change: &'a Mutex<Connection>,
    state_dir: &'a StateDir,
}

pub fn enforce(
    db: &Mutex<Connection>,
    state_dir: &StateDir,
    Bounds { horizon, max_size, now }: Bounds,
) -> Result<()> {
    let sweep = Sweep { look: schema::open_to_read(&state_dir.journal())?, change: db, state_dir };
    for (seq, time) in
        sweep.rows::<(Seq, Time)>("SELECT seq, time FROM checkpoints ORDER BY seq", [])?
    {
        if time > horizon && sweep.journal_bytes()? <= max_size {
            break;
        }
        sweep.cut_at(seq)?;
    }
    sweep.trim_output(
        max_size.saturating_sub(sweep.journal_bytes()?),
        now.saturating_sub(OUTPUT_GRACE),
    )
}

impl Sweep<'_> {
    fn rows<T: for<'r> TryFrom<&'r rusqlite::Row<'r>, Error = rusqlite::Error>>(
        &self,
        sql: &str,
        params: impl Params,
    ) -> Result<Vec<T>> {
        Ok(self
            .look
            .prepare(sql)?
            .query_map(params, |row| T::try_from(row))?
            .collect::<Result<_, _>>()?)
    }

    fn journal_bytes(&self) -> Result<u64> {
        let sql = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        Ok(self.look.query_row(sql, [], |row| row.get(0))?)
    }

    fn for_each<P: Params + Copy>(&self, sql: &str, rows: &[P]) -> Result<()> {
        for step in rows.chunks(ROWS_PER_STEP) {
            let db = self.change.lock();
            let transaction = db.unchecked_transaction()?;
            step.iter().try_for_each(|&row| db.prepare_cached(sql)?.execute(row).map(drop))?;
            transaction.commit()?;
            parking_lot::MutexGuard::unlock_fair(db);
        }
        Ok(())
    }

    /// Removes all that came before the checkpoint at `seq`.
    fn cut_at(&self, seq: Seq) -> Result<()> {
        self.change.lock().execute("DELETE FROM checkpoints WHERE seq < ?", [seq])?;
        let pages = self.rows::<(Seq,)>("SELECT first_seq FROM events WHERE first_seq <= ?1 AND last_seq <= ?1 AND keys IS NOT NULL", [seq])?;
        pages.iter().try_for_each(|page| {
            self.for_each("DELETE FROM events WHERE first_seq = ?", &[*page])
        })?;
        let jobs =
            self.rows::<(u64, Time)>("SELECT id, submitted FROM jobs WHERE last_seq <= ?", [seq])?;
        jobs.iter().try_for_each(|&(job, submitted)| {
            remove_folder(&self.state_dir.output(JobId(job), submitted))
        })?;
        self.for_each(
            "DELETE FROM jobs WHERE id = ?",
            &jobs.iter().map(|&(job, _)| (job,)).collect::<Vec<_>>(),
        )?;
        if !jobs.is_empty() {
            self.remove_unused_environments()?;
        }
        while self.look.query_row("PRAGMA freelist_count", [], |row| row.get::<_, u64>(0))? > 1024 {
            self.change.lock().pragma(None, "incremental_vacuum", 256, |_| Ok(()))?;
        }
        Ok(())
    }

    fn remove_unused_environments(&self) -> Result<()> {
        let newest: u64 =
            self.look.query_row("SELECT coalesce(max(id), 0) FROM jobs", [], |row| row.get(0))?;
        let unused = self.rows::<(i64, u64)>(
            "SELECT id, ? FROM environments WHERE id NOT IN (SELECT environment FROM jobs)",
            [newest],
        )?;
        // A job may have come since the look.
        let sql = "DELETE FROM environments WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM jobs WHERE id > ?2 AND environment = ?1)";
        self.for_each(sql, &unused)
    }

    /// Removes the oldest output of whichever user keeps most, until the rest fits in `room`.
    fn trim_output(&self, room: u64, finished_by: Time) -> Result<()> {
        let unmeasured = self.rows::<(u64, Time)>(
            "SELECT id, submitted FROM jobs WHERE finished IS NOT NULL AND output_bytes IS NULL",
            [],
        )?;
        let sizes: Vec<_> = unmeasured
            .iter()
            .map(|&(job, submitted)| {
                Ok((folder_bytes(&self.state_dir.output(JobId(job), submitted))?, job))
            })
            .collect::<Result<_>>()?;
        self.for_each("UPDATE jobs SET output_bytes = ? WHERE id = ?", &sizes)?;
        let total: u64 =
            self.look.query_row("SELECT coalesce(sum(output_bytes), 0) FROM jobs", [], |row| {
                row.get(0)
            })?;
        let mut excess = total.saturating_sub(room);
        if excess == 0 {
            return Ok(());
        }
        let sql = "SELECT id, submitted, output_bytes, finished FROM jobs WHERE output_bytes > 0
            ORDER BY sum(output_bytes) OVER (PARTITION BY user ORDER BY finished DESC, id DESC) DESC";
        for (job, submitted, bytes, finished) in self.rows::<(u64, Time, u64, Time)>(sql, [])? {
            // What is still in its grace goes later, and must not cost others theirs meanwhile.
            if finished < finished_by {
                remove_folder(&self.state_dir.output(JobId(job), submitted))?;
                self.for_each("UPDATE jobs SET output_bytes = 0 WHERE id = ?", &[(job,)])?;
            }
            excess = excess.saturating_sub(bytes);
            if excess == 0 {
                break;
            }
        }
        Ok(())
    }
}

/// By blocks, so that a sparse file cannot push other users' output out.
fn folder_bytes(folder: &Path) -> Result<u64> {
    let entries = unless_short(std::fs::read_dir(folder))?.into_iter().flatten().flatten();
    Ok(entries.filter_map(|entry| entry.metadata().ok()).map(|file| file.blocks() * 512).sum())
}

/// Its owner may have made that impossible, which must not stop the rest.
fn remove_folder(folder: &Path) -> Result<()> {
    unless_short(remove_tree(folder).inspect_err(|error| {
        if error.kind() != ErrorKind::NotFound {
            tracing::warn!("cannot remove {}: {error}", folder.display());
        }
    }))?;
    Ok(())
}

/// `remove_dir_all` takes a descriptor and a stack frame for each level, and the owner chooses how many.
fn remove_tree(folder: &Path) -> io::Result<()> {
    for entry in std::fs::read_dir(folder)? {
        std::fs::remove_file(entry?.path()).ok();
    }
    std::fs::remove_dir(folder).or_else(|error| {
        let rm = Command::new("/bin/rm").args(["-rf", "--"]).arg(folder).output()?;
        if rm.status.success() { Ok(()) } else { Err(error) }
    })
}
