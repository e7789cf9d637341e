//! The part of a submission that few jobs have, and what is said of a job that was accepted.

use super::Api;
use super::error::{Error, Reply};
use super::found::find;
use super::wire::Accepted;
use crate::engine::Engine;
use crate::journal::Reader;
use crate::view::{Target, Words};
use allot_formats::units::parse_warning;
use allot_scheduler::{Awaited, Gang, JobId, JobStatus, Millis, Task, Terms};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Each is looked up on the engine's thread.
const MAX_AWAITED: usize = 1_000;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewTerms {
    pub no_requeue: bool,
    pub no_borrow: bool,
    /// How many of its tasks must start together.
    pub gang: Option<u32>,
    pub grace_ms: Option<Millis>,
    /// Written as on the command line.
    pub signal: Option<String>,
    /// Tasks that must succeed first.
    pub after_tasks: Vec<Target>,
    /// Jobs or tasks that must end first.
    pub after_any: Vec<Target>,
}

/// What is awaited of a task: nothing if it has succeeded in a job that has finished. The scheduler has
/// forgotten that job, and would judge the task by the whole.
fn still_awaited(target: Target, job: &JobStatus) -> Reply<Option<Task>> {
    let task = target.resolve(&job.spec).map_err(Error::refused)?;
    Ok(task.filter(|&task| job.finished.is_none() || job.mishap_of(task).is_some()))
}

/// [`still_awaited`], for the tasks of jobs that had finished.
pub(super) struct Ended(BTreeMap<Target, Option<Task>>);

impl NewTerms {
    /// A finished job's summary may be large, so it is not read on the engine's thread.
    pub(super) async fn look_up(&self, api: &Api) -> Reply<Ended> {
        if self.after_tasks.len() + self.after_any.len() > MAX_AWAITED {
            return Err(Error::refused(format!(
                "a job may come after at most {MAX_AWAITED} tasks and ends"
            )));
        }
        let targets = self.after_tasks.iter().chain(&self.after_any).copied();
        let mut tasks: Vec<_> = targets.filter(|target| target.task.is_some()).collect();
        if tasks.is_empty() {
            return Ok(Ended(BTreeMap::new()));
        }
        tasks.sort_unstable();
        let read = move |reader: &Reader| -> Reply<_> {
            let mut ended = BTreeMap::new();
            for of_one_job in tasks.chunk_by(|one, other| one.job == other.job) {
                let Some(job) = reader.finished(of_one_job[0].job)? else { continue };
                for &target in of_one_job {
                    ended.insert(target, still_awaited(target, &job.status)?);
                }
            }
            Ok(Ended(ended))
        };
        api.read(move |reader| Ok(read(reader))).await?
    }

    pub(super) fn resolve(self, engine: &Engine, ended: &Ended) -> Reply<Option<Arc<Terms>>> {
        let mut awaits = Vec::new();
        for (targets, any_end) in [(self.after_tasks, false), (self.after_any, true)] {
            for target @ Target { job, .. } in targets {
                let task = match (ended.0.get(&target), engine.scheduler.spec(job)) {
                    _ if target.task.is_none() => None,
                    (Some(&task), _) => task,
                    (None, Some(spec)) => target.resolve(spec).map_err(Error::refused)?,
                    (None, None) => still_awaited(target, &find(engine, job)?.status)?,
                };
                if task.is_some() || target.task.is_none() {
                    awaits.push(Awaited { job, task, any_end });
                }
            }
        }
        let warning =
            self.signal.as_deref().map(parse_warning).transpose().map_err(Error::refused)?;
        let Self { no_requeue, no_borrow, grace_ms: grace, .. } = self;
        let gang = self.gang.map(|minimum| Gang { minimum, grows: false });
        Ok(Terms { no_requeue, no_borrow, grace, warning, awaits, gang }.unusual())
    }
}

pub(super) fn accepted(engine: &Engine, id: JobId) -> Accepted {
    let (scheduler, words) = (&engine.scheduler, Words::live(&engine.scheduler));
    let note = scheduler.beyond_capacity(id).zip(scheduler.spec(id)).and_then(|(short, spec)| {
        let exposed = scheduler.policy().preemption.acts() && scheduler.queue_policy(spec.queue).is_some_and(|queue| queue.preemptible);
        // Nothing can come of it for a job that runs and is safe.
        (exposed || scheduler.job(id)?.started.is_none()).then(|| format!(
            "job {id} can only ever run on borrowed room{}: {} asks {}, and the capacity of {} is {}",
            if exposed { ", where it may be preempted" } else { "" },
            if spec.terms().gang.is_some() { "its gang" } else { "a task" },
            words.amount(short.resource, short.asked),
            words.names.queue(spec.queue),
            words.number(short.resource, short.limit)
        ))
    });
    Accepted { id, note }
}
