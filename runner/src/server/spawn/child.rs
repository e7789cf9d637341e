//! What a task's process does between `clone` and `exec`.
//!
//! It may share the memory of a runner that goes on running. So it must not allocate, panic or
//! call the C library, whose `errno` is the runner's: every call here goes straight to the kernel.
#![allow(unsafe_code)]

use std::convert::Infallible;
use std::ffi::{CStr, CString, c_char};
use std::os::fd::{BorrowedFd, RawFd};
use std::rc::Rc;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicU8, AtomicU64};

use rustix::io::Errno;
use rustix::process::{Gid, Uid};
use syscalls::{Sysno, syscall};

use super::image::{Identity, Image};
use super::streams::Streams;
use crate::server::detach::SIGNAL_SET_SIZE;
use crate::server::ledger::StartRecord;
use crate::server::process::{Process, nanos_since_boot};

/// Runs a file that has no `#!` line, as `execvp` does.
pub const SHELL: &CStr = c"/bin/sh";

/// All that the child needs, allocated beforehand.
pub struct Plan {
    pub image: Rc<Image>,
    /// [`SHELL`], the arguments and a null.
    pub argv: Vec<*const c_char>,
    pub env: Vec<*const c_char>,
    /// What `env` points to, besides the image.
    pub _overrides: Vec<CString>,
    pub output: Option<Streams>,
    /// For the standard streams, from the first.
    pub attached: Vec<RawFd>,
    pub is_terminal: bool,
    pub ledger: RawFd,
    pub record: StartRecord,
    pub frame_buffer: Vec<u8>,
    pub progress: *const Progress,
}

/// How far the child got. It lies in a shared mapping, so it takes no pipe and no wake-up.
#[derive(Default)]
pub struct Progress {
    /// Not zero while the child runs on the runner's memory. The kernel clears it.
    pub is_sharing_memory: AtomicI32,
    /// In nanoseconds since boot.
    pub exec_at: AtomicU64,
    pub failed_step: AtomicU8,
    pub errno: AtomicI32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Record,
    Isolate,
    BecomeUser,
    EnterFolder,
    OpenStdout,
    OpenStderr,
    Relay,
    Attach,
    SetLimits,
    Exec,
}

impl Step {
    pub const ALL: [Step; 10] = {
        use Step::*;
        [
            Record,
            Isolate,
            BecomeUser,
            EnterFolder,
            OpenStdout,
            OpenStderr,
            Relay,
            Attach,
            SetLimits,
            Exec,
        ]
    };
}

pub fn become_task(plan: &mut Plan) -> ! {
    // SAFETY: the runner keeps the mapping until this process has left it.
    let progress = unsafe { &*plan.progress };
    let Err((step, errno)) = try_to_become_task(plan, progress);
    progress.failed_step.store(step as u8, Relaxed);
    progress.errno.store(errno.raw_os_error(), Release);
    loop {
        // SAFETY: it takes no pointer, and ends this process alone.
        let _ = unsafe { syscall!(Sysno::exit_group, 127) };
    }
}

fn try_to_become_task(plan: &mut Plan, progress: &Progress) -> Result<Infallible, (Step, Errno)> {
    let during = |step| move |errno| (step, errno);
    record_start(plan).map_err(during(Step::Record))?;
    attach(plan).map_err(during(Step::Attach))?;
    isolate(plan.output.as_ref().map(|streams| streams.relay)).map_err(during(Step::Isolate))?;
    if let Some(identity) = &plan.image.identity {
        become_user(identity).map_err(during(Step::BecomeUser))?;
    }
    rustix::process::chdir(plan.image.cwd.as_c_str()).map_err(during(Step::EnterFolder))?;
    if plan.is_terminal {
        rustix::process::ioctl_tiocsctty(rustix::stdio::stdin()).map_err(during(Step::Attach))?;
    }
    if let Some(streams) = &plan.output {
        streams.connect(plan.image.umask)?;
    }
    rustix::process::umask(plan.image.umask);
    for &(resource, limit) in &plan.image.limits {
        rustix::process::setrlimit(resource, limit).map_err(during(Step::SetLimits))?;
    }
    progress.exec_at.store(nanos_since_boot(), Release);
    Err((Step::Exec, search_and_exec(plan)))
}

/// The task writes this itself, so there is no moment at which it can run and its pid is unknown.
fn record_start(plan: &mut Plan) -> Result<(), Errno> {
    plan.record.main = Process::seen_now(rustix::process::getpid().as_raw_pid());
    let frame = plan.record.frame(&mut plan.frame_buffer).ok_or(Errno::NOBUFS)?;
    // SAFETY: it was open at `clone`, and this process has its own table of descriptors.
    let ledger = unsafe { BorrowedFd::borrow_raw(plan.ledger) };
    if rustix::io::write(ledger, frame)? == frame.len() { Ok(()) } else { Err(Errno::NOSPC) }
}

fn attach(plan: &Plan) -> Result<(), Errno> {
    use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};
    let count = if plan.is_terminal { 3 } else { plan.attached.len() };
    let files = plan.attached.iter().cycle().take(count);
    [dup2_stdin, dup2_stdout, dup2_stderr].into_iter().zip(files).try_for_each(
        |(install, &file)| {
            // SAFETY: it was open at `clone`, and this process has its own table of descriptors.
            install(unsafe { BorrowedFd::borrow_raw(file) })
        },
    )
}

/// Comes before all that may hang, so that a hung task holds nothing of the runner's and can be
/// stopped. As a subreaper, the task keeps its orphans below it for as long as it lives.
fn isolate(kept: Option<RawFd>) -> Result<(), Errno> {
    // SAFETY: nothing in this process uses those descriptors again.
    let close = |first, last| raw(unsafe { syscall!(Sysno::close_range, first, last, 0) });
    if let Some(kept @ 4..) = kept {
        close(3, kept - 1)?;
    }
    close(kept.map_or(3, |kept| kept + 1), RawFd::MAX)?;
    rustix::process::setsid()?;
    rustix::process::set_child_subreaper(Some(rustix::process::Pid::INIT))?;
    let none = 0_u64;
    // SAFETY: the set outlives the call, and no signal has a handler.
    raw(unsafe {
        syscall!(Sysno::rt_sigprocmask, libc::SIG_SETMASK, &raw const none, 0, SIGNAL_SET_SIZE)
    })
}

fn become_user(identity: &Identity) -> Result<(), Errno> {
    let (uid, gid) = (Uid::from_raw(identity.uid), Gid::from_raw(identity.gid));
    rustix::thread::set_thread_groups(&identity.groups)?;
    rustix::thread::set_thread_res_gid(gid, gid, gid)?;
    rustix::thread::set_thread_res_uid(uid, uid, uid)
}

fn search_and_exec(plan: &mut Plan) -> Errno {
    let mut failure = Errno::NOENT;
    for file in &plan.image.candidates {
        match exec(file, &plan.argv[1..], &plan.env) {
            Errno::NOENT | Errno::NOTDIR | Errno::STALE => {}
            Errno::ACCESS => failure = Errno::ACCESS,
            Errno::NOEXEC => {
                plan.argv[1] = file.as_ptr();
                return exec(SHELL, &plan.argv, &plan.env);
            }
            errno => return errno,
        }
    }
    failure
}

fn exec(file: &CStr, argv: &[*const c_char], env: &[*const c_char]) -> Errno {
    // SAFETY: both arrays end in a null, and point to strings that the plan owns.
    let outcome = unsafe { syscall!(Sysno::execve, file.as_ptr(), argv.as_ptr(), env.as_ptr()) };
    raw(outcome).err().unwrap_or(Errno::INVAL)
}

fn raw(outcome: Result<usize, syscalls::Errno>) -> Result<(), Errno> {
    outcome.map(drop).map_err(|errno| Errno::from_raw_os_error(errno.into_raw()))
}
