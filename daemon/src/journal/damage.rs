//! Finds damage in a journal, and tells it from the other reasons for which one cannot be opened.

use super::{Reader, Seq, blob, schema};
use anyhow::{Context, Error, Result, ensure};
use rusqlite::ErrorCode::*;
use std::path::Path;

/// The file may be sound, but is not for this version.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Foreign(pub String);

pub fn explain(error: Error, journal: &Path, verb: &str) -> Error {
    let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
    let is_the_machines = matches!(
        code,
        Some(
            PermissionDenied
                | DatabaseBusy
                | DatabaseLocked
                | OutOfMemory
                | ReadOnly
                | SystemIoFailure
                | DiskFull
                | CannotOpen
        )
    );
    let journal = journal.display();
    if is_the_machines || error.is::<std::io::Error>() || error.is::<Foreign>() {
        return error.context(format!("cannot {verb} the journal {journal}"));
    }
    anyhow::anyhow!(
        "the journal {journal} is damaged: {error:#}. It has been left as it is; `allot restore --help` says how to go on"
    )
}

const BLOBS: [(&str, &str); 6] = [
    ("events", "keys"),
    ("events", "data"),
    ("checkpoints", "data"),
    ("environments", "data"),
    ("jobs", "private"),
    ("jobs", "summary"),
];

impl Reader {
    pub(super) fn check_structure(&self) -> Result<()> {
        let verdict: String = self.db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        ensure!(verdict == "ok", "SQLite says: {}", verdict.lines().last().unwrap_or_default());
        Ok(())
    }

    /// Reads all of a journal that nobody writes. Returns the number of its last event.
    pub(super) fn check_all(&mut self) -> Result<Seq> {
        schema::check_format(&self.db)?;
        self.check_structure()?;
        for (table, column) in BLOBS {
            let sql = format!("SELECT rowid, {column} FROM {table} WHERE {column} IS NOT NULL");
            let mut statement = self.db.prepare(&sql)?;
            let mut rows = statement.query([])?;
            while let Some(row) = rows.next()? {
                let id: i64 = row.get(0)?;
                blob::open(row.get_ref(1)?.as_blob()?)
                    .with_context(|| format!("row {id} of {table}"))?;
            }
        }
        Ok(self.replay()?.2)
    }
}
