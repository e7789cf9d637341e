//! Learning how a task's main process ended, and telling a shutdown from a failure.

use std::time::{Duration, Instant};

use super::{Origin, Tasks};
use crate::server::detach::Signals;
use crate::server::usage;
use crate::{Exit, Report, RunId};

/// A shutdown signals processes one by one, so a task may die just before the runner hears of it.
const DOUBT: Duration = Duration::from_millis(500);
/// Shorter than the 90 s after which systemd kills what is left.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(60);

impl Tasks {
    pub fn reap(&mut self, signals: &Signals) {
        let mut exits = Vec::new();
        while let Some((pid, exit, used)) = usage::reap_one() {
            let owner = match self.children.remove(&pid) {
                Some(run) => {
                    exits.push((run, exit));
                    Some(run)
                }
                None if self.relay_ended(pid, &exit) => None,
                None => {
                    self.sweep_by(Instant::now());
                    self.endings.iter().find(|(_, ending)| ending.has(pid)).map(|(run, _)| *run)
                }
            };
            if let Some(task) = owner.and_then(|run| self.live.get_mut(&run.host())) {
                task.usage += used;
            }
        }
        // A SIGTERM that came before these exits decides what they mean.
        self.heed(signals);
        for (run, exit) in exits {
            self.main_ended(run, exit);
        }
    }

    /// Takes a SIGTERM to the runner as the machine shutting down.
    pub fn heed(&mut self, signals: &Signals) {
        if !signals.take_termination() {
            return;
        }
        self.is_going_down = true;
        for run in self.live.keys().copied().collect::<Vec<_>>() {
            self.stop(run, SHUTDOWN_GRACE);
        }
        for task in self.live.values_mut() {
            if task.doubted_until.take().is_some() {
                task.exit = Some(Exit::MachineDown);
            }
        }
    }

    pub(super) fn main_ended(&mut self, run: RunId, mut exit: Exit) {
        let Some(task) = self.live.get_mut(&run) else { return };
        if let Origin::Spawned { spawn, start_check } = &mut task.origin
            && let Some(spawn) = spawn.take()
        {
            if let Some(at) = start_check.take() {
                self.start_checks.remove(&(at, run));
                let started = |time| Report::Started(run, time, task.record.main);
                self.reports.extend(spawn.time_to_exec().map(started));
            }
            exit = spawn.failure().unwrap_or(exit);
            self.spawner.recycle(spawn);
        }
        let was_stopped = self.endings.contains_key(&run);
        if self.is_going_down {
            // Even a status of 0 may only mean that the task saved its work and gave up.
            exit = Exit::MachineDown;
        } else if exit != Exit::Code(0) && task.cgroup.as_ref().is_some_and(|c| c.had_oom_kill()) {
            exit = Exit::OutOfMemory;
        } else if !was_stopped && !run.is_guest() && looks_like_shutdown(&exit) {
            task.doubted_until = Some(Instant::now() + DOUBT);
        }
        task.exit = Some(exit);
        self.exited.insert(run);
        self.dismiss_guests(run);
        if was_stopped {
            self.sweep_by(Instant::now());
        }
    }
}

fn looks_like_shutdown(exit: &Exit) -> bool {
    match *exit {
        Exit::Signal(signal) => signal == libc::SIGTERM || signal == libc::SIGHUP,
        Exit::Code(code) => code == 128 + libc::SIGTERM,
        _ => *exit == Exit::StatusLost,
    }
}
