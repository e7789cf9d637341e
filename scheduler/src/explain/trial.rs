//! Runs a copy of the scheduler, to see whether a job starts.

use crate::*;

/// A trial gives up after starting this many other tasks.
const MOST_PLACEMENTS: usize = 10_000;

impl Scheduler {
    /// Whether a task of the job starts now. If one does, the state stays as it was at that start.
    pub(super) fn starts(&mut self, job: JobId) -> bool {
        let mut placed = std::iter::from_fn(|| self.next_placement()).take(MOST_PLACEMENTS);
        placed.any(|task| task.job == job)
    }

    /// For when nothing more starts: how many tasks the next round preempts for the job, if it starts
    /// once they have ended.
    pub(super) fn starts_by_preempting(&mut self, job: JobId) -> Option<u32> {
        self.policy.preemption.acts().then_some(())?;
        self.drain_events();
        self.agenda.round = true;
        if self.starts(job) {
            return Some(0);
        }
        let victim = |(_, event): (Time, Event)| match event {
            Event::TaskStopping { task, cause: StopCause::Preempted(reclaim), .. } => {
                (reclaim.for_job == job).then_some(task)
            }
            _ => None,
        };
        let victims: Vec<_> = self.drain_events().filter_map(victim).collect();
        for &task in &victims {
            self.task_ended(self.now, task, Exit::Signal(15));
        }
        (!victims.is_empty() && self.starts(job)).then_some(victims.len() as u32)
    }
}
