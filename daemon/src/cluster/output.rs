//! The files that hold tasks' output, in a folder for each job that belongs to the job's user.

use rustix::fs::{Mode, OFlags};
use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stream {
    Out,
    Err,
}

/// One stream of one task. Every attempt appends to the same file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct OutputFile {
    pub group: u16,
    pub index: u32,
    pub stream: Stream,
}

impl OutputFile {
    pub fn name(&self) -> String {
        format!(
            "{}.{}.{}",
            self.group,
            self.index,
            if self.stream == Stream::Out { "out" } else { "err" }
        )
    }

    fn parse(name: &str) -> Option<Self> {
        let mut parts = name.split('.');
        let (group, index) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let file = Self {
            group,
            index,
            stream: if parts.next()? == "out" { Stream::Out } else { Stream::Err },
        };
        (file.name() == name).then_some(file)
    }

    pub fn list(folder: &Path) -> io::Result<Vec<Self>> {
        let entries = unless_short(std::fs::read_dir(folder))?.into_iter().flatten().flatten();
        let mut files: Vec<_> =
            entries.filter_map(|entry| Self::parse(entry.file_name().to_str()?)).collect();
        files.sort_unstable();
        Ok(files)
    }

    /// The user controls the folder, so only a plain file of their own is read on their behalf.
    pub fn open(&self, folder: &Path, uid: u32) -> io::Result<Option<File>> {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let opened = rustix::fs::open(folder.join(self.name()), flags, Mode::empty());
        let is_theirs =
            |file: &File| file.metadata().is_ok_and(|found| found.is_file() && found.uid() == uid);
        Ok(unless_short(opened.map_err(Into::into))?.map(File::from).filter(is_theirs))
    }
}

/// What its owner has removed or closed off counts as absent. What the daemon has no descriptor for
/// is there all the same, so that stays an error.
pub fn unless_short<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if allot_runner::descriptors::is_shortage(&error) => Err(error),
        outcome => Ok(outcome.ok()),
    }
}

pub fn make_folder(folder: &Path, uid: u32) -> io::Result<()> {
    match DirBuilder::new().mode(0o700).create(folder) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => std::os::unix::fs::lchown(folder, Some(uid), None),
    }
}
