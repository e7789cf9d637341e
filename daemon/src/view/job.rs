use super::amounts::seconds;
use super::terms::{TaskView, TermsView};
use super::{Amounts, ReasonView, Words, endings, timestamp};
use allot_formats::units::Array;
use allot_scheduler::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Number;

pub fn state_name(state: JobState) -> &'static str {
    match state {
        JobState::Pending => "pending",
        JobState::Running => "running",
        JobState::Succeeded => "succeeded",
        JobState::Failed => "failed",
        JobState::Killed => "killed",
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Moment {
    Clock(jiff::Timestamp),
    /// Seconds into a simulation.
    Virtual(f64),
}

impl Moment {
    pub fn at(time: Time) -> Self {
        Self::Clock(timestamp(time))
    }

    pub fn new(time: Time, words: Words) -> Self {
        if words.simulated { Self::Virtual(time as f64 / 1000.0) } else { Self::at(time) }
    }

    pub fn millis(self) -> Time {
        match self {
            Self::Clock(time) => time.as_millisecond() as Time,
            Self::Virtual(seconds) => (seconds * 1000.0).round() as Time,
        }
    }
}

/// Time waited for one reason.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Span {
    pub code: Code,
    pub seconds: Number,
}

impl Span {
    pub fn millis(&self) -> Millis {
        (self.seconds.as_f64().unwrap_or_default() * 1000.0).round() as Millis
    }
}

pub fn spans(waited: &Waited) -> Vec<Span> {
    waited.spans().map(|(code, span)| Span { code, seconds: seconds(span) }).collect()
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct GroupView {
    pub kind: Name,
    pub array: String,
    pub resources: Amounts,
    pub time_limit_seconds: Option<f64>,
    pub retries: u32,
    /// How many of its tasks may run at once.
    pub array_limit: Option<u32>,
    /// The indexes that have ended without success, which listings leave out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unsuccessful: Option<String>,
    #[serde(default, skip_serializing_if = "Labels::is_empty")]
    pub selector: Labels,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub leader: bool,
    pub counts: TaskCounts,
}

/// All that anyone may see of a job.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct JobView {
    /// Null for a job that was rejected.
    pub id: Option<JobId>,
    pub name: Name,
    pub user: Name,
    pub queue: Name,
    pub state: Name,
    pub priority: i32,
    pub running: u32,
    pub pending: u32,
    pub succeeded: u32,
    pub failed: u32,
    pub killed: u32,
    pub preempted: u32,
    pub reason: Option<ReasonView>,
    /// Why it did not succeed.
    pub cause: Option<String>,
    /// As a shell gives it, of the first task that did not succeed; 0 if all did.
    pub exit_code: Option<i32>,
    pub submitted: Moment,
    pub started: Option<Moment>,
    pub finished: Option<Moment>,
    pub waited: Vec<Span>,
    pub after: Vec<JobId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terms: Option<TermsView>,
    /// Where it describes one task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskView>,
    pub groups: Vec<GroupView>,
}

fn exit_code(status: &JobStatus) -> Option<i32> {
    if status.state == JobState::Succeeded {
        return Some(0);
    }
    shell_status(&status.mishaps.as_ref()?.failure.as_ref()?.1)
}

pub(super) fn shell_status(exit: &Exit) -> Option<i32> {
    match *exit {
        Exit::Code(code) => Some(code),
        Exit::Signal(signal) => Some(128 + signal),
        Exit::OutOfMemory => Some(137),
        Exit::CannotStart(_) => Some(127),
        Exit::Refused(_) | Exit::StatusLost | Exit::MachineDown => None,
    }
}

impl JobView {
    pub fn new(status: &JobStatus, words: Words) -> Self {
        let (spec, TaskCounts { pending, running, succeeded, failed, killed, preempted, .. }) =
            (&status.spec, TaskCounts::sum(&status.counts));
        let reasons = words
            .scheduler
            .filter(|_| pending > 0)
            .map(|scheduler| scheduler.reasons(status.id))
            .unwrap_or_default();
        let group = |(group, &counts): (&Group, _)| GroupView {
            kind: group.kind.clone(),
            array: Array(&group.indexes).to_string(),
            resources: Amounts::of(&group.request, words),
            time_limit_seconds: group.time_limit.map(|limit| limit as f64 / 1000.0),
            retries: group.retries,
            array_limit: group.max_running.map(Into::into),
            unsuccessful: None,
            leader: group.leader,
            selector: group.selector.as_ref().map(|it| it.labels.clone()).unwrap_or_default(),
            counts,
        };
        Self {
            id: Some(status.id),
            name: spec.name.clone(),
            user: spec.user.clone(),
            queue: words.names.queue(spec.queue).into(),
            state: state_name(status.state).into(),
            priority: spec.priority,
            running,
            pending,
            succeeded,
            failed,
            killed,
            preempted,
            reason: reasons.first().map(|reason| ReasonView::new(reason, words)),
            cause: endings::cause(status),
            exit_code: exit_code(status),
            submitted: Moment::new(status.submitted, words),
            started: status.started.map(|time| Moment::new(time, words)),
            finished: status.finished.map(|time| Moment::new(time, words)),
            waited: spans(&status.waited),
            after: spec.after.clone(),
            terms: spec.terms.as_deref().map(TermsView::new),
            task: None,
            groups: spec.groups.iter().zip(&status.counts).map(group).collect(),
        }
    }

    pub fn rejected(submission: &Submission, at: Time, refusal: &Refusal, words: Words) -> Self {
        Self {
            id: None,
            name: submission.name.clone(),
            user: submission.who.user.clone(),
            queue: submission.queue.clone().unwrap_or_default(),
            state: "rejected".into(),
            priority: submission.priority,
            running: 0,
            pending: 0,
            succeeded: 0,
            failed: 0,
            killed: 0,
            preempted: 0,
            reason: None,
            cause: Some(words.refusal(refusal).to_string()),
            exit_code: None,
            submitted: Moment::new(at, words),
            started: None,
            finished: None,
            waited: Vec::new(),
            after: submission.after.clone(),
            terms: None,
            task: None,
            groups: Vec::new(),
        }
    }

    pub fn tasks(&self) -> u32 {
        self.running + self.pending + self.succeeded + self.failed + self.killed
    }
}
