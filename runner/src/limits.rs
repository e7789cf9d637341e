//! The resource limits of a process, as `ulimit` shows them.

use std::io;

use procfs::ProcError;
use procfs::process::{Limit, LimitValue, Process};
use rustix::process::{Resource, Rlimit};
use serde::{Deserialize, Serialize};

use crate::descriptors::is_shortage;

use Resource::*;
const RESOURCES: [Resource; 16] = [
    Cpu, Fsize, Data, Stack, Core, Rss, Nproc, Nofile, Memlock, As, Locks, Sigpending, Msgqueue,
    Nice, Rtprio, Rttime,
];

/// The soft and the hard limit of each resource; `None` is no limit. The default changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResourceLimits(Vec<(Option<u64>, Option<u64>)>);

impl ResourceLimits {
    /// As the kernel has them, if the process is wholly this user's. One that has gone may have
    /// left its pid to another user's, and a setuid program may have raised them.
    pub fn of(pid: i32, uid: u32) -> io::Result<Option<Self>> {
        let read = |process: Process| Ok((process.limits()?, process.status()?));
        let (all, status) = match Process::new(pid).and_then(read) {
            Err(ProcError::Io(error, _)) if is_shortage(&error) => return Err(error),
            Err(_) => return Ok(None),
            Ok(found) => found,
        };
        let value = |value| if let LimitValue::Value(value) = value { Some(value) } else { None };
        let limits = [
            all.max_cpu_time,
            all.max_file_size,
            all.max_data_size,
            all.max_stack_size,
            all.max_core_file_size,
            all.max_resident_set,
            all.max_processes,
            all.max_open_files,
            all.max_locked_memory,
            all.max_address_space,
            all.max_file_locks,
            all.max_pending_signals,
            all.max_msgqueue_size,
            all.max_nice_priority,
            all.max_realtime_priority,
            all.max_realtime_timeout,
        ];
        let pair = |limit: Limit| (value(limit.soft_limit), value(limit.hard_limit));
        Ok(([status.euid, status.suid] == [uid; 2]).then(|| Self(limits.map(pair).into())))
    }

    /// What a child of this process must set. None is above this process's hard limit.
    pub(crate) fn changes(&self) -> Vec<(Resource, Rlimit)> {
        let lower = |one: Option<u64>, other| one.into_iter().chain(other).min();
        let change = |(resource, &(soft, hard))| {
            let own = rustix::process::getrlimit(resource);
            let maximum = lower(hard, own.maximum);
            let wanted = Rlimit { current: lower(soft, maximum), maximum };
            (wanted != own).then_some((resource, wanted))
        };
        RESOURCES.into_iter().zip(&self.0).filter_map(change).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_are_read_only_from_the_users_own_process() {
        let (pid, uid) = (std::process::id() as i32, rustix::process::geteuid().as_raw());
        let own = ResourceLimits::of(pid, uid).unwrap().unwrap();
        assert_eq!((own.0.len(), own.changes()), (RESOURCES.len(), Vec::new()));
        assert_eq!(ResourceLimits::of(pid, uid + 1).unwrap(), None);
    }

    #[test]
    fn no_limit_rises_above_the_runners() {
        for (resource, limit) in ResourceLimits(vec![(None, None); RESOURCES.len()]).changes() {
            let hard = rustix::process::getrlimit(resource).maximum;
            assert_eq!(limit, Rlimit { current: hard, maximum: hard });
        }
    }
}
