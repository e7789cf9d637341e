//! Watching tasks that an earlier runner started.

use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use super::leftovers::LEFTOVER_GRACE;
use super::{Origin, Task, Tasks};
use crate::Exit;
use crate::server::cgroups::Cgroup;
use crate::server::ledger::StartRecord;
use crate::server::shortage;

/// For tasks beyond the descriptors that can be spared.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

impl Tasks {
    pub(super) fn adopt(&mut self, records: impl Iterator<Item = StartRecord>) {
        let spare_fds = shortage::allowance();
        let find_cgroup = Cgroup::finder();
        for (count, record) in (0..).zip(records) {
            let (run, main) = (record.run, record.main);
            let origin = Origin::Adopted { was_alive: main.is_alive() };
            let cgroup = find_cgroup(&self.name(run));
            self.guests.extend(run.is_guest().then_some((run, None)));
            self.live.insert(run, Task::new(record, cgroup, origin));
            self.adopted.insert(run, (count < spare_fds).then(|| main.open()).flatten());
        }
        // Their callers were hung up on.
        for guest in self.guests.keys().copied().collect::<Vec<_>>() {
            self.stop(guest, LEFTOVER_GRACE);
        }
        self.check_adopted();
    }

    pub fn adopted_fds(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.adopted.values().flatten().map(AsFd::as_fd)
    }

    pub fn check_adopted(&mut self) {
        let is_alive = |run: &_| self.live.get(run).is_some_and(|task| task.record.main.is_alive());
        let gone: Vec<_> = self.adopted.extract_if(|run, _| !is_alive(run)).collect();
        for (run, _) in gone {
            self.main_ended(run, Exit::StatusLost);
            self.sweep_by(Instant::now());
        }
        if self.adopted.values().any(Option::is_none) {
            self.sweep_by(Instant::now() + POLL_INTERVAL);
        }
    }
}
