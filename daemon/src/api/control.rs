//! Changes a live job, or one task of it.

use super::Api;
use super::caller::Caller;
use super::error::{Error, Reply};
use super::found::find;
use super::submit::read_request;
use super::wire::NewPriority;
use crate::engine::Engine;
use crate::view::{JobView, Target, Words};
use allot_formats::units::{parse_array_limit, parse_duration};
use allot_scheduler::{Identity, Millis, Name, Obstacle, Refusal, Scheduler, Task, Time, Update};
use anyhow::{Context, Result, bail, ensure};
use axum::extract::{Path, State};
use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Each is written as on the command line, and what is left out stays.
#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct JobChange {
    /// A position or a kind.
    pub group: Option<Name>,
    pub resources: BTreeMap<Name, String>,
    pub time: Option<String>,
    pub array_limit: Option<String>,
    pub queue: Option<Name>,
}

/// What a change needs to know.
struct Order<'a> {
    scheduler: &'a mut Scheduler,
    now: Time,
    task: Option<Task>,
    who: &'a Identity,
    administers: bool,
}

/// Checks that the caller may, gives the order, and answers with the target as it then stands.
async fn command(
    api: Api,
    caller: Arc<Caller>,
    target: Target,
    verb: &'static str,
    order: impl FnOnce(Order) -> Reply<Result<(), Refusal>> + Send + 'static,
) -> Reply<Json<JobView>> {
    let change = move |engine: &mut Engine| {
        engine.require_journal()?;
        let found = caller.controlled(engine, target.job)?;
        let task = target.resolve(&found.status.spec).map_err(Error::refused)?;
        let (who, administers) = (&caller.who, caller.administers(engine, found.status.spec.queue));
        if let Err(refusal) = engine
            .input(|scheduler, now| order(Order { scheduler, now, task, who, administers }))?
        {
            let cause = Words::live(&engine.scheduler).refusal(&refusal).to_string();
            return Err(Error::refused(format!("cannot {verb} {}: {cause}", target.noun())));
        }
        Ok(Json(find(engine, target.job)?.describe(engine, task)))
    };
    api.daemon.engine.change(change).await?
}

/// For what the tasks of an array have in common.
fn whole(target: Target, what: &str) -> Reply<()> {
    target.task.map_or(Ok(()), |_| {
        let job = target.job;
        Err(Error::refused(format!(
            "task {target} cannot differ from its array in its {what}; name the whole job, {job}"
        )))
    })
}

/// Cancelling what has ended changes nothing, and is no error.
pub(super) async fn cancel(
    State(api): State<Api>,
    Extension(caller): Extension<Arc<Caller>>,
    Path(target): Path<Target>,
) -> Reply<Json<JobView>> {
    let order = move |Order { scheduler, now, task, who, .. }: Order| match task {
        Some(task) => Ok(scheduler.cancel_task(now, target.job, task, &who.user)),
        None => {
            scheduler.cancel(now, target.job, &who.user);
            Ok(Ok(()))
        }
    };
    command(api, caller, target, "cancel", order).await
}

pub(super) async fn hold(
    State(api): State<Api>,
    Extension(caller): Extension<Arc<Caller>>,
    Path(target): Path<Target>,
) -> Reply<Json<JobView>> {
    let order = move |it: Order| Ok(it.scheduler.hold(it.now, target.job, it.task, &it.who.user));
    command(api, caller, target, "hold", order).await
}

pub(super) async fn release(
    State(api): State<Api>,
    Extension(caller): Extension<Arc<Caller>>,
    Path(target): Path<Target>,
) -> Reply<Json<JobView>> {
    let order = move |it: Order| {
        let other = it.scheduler.held_by(target.job, it.task).find(|&by| *by != it.who.user);
        if let Some(by) = other.filter(|_| !it.administers) {
            return Err(Error::forbidden(format!(
                "permission denied: job {} or a task of it was held by {by}, so only an administrator may release it",
                target.job
            )));
        }
        Ok(it.scheduler.release(it.now, target.job, it.task, &it.who.user))
    };
    command(api, caller, target, "release", order).await
}

pub(super) async fn set_priority(
    State(api): State<Api>,
    Extension(caller): Extension<Arc<Caller>>,
    Path(target): Path<Target>,
    Json(NewPriority { priority }): Json<NewPriority>,
) -> Reply<Json<JobView>> {
    whole(target, "priority")?;
    let order = move |it: Order| {
        let live = it.scheduler.set_priority(it.now, target.job, priority, &it.who.user);
        Ok(if live { Ok(()) } else { Err(Obstacle::Finished.into()) })
    };
    command(api, caller, target, "change", order).await
}

pub(super) async fn update(
    State(api): State<Api>,
    Extension(caller): Extension<Arc<Caller>>,
    Path(target): Path<Target>,
    Json(change): Json<JobChange>,
) -> Reply<Json<JobView>> {
    whole(target, "request, limits or queue")?;
    if !change.resources.is_empty() || change.queue.is_some() {
        let of_pods = api.daemon.engine.ask(|engine| engine.config.kubernetes.is_some()).await?;
        if of_pods {
            return Err(Error::refused(
                "a pod's request is in its spec, and its queue in the label allot/queue",
            ));
        }
    }
    let order = move |Order { scheduler, now, who, .. }: Order| {
        let Some(spec) = scheduler.spec(target.job) else {
            return Ok(Err(Obstacle::Finished.into()));
        };
        let update = change.read(&spec.groups).map_err(Error::refused)?;
        Ok(scheduler.update(now, target.job, &update, who))
    };
    command(api, caller, target, "change", order).await
}

impl JobChange {
    fn read(self, groups: &[allot_scheduler::Group]) -> Result<Update> {
        let position = |name: &Name| {
            let mut kinds = (0..groups.len()).filter(|&at| groups[at].kind == name);
            match (name.parse::<usize>(), kinds.next(), kinds.next()) {
                (Ok(at), ..) if at < groups.len() => Ok(at),
                (_, Some(at), None) => Ok(at),
                (_, Some(_), Some(_)) => {
                    bail!("several groups are of the kind {name:?}; give a position, from 0")
                }
                _ => bail!("the job has no group {name:?}"),
            }
        };
        let group = self.group.as_ref().map(position).transpose()?;
        let chosen = group.map_or(groups, |at| &groups[at..=at]);
        let present = Some(chosen[0].time_limit)
            .filter(|&limit| chosen.iter().all(|it| it.time_limit == limit));
        Ok(Update {
            group: group.map(|at| at as u16),
            request: read_request(&self.resources)?,
            time_limit: self.time.map(|time| time_limit(&time, present)).transpose()?,
            max_running: self.array_limit.as_deref().map(parse_array_limit).transpose()?,
            queue: self.queue,
        })
    }
}

/// `4h`, `+30m` or `none`. There is no `present` limit where the groups' differ.
fn time_limit(text: &str, present: Option<Option<Millis>>) -> Result<Option<Millis>> {
    let limit = match text.trim().strip_prefix('+') {
        None if text.trim() == "none" => return Ok(None),
        None => parse_duration(text)?,
        Some(more) => {
            let present = present
                .context("its groups have different time limits; choose one with --group")?;
            present.context("it has no time limit to add to")?.saturating_add(parse_duration(more)?)
        }
    };
    ensure!(limit > 0, "a time limit must be more than zero");
    Ok(Some(limit))
}
