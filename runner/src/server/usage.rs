//! What a task has used: from its cgroup where it has one, and else from its processes.
#![allow(unsafe_code)]

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use super::cgroups::Cgroup;
use super::process::{self, Process};
use crate::{Exit, RunId, Usage};

/// Reaps one child that has ended. Its usage covers the children that it waited for.
pub fn reap_one() -> Option<(i32, Exit, Usage)> {
    let mut status = 0;
    // SAFETY: the structure holds only integers.
    let mut used: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers outlive the call.
    let pid = unsafe { libc::wait4(-1, &raw mut status, libc::WNOHANG, &raw mut used) };
    let status = ExitStatus::from_raw(status);
    let exit = status.code().map(Exit::Code).or(status.signal().map(Exit::Signal));
    let micros = |time: libc::timeval| time.tv_sec as u64 * 1_000_000 + time.tv_usec as u64;
    let usage = Usage {
        peak_memory: used.ru_maxrss as u64 * 1024,
        cpu_micros: micros(used.ru_utime) + micros(used.ru_stime),
        cut_outputs: 0,
    };
    (pid > 0).then(|| (pid, exit.unwrap_or(Exit::StatusLost), usage))
}

/// So far, for a run with this main process. It reads files for each process of the task.
pub fn measure(run: RunId, main: Process) -> Usage {
    let mut usage = Usage::default();
    let mut rest: Vec<i32> = main.is_alive().then_some(main.pid).into_iter().collect();
    while let Some(pid) = rest.pop() {
        usage += of_process(pid).unwrap_or_default();
        rest.extend(process::children_of(pid));
    }
    Cgroup::read_usage_of(run, main.pid, usage)
}

fn of_process(pid: i32) -> Option<Usage> {
    let process = procfs::process::Process::new(pid).ok()?;
    let (stat, status) = (process.stat().ok()?, process.status().ok()?);
    let ticks = stat.utime + stat.stime + (stat.cutime + stat.cstime) as u64;
    Some(Usage {
        peak_memory: status.vmhwm.unwrap_or(0) * 1024,
        cpu_micros: ticks * (1_000_000 / procfs::ticks_per_second()),
        cut_outputs: 0,
    })
}
