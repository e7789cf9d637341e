//! The rolling writer.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::PathBuf;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

use super::{Limits, rolled, tail};

const WRITE_BEHIND_BYTES: u64 = 512 << 10;

/// An unbuffered writer of lines. It rolls between lines, when the file is full or was last
/// written on an earlier day (UTC), and prunes only the files that it rolled.
pub struct RollingFile {
    path: PathBuf,
    limits: Limits,
    header: Vec<u8>,
    exclusive: bool,
    /// Absent before the first write and after a failed one.
    file: Option<File>,
    within_line: bool,
}

impl RollingFile {
    /// Creates nothing until [`open`](Self::open) or the first write.
    pub fn new(path: impl Into<PathBuf>, limits: Limits) -> Self {
        let path = path.into();
        Self { path, limits, header: Vec::new(), exclusive: false, file: None, within_line: false }
    }

    /// Starts each file with these lines.
    pub fn with_header(self, header: impl Into<Vec<u8>>) -> Self {
        Self { header: header.into(), ..self }
    }

    pub(super) fn exclusive(self) -> Self {
        Self { exclusive: true, ..self }
    }

    /// Opens the file now, so that a bad path shows early.
    pub fn open(mut self) -> io::Result<Self> {
        self.file = Some(self.open_current().map_err(|error| self.with_path(error))?);
        Ok(self)
    }

    /// Makes all that was written durable.
    pub fn sync(&self) -> io::Result<()> {
        self.file.as_ref().map_or(Ok(()), File::sync_data).map_err(|error| self.with_path(error))
    }

    /// Searches the lines of this file and then of the rolled ones, newest first.
    pub(super) fn find_backwards<T>(
        &self,
        mut find: impl FnMut(&[u8]) -> Option<T>,
    ) -> io::Result<Option<T>> {
        let rolled = rolled::newest_first(&self.path)?;
        for path in [&self.path].into_iter().chain(rolled.iter().map(|file| &file.path)) {
            if let Some(found) = tail::find_backwards(&File::open(path)?, &mut find)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn open_current(&self) -> io::Result<File> {
        let folder = rolled::folder_of(&self.path);
        DirBuilder::new().recursive(true).mode(0o750).create(folder)?;
        let mut options = OpenOptions::new();
        let mut file = options.read(true).append(true).create(true).mode(0o640).open(&self.path)?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        if self.exclusive {
            file.try_lock().map_err(|error| match error {
                TryLockError::WouldBlock => io::Error::other("another sink writes to this file"),
                TryLockError::Error(error) => error,
            })?;
        }
        tail::cut_torn_line(&file)?;
        if file.metadata()?.len() == 0 {
            file.write_all(&self.header)?;
            File::open(folder)?.sync_all()?;
        }
        rolled::prune(&self.path, self.limits.max_total - self.limits.max_size)?;
        Ok(file)
    }

    /// The open file, or a new one where someone has moved or removed it.
    fn take_current(&mut self) -> io::Result<(File, Metadata)> {
        if let Some(file) = self.file.take() {
            let ours = file.metadata()?;
            let identity = |file: &Metadata| (file.dev(), file.ino());
            if fs::metadata(&self.path).is_ok_and(|named| identity(&named) == identity(&ours)) {
                return Ok((file, ours));
            }
        }
        let file = self.open_current()?;
        let metadata = file.metadata()?;
        Ok((file, metadata))
    }

    fn roll(&self, full: File, day: Date) -> io::Result<File> {
        full.sync_data()?;
        let newest = rolled::newest_first(&self.path)?.first().map_or(0, |file| file.number);
        fs::rename(&self.path, rolled::path_of(&self.path, day, newest.saturating_add(1)))?;
        self.open_current()
    }

    fn write_what_fits(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (mut file, metadata) = self.take_current()?;
        let (mut size, header) = (metadata.len(), self.header.len() as u64);
        let day = day_of(Timestamp::from_second(metadata.mtime()).unwrap_or_default());
        let first_line = bytes.iter().position(is_newline).map_or(bytes.len(), |end| end + 1);
        let is_due =
            size + first_line as u64 > self.limits.max_size || day < day_of(Timestamp::now());
        if is_due && size > header && !self.within_line {
            (file, size) = (self.roll(file, day)?, header);
        }
        let room = usize::try_from(self.limits.max_size.saturating_sub(size)).unwrap_or(usize::MAX);
        let length = if bytes.len() <= room {
            bytes.len()
        } else {
            bytes[..room].iter().rposition(is_newline).map_or(first_line, |end| end + 1)
        };
        file.write_all(&bytes[..length])?;
        if (size + length as u64) / WRITE_BEHIND_BYTES > size / WRITE_BEHIND_BYTES {
            // Linux starts to write them out. One large sync would hold up the journal's.
            rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed).ok();
        }
        self.within_line = !bytes[..length].ends_with(b"\n");
        self.file = Some(file);
        Ok(length)
    }

    fn with_path(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("{}: {error}", self.path.display()))
    }
}

impl Write for RollingFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.is_empty() {
            return Ok(0);
        }
        self.write_what_fits(bytes).map_err(|error| self.with_path(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn is_newline(byte: &u8) -> bool {
    *byte == b'\n'
}

fn day_of(time: Timestamp) -> Date {
    Offset::UTC.to_datetime(time).date()
}
