//! A drop-in plugin's file: its name, the checks that it must pass, and its private copy.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rustix::fs::{MemfdFlags, Mode, OFlags};

const PREFIX: &str = "liballot_sink_";
const SUFFIX: &str = ".so";
const MAX_BYTES: u64 = 1 << 30;

pub fn path_of(plugin_dir: &Path, plugin: &str) -> PathBuf {
    plugin_dir.join(format!("{PREFIX}{plugin}{SUFFIX}"))
}

/// The plugin that a file would be: `jsonl` for `liballot_sink_jsonl.so` and for `jsonl.so`.
pub fn plugin_name(path: &Path) -> Option<&str> {
    let stem = path.file_name()?.to_str()?.strip_suffix(SUFFIX)?;
    Some(stem.strip_prefix(PREFIX).unwrap_or(stem)).filter(|name| !name.starts_with('.'))
}

/// Changes whenever a file's content, owner or mode does.
#[derive(Clone, Copy, PartialEq)]
pub struct Fingerprint([u64; 3], [i64; 2]);

impl From<&Metadata> for Fingerprint {
    fn from(file: &Metadata) -> Self {
        Self([file.dev(), file.ino(), file.len()], [file.ctime(), file.ctime_nsec()])
    }
}

/// Copies a plugin into memory. Hosts load only such copies, so overwriting the file in place
/// cannot crash them, and a restart finds the version that was running.
pub fn private_copy(path: &Path) -> Result<File> {
    // Without NONBLOCK, opening a named pipe would wait for a writer.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut original = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let before = original.metadata()?;
    ensure!(before.is_file(), "it is not a regular file");
    ensure!(before.len() <= MAX_BYTES, "it is larger than 1 GiB");
    ensure!(before.mode() & 0o022 == 0, "it is writable by other users; run `chmod go-w` on it");
    ensure!(
        [0, rustix::process::geteuid().as_raw()].contains(&before.uid()),
        "it is writable by another user, its owner; give it to root or to the daemon's user"
    );
    let mut copy = File::from(rustix::fs::memfd_create("allot-plugin", MemfdFlags::CLOEXEC)?);
    let length = io::copy(&mut original, &mut copy)?;
    let is_unchanged = Fingerprint::from(&before) == Fingerprint::from(&original.metadata()?);
    ensure!(is_unchanged, "it is still being written");
    ensure_whole(&copy, length)?;
    Ok(copy)
}

/// A library that lacks only its end may still load, so look for the table of sections, which
/// linkers write last.
fn ensure_whole(library: &File, length: u64) -> Result<()> {
    const ELF_64_MAGIC: [u8; 5] = *b"\x7fELF\x02";
    const TABLE_OFFSET: u64 = 0x28;
    const ENTRY_SIZE: u64 = 0x3a;
    const ENTRY_COUNT: u64 = 0x3c;

    fn field<const N: usize>(library: &File, offset: u64) -> [u8; N] {
        let mut bytes = [0; N];
        library.read_exact_at(&mut bytes, offset).map_or([0xff; N], |()| bytes)
    }

    ensure!(length > 0, "it is empty");
    ensure!(field(library, 0) == ELF_64_MAGIC, "it is not a 64-bit shared library");
    let short = |offset| u64::from(u16::from_ne_bytes(field(library, offset)));
    let table_start = u64::from_ne_bytes(field(library, TABLE_OFFSET));
    let table_end = table_start.saturating_add(short(ENTRY_SIZE) * short(ENTRY_COUNT));
    ensure!(table_end <= length, "it is truncated, at {length} bytes");
    Ok(())
}
