//! What `show` adds to a job: its unusual terms, the tasks that did not succeed, or one task alone.

use super::job::shell_status;
use super::{JobView, Moment, ReasonView, Target, Words, endings, state_name};
use allot_formats::units::{Array, Elapsed, exact_warning};
use allot_scheduler::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TermsView {
    pub no_requeue: bool,
    pub no_borrow: bool,
    /// How many of its tasks must start together.
    pub gang: Option<u32>,
    pub grace_seconds: Option<f64>,
    pub signal: Option<String>,
    pub after_tasks: Vec<Target>,
    pub after_any: Vec<Target>,
}

impl TermsView {
    pub fn new(terms: &Terms) -> Self {
        let awaited = |any_end| {
            let chosen = terms.awaits.iter().filter(|on| on.any_end == any_end);
            chosen.map(|on| Target::of(on.job, on.task)).collect()
        };
        Self {
            no_requeue: terms.no_requeue,
            no_borrow: terms.no_borrow,
            gang: terms.gang.map(|gang| gang.minimum),
            grace_seconds: terms.grace.map(|grace| grace as f64 / 1000.0),
            signal: terms.warning.map(exact_warning),
            after_tasks: awaited(false),
            after_any: awaited(true),
        }
    }

    /// As the flags that ask for them.
    pub fn flags(&self) -> String {
        let grace = self.grace_seconds.map(|seconds| Elapsed((seconds * 1000.0) as u64));
        let flags = [
            self.no_requeue.then(|| "--no-requeue".into()),
            self.no_borrow.then(|| "--no-borrow".into()),
            self.gang.map(|minimum| format!("--gang={minimum}")),
            grace.map(|grace| format!("--grace {grace}")),
            self.signal.as_ref().map(|signal| format!("--signal {signal}")),
        ];
        let after = self.after_tasks.iter().map(|task| format!("--after {task}"));
        let after_any = self.after_any.iter().map(|target| format!("--after-any {target}"));
        flags.into_iter().flatten().chain(after).chain(after_any).collect::<Vec<_>>().join(" ")
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TaskView {
    pub group: u16,
    pub index: u32,
    /// While it runs.
    pub attempt: Option<u32>,
}

impl JobView {
    pub fn is_over(&self) -> bool {
        self.running + self.pending == 0
    }

    pub fn with_unsuccessful(mut self, status: &JobStatus) -> Self {
        for (at, group) in (0..).zip(&mut self.groups) {
            let indexes = status.indexes_that(at, |_| true);
            group.unsuccessful = (indexes.count() > 0).then(|| Array(&indexes).to_string());
        }
        self
    }

    /// The state, counts, reason and cause become those of one task. Its times are known only while
    /// it runs, and the waits stay the job's.
    pub fn narrowed(self, status: &JobStatus, task: Task, words: Words) -> Self {
        let live = words.scheduler.and_then(|scheduler| scheduler.task_state(status.id, task));
        let mut view = Self {
            task: Some(TaskView { group: task.group, index: task.index, attempt: None }),
            running: 0,
            pending: 0,
            succeeded: 0,
            failed: 0,
            killed: 0,
            preempted: 0,
            reason: None,
            cause: None,
            exit_code: None,
            started: None,
            finished: None,
            ..self
        };
        let (state, count) = match (live, status.mishap_of(task)) {
            (_, Some(mishap)) => {
                let group = &status.spec.groups[usize::from(task.group)];
                view.cause = Some(endings::ending(group, mishap.fate, mishap.exit.as_ref()));
                view.exit_code = mishap.exit.as_ref().and_then(shell_status);
                match mishap.fate {
                    Fate::Failed => (JobState::Failed, &mut view.failed),
                    _ => (JobState::Killed, &mut view.killed),
                }
            }
            (Some(TaskState::Running(running)), _) => {
                view.started = Some(Moment::new(running.started, words));
                view.task.iter_mut().for_each(|task| task.attempt = Some(running.task.attempt));
                (JobState::Running, &mut view.running)
            }
            (Some(TaskState::Held), _) => {
                view.reason = Some(ReasonView::new(&Reason::OnHold { by: None, tasks: 1 }, words));
                (JobState::Pending, &mut view.pending)
            }
            (Some(TaskState::Pending), _) => {
                view.reason = self.reason;
                (JobState::Pending, &mut view.pending)
            }
            _ => {
                view.exit_code = Some(0);
                (JobState::Succeeded, &mut view.succeeded)
            }
        };
        *count = 1;
        Self { state: state_name(state).into(), ..view }
    }
}
