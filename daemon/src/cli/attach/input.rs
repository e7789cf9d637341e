//! Standard input, as a pipe for a task.

use super::Source;
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags};
use rustix::fs::{FileType, SeekFrom};
use rustix::io::Errno;
use rustix::stdio::{stdin, stdout};
use rustix::termios::{LocalModes, isatty, tcgetattr, tcgetpgrp};
use std::io::{self, PipeWriter, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

const CHUNK_BYTES: usize = 64 << 10;
/// Nothing tells a process that the terminal is its own again.
const TERMINAL_PAUSE: Duration = Duration::from_millis(100);

/// A pipe is handed over as it is. Anything else is copied into one.
pub struct Input {
    reader: OwnedFd,
    writer: Mutex<Option<PipeWriter>>,
    /// For a file: how far the task's pipe has been filled. The file's own position does not move.
    position: Option<Mutex<u64>>,
}

fn is_in_background() -> bool {
    tcgetpgrp(stdin()).is_ok_and(|group| group != rustix::process::getpgrp())
}

/// In `allot run … | less` the keys are the pager's, which shows by its taking them one by one.
fn is_anothers_terminal() -> bool {
    let is_raw = tcgetattr(stdin()).is_ok_and(|it| !it.local_modes.contains(LocalModes::ICANON));
    is_in_background() || is_raw && !isatty(stdout())
}

fn wait_for(file: BorrowedFd, what: PollFlags) {
    rustix::event::poll(&mut [PollFd::new(&file, what)], None).ok();
}

/// Until either end is closed. Either may be non-blocking.
pub fn copy(from: impl AsFd, to: impl AsFd) {
    let mut buffer = vec![0; CHUNK_BYTES];
    while let Ok(count @ 1..) = read(from.as_fd(), &mut buffer)
        && write(to.as_fd(), &buffer[..count]).is_ok()
    {}
}

pub fn read(from: BorrowedFd, buffer: &mut [u8]) -> rustix::io::Result<usize> {
    loop {
        match rustix::io::read(from, &mut *buffer) {
            Err(Errno::AGAIN | Errno::INTR) => wait_for(from, PollFlags::IN),
            outcome => return outcome,
        }
    }
}

pub fn write(to: BorrowedFd, mut bytes: &[u8]) -> rustix::io::Result<()> {
    while !bytes.is_empty() {
        match rustix::io::write(to, bytes) {
            Err(Errno::AGAIN | Errno::INTR) => wait_for(to, PollFlags::OUT),
            written => bytes = &bytes[written?..],
        }
    }
    Ok(())
}

impl Input {
    /// `None` where there is nothing to read: `/dev/null`, or the terminal of a background process.
    pub fn open() -> io::Result<Option<Self>> {
        let stat = rustix::fs::fstat(stdin())?;
        let kind = FileType::from_raw_mode(stat.st_mode);
        let is_null = kind.is_char_device() && stat.st_rdev == rustix::fs::makedev(1, 3);
        if is_null || is_in_background() {
            return Ok(None);
        }
        if kind.is_fifo() {
            let reader = stdin().try_clone_to_owned()?;
            return Ok(Some(Self { reader, writer: None.into(), position: None }));
        }
        let (reader, writer) = io::pipe()?;
        let position = rustix::fs::tell(stdin()).ok().filter(|_| kind.is_file()).map(Mutex::new);
        Ok(Some(Self { reader: reader.into(), writer: Some(writer).into(), position }))
    }

    /// One that is at its end.
    pub fn empty() -> io::Result<Self> {
        Ok(Self { reader: io::pipe()?.0.into(), writer: None.into(), position: None })
    }

    fn feed_file(position: &Mutex<u64>, mut pipe: PipeWriter) -> io::Result<()> {
        rustix::io::ioctl_fionbio(&pipe, true)?;
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            wait_for(pipe.as_fd(), PollFlags::OUT);
            let mut position = position.lock();
            let count = rustix::io::pread(stdin(), &mut buffer, *position)?;
            match pipe.write(&buffer[..count]) {
                Ok(0) => return Ok(()),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                written => *position += written? as u64,
            }
        }
    }

    fn feed_terminal(mut pipe: PipeWriter) -> io::Result<()> {
        // Reading from the background then fails, and does not suspend this process.
        nix::sys::signal::SigSet::from(nix::sys::signal::SIGTTIN).thread_block()?;
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            wait_for(stdin(), PollFlags::IN);
            let read = (!is_anothers_terminal()).then(|| read(stdin(), &mut buffer));
            match read.filter(|read| read.is_ok() || !is_in_background()).transpose()? {
                None => std::thread::sleep(TERMINAL_PAUSE),
                Some(0) => return Ok(()),
                Some(count) => pipe.write_all(&buffer[..count])?,
            }
        }
    }
}

impl Source for Input {
    const IS_TERMINAL: bool = false;

    fn file(&self) -> io::Result<OwnedFd> {
        self.reader.try_clone()
    }

    fn begin(self: &Arc<Self>) {
        let (input, Some(pipe)) = (self.clone(), self.writer.lock().take()) else { return };
        std::thread::spawn(move || match &input.position {
            Some(position) => drop(Self::feed_file(position, pipe)),
            None if isatty(stdin()) => drop(Self::feed_terminal(pipe)),
            None => copy(stdin(), pipe),
        });
    }

    /// What the task did not read of a file is left for the next command, as in a `while read` loop.
    fn finish(&self) {
        if let Some(position) = self.position.as_ref().map(Mutex::lock) {
            let unread = rustix::io::ioctl_fionread(&self.reader).unwrap_or(0);
            rustix::fs::seek(stdin(), SeekFrom::Start(position.saturating_sub(unread))).ok();
        }
    }
}
