//! The process that appends a task's output to its files.
//!
//! A task that held the files itself would empty them with `>/dev/stderr`, so it gets pipes. Each
//! task has a relay of its own, which outlives the runner and alone waits for a slow disk.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{BorrowedFd, OwnedFd};

use nix::sys::signalfd::{SfdFlags, SignalFd};
use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::net::{AddressFamily, RecvFlags, SocketFlags, SocketType};
use rustix::process::{DumpableBehavior, Gid, Signal, Uid};
use syscalls::{Sysno, syscall};

use super::image::Identity;
use crate::descriptors;
use crate::server::process::Process;

/// Tells a relay that its task is gone. A pipe that was handed to an outsider may never close.
pub const FINISH: Signal = Signal::USR1;
/// What a pipe holds, so that a read does not cut a line that was written whole.
const CHUNK: usize = 64 * 1024;

pub struct Relay {
    pub process: Process,
    /// The task sends a pipe and a file for each stream here, and then closes it.
    pub socket: OwnedFd,
}

struct Stream {
    pipe: File,
    file: File,
}

impl Relay {
    pub fn start(identity: Option<&Identity>) -> io::Result<Self> {
        let (family, kind) = (AddressFamily::UNIX, SocketType::SEQPACKET);
        let (socket, inbox) = rustix::net::socketpair(family, kind, SocketFlags::CLOEXEC, None)?;
        let finish = nix::sys::signal::Signal::try_from(FINISH.as_raw())?;
        let finish = SignalFd::with_flags(&finish.into(), SfdFlags::SFD_CLOEXEC)?;
        // SAFETY: the runner has one thread, so the copy may do all that the runner may.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                let outcome = isolate(&inbox, &finish, identity)
                    .and_then(|[inbox, finish]| relay(receive(inbox)?, finish));
                // SAFETY: it ends this process without dropping what is the runner's.
                unsafe { libc::_exit(outcome.is_err().into()) }
            }
            pid => Ok(Self { process: Process::seen_now(pid), socket }),
        }
    }
}

/// Keeps only these two descriptors. Signals stay blocked, so a shutdown's last words are written.
fn isolate(
    inbox: &OwnedFd,
    finish: &SignalFd,
    identity: Option<&Identity>,
) -> io::Result<[BorrowedFd<'static>; 2]> {
    rustix::stdio::dup2_stdin(inbox)?;
    rustix::stdio::dup2_stdout(finish)?;
    // SAFETY: this process neither uses nor drops their owners again.
    unsafe { syscall!(Sysno::close_range, 3, u32::MAX, 0) }
        .map_err(|errno| io::Error::from_raw_os_error(errno.into_raw()))?;
    rustix::thread::set_name(c"allot-output")?;
    if let Some(identity) = identity {
        // It writes with the user's rights and quota. The real id stays, so the user cannot stop it.
        rustix::thread::set_thread_groups(&identity.groups)?;
        rustix::thread::set_thread_res_gid(Gid::ROOT, Gid::from_raw(identity.gid), Gid::ROOT)?;
        rustix::thread::set_thread_res_uid(Uid::ROOT, Uid::from_raw(identity.uid), Uid::ROOT)?;
        // Its memory holds other users' environments.
        rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    }
    Ok([rustix::stdio::stdin(), rustix::stdio::stdout()])
}

fn receive(inbox: BorrowedFd) -> io::Result<Vec<Stream>> {
    let mut streams = Vec::new();
    loop {
        let mut files = Vec::new();
        if descriptors::receive(inbox, &mut [0], &mut files, RecvFlags::empty())? == 0 {
            return Ok(streams);
        }
        let mut files = files.into_iter().map(File::from);
        streams.extend(files.next().zip(files.next()).map(|(pipe, file)| Stream { pipe, file }));
    }
}

fn relay(mut streams: Vec<Stream>, finish: BorrowedFd) -> io::Result<()> {
    let mut buffer = vec![0; CHUNK];
    while !streams.is_empty() {
        let mut fds: Vec<_> = streams.iter().map(|s| PollFd::new(&s.pipe, PollFlags::IN)).collect();
        fds.push(PollFd::new(&finish, PollFlags::IN));
        match rustix::event::poll(&mut fds, None) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let mut ready: Vec<bool> = fds.iter().map(|fd| !fd.revents().is_empty()).collect();
        if ready.pop() == Some(true) {
            return streams.iter_mut().try_for_each(|stream| stream.drain(&mut buffer));
        }
        let mut ready = ready.into_iter();
        streams.retain_mut(|s| ready.next() == Some(false) || s.copy(&mut buffer).is_some());
    }
    Ok(())
}

impl Stream {
    /// How much it took from the pipe, or `None` once that is closed.
    fn copy(&mut self, buffer: &mut [u8]) -> Option<usize> {
        let count = match self.pipe.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Some(0),
            read => read.ok().filter(|count| *count > 0)?,
        };
        // What a full disk refuses is dropped, so that the task goes on.
        let _ = self.file.write_all(&buffer[..count]);
        Some(count)
    }

    /// Takes only what is there now, since an outsider may write for ever.
    fn drain(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        let mut left = rustix::io::ioctl_fionread(&self.pipe)? as usize;
        while left > 0
            && let Some(count @ 1..) = self.copy(buffer)
        {
            left = left.saturating_sub(count);
        }
        Ok(())
    }
}
