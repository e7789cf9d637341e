//! Gives a task its standard output and error. It runs in the child, under that module's rules.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::os::fd::{BorrowedFd, IntoRawFd, OwnedFd, RawFd};

use rustix::fs::{FileType, Mode, OFlags};
use rustix::io::Errno;
use rustix::pipe::PipeFlags;

use super::child::Step;
use super::image::c_string;
use crate::{Exit, Output, descriptors};

pub struct Streams {
    stdout: CString,
    stderr: CString,
    /// For files that the user named: the folders above them, outermost first.
    folders: Option<Vec<CString>>,
    /// The socket of the task's relay.
    pub relay: RawFd,
}

impl Streams {
    pub fn new(output: &Output, relay: RawFd) -> Result<Self, Exit> {
        let folders = || {
            let files = [&output.stdout, &output.stderr].into_iter();
            let above: Vec<_> = files.flat_map(|file| file.ancestors().skip(1)).collect();
            above.into_iter().rev().map(c_string).collect()
        };
        Ok(Self {
            stdout: c_string(&output.stdout)?,
            stderr: c_string(&output.stderr)?,
            folders: output.is_users_own.then(folders).transpose()?,
            relay,
        })
    }

    /// Comes after becoming the user, who may reopen only pipes of their own.
    pub fn connect(&self, umask: Mode) -> Result<(), (Step, Errno)> {
        if let Some(folders) = &self.folders {
            rustix::process::umask(umask);
            for folder in folders {
                // Opening the file tells what is wrong.
                let _ = rustix::fs::mkdir(folder.as_c_str(), Mode::from_raw_mode(0o777));
            }
        }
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
        // SAFETY: it was open at `clone`, and this process keeps it until `exec`.
        let relay = unsafe { BorrowedFd::borrow_raw(self.relay) };
        descriptors::send(relay, &[0], &[reader, file])?;
        Ok(writer)
    }
}

/// The runner's own umask leaves 0600 of the mode.
fn open(path: &CStr) -> Result<BorrowedFd<'static>, Errno> {
    let flags = OFlags::WRONLY | OFlags::APPEND | OFlags::CREATE | OFlags::NOCTTY | OFlags::CLOEXEC;
    rustix::fs::open(path, flags, Mode::from_raw_mode(0o666)).map(until_exec)
}

/// Dropping an `OwnedFd` calls the C library, so this one is left for `exec` to close.
fn until_exec(fd: OwnedFd) -> BorrowedFd<'static> {
    // SAFETY: it is never closed in this program.
    unsafe { BorrowedFd::borrow_raw(fd.into_raw_fd()) }
}
