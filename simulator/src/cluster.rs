//! Tasks that run for as long as their workload says.

use allot_formats::workload::Run;
use allot_scheduler::{Exit, Millis, StopCause, TaskId, Time};
use foldhash::HashMap;
use std::collections::BTreeMap;

const SIGKILL: i32 = 9;
const SIGTERM: i32 = 15;

#[derive(Default)]
pub(crate) struct Cluster {
    ends: BTreeMap<(Time, TaskId), Exit>,
    end_times: HashMap<TaskId, Time>,
    /// Attempts that were preempted, and so are not among a task's first failures.
    preemptions: HashMap<TaskId, u32>,
}

/// What all attempts at a task have in common.
pub(crate) fn any_attempt(task: TaskId) -> TaskId {
    TaskId { attempt: 0, ..task }
}

impl Cluster {
    pub fn start(&mut self, now: Time, task: TaskId, run: &Run) {
        let preempted = self.preemptions.get(&any_attempt(task)).copied().unwrap_or(0);
        let status = if task.attempt - preempted <= run.fail_first { 1 } else { run.exit };
        self.end_at(now.saturating_add(run.duration), task, Exit::Code(status.into()));
    }

    pub fn stop(
        &mut self,
        now: Time,
        task: TaskId,
        run: &Run,
        cause: &StopCause,
        grace: Option<Millis>,
    ) {
        if let StopCause::Preempted(_) | StopCause::Gang { failed: false, .. } = cause {
            *self.preemptions.entry(any_attempt(task)).or_default() += 1;
        }
        let (delay, signal) = match grace {
            Some(grace) if run.linger > grace => (grace, SIGKILL),
            Some(_) => (run.linger, SIGTERM),
            None => (0, SIGTERM),
        };
        let forced = now.saturating_add(delay);
        if self.end_times.get(&task).is_some_and(|&natural| forced < natural) {
            self.end_at(forced, task, Exit::Signal(signal));
        }
    }

    fn end_at(&mut self, time: Time, task: TaskId, exit: Exit) {
        if let Some(planned) = self.end_times.insert(task, time) {
            self.ends.remove(&(planned, task));
        }
        self.ends.insert((time, task), exit);
    }

    pub fn next_end(&self) -> Option<Time> {
        self.ends.first_key_value().map(|(&(time, _), _)| time)
    }

    /// Takes a task that has ended by `now`.
    pub fn ended(&mut self, now: Time) -> Option<(TaskId, Exit)> {
        let ((_, task), exit) =
            self.ends.first_entry().filter(|end| end.key().0 <= now)?.remove_entry();
        self.end_times.remove(&task);
        Some((task, exit))
    }
}
