//! The files that a rolling file has left behind, named `<name>.<day>.<number>`.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use jiff::civil::Date;

pub struct Rolled {
    pub path: PathBuf,
    pub number: u64,
    size: u64,
}

pub fn path_of(current: &Path, day: Date, number: u64) -> PathBuf {
    current.with_added_extension(format!("{day}.{number:06}"))
}

pub fn folder_of(current: &Path) -> &Path {
    current.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn newest_first(current: &Path) -> io::Result<Vec<Rolled>> {
    let mut rolled = Vec::new();
    for entry in fs::read_dir(folder_of(current))? {
        let entry = entry?;
        if let Some(number) = number_of(current, &entry.path())
            && let Ok(metadata) = entry.metadata()
            && metadata.is_file()
        {
            rolled.push(Rolled { path: entry.path(), number, size: metadata.len() });
        }
    }
    rolled.sort_by_key(|file| std::cmp::Reverse(file.number));
    Ok(rolled)
}

/// Only a name that `path_of` gives is ours.
fn number_of(current: &Path, other: &Path) -> Option<u64> {
    let number = other.extension()?.to_str()?.parse().ok()?;
    let day = other.with_extension("").extension()?.to_str()?.parse().ok()?;
    (path_of(current, day, number).file_name() == other.file_name()).then_some(number)
}

/// Removes the oldest files until the rest fit in `room` bytes.
pub fn prune(current: &Path, room: u64) -> io::Result<()> {
    let mut total = 0;
    for file in newest_first(current)? {
        total += file.size;
        if total > room {
            fs::remove_file(file.path)?;
        }
    }
    Ok(())
}
