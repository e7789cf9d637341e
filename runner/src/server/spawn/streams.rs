//! Gives a task its standard output and error. It runs in the child, under that module's rules.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::io::IoSlice;
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, IntoRawFd, OwnedFd, RawFd};

use rustix::fs::{FileType, Mode, OFlags};
use rustix::io::Errno;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use rustix::pipe::PipeFlags;

use super::child::Step;

pub struct Streams {
    pub stdout: CString,
    pub stderr: CString,
    /// The socket of the task's relay.
    pub relay: RawFd,
}

impl Streams {
    /// Comes after becoming the user, who may reopen only pipes of their own.
    pub fn connect(&self) -> Result<(), (Step, Errno)> {
        let stdout = open(&self.stdout).map_err(|errno| (Step::OpenStdout, errno))?;
        let stderr = open(&self.stderr).map_err(|errno| (Step::OpenStderr, errno))?;
        self.redirect(stdout, stderr).map_err(|errno| (Step::Relay, errno))
    }

    fn redirect(&self, stdout: BorrowedFd, stderr: BorrowedFd) -> Result<(), Errno> {
        let id = |file| rustix::fs::fstat(file).map(|stat| (stat.st_dev, stat.st_ino));
        let first = self.way_to(stdout)?;
        // Only one pipe keeps the two streams in order.
        let second = if id(stdout)? == id(stderr)? { first } else { self.way_to(stderr)? };
        rustix::stdio::dup2_stdout(first)?;
        rustix::stdio::dup2_stderr(second)
    }

    /// A pipe through the relay, or the file itself if it is of a kind that cannot be emptied.
    fn way_to<'a>(&self, file: BorrowedFd<'a>) -> Result<BorrowedFd<'a>, Errno> {
        if FileType::from_raw_mode(rustix::fs::fstat(file)?.st_mode) != FileType::RegularFile {
            return Ok(file);
        }
        let (reader, writer) = rustix::pipe::pipe_with(PipeFlags::CLOEXEC)?;
        let (reader, writer) = (until_exec(reader), until_exec(writer));
        // The task can reopen its pipe for reading, and take what the relay was woken for.
        rustix::fs::fcntl_setfl(reader, OFlags::NONBLOCK)?;
        let fds = [reader, file];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&fds));
        // SAFETY: it was open at `clone`, and this process keeps it until `exec`.
        let relay = unsafe { BorrowedFd::borrow_raw(self.relay) };
        rustix::net::sendmsg(relay, &[IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL)?;
        Ok(writer)
    }
}

fn open(path: &CStr) -> Result<BorrowedFd<'static>, Errno> {
    let flags = OFlags::WRONLY | OFlags::APPEND | OFlags::CREATE | OFlags::NOCTTY | OFlags::CLOEXEC;
    rustix::fs::open(path, flags, Mode::RUSR | Mode::WUSR).map(until_exec)
}

/// Dropping an `OwnedFd` calls the C library, so this one is left for `exec` to close.
fn until_exec(fd: OwnedFd) -> BorrowedFd<'static> {
    // SAFETY: it is never closed in this program.
    unsafe { BorrowedFd::borrow_raw(fd.into_raw_fd()) }
}
