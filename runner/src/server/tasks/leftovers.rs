//! A task has ended only when none of its processes is left.
//!
//! While its main process lives, that process inherits the task's orphans. When it ends, the runner
//! does. So a child that the runner does not know is the leftover of a task that has exited.

use std::time::{Duration, Instant};

use super::{Origin, Task, Tasks};
use crate::RunId;
use crate::server::detach::Signals;
use crate::server::ending::Ending;
use crate::server::process::{self, Process};

/// For what a task leaves running when it ends by itself.
pub const LEFTOVER_GRACE: Duration = Duration::from_secs(2);
/// No signal tells of the death of a process that is not our child.
const SWEEP_INTERVAL: Duration = Duration::from_millis(100);

impl Tasks {
    pub(super) fn sweep(&mut self, now: Instant) {
        self.check_adopted();
        let mut wake_ups = Vec::new();
        for (run, ending) in &mut self.endings {
            ending.sweep(now);
            let is_overdue = ending.kill_at() <= now;
            if is_overdue && let Some(Task { cgroup: Some(cgroup), .. }) = self.live.get(run) {
                cgroup.kill();
            }
            wake_ups.extend((!is_overdue).then_some(ending.kill_at()));
            wake_ups
                .extend((is_overdue || self.exited.contains(run)).then(|| now + SWEEP_INTERVAL));
        }
        if let Some(at) = wake_ups.into_iter().min() {
            self.sweep_by(at);
        }
    }

    pub(super) fn finish_exited(&mut self, now: Instant, signals: &Signals) {
        // The list of children is sure to hold the orphans only of those that exited before it.
        let exited: Vec<RunId> = self.exited.iter().copied().collect();
        self.claim_unknown_children(signals);
        for run in exited {
            let Some(task) = self.live.get(&run) else { continue };
            if self.endings.get(&run).is_some_and(|ending| !ending.is_over())
                || self.guests_of(run).next().is_some()
            {
                continue;
            }
            if let Some(until) = task.doubted_until.filter(|until| *until > now) {
                self.sweep_by(until);
                continue;
            }
            match self.stragglers(task).as_slice() {
                [] if self.flush_output(run, now) => self.finish(run),
                pids => pids.iter().for_each(|pid| self.add_leftover(run, *pid)),
            }
        }
    }

    fn claim_unknown_children(&mut self, signals: &Signals) {
        let mut unknown = self.own_children.list();
        unknown.retain(|pid| {
            !self.children.contains_key(pid)
                && !self.relays.contains_key(pid)
                && !self.endings.values().any(|e| e.has(*pid))
        });
        if unknown.is_empty() {
            return;
        }
        // Their task may have exited since the last look.
        self.reap(signals);
        for pid in unknown {
            let session = process::session_of(pid);
            let leads_it = |run: &&RunId| self.live.get(run).map(|t| t.record.main.pid) == session;
            let marks_it = |run: &&RunId| process::has_variable(pid, &self.marker(**run));
            let owner =
                self.exited.iter().find(leads_it).or_else(|| self.exited.iter().find(marks_it));
            let suspects: Vec<RunId> = match owner {
                Some(run) => vec![*run],
                None => self.exited.iter().copied().collect(),
            };
            suspects.into_iter().for_each(|run| self.add_leftover(run, pid));
        }
    }

    /// Processes of the task that are not below the runner.
    fn stragglers(&self, task: &Task) -> Vec<i32> {
        let mut pids = match (&task.cgroup, &task.origin) {
            (Some(cgroup), _) => cgroup.pids(),
            (None, Origin::Spawned { .. }) => return Vec::new(),
            (None, Origin::Adopted { was_alive }) => {
                let (marker, session) = (self.marker(task.record.run), task.record.main.pid);
                let is_in_session = |pid| *was_alive && process::session_of(pid) == Some(session);
                let is_its =
                    |pid: &i32| is_in_session(*pid) || process::has_variable(*pid, &marker);
                process::all().filter(is_its).collect()
            }
        };
        pids.retain(|pid| Process::seen_now(*pid).is_alive());
        pids
    }

    fn add_leftover(&mut self, run: RunId, pid: i32) {
        let ending = self.endings.entry(run).or_insert_with(|| Ending::new(LEFTOVER_GRACE));
        ending.add(Process::seen_now(pid));
        self.sweep_by(Instant::now());
    }

    fn finish(&mut self, run: RunId) {
        self.exited.remove(&run);
        self.endings.remove(&run);
        if let Some(Task { exit: Some(exit), cgroup, usage, .. }) = self.live.remove(&run) {
            self.end(run, exit, cgroup.map_or(usage, |cgroup| cgroup.usage(usage)));
        }
    }
}
