//! What follows from a state if no job comes and no task ends of its own accord.

use allot_scheduler::{Event, Exit, JobId, Millis, Scheduler, StopCause, TaskId};
use std::collections::BTreeMap;

/// Where each round may take only a little, what is left after so many is not shown.
const MOST_ROUNDS: usize = 1_000;
const SIGTERM: i32 = 15;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Starts {
    pub at_once: u64,
    pub after_preemption: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Victim {
    pub for_job: JobId,
    /// So far, which is the work that it loses.
    pub ran: Millis,
}

#[derive(Debug, Default, PartialEq)]
pub struct Aftermath {
    pub starts: BTreeMap<JobId, Starts>,
    pub victims: BTreeMap<TaskId, Victim>,
}

impl Aftermath {
    /// Places what may start, then runs rounds of preemption until one does nothing. A victim is
    /// taken to exit as soon as it is told to.
    pub fn of(mut scheduler: Scheduler) -> Self {
        let (mut aftermath, began) = (Self::default(), scheduler.now());
        let mut leaving = aftermath.place(&mut scheduler, began, |starts| &mut starts.at_once);
        for _ in 0..MOST_ROUNDS {
            if !leaving.is_empty() {
                scheduler.tasks_ended(scheduler.now(), &leaving);
            } else if let Some(round) = scheduler.next_round() {
                scheduler.tick(round);
            } else {
                break;
            }
            leaving = aftermath.place(&mut scheduler, began, |starts| &mut starts.after_preemption);
        }
        aftermath
    }

    /// Returns the ends of the tasks that were preempted.
    fn place(
        &mut self,
        scheduler: &mut Scheduler,
        began: Millis,
        count: fn(&mut Starts) -> &mut u64,
    ) -> Vec<(TaskId, Exit)> {
        while scheduler.next_placement().is_some() {}
        let mut leaving = Vec::new();
        for (_, event) in scheduler.drain_events().collect::<Vec<_>>() {
            match event {
                Event::TaskStarted(start) => {
                    *count(self.starts.entry(start.task.job).or_default()) += 1
                }
                Event::TaskStopping { task, cause: StopCause::Preempted(reclaim), .. } => {
                    let ran = began.saturating_sub(scheduler.started(task).unwrap_or(began));
                    self.victims.insert(task, Victim { for_job: reclaim.for_job, ran });
                    leaving.push((task, Exit::Signal(SIGTERM)));
                }
                _ => {}
            }
        }
        leaving
    }

    /// Without what would have happened anyway.
    pub fn beyond(mut self, anyway: &Self) -> Self {
        self.victims.retain(|task, _| !anyway.victims.contains_key(task));
        self.starts.retain(|job, starts| {
            let usual = anyway.starts.get(job).copied().unwrap_or_default();
            starts.at_once = starts.at_once.saturating_sub(usual.at_once);
            starts.after_preemption =
                starts.after_preemption.saturating_sub(usual.after_preemption);
            *starts != Starts::default()
        });
        self
    }
}
