//! Copies of the journal, and putting one in its place.

use super::{Reader, Seq, damage, mark, schema};
use crate::state_dir::StateDir;
use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

impl StateDir {
    /// It exists from a restore until the daemon has made up for what the backup does not know.
    pub fn restored_note(&self) -> PathBuf {
        schema::beside(&self.journal(), "-restored")
    }
}

/// A copy as of one moment, checked whole and durable, with the number of its last event.
fn copy(journal: &Path, folder: &Path) -> Result<(NamedTempFile, Seq)> {
    File::open(journal).with_context(|| format!("cannot read {}", journal.display()))?;
    let copy = NamedTempFile::with_prefix_in("journal-draft-", folder)
        .with_context(|| format!("cannot write in {}", folder.display()))?;
    let fill = || {
        let source = schema::open_to_read(journal)?;
        schema::check_format(&source)?;
        source.execute("VACUUM INTO CAST(? AS TEXT)", [copy.path().as_os_str().as_bytes()])?;
        Reader::open(copy.path())?.check_all()
    };
    let last = fill().map_err(|error| damage::explain(error, journal, "copy"))?;
    copy.as_file().sync_all()?;
    Ok((copy, last))
}

/// The daemon may be running. Returns the number of the last event in the copy.
pub fn back_up(state_dir: &StateDir, file: &Path) -> Result<Seq> {
    let file = std::path::absolute(file)?;
    ensure!(!file.exists(), "{} exists, and a backup replaces nothing", file.display());
    let folder = file.parent().unwrap_or(&file);
    let (copy, last) = copy(&state_dir.journal(), folder)?;
    copy.persist_noclobber(&file)?;
    File::open(folder)?.sync_all()?;
    Ok(last)
}

/// Without a backup the journal starts empty. Returns the number of its last event, and the folder
/// that now holds the one that was there.
pub fn restore(state_dir: StateDir, backup: Option<&Path>) -> Result<(Seq, PathBuf)> {
    let (state_dir, _lock) = state_dir.claim().context("stop the daemon first")?;
    let (folder, journal) = (state_dir.path(), state_dir.journal());
    let copy = backup.map(|backup| copy(backup, folder)).transpose()?;
    let aside = tempfile::TempDir::with_prefix_in("replaced-", folder)?.keep();
    File::create(state_dir.restored_note())?;
    // The mark goes last, so that no daemon starts on half of this. The sinks' cursors count the
    // old journal's events.
    let set_aside =
        |path: PathBuf| match fs::rename(&path, aside.join(path.file_name().unwrap_or_default())) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            outcome => outcome.with_context(|| format!("cannot move {}", path.display())),
        };
    set_aside(folder.join("sinks"))?;
    ["", "-wal", "-shm"]
        .into_iter()
        .try_for_each(|suffix| set_aside(schema::beside(&journal, suffix)))?;
    let last = copy.map(|(copy, last)| copy.persist(&journal).map(|_| last)).transpose()?;
    set_aside(schema::beside(&journal, mark::SUFFIX))?;
    File::open(folder)?.sync_all()?;
    Ok((last.unwrap_or(0), aside))
}
