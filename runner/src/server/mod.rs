//! The runner's process: one thread that waits in one `poll`, and never for a task.

mod cgroups;
mod daemon;
mod detach;
mod devices;
mod ending;
mod ledger;
mod notice;
mod process;
mod shortage;
mod spawn;
mod tasks;
mod usage;

use std::fs::{self, File, Permissions, TryLockError};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;

use self::daemon::Daemon;
use self::detach::Signals;
pub use self::process::Process;
pub use self::spawn::public_cause;
use self::tasks::Tasks;
pub use self::usage::measure;
use crate::protocol::SOCKET;

/// How long a new runner waits for the daemon that started it.
const FIRST_CONNECTION: Duration = Duration::from_secs(10);

/// Runs the runner of `dir` until it has neither daemon nor tasks, or returns at once if `dir` has
/// one. Call it first thing in a process of its own: it closes every open file, and there must be
/// no other thread. Print an error to standard error, where the client reads it.
pub fn serve(dir: &Path) -> io::Result<()> {
    let signals = detach::detach()?;
    std::env::set_current_dir(dir)?;
    // A task that is being started shares this lock until it has recorded itself, so the next
    // runner reads a complete ledger.
    let lock = File::open(".")?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => return Ok(()),
        locked => locked?,
    }
    lock.set_permissions(Permissions::from_mode(0o700))?;
    let tasks = Tasks::recover()?;
    let _ = fs::remove_file(SOCKET);
    let listener = UnixListener::bind(SOCKET)?;
    listener.set_nonblocking(true)?;
    detach::silence()?;
    shortage::wait_from_now_on();
    let expects_daemon_until = Some(Instant::now() + FIRST_CONNECTION);
    Runner { signals, listener, daemon: None, expects_daemon_until, tasks }.run()
}

struct Runner {
    signals: Signals,
    listener: UnixListener,
    /// One at a time: the next is greeted only when all that this one sent has been handled.
    daemon: Option<Daemon>,
    expects_daemon_until: Option<Instant>,
    tasks: Tasks,
}

struct Ready {
    socket: bool,
    child: bool,
    termination: bool,
    adopted_task: bool,
    caller: bool,
}

impl Runner {
    fn run(mut self) -> io::Result<()> {
        while !self.may_leave() {
            let ready = self.wait()?;
            if ready.termination {
                self.tasks.heed(&self.signals);
            }
            if ready.socket {
                self.hear_daemon();
            }
            if ready.child {
                self.signals.take_child();
                self.tasks.reap(&self.signals);
            }
            if ready.adopted_task {
                self.tasks.check_adopted();
            }
            if ready.caller {
                self.tasks.check_callers();
            }
            let reports = self.tasks.settle(&self.signals);
            if let Some(daemon) = &mut self.daemon {
                daemon.tell(&reports);
            }
            self.expects_daemon_until.take_if(|until| *until <= Instant::now());
        }
        Ok(())
    }

    fn may_leave(&self) -> bool {
        let is_unwanted = self.daemon.is_none() && self.expects_daemon_until.is_none();
        let is_done = is_unwanted && !self.tasks.holds_unwritten_exits();
        self.tasks.is_idle() && (is_done || self.tasks.is_going_down())
    }

    fn hear_daemon(&mut self) {
        match &mut self.daemon {
            Some(daemon) => {
                if !daemon.hear(&mut self.tasks) {
                    self.daemon = None;
                }
            }
            None => {
                self.daemon = Daemon::accept(&self.listener, &mut self.tasks);
                self.expects_daemon_until = None;
            }
        }
    }

    fn wait(&self) -> io::Result<Ready> {
        fn readable(fd: BorrowedFd<'_>) -> PollFd<'_> {
            PollFd::from_borrowed_fd(fd, PollFlags::IN)
        }
        let socket = self.daemon.as_ref().map_or(readable(self.listener.as_fd()), Daemon::poll_fd);
        let [child, termination] = self.signals.fds().map(readable);
        let mut fds = vec![socket, child, termination];
        fds.extend(self.tasks.adopted_fds().map(readable));
        let callers = fds.len();
        fds.extend(
            self.tasks.caller_fds().map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::empty())),
        );

        let deadline = self.tasks.deadline().into_iter().chain(self.expects_daemon_until).min();
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let timeout = left.and_then(|left| Timespec::try_from(left).ok());
        match rustix::event::poll(&mut fds, timeout.as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            // The limit on descriptors has been set below those that are open, or memory is short.
            Err(Errno::INVAL | Errno::NOMEM) => std::thread::sleep(shortage::PAUSE),
            Err(error) => return Err(error.into()),
        }
        let is_ready = |fd: &PollFd| !fd.revents().is_empty();
        Ok(Ready {
            socket: is_ready(&fds[0]),
            child: is_ready(&fds[1]),
            termination: is_ready(&fds[2]),
            adopted_task: fds[3..callers].iter().any(is_ready),
            caller: fds[callers..].iter().any(is_ready),
        })
    }
}
