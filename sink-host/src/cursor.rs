//! A sink's durable cursor: the last event that it has flushed.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

const FOLDER: &str = "sinks";

/// The right to move one sink's cursor.
pub struct CursorLock(File);

impl CursorLock {
    /// Waits until any earlier host of this sink has gone.
    pub fn acquire(state_dir: &Path, sink: &str) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(state_dir.join(FOLDER))?;
        let mut options = File::options();
        options.write(true).create(true).truncate(false).mode(0o600);
        let file = options.open(path(state_dir, sink))?;
        file.lock()?;
        Ok(Self(file))
    }

    /// One write of fixed width within one sector, so a crash leaves the old value or the new.
    pub fn store(&self, seq: u64) -> io::Result<()> {
        self.0.write_all_at(format!("{seq:020}\n").as_bytes(), 0)?;
        self.0.sync_data()
    }
}

/// A missing or damaged cursor reads as none, which repeats events rather than loses them.
pub fn read(state_dir: &Path, sink: &str) -> Option<u64> {
    fs::read_to_string(path(state_dir, sink)).ok()?.lines().next()?.parse().ok()
}

fn path(state_dir: &Path, sink: &str) -> PathBuf {
    state_dir.join(FOLDER).join(format!("{sink}.cursor"))
}
