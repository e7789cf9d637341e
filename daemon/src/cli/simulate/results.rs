//! What `simulate` prints.

use super::compare::Comparison;
use super::side_by_side;
use super::subject::{RecordedWaits, Run};
use crate::cli::{jobs, print, queues, report};
use crate::view::report::ReportView;
use crate::view::{JobView, QueueView, Words, state_name};
use allot_formats::units::Elapsed;
use allot_simulator::{Outcome, Simulation};
use anyhow::Result;
use serde::{Serialize, Serializer};
use std::collections::BTreeMap;

/// A longer run is summed up, and `--json` has its jobs.
const JOB_ROWS: usize = 50;
const REJECTIONS_NAMED: usize = 5;

#[derive(Serialize)]
pub struct Results<'a> {
    pub config: Option<&'a str>,
    /// The virtual time that it ran for.
    pub seconds: &'a serde_json::Number,
    pub report: &'a ReportView,
    /// Rows of a trace, or submissions of a history, that are not among the jobs, by cause.
    pub skipped: BTreeMap<String, u64>,
    /// Tasks of which a history has no whole run, so that their length is a guess.
    pub guessed_tasks: u64,
    pub recorded: Vec<RecordedWaits>,
    pub compare: Option<Comparison>,
    /// As they stand at the end.
    pub queues: Vec<QueueView>,
    pub jobs: Jobs<'a>,
}

/// Each is put into words only as it is written, since there may be millions.
pub struct Jobs<'a>(pub &'a Simulation);

impl Jobs<'_> {
    fn view(&self, outcome: Outcome) -> JobView {
        let words = Words::simulated(&self.0.scheduler);
        match outcome {
            Outcome::Accepted(status) => JobView::new(&status, words),
            Outcome::Rejected(it) => JobView::rejected(&it.submission, it.at, &it.refusal, words),
        }
    }
}

impl Serialize for Jobs<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.jobs.iter().map(|outcome| self.view(outcome)))
    }
}

pub fn queues_at_end(Simulation { scheduler, .. }: &Simulation) -> Vec<QueueView> {
    let view = |queue| QueueView::new(queue, scheduler.total(), Words::simulated(scheduler));
    scheduler.queues().iter().map(view).collect()
}

/// What a reader of the results should know of a run. `prefix` tells two runs apart.
pub fn warn(run: &Run, prefix: &str) {
    let rejected = || run.simulation.jobs.rejections().map(Outcome::Rejected);
    for job in rejected().take(REJECTIONS_NAMED).map(|job| Jobs(&run.simulation).view(job)) {
        let cause = job.cause.unwrap_or_default();
        print::message(format!("{prefix}job {} was rejected: {cause}", job.name));
    }
    if let more @ 1.. = rejected().count().saturating_sub(REJECTIONS_NAMED) {
        print::message(format!("{prefix}jobs that were rejected besides: {more}"));
    }
    if run.guessed > 0 {
        print::message(format!(
            "{prefix}tasks whose length is a guess, as the history has no whole run of them: {}",
            run.guessed
        ));
    }
}

impl Results<'_> {
    /// `unnamed` stands for the configuration where no file was given.
    pub fn print(&self, unnamed: &str, users: bool) -> Result<()> {
        let Simulation { scheduler, jobs } = self.jobs.0;
        let first = (self.config.unwrap_or(unnamed), self.report);
        print::line(self.headline())?;
        if let Some(compare) = &self.compare {
            let name = compare.config.as_deref().unwrap_or(unnamed);
            side_by_side::waits(&[first, (name, &compare.report)], &self.recorded, users)?;
            return side_by_side::jobs(compare, name);
        }
        if (1..=JOB_ROWS).contains(&jobs.len()) {
            print::raw("\n")?;
            let views: Vec<_> = jobs.iter().map(|job| self.jobs.view(job)).collect();
            jobs::table(&views, scheduler.now())?;
        }
        report::tables(self.report, users)?;
        if !self.recorded.is_empty() {
            side_by_side::waits(
                &[(self.config.unwrap_or("simulated"), self.report)],
                &self.recorded,
                users,
            )?;
        }
        if scheduler.live_jobs() > 0 {
            print::raw("\nAt the end:\n")?;
            queues::table(&self.queues, false)?;
        }
        Ok(())
    }

    fn headline(&self) -> String {
        let mut states = BTreeMap::<_, u64>::new();
        for brief in self.jobs.0.jobs.briefs() {
            let state = brief.map_or("rejected", |brief| state_name(brief.state));
            *states.entry(state).or_default() += 1;
        }
        let states: Vec<_> =
            states.iter().map(|(state, count)| format!("{count} {state}")).collect();
        format!(
            "Jobs after {}: {}",
            Elapsed(self.report.until.millis() - self.report.from.millis()),
            if states.is_empty() { "none".into() } else { states.join(", ") }
        )
    }
}
