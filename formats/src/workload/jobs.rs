//! A workload's jobs. A trace has millions, so its rows are made into jobs only as they are needed.

use super::swf::TraceJob;
use super::{Job, Run};
use allot_scheduler::Millis;
use std::borrow::Cow;

/// By time, and otherwise in the order of the file.
#[derive(Clone, Debug, PartialEq)]
pub struct Jobs(pub(super) Source);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Source {
    Described(Vec<Job>),
    Trace(Vec<TraceJob>),
}

impl Jobs {
    pub fn len(&self) -> usize {
        match &self.0 {
            Source::Described(jobs) => jobs.len(),
            Source::Trace(rows) => rows.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// It panics past the end, as do [`Self::run`] and [`Self::recorded_wait`].
    pub fn job(&self, position: usize) -> Cow<'_, Job> {
        match &self.0 {
            Source::Described(jobs) => Cow::Borrowed(&jobs[position]),
            Source::Trace(rows) => Cow::Owned(rows[position].job()),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Job> {
        (0..self.len()).map(|position| self.job(position).into_owned())
    }

    /// When the job is submitted.
    pub fn time(&self, position: usize) -> Option<Millis> {
        match &self.0 {
            Source::Described(jobs) => Some(jobs.get(position)?.at),
            Source::Trace(rows) => Some(rows.get(position)?.at),
        }
    }

    pub fn run(&self, position: usize, group: u16) -> Run {
        match &self.0 {
            Source::Described(jobs) => jobs[position].runs[usize::from(group)],
            Source::Trace(rows) => rows[position].run(),
        }
    }

    /// How long the job waited where the trace was recorded.
    pub fn recorded_wait(&self, position: usize) -> Option<Millis> {
        match &self.0 {
            Source::Described(_) => None,
            Source::Trace(rows) => rows[position].recorded_wait,
        }
    }
}
