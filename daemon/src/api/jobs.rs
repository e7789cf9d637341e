use super::Api;
use super::caller::Caller;
use super::error::{Error, Reply};
use super::found::find_target;
use super::listing::each_job;
use super::study::Study;
use super::wire::{JobsPage, JobsQuery, WaitQuery};
use crate::engine::Engine;
use crate::journal::{Ids, JobFilter, Stored};
use crate::view::{JobView, Target, Words};
use allot_scheduler::{JobId, Refusal};
use axum::Json;
use axum::extract::{Path, Query, State};
use std::time::{Duration, Instant};

const MAX_PAGE: u32 = 2_000;
const TASK_POLL: Duration = Duration::from_millis(50);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// The full path of the queue that a filter names.
pub async fn queue_path(api: &Api, name: Option<String>) -> Reply<Option<String>> {
    let Some(name) = name else { return Ok(None) };
    let resolve = move |engine: &mut Engine| {
        // The past may lie in queues that are gone, so every path that there has been counts.
        let (paths, dotted) = (&engine.scheduler.names().queues, format!(".{name}"));
        let exact =
            paths.iter().find(|path| **path == name || path.strip_prefix("root") == Some(&dotted));
        let mut matches: Vec<_> = exact.map_or_else(
            || paths.iter().filter(|path| path.ends_with(&dotted)).cloned().collect(),
            |path| vec![path.clone()],
        );
        matches.sort_unstable();
        matches.dedup();
        let refusal = match &matches[..] {
            [only] => return Ok(Some(only.to_string())),
            [] => Refusal::UnknownQueue { name: name.into(), usable: paths.clone() },
            _ => Refusal::AmbiguousQueue { name: name.into(), matches },
        };
        Err(Error::refused(Words::live(&engine.scheduler).refusal(&refusal)))
    };
    api.daemon.engine.ask(resolve).await?
}

pub async fn list(State(api): State<Api>, Query(query): Query<JobsQuery>) -> Reply<Json<JobsPage>> {
    let state = query.state.as_deref().map(str::to_ascii_lowercase);
    let final_state =
        ["succeeded", "failed", "killed"].into_iter().find(|name| state.as_deref() == Some(name));
    let finished = match state.as_deref() {
        None => None,
        Some("live" | "pending" | "running") => Some(false),
        Some(other) if other == "finished" || final_state.is_some() => Some(true),
        Some(other) => {
            return Err(Error::refused(format!(
                "{other:?} is no state: use pending, running, succeeded, failed, killed, live or finished"
            )));
        }
    };
    let limit = query.limit.unwrap_or(MAX_PAGE).clamp(1, MAX_PAGE);
    let queue = queue_path(&api, query.queue.clone()).await?;
    api.study_with_journal(move |Study { scheduler, reader, .. }| {
        // The journal does not know which live jobs have a task running.
        let ids = match state.as_deref() {
            Some("running") => Ids::Only(scheduler.running_jobs()),
            Some("pending") => Ids::Except(scheduler.running_jobs()),
            _ => Ids::Any,
        };
        let JobsQuery { before, user, search, .. } = query;
        // One more shows whether there is another page.
        let filter =
            JobFilter { before, user, queue, finished, final_state, search, ids, limit: limit + 1 };
        let mut page = JobsPage { jobs: Vec::<JobView>::new(), next: None };
        each_job(scheduler, reader, filter, |job, words| {
            match page.jobs.len() < limit as usize {
                true => page.jobs.push(JobView::new(job, words)),
                false => page.next = page.jobs.last().and_then(|job| job.id).map(|id| id.0),
            }
            Ok(page.next.is_none())
        })?;
        Ok(Json(page))
    })
    .await
}

pub async fn show(
    State(api): State<Api>,
    Path(target): Path<Target>,
    Query(query): Query<WaitQuery>,
) -> Reply<Json<JobView>> {
    let (began, patience) =
        (Instant::now(), Duration::from_millis(query.wait_ms.unwrap_or(0)).min(LONGEST_WAIT));
    let look = move |engine: &mut Engine| {
        find_target(engine, target).map(|(found, task)| found.describe(engine, task))
    };
    // Only the end of a whole job is announced.
    let pause = if target.task.is_some() { TASK_POLL } else { patience };
    loop {
        if query.wait_ms.is_some() {
            let finished = api.daemon.engine.ask(move |engine| engine.watch(target.job)).await?;
            tokio::time::timeout(pause.min(patience), finished).await.ok();
        }
        let view = api.daemon.engine.ask(look).await??;
        if view.is_over() || target.task.is_none() || began.elapsed() >= patience {
            return Ok(Json(view));
        }
    }
}

/// What is stored of a job that the caller may look into.
pub fn stored(engine: &Engine, caller: &Caller, job: JobId) -> Reply<Stored> {
    caller.controlled(engine, job)?;
    engine.journal.stored(job)?.ok_or_else(|| Error::no_job(job, 0))
}
