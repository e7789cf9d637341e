//! The process that appends a task's output to its files.
//!
//! A task that held the files itself would empty them with `>/dev/stderr`, so it gets pipes. Each
//! task has a relay of its own, which outlives the runner and alone waits for a slow disk.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{BorrowedFd, OwnedFd};

use nix::sys::signal::SigSet;
use nix::sys::signalfd::{SfdFlags, SignalFd};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::net::{AddressFamily, RecvFlags, SocketFlags, SocketType};
use rustix::process::{DumpableBehavior, Gid, Resource, Signal, Uid};
use syscalls::{Sysno, syscall};

use super::bounds::Bounds;
use super::image::Image;
use super::spool::Spool;
use crate::descriptors;
use crate::protocol::Start;
use crate::server::process::Process;

/// Tells a relay that its task is gone. A pipe that was handed to an outsider may never close.
pub const FINISH: Signal = Signal::USR1;
/// The same, and it is to wait for room on the disk no longer.
pub const GIVE_UP: Signal = Signal::USR2;
/// How often a full disk is tried.
const RETRY: Timespec = Timespec { tv_sec: 0, tv_nsec: 250_000_000 };
/// What a pipe holds, so that a read does not cut a line that was written whole.
const CHUNK: usize = 64 * 1024;

pub struct Relay {
    pub process: Process,
    /// The task sends a pipe and a file for each stream here, and then closes it.
    pub socket: OwnedFd,
}

struct Stream {
    /// Until it is closed, or the task is gone.
    pipe: Option<File>,
    spool: Spool,
}

impl Relay {
    pub fn start(start: &Start, image: &Image) -> io::Result<Self> {
        let bounds = Bounds::of(start, image)?;
        let (family, kind) = (AddressFamily::UNIX, SocketType::SEQPACKET);
        let (socket, inbox) = rustix::net::socketpair(family, kind, SocketFlags::CLOEXEC, None)?;
        let orders = [FINISH, GIVE_UP]
            .into_iter()
            .map(|order| nix::sys::signal::Signal::try_from(order.as_raw()));
        let orders =
            SignalFd::with_flags(&orders.collect::<Result<SigSet, _>>()?, SfdFlags::SFD_CLOEXEC)?;
        // SAFETY: the runner has one thread, so the copy may do all that the runner may.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                let outcome = isolate(&inbox, &orders, image)
                    .and_then(|[inbox, orders]| relay(receive(inbox, bounds)?, orders));
                // SAFETY: it ends this process without dropping what is the runner's.
                unsafe { libc::_exit((!outcome.unwrap_or(false)).into()) }
            }
            pid => Ok(Self { process: Process::seen_now(pid), socket }),
        }
    }
}

/// Keeps only these two descriptors. Signals stay blocked, so a shutdown's last words are written.
fn isolate(
    inbox: &OwnedFd,
    orders: &SignalFd,
    image: &Image,
) -> io::Result<[BorrowedFd<'static>; 2]> {
    rustix::stdio::dup2_stdin(inbox)?;
    rustix::stdio::dup2_stdout(orders)?;
    // SAFETY: this process neither uses nor drops their owners again.
    unsafe { syscall!(Sysno::close_range, 3, u32::MAX, 0) }
        .map_err(|errno| io::Error::from_raw_os_error(errno.into_raw()))?;
    rustix::thread::set_name(c"allot-output")?;
    for &(resource, limit) in image.limits.iter().filter(|(it, _)| *it == Resource::Fsize) {
        rustix::process::setrlimit(resource, limit)?;
    }
    if let Some(identity) = &image.identity {
        // It writes with the user's rights and quota. The real id stays, so the user cannot stop it.
        rustix::thread::set_thread_groups(&identity.groups)?;
        rustix::thread::set_thread_res_gid(Gid::ROOT, Gid::from_raw(identity.gid), Gid::ROOT)?;
        rustix::thread::set_thread_res_uid(Uid::ROOT, Uid::from_raw(identity.uid), Uid::ROOT)?;
        // Its memory holds other users' environments.
        rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    }
    Ok([rustix::stdio::stdin(), rustix::stdio::stdout()])
}

fn receive(inbox: BorrowedFd, bounds: Bounds) -> io::Result<Vec<Stream>> {
    let mut streams = Vec::new();
    loop {
        let mut files = Vec::new();
        if descriptors::receive(inbox, &mut [0], &mut files, RecvFlags::empty())? == 0 {
            return Ok(streams);
        }
        let mut files = files.into_iter().map(File::from);
        streams.extend(
            files.next().zip(files.next()).map(|(pipe, file)| Stream {
                pipe: Some(pipe),
                spool: Spool::new(bounds.on(file)),
            }),
        );
    }
}

/// Returns whether all was written.
fn relay(mut streams: Vec<Stream>, orders: BorrowedFd) -> io::Result<bool> {
    let mut buffer = vec![0; CHUNK];
    while streams.iter().any(|stream| stream.pipe.is_some() || stream.spool.is_waiting()) {
        let (ready, has_order) = wait(&streams, orders)?;
        let order = has_order.then(|| read_order(orders)).transpose()?;
        for (at, stream) in streams.iter_mut().enumerate() {
            if order.is_some() {
                stream.drain(&mut buffer)?;
            } else if ready.contains(&at) {
                stream.copy(&mut buffer);
            }
            stream.spool.retry();
        }
        if order == Some(GIVE_UP.as_raw()) {
            break;
        }
    }
    Ok(streams.iter().all(|stream| stream.spool.is_whole()))
}

/// The streams that can be read, and whether an order has come.
fn wait(streams: &[Stream], orders: BorrowedFd) -> io::Result<(Vec<usize>, bool)> {
    let with_room = streams.iter().enumerate().filter(|(_, stream)| stream.spool.has_room());
    let (places, mut fds): (Vec<_>, Vec<_>) = with_room
        .filter_map(|(at, stream)| Some((at, PollFd::new(stream.pipe.as_ref()?, PollFlags::IN))))
        .unzip();
    fds.push(PollFd::new(&orders, PollFlags::IN));
    let timeout = streams.iter().any(|stream| stream.spool.is_waiting()).then_some(&RETRY);
    match rustix::event::poll(&mut fds, timeout) {
        Ok(_) | Err(Errno::INTR) => {}
        Err(error) => return Err(error.into()),
    }
    let is_ready = |fd: &PollFd| !fd.revents().is_empty();
    let ready = places.into_iter().zip(&fds).filter(|(_, fd)| is_ready(fd)).map(|(at, _)| at);
    Ok((ready.collect(), fds.last().is_some_and(is_ready)))
}

/// The signal's number, with which the kernel's record begins.
fn read_order(orders: BorrowedFd) -> io::Result<i32> {
    let mut record = [0; size_of::<libc::signalfd_siginfo>()];
    rustix::io::read(orders, &mut record)?;
    Ok(record.first_chunk().map_or(0, |number| i32::from_ne_bytes(*number)))
}

impl Stream {
    /// Returns how much it took from the pipe.
    fn copy(&mut self, buffer: &mut [u8]) -> usize {
        match self.pipe.as_mut().map(|pipe| pipe.read(buffer)) {
            Some(Ok(count @ 1..)) => {
                self.spool.write(&buffer[..count]);
                return count;
            }
            Some(Err(error)) if error.kind() == io::ErrorKind::WouldBlock => {}
            _ => self.pipe = None,
        }
        0
    }

    /// Takes only what is there now, since an outsider may write for ever.
    fn drain(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        let mut left = self.pipe.as_ref().map_or(Ok(0), rustix::io::ioctl_fionread)? as usize;
        while left > 0
            && let count @ 1.. = self.copy(buffer)
        {
            left = left.saturating_sub(count);
        }
        self.pipe = None;
        Ok(())
    }
}
