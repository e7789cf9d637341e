//! The answers of `allot why`.

mod notes;
mod path;
mod places;
mod remedies;

pub use places::PlaceWhy;

use super::job::{Span, spans};
use super::{Moment, ReasonView, Words, endings, state_name};
use allot_formats::units::Elapsed;
use allot_scheduler::*;
use path::Step;
use remedies::RemedyView;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct WhyView {
    pub id: JobId,
    pub name: Name,
    /// The moment that all of this is true of.
    pub at: Moment,
    pub state: Name,
    pub running: u32,
    pub pending: u32,
    /// The one that is charged the time.
    pub reason: Option<ReasonView>,
    /// Others that bind too.
    pub also: Vec<ReasonView>,
    /// Who holds the resource, and what reservations and preemption have to do with it.
    pub notes: Vec<String>,
    pub ahead: Option<AheadView>,
    /// The checks that its next task meets.
    pub path: Vec<Step>,
    pub waited: Vec<Span>,
    /// When it waited on what, if that was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeline: Option<Vec<Stretch>>,
    pub estimate: Option<EstimateView>,
    /// Each of these alone would start a task of it.
    pub remedies: Vec<RemedyView>,
    pub cause: Option<String>,
}

/// What would be served before the job if there were room for all.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AheadView {
    pub message: String,
    /// In its own queue.
    pub jobs: u64,
    pub tasks: u64,
    pub first: Vec<JobId>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct EstimateView {
    pub message: String,
    pub start: Moment,
    /// The job is too far back to say more than that it starts after `start`.
    pub later: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Stretch {
    pub code: Code,
    pub from: Moment,
    pub to: Moment,
}

impl WhyView {
    /// The reasons and the wait so far, which is all that is quick enough for the engine's thread.
    pub fn brief(status: &JobStatus, at: Time, words: Words) -> Self {
        let reasons = words.scheduler.map(|scheduler| scheduler.reasons(status.id));
        let mut views = reasons.iter().flatten().map(|reason| ReasonView::new(reason, words));
        let counts = TaskCounts::sum(&status.counts);
        Self {
            id: status.id,
            name: status.spec.name.clone(),
            at: Moment::at(at),
            state: state_name(status.state).into(),
            running: counts.running,
            pending: counts.pending,
            reason: views.next(),
            also: views.collect(),
            notes: status.mishaps.iter().flat_map(|it| notes::past(status, it, words)).collect(),
            ahead: None,
            path: Vec::new(),
            waited: spans(&status.waited),
            timeline: None,
            estimate: None,
            remedies: Vec::new(),
            cause: endings::cause(status),
        }
    }

    /// For a live job, on a fork.
    pub fn full(status: &JobStatus, scheduler: &mut Scheduler, user: &Identity) -> Self {
        scheduler.forget_searches();
        let (job, reasons) = (status.id, scheduler.reasons(status.id));
        let ahead = scheduler.ahead(job);
        let (words, now) = (Words::live(scheduler), scheduler.now());
        let mut why = Self::brief(status, now, words);
        if reasons.is_empty() {
            return why;
        }
        why.notes.splice(..0, notes::present(job, &reasons, scheduler));
        why.path = path::steps(job, &reasons, ahead.is_some(), scheduler);
        why.ahead = ahead.map(|ahead| AheadView {
            message: notes::ahead(&ahead, words),
            jobs: ahead.jobs,
            tasks: ahead.tasks,
            first: ahead.first,
        });
        why.estimate = scheduler.estimate(job).map(|estimate| EstimateView::new(estimate, now));
        let remedies = scheduler.remedies(job, user);
        why.remedies = remedies.iter().map(|remedy| RemedyView::new(job, remedy, words)).collect();
        why
    }

    pub fn for_pods(mut self) -> Self {
        self.remedies.iter_mut().for_each(RemedyView::put_for_pods);
        self
    }
}

impl EstimateView {
    fn new(estimate: Estimate, now: Time) -> Self {
        let (Estimate::At(start) | Estimate::After(start)) = estimate;
        let later = matches!(estimate, Estimate::After(_));
        let message = format!(
            "Estimated start: in {}{}, if tasks run to their time limits and nothing new comes.",
            if later { "more than " } else { "" },
            Elapsed(start.saturating_sub(now))
        );
        Self { message, start: Moment::at(start), later }
    }
}
