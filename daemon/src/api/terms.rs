//! The part of a submission that few jobs have, and what is said of a job that was accepted.

use super::caller::find_target;
use super::error::{Error, Reply};
use super::wire::Accepted;
use crate::engine::Engine;
use crate::view::{Target, Words};
use allot_formats::units::parse_warning;
use allot_scheduler::{Awaited, JobId, Millis, Terms};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Each is looked up on the engine's thread.
const MAX_AWAITED: usize = 1_000;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewTerms {
    pub no_requeue: bool,
    pub no_borrow: bool,
    pub grace_ms: Option<Millis>,
    /// Written as on the command line.
    pub signal: Option<String>,
    /// Tasks that must succeed first.
    pub after_tasks: Vec<Target>,
    /// Jobs or tasks that must end first.
    pub after_any: Vec<Target>,
}

impl NewTerms {
    pub(super) fn resolve(self, engine: &Engine) -> Reply<Option<Arc<Terms>>> {
        if self.after_tasks.len() + self.after_any.len() > MAX_AWAITED {
            return Err(Error::refused(format!(
                "a job may come after at most {MAX_AWAITED} tasks and ends"
            )));
        }
        let mut awaits = Vec::new();
        for (targets, any_end) in [(self.after_tasks, false), (self.after_any, true)] {
            for target in targets {
                let (found, task) = find_target(engine, target)?;
                // The scheduler has forgotten a finished job, and would judge the task by the whole.
                let met = |task| {
                    found.status.finished.is_some() && found.status.mishap_of(task).is_none()
                };
                if !task.is_some_and(met) {
                    awaits.push(Awaited { job: target.job, task, any_end });
                }
            }
        }
        let warning =
            self.signal.as_deref().map(parse_warning).transpose().map_err(Error::refused)?;
        let Self { no_requeue, no_borrow, grace_ms: grace, .. } = self;
        Ok(Terms { no_requeue, no_borrow, grace, warning, awaits }.unusual())
    }
}

pub(super) fn accepted(engine: &Engine, id: JobId) -> Accepted {
    let (scheduler, words) = (&engine.scheduler, Words::live(&engine.scheduler));
    let note = scheduler.beyond_capacity(id).zip(scheduler.spec(id)).map(|(short, spec)| {
        let exposed = scheduler.policy().preemption.acts() && scheduler.queue_policy(spec.queue).is_some_and(|queue| queue.preemptible);
        format!(
            "job {id} can only ever run on borrowed room{}: a task asks {}, and the capacity of {} is {}",
            if exposed { ", where it may be preempted" } else { "" },
            words.amount(short.resource, short.asked),
            words.names.queue(spec.queue),
            words.number(short.resource, short.limit)
        )
    });
    Accepted { id, note }
}
