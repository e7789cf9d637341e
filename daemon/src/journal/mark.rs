//! The number of the last durable event, in a file beside the journal. A journal that has lost its
//! log looks like a sound earlier one, and would run finished jobs again; this tells the two apart.
//! It is never synced, since a number that is too low does no harm.

use super::{Seq, schema};
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

pub const SUFFIX: &str = "-mark";

pub struct Mark(File);

impl Mark {
    pub fn open(journal: &Path) -> io::Result<Self> {
        let path = schema::beside(journal, SUFFIX);
        File::options().write(true).create(true).truncate(false).mode(0o600).open(path).map(Self)
    }

    pub fn set(&self, durable: Seq) {
        self.0.write_all_at(format!("{durable:020}\n").as_bytes(), 0).ok();
    }
}

pub fn read(journal: &Path) -> Seq {
    let text = fs::read_to_string(schema::beside(journal, SUFFIX)).unwrap_or_default();
    text.trim().parse().unwrap_or(0)
}
