//! Finding and signalling processes, without mistaking one for another that got its pid later.

use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;

use procfs::FromRead;
use procfs::process::Stat;
use rustix::process::{Pid, PidfdFlags, Signal};
use rustix::time::ClockId;
use serde::{Deserialize, Serialize};

use super::shortage::{self, patiently};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: i32,
    /// A moment at which it was alive, in nanoseconds since boot. Whatever has the pid and started
    /// later is another process. Unlike the start time itself, it takes no system call to learn.
    pub born_by: u64,
}

pub fn nanos_since_boot() -> u64 {
    let now = rustix::time::clock_gettime(ClockId::Boottime);
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

impl Process {
    pub fn seen_now(pid: i32) -> Self {
        Self { pid, born_by: nanos_since_boot() }
    }

    /// `None` once it has ended.
    pub fn parent(self) -> Option<i32> {
        let stat = stat(self.pid)?;
        let started = stat.starttime * (1_000_000_000 / procfs::ticks_per_second());
        (started <= self.born_by && !has_ended(&stat)).then_some(stat.ppid)
    }

    /// This pid, and those of its ancestors.
    pub(crate) fn lineage(pid: i32) -> impl Iterator<Item = i32> {
        std::iter::successors(Some(pid), |pid| Self::seen_now(*pid).parent())
    }

    pub fn is_alive(self) -> bool {
        self.parent().is_some()
    }

    /// A descriptor that becomes readable when it ends.
    pub fn open(self) -> Option<OwnedFd> {
        let pid = Pid::from_raw(self.pid)?;
        let pidfd = patiently(|| Ok(rustix::process::pidfd_open(pid, PidfdFlags::empty())?));
        pidfd.ok().filter(|_| self.is_alive())
    }

    pub fn signal(self, signals: &[Signal]) {
        let Some(pidfd) = self.open() else { return };
        for &signal in signals {
            let _ = rustix::process::pidfd_send_signal(&pidfd, signal);
        }
    }
}

fn stat(pid: i32) -> Option<Stat> {
    Stat::from_read(patiently(|| File::open(format!("/proc/{pid}/stat"))).ok()?).ok()
}

/// A process whose first thread alone has exited shows as a zombie too.
fn has_ended(stat: &Stat) -> bool {
    matches!(stat.state, 'Z' | 'X') && stat.num_threads <= 1
}

pub fn session_of(pid: i32) -> Option<i32> {
    stat(pid).map(|stat| stat.session)
}

pub fn has_variable(pid: i32, assignment: &str) -> bool {
    let environment = shortage::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    environment.split(|byte| *byte == 0).any(|entry| entry == assignment.as_bytes())
}

pub fn all() -> impl Iterator<Item = i32> {
    numbered_entries("/proc".into())
}

pub fn children_of(pid: i32) -> Vec<i32> {
    if !fs::exists("/proc/thread-self/children").unwrap_or(false) {
        return all().filter(|other| stat(*other).is_some_and(|stat| stat.ppid == pid)).collect();
    }
    let list = |thread| shortage::read_text(format!("/proc/{pid}/task/{thread}/children")).ok();
    numbered_entries(format!("/proc/{pid}/task")).filter_map(list).flat_map(|l| parse(&l)).collect()
}

pub fn parse(pids: &str) -> Vec<i32> {
    pids.split_whitespace().filter_map(|pid| pid.parse().ok()).collect()
}

fn numbered_entries(dir: String) -> impl Iterator<Item = i32> {
    let entries = patiently(|| fs::read_dir(&dir)).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// The runner's own children. The list is read after every exit, so its file stays open.
pub struct OwnChildren(Option<File>);

impl OwnChildren {
    pub fn open() -> Self {
        Self(File::open("/proc/thread-self/children").ok())
    }

    pub fn list(&self) -> Vec<i32> {
        let Some(file) = &self.0 else { return children_of(std::process::id() as i32) };
        let (mut text, mut chunk) = (Vec::new(), [0; 2048]);
        // The kernel fills a page at a time, so a read of less than half a page is the last.
        while let Ok(count) = file.read_at(&mut chunk, text.len() as u64) {
            text.extend_from_slice(&chunk[..count]);
            if count < chunk.len() {
                break;
            }
        }
        parse(&String::from_utf8_lossy(&text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_that_started_later_is_another() {
        let pid = std::process::id() as i32;
        assert!(Process::seen_now(pid).is_alive());
        assert!(!Process { pid, born_by: 0 }.is_alive());
    }
}
