//! A job's reasons, each set at the check that gave it.

use crate::view::{Amounts, ReasonView, Words};
use allot_scheduler::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Queue,
    User,
    Job,
    Nodes,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    Stopped,
    /// No task of the job is ready, so none has met this check.
    NotTried,
}

/// One check on the way from the root to a node.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    pub place: Place,
    pub name: Name,
    pub outcome: Outcome,
    pub reasons: Vec<ReasonView>,
    pub used: Option<Amounts>,
    pub capacity: Option<Amounts>,
    /// A queue's own max or a user's cap, in each resource that has one.
    pub limit: Option<Amounts>,
}

pub fn steps(job: JobId, reasons: &[Reason], is_ready: bool, scheduler: &Scheduler) -> Vec<Step> {
    let words = Words::live(scheduler);
    let step = |place, name: &str, tried: bool, here: &dyn Fn(&Reason) -> bool| {
        let found = reasons.iter().filter(|reason| tried && here(reason));
        let reasons: Vec<_> = found.map(|reason| ReasonView::new(reason, words)).collect();
        let outcome = match (tried, reasons.is_empty()) {
            (false, _) => Outcome::NotTried,
            (true, true) => Outcome::Passed,
            (true, false) => Outcome::Stopped,
        };
        Step { place, name: name.into(), outcome, reasons, used: None, capacity: None, limit: None }
    };
    let amounts = |resources: &Resources| Amounts::among(resources, scheduler.total(), words);
    let level = |LevelStatus { level, used, capacity, limit }| {
        let (place, name) = match level.user {
            Some(user) => (Place::User, words.names.user(user)),
            None => (Place::Queue, words.names.queue(level.queue)),
        };
        let limited = scheduler.total().present().filter(|&(at, all)| limit[at] <= all);
        let limit =
            Amounts(limited.map(|(at, _)| (words.resource(at).into(), limit[at])).collect());
        Step {
            used: Some(amounts(&used)),
            capacity: capacity.as_ref().map(amounts),
            limit: Some(limit).filter(|limit| !limit.0.is_empty()),
            ..step(place, name, is_ready, &|reason| reason.level() == Some(level))
        }
    };
    let mut steps: Vec<_> = scheduler.levels(job).into_iter().map(level).collect();
    steps.push(step(Place::Job, &job.to_string(), true, &|_| !is_ready));
    steps.push(step(Place::Nodes, "nodes", is_ready, &|reason| reason.level().is_none()));
    steps
}
