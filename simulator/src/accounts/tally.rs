//! Gathers the figures of one user in one leaf, and adds those up.

use super::figures::{Figures, Spread};
use allot_scheduler::{JobState, JobStatus, Millis, Time, Waited};

/// A shorter run counts as this long in a slowdown, or very short jobs would decide the mean.
const SLOWDOWN_BOUND: Millis = 10_000;

/// What a job had behind it when the period began, or when it came to its queue.
#[derive(Default)]
pub(super) struct Carried {
    waited: Waited,
    started: bool,
}

impl Carried {
    pub fn of(status: &JobStatus) -> Self {
        Self { waited: status.waited, started: status.started.is_some() }
    }
}

/// Figures that are still being gathered, with the values behind their spreads.
#[derive(Default)]
pub(super) struct Tally {
    pub figures: Figures,
    waits: Vec<f64>,
    slowdowns: Vec<f64>,
}

impl Tally {
    pub fn count_waits(&mut self, status: &JobStatus, carried: &Carried) {
        let spans = status.waited.0.into_iter().zip(carried.waited.0);
        for (sum, (all, before)) in self.figures.waited.0.iter_mut().zip(spans) {
            *sum = sum.saturating_add(all.saturating_sub(before));
        }
        if let Some(started) = status.started.filter(|_| !carried.started) {
            self.figures.jobs.started += 1;
            self.waits.push((started - status.submitted) as f64);
        }
    }

    /// For a job that has finished, or that is live when the period ends `now`.
    pub fn count_end(&mut self, status: &JobStatus, now: Time) {
        let Figures { jobs, longest_waiting, .. } = &mut self.figures;
        match status.state {
            JobState::Succeeded => jobs.succeeded += 1,
            JobState::Failed => jobs.failed += 1,
            JobState::Killed => jobs.killed += 1,
            JobState::Pending if status.started.is_none() => {
                jobs.waiting += 1;
                *longest_waiting = (now - status.submitted).max(*longest_waiting);
            }
            JobState::Pending | JobState::Running => {}
        }
        if let Some((started, finished)) = status.started.zip(status.finished) {
            let ran = (finished - started).max(SLOWDOWN_BOUND);
            self.slowdowns.push(((finished - status.submitted) as f64 / ran as f64).max(1.0));
        }
    }

    pub fn add(&mut self, part: &Self) {
        let (sum, more) = (&mut self.figures, &part.figures);
        sum.jobs.submitted += more.jobs.submitted;
        sum.jobs.started += more.jobs.started;
        sum.jobs.succeeded += more.jobs.succeeded;
        sum.jobs.failed += more.jobs.failed;
        sum.jobs.killed += more.jobs.killed;
        sum.jobs.waiting += more.jobs.waiting;
        sum.tasks_started += more.tasks_started;
        sum.used = sum.used.plus(more.used);
        sum.longest_waiting = sum.longest_waiting.max(more.longest_waiting);
        for (sum, more) in sum.waited.0.iter_mut().zip(more.waited.0) {
            *sum = sum.saturating_add(more);
        }
        sum.over_capacity += more.over_capacity;
        sum.under_capacity += more.under_capacity;
        sum.tasks_preempted += more.tasks_preempted;
        sum.lost = sum.lost.plus(more.lost);
        self.waits.extend(&part.waits);
        self.slowdowns.extend(&part.slowdowns);
    }

    pub fn finish(mut self) -> Figures {
        let (wait, slowdown) = (Spread::of(&mut self.waits), Spread::of(&mut self.slowdowns));
        Figures { wait, slowdown, ..self.figures }
    }
}
