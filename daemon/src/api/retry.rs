//! Submits a job again, or some of its tasks, from what was stored of it.

use super::Api;
use super::caller::Caller;
use super::error::{Error, Reply};
use super::found::Found;
use super::found::find_target;
use super::submit::{refuse_on_kubernetes, refused};
use super::terms::accepted;
use super::wire::Accepted;
use crate::engine::Engine;
use crate::view::Target;
use allot_scheduler::{Gang, Group, Indexes, JobId, Submission, Task, Terms};
use axum::extract::{Path, State};
use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Retry {
    /// Only the tasks that have ended without success.
    #[serde(default)]
    pub failed: bool,
}

pub(super) async fn retry(
    State(api): State<Api>,
    Extension(caller): Extension<Arc<Caller>>,
    Path(target): Path<Target>,
    Json(Retry { failed }): Json<Retry>,
) -> Reply<Json<Accepted>> {
    let again = move |engine: &mut Engine| {
        engine.require_journal()?;
        refuse_on_kubernetes(engine)?;
        let (found, task) = find_target(engine, target)?;
        let stored = engine.journal.stored(target.job)?;
        let mut private = stored.ok_or_else(|| Error::no_job(target.job, 0))?.private;
        // It runs as its user and with their environment, so no administrator may start it either.
        if private.uid != caller.uid {
            let (job, user) = (target.job, &found.status.spec.user);
            return Err(Error::forbidden(format!(
                "permission denied: job {job} belongs to {user}, who alone may retry it"
            )));
        }
        if private.client.is_some() {
            return Err(Error::refused(format!(
                "job {} had its client's input or terminal; start it again with `allot run`",
                target.job
            )));
        }
        let chosen = chosen(engine, &found, task, failed)
            .map_err(|cause| Error::refused(format!("{} {cause}", target.noun())))?;
        let submission =
            Submission { who: caller.who.clone(), ..submission(engine, &found, &chosen) };
        private.commands = chosen
            .iter()
            .filter_map(|&(at, _)| private.commands.get(usize::from(at)).cloned())
            .collect();
        private.gid = caller.gid;
        let id = engine
            .submit(submission, private)?
            .map_err(|refusal| refused(&refusal, &engine.scheduler))?;
        Ok(accepted(engine, id))
    };
    Ok(Json(api.daemon.engine.change(again).await??))
}

/// The groups to run again, with the indexes of each.
fn chosen(
    engine: &Engine,
    found: &Found,
    task: Option<Task>,
    failed: bool,
) -> Result<Vec<(u16, Indexes)>, &'static str> {
    let status = &found.status;
    let groups = (0..).zip(&status.spec.groups);
    let mut chosen: Vec<_> = match task {
        Some(_) if !found.describe(engine, task).is_over() => return Err("has not ended"),
        Some(task) if failed && status.mishap_of(task).is_none() => return Err("succeeded"),
        Some(Task { group, index }) => vec![(group, Indexes::range(index, 1))],
        None if failed => groups.map(|(at, _)| (at, status.indexes_that(at, |_| true))).collect(),
        None if status.finished.is_none() => {
            return Err("has not finished; --failed retries the tasks that have failed so far");
        }
        None => groups.map(|(at, group)| (at, group.indexes.clone())).collect(),
    };
    chosen.retain(|(_, indexes)| indexes.count() > 0);
    if chosen.is_empty() { Err("has no task that failed") } else { Ok(chosen) }
}

/// As the job last stood. It waits for no job that has finished, however that ended.
fn submission(engine: &Engine, found: &Found, chosen: &[(u16, Indexes)]) -> Submission {
    let (spec, words) = (&found.status.spec, found.words(engine));
    let is_live = |job: JobId| engine.scheduler.spec(job).is_some();
    let position =
        |before: &u16| chosen.iter().position(|(at, _)| at == before).map(|at| at as u16);
    let group = |(at, indexes): &(u16, Indexes)| {
        let group = &spec.groups[usize::from(*at)];
        Group {
            request: group
                .request
                .present()
                .map(|(at, amount)| (words.resource(at).into(), amount))
                .collect(),
            time_limit: group.time_limit,
            indexes: indexes.clone(),
            kind: group.kind.clone(),
            retries: group.retries,
            max_running: group.max_running,
            after: group.after.iter().filter_map(position).collect(),
            selector: group.selector.clone(),
            leader: group.leader,
        }
    };
    let awaits =
        spec.terms().awaits.iter().copied().filter(|awaited| is_live(awaited.job)).collect();
    let groups: Vec<_> = chosen.iter().map(group).collect();
    let tasks: u32 = groups.iter().map(Group::most_at_once).sum();
    let gang = spec.terms().gang.map(|gang| Gang { minimum: gang.minimum.min(tasks), ..gang });
    Submission {
        name: spec.name.clone(),
        queue: Some(words.names.queue(spec.queue).into()),
        priority: spec.priority,
        after: spec.after.iter().copied().filter(|&job| is_live(job)).collect(),
        groups: groups.into(),
        terms: Terms { awaits, gang, ..spec.terms().clone() }.unusual(),
        ..Submission::default()
    }
}
