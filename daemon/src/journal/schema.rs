use super::damage::Foreign;
use anyhow::{Context, Result, ensure};
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, OpenFlags};
use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Events, checkpoints and summaries are stored by position, so a change to any of their types
/// needs a new version and a migration.
const VERSION: u32 = 1;
const APPLICATION_ID: u32 = u32::from_be_bytes(*b"alot");

const TABLES: &str = "
CREATE TABLE events (
    first_seq INTEGER PRIMARY KEY, last_seq INTEGER NOT NULL, last_time INTEGER NOT NULL,
    resources TEXT NOT NULL, keys BLOB, data BLOB NOT NULL);
CREATE INDEX pages_by_time ON events (last_time) WHERE keys IS NOT NULL;
CREATE TABLE cluster (kind TEXT NOT NULL);
CREATE TABLE names (space INTEGER, id INTEGER, name TEXT NOT NULL, PRIMARY KEY (space, id)) WITHOUT ROWID;
CREATE TABLE checkpoints (seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE environments (id INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, data BLOB NOT NULL);
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY, first_seq INTEGER NOT NULL, submitted INTEGER NOT NULL,
    name TEXT NOT NULL, user TEXT NOT NULL, queue TEXT NOT NULL,
    environment INTEGER NOT NULL, private BLOB NOT NULL,
    last_seq INTEGER, finished INTEGER, state TEXT, summary BLOB, output_bytes INTEGER,
    client INTEGER, peak_memory INTEGER, cpu_micros INTEGER, cut_outputs INTEGER NOT NULL DEFAULT 0);
CREATE INDEX attached_jobs ON jobs (id) WHERE client IS NOT NULL AND finished IS NULL;
";

fn connect(path: &Path, access: OpenFlags) -> Result<Connection> {
    let db = Connection::open_with_flags(path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    db.busy_timeout(Duration::from_secs(10))?;
    db.pragma_update(None, "cache_size", -512)?;
    Ok(db)
}

pub fn open_to_read(path: &Path) -> Result<Connection> {
    connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
        .with_context(|| format!("cannot read the journal {}", path.display()))
}

/// One of the files that go with the journal, such as SQLite's `-wal`.
pub fn beside(journal: &Path, suffix: &str) -> PathBuf {
    let mut path = journal.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

pub fn check_format(db: &Connection) -> Result<()> {
    let pragma = |name| db.pragma_query_value(None, name, |row| row.get::<_, u32>(0));
    ensure!(
        pragma("application_id")? == APPLICATION_ID,
        Foreign("it is not a journal of allot".into())
    );
    let version = pragma("user_version")?;
    ensure!(
        version == VERSION,
        Foreign(format!(
            "it has format {version}, from a newer allot; this one reads format {VERSION}"
        ))
    );
    Ok(())
}

/// From now on, closing moves the log into the main file.
pub fn trust(db: &Connection) -> Result<()> {
    Ok(db.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false).map(drop)?)
}

/// Opening and closing leave an existing file as it is, until [`trust`] is called.
pub fn open_to_write(path: &Path) -> Result<Connection> {
    if !path.exists() {
        // SQLite gives its other files the mode of this one.
        File::options().create_new(true).write(true).mode(0o600).open(path)?;
    }
    let db = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    db.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    if db.query_row("SELECT count(*) = 0 FROM sqlite_schema", [], |row| row.get(0))? {
        db.pragma_update(None, "auto_vacuum", "incremental")?;
        db.execute_batch(&format!("BEGIN; {TABLES} PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION}; COMMIT;"))?;
    }
    check_format(&db)?;
    db.pragma_update(None, "journal_mode", "wal")?;
    // A commit only writes. The syncer makes it durable, on its own thread.
    db.pragma_update(None, "synchronous", "normal")?;
    db.pragma_update(None, "journal_size_limit", 40 << 20)?;
    Ok(db)
}
