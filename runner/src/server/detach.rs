//! Sheds what the runner inherited from the daemon, so that tasks inherit none of it.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use rustix::fs::Mode;
use syscalls::{Sysno, syscall};

/// The kernel's, which is smaller than the C library's.
pub const SIGNAL_SET_SIZE: usize = 8;

/// All signals are blocked and have their default action. These two are read.
pub struct Signals {
    child: SignalFd,
    termination: SignalFd,
}

impl Signals {
    pub fn fds(&self) -> [BorrowedFd<'_>; 2] {
        [self.child.as_fd(), self.termination.as_fd()]
    }

    pub fn take_child(&self) {
        let _ = self.child.read_signal();
    }

    pub fn take_termination(&self) -> bool {
        matches!(self.termination.read_signal(), Ok(Some(_)))
    }
}

pub fn detach() -> io::Result<Signals> {
    SigSet::all().thread_block()?;
    // It fails only for a runner started by hand from a shell, which may as well stay there.
    let _ = rustix::process::setsid();
    rustix::process::umask(Mode::from_raw_mode(0o077));
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    rustix::thread::set_name(c"allot-runner")?;

    // SAFETY: `serve` is called before this process opens anything, so nothing owns these.
    if let Err(errno) = unsafe { syscall!(Sysno::close_range, 3, u32::MAX, 0) } {
        return Err(io::Error::other(format!("running tasks needs Linux 5.9 or later: {errno}")));
    }
    // The C library refuses to reset its own two signals, though its `posix_spawn` ignores them.
    let default_action = [0_u64; 4];
    for signal in 1..=SIGNAL_SET_SIZE * 8 {
        // SAFETY: all zeros is the default action, and the array is as large as the kernel's struct.
        let _ = unsafe {
            syscall!(Sysno::rt_sigaction, signal, default_action.as_ptr(), 0, SIGNAL_SET_SIZE)
        };
    }

    let flags = SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK;
    let open = |signal: Signal| SignalFd::with_flags(&signal.into(), flags);
    Ok(Signals { child: open(Signal::SIGCHLD)?, termination: open(Signal::SIGTERM)? })
}

/// Points the standard streams at `/dev/null`, which is then what tasks start with.
pub fn silence() -> io::Result<()> {
    let null = File::options().write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(&null)?;
    Ok(rustix::stdio::dup2_stderr(&null)?)
}
