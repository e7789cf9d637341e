//! Starting a task's process without waiting for it.
//!
//! The child shares the runner's memory, as after `vfork`, but has its own stack, and the runner
//! goes on at once. So starts overlap, and one that hangs holds up no other.
#![allow(unsafe_code)]

mod bounds;
mod child;
mod failure;
mod image;
mod relay;
mod spool;
mod stack;
mod streams;

use std::ffi::{CString, c_int, c_void};
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::ptr;
use std::rc::Rc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::Duration;

use syscalls::{Sysno, syscall};

use self::child::{Plan, Progress, SHELL, Step};
pub use self::failure::public_cause;
pub use self::image::Image;
use self::image::{assignment, c_string};
pub use self::relay::{FINISH, GIVE_UP, Relay};
use self::stack::Stack;
use self::streams::Streams;
use super::ledger::StartRecord;
use super::process::{Process, nanos_since_boot};
use crate::Exit;
use crate::protocol::Start;

const SPARE_STACKS: usize = 16;
const CLONE_INTO_CGROUP: u64 = 1 << 33;

#[derive(Default)]
pub struct Spawner {
    spare: Vec<Stack>,
}

/// A child that may not have reached its command yet.
pub struct Spawn {
    plan: *mut Plan,
    stack: ManuallyDrop<Option<Stack>>,
    is_forked: bool,
    asked_at: u64,
}

/// Where a new task is put, and what marks it.
pub struct Setting<'a> {
    pub ledger: BorrowedFd<'a>,
    pub cgroup: Option<BorrowedFd<'a>>,
    /// For a task whose output is kept.
    pub relay: Option<&'a Relay>,
    /// The files of its attachment.
    pub streams: &'a [OwnedFd],
    pub marker: &'a str,
    /// In nanoseconds since boot.
    pub asked_at: u64,
}

impl Spawner {
    pub fn spawn(
        &mut self,
        start: &Start,
        image: Rc<Image>,
        setting: &Setting,
    ) -> Result<(StartRecord, Spawn), Exit> {
        let refusal = |error| Exit::Refused(format!("cannot create a process: {error}"));
        let stack = self.spare.pop().map_or_else(Stack::new, Ok).map_err(refusal)?;
        let progress = stack.progress();
        progress.exec_at.store(0, Relaxed);
        progress.errno.store(0, Relaxed);

        let plan = plan(start, image, setting, progress)?;
        let record = plan.record.clone();
        let plan = Box::into_raw(Box::new(plan));
        let pid = match setting.cgroup {
            Some(cgroup) => fork_into(cgroup, plan),
            None => clone_onto(&stack, plan),
        };
        let (stack, is_forked) = (ManuallyDrop::new(Some(stack)), setting.cgroup.is_some());
        let spawn = Spawn { plan, stack, is_forked, asked_at: setting.asked_at };
        Ok((StartRecord { main: Process::seen_now(pid.map_err(refusal)?), ..record }, spawn))
    }

    /// Takes back the stack of a child that has been reaped, or for which `is_spent` holds.
    pub fn recycle(&mut self, mut spawn: Spawn) {
        if !spawn.is_sharing_memory() && self.spare.len() < SPARE_STACKS {
            self.spare.extend(spawn.stack.take());
        }
    }
}

fn plan(
    start: &Start,
    image: Rc<Image>,
    setting: &Setting,
    progress: &Progress,
) -> Result<Plan, Exit> {
    let overrides = start.env.iter().map(|(name, value)| assignment(name, value));
    let overrides: Vec<CString> =
        overrides.chain([c_string(setting.marker)]).collect::<Result<_, _>>()?;
    let arguments = image.argv.iter().map(|argument| argument.as_ptr());
    let record = StartRecord {
        run: start.run,
        main: Process { pid: 0, born_by: 0 },
        limits: start.limits,
        gpus: start.gpus.to_vec(),
        relay: setting.relay.map(|relay| relay.process),
    };
    Ok(Plan {
        argv: [SHELL.as_ptr()].into_iter().chain(arguments).chain([ptr::null()]).collect(),
        env: image.env_pointers(&overrides),
        _overrides: overrides,
        image,
        output: match start.output.as_ref().zip(setting.relay) {
            Some((output, relay)) => Some(Streams::new(output, relay.socket.as_raw_fd())?),
            None => None,
        },
        attached: setting.streams.iter().map(AsRawFd::as_raw_fd).collect(),
        is_terminal: start.is_terminal,
        ledger: setting.ledger.as_raw_fd(),
        frame_buffer: record.frame_buffer(),
        record,
        progress,
    })
}

fn clone_onto(stack: &Stack, plan: *mut Plan) -> io::Result<i32> {
    extern "C" fn enter(plan: *mut c_void) -> c_int {
        // SAFETY: the runner neither reads nor frees the plan while this process shares its memory.
        child::become_task(unsafe { &mut *plan.cast() })
    }

    let is_sharing = &stack.progress().is_sharing_memory;
    is_sharing.store(1, Relaxed);
    let flags = libc::CLONE_VM | libc::CLONE_CHILD_CLEARTID | libc::SIGCHLD;
    let unused = ptr::null_mut::<c_void>();
    // SAFETY: the child writes only to its plan and its stack, which are kept until the kernel
    // clears the flag. No signal has a handler that could run on them.
    let pid = unsafe {
        libc::clone(enter, stack.top(), flags, plan.cast(), unused, unused, is_sharing.as_ptr())
    };
    if pid < 0 {
        is_sharing.store(0, Relaxed);
        return Err(io::Error::last_os_error());
    }
    Ok(pid)
}

/// Under a memory limit the child gets a copy of the runner's memory, because the kernel's
/// out-of-memory killer takes all who share its victim's. Being born in the cgroup saves the
/// milliseconds that moving there would take.
fn fork_into(cgroup: BorrowedFd, plan: *mut Plan) -> io::Result<i32> {
    let (exit_signal, cgroup) = (libc::SIGCHLD as u64, cgroup.as_raw_fd() as u64);
    let clone_args = [CLONE_INTO_CGROUP, 0, 0, 0, exit_signal, 0, 0, 0, 0, 0, cgroup];
    // SAFETY: the array has the layout of `struct clone_args`. With these, the call is a `fork`.
    match unsafe { syscall!(Sysno::clone3, clone_args.as_ptr(), size_of_val(&clone_args)) } {
        // SAFETY: this is the child's own copy of the plan.
        Ok(0) => child::become_task(unsafe { &mut *plan }),
        Ok(pid) => Ok(pid as i32),
        Err(errno) => Err(io::Error::from_raw_os_error(errno.into_raw())),
    }
}

/// False under the system call filters of some containers and units.
pub fn can_fork_into_cgroups() -> bool {
    // SAFETY: a size of zero is refused before anything is read.
    unsafe { syscall!(Sysno::clone3, 0, 0) == Err(syscalls::Errno::EINVAL) }
}

impl Spawn {
    /// The time from the request to `exec`, once the child has got that far.
    pub fn time_to_exec(&self) -> Option<Duration> {
        let progress = self.progress().filter(|_| !self.is_sharing_memory())?;
        let exec_at = progress.exec_at.load(Acquire);
        let has_begun = exec_at != 0 && progress.errno.load(Acquire) == 0;
        has_begun.then(|| Duration::from_nanos(exec_at.saturating_sub(self.asked_at)))
    }

    pub fn age(&self) -> Duration {
        Duration::from_nanos(nanos_since_boot().saturating_sub(self.asked_at))
    }

    /// Whether no failure can come any more. Nothing tells when a forked child's `exec` is done.
    pub fn is_spent(&self) -> bool {
        !self.is_forked && self.time_to_exec().is_some()
    }

    /// Why a child that has been reaped did not reach its command.
    pub fn failure(&self) -> Option<Exit> {
        let progress = self.progress().filter(|_| !self.is_sharing_memory())?;
        let errno = Some(progress.errno.load(Acquire)).filter(|errno| *errno != 0)?;
        let step =
            Step::ALL.into_iter().find(|s| *s as u8 == progress.failed_step.load(Relaxed))?;
        // SAFETY: the child no longer uses the plan.
        Some(failure::explain(unsafe { &*self.plan }, step, errno))
    }

    fn progress(&self) -> Option<&Progress> {
        self.stack.as_ref().map(Stack::progress)
    }

    fn is_sharing_memory(&self) -> bool {
        self.progress().is_some_and(|progress| progress.is_sharing_memory.load(Acquire) != 0)
    }
}

impl Drop for Spawn {
    fn drop(&mut self) {
        if !self.is_sharing_memory() {
            // SAFETY: it came from `Box::into_raw`, and the child no longer uses it.
            drop(unsafe { Box::from_raw(self.plan) });
            self.stack.take();
        }
    }
}
