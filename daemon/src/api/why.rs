//! Why a job waits, a queue is under its capacity or a node is idle: now, or at any retained moment.

use super::Api;
use super::caller::identity_of;
use super::error::{Error, Reply};
use super::found::find;
use super::jobs::queue_path;
use super::study::Subject::{Fork, Past};
use crate::clock::now;
use crate::engine::Engine;
use crate::journal::timeline;
use crate::view::{Moment, PlaceWhy, Stretch, WhyView, Words, timestamp};
use allot_scheduler::{JobId, Resource, Scheduler, Time};
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct WhyQuery {
    /// Answers as of this Unix time.
    pub at_ms: Option<Time>,
    /// Only the reasons and the time waited, which is much quicker.
    #[serde(default)]
    pub brief: bool,
    /// Adds when it waited on what.
    #[serde(default)]
    pub timeline: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct AtQuery {
    /// Answers as of this Unix time.
    pub at_ms: Option<Time>,
}

fn in_the_past(at: Option<Time>) -> Reply<Option<Time>> {
    match at.filter(|&time| time > now()) {
        Some(time) => Err(Error::refused(format!("{:.0} is in the future", timestamp(time)))),
        None => Ok(at),
    }
}

/// Only the present is known, since events do not say which GPU a task has.
fn gpu_note(engine: &mut Engine) -> Option<String> {
    engine.cluster.local()?.describe_gpus().note()
}

pub(super) async fn job(
    State(api): State<Api>,
    Path(job): Path<JobId>,
    Query(query): Query<WhyQuery>,
) -> Reply<Json<WhyView>> {
    let (at, brief) = (in_the_past(query.at_ms)?, query.brief);
    let look = move |engine: &mut Engine| -> Reply<_> {
        let found = find(engine, job)?;
        let why = WhyView::brief(
            &found.status,
            at.unwrap_or(engine.scheduler.now()),
            found.words(engine),
        );
        let fork =
            (at.is_none() && !brief && why.reason.is_some()).then(|| engine.scheduler.fork());
        let asks_gpus = found.status.spec.groups.iter().any(|it| it.request[Resource::GPU] > 0);
        let gpus = (fork.is_some() && asks_gpus).then(|| gpu_note(engine)).flatten();
        Ok((found.status, why, fork, gpus, engine.config.kubernetes.is_some()))
    };
    let (status, mut why, fork, gpus, of_pods) = api.daemon.engine.ask(look).await??;
    if at.is_some_and(|time| time < status.submitted) {
        let submitted = timestamp(status.submitted);
        return Err(Error::refused(format!("job {job} was not submitted until {submitted:.3}")));
    }
    if fork.is_some() || at.is_some_and(|time| status.finished.is_none_or(|end| time < end)) {
        let explain = move |scheduler: &mut Scheduler| {
            let status = scheduler.job(job).ok_or_else(|| Error::no_job(job, job.0))?;
            Ok(match brief {
                true => WhyView::brief(&status, scheduler.now(), Words::live(scheduler)),
                false if of_pods => {
                    WhyView::full(&status, scheduler, &allot_kubernetes::user_of(&status.spec))
                        .for_pods()
                }
                false => WhyView::full(&status, scheduler, &identity_of(&status.spec.user)),
            })
        };
        let state = fork.map_or_else(|| Past(at.unwrap_or(Time::MAX)), |fork| Fork(fork.into()));
        why = api.study_state(state, explain).await?;
        why.notes.extend(gpus);
    }
    if query.timeline {
        let waited = why.waited.iter().map(|span| (span.code, span.millis())).collect::<Vec<_>>();
        let until = why.at.millis();
        let stretches = api.read(move |reader| timeline(reader, &status, &waited, until)).await?;
        let view = |(code, from, to)| Stretch { code, from: Moment::at(from), to: Moment::at(to) };
        why.timeline = Some(stretches.into_iter().map(view).collect());
    }
    Ok(Json(why))
}

async fn place(
    api: &Api,
    at: Option<Time>,
    missing: String,
    answer: impl FnOnce(&Scheduler) -> Option<PlaceWhy> + Send + 'static,
) -> Reply<Json<PlaceWhy>> {
    let at = in_the_past(at)?;
    let state = match at {
        Some(time) => Past(time),
        None => api.fork().await?,
    };
    let answer = move |scheduler: &mut Scheduler| {
        scheduler.forget_searches();
        let when = if at.is_some() { "was" } else { "is" };
        let missing = || Error::new(StatusCode::NOT_FOUND, format!("there {when} no {missing}"));
        answer(scheduler).map(Json).ok_or_else(missing)
    };
    api.study_state(state, answer).await
}

pub(super) async fn queue(
    State(api): State<Api>,
    Path(name): Path<String>,
    Query(AtQuery { at_ms }): Query<AtQuery>,
) -> Reply<Json<PlaceWhy>> {
    let path = queue_path(&api, Some(name)).await?.unwrap_or_default();
    place(&api, at_ms, format!("queue {path}"), move |scheduler| {
        let queues = scheduler.queues();
        let queue = queues.iter().find(|queue| scheduler.names().queue(queue.id) == path)?;
        Some(PlaceWhy::queue(queue, scheduler))
    })
    .await
}

pub(super) async fn node(
    State(api): State<Api>,
    Path(name): Path<String>,
    Query(AtQuery { at_ms }): Query<AtQuery>,
) -> Reply<Json<PlaceWhy>> {
    let gpus = api.daemon.engine.ask(gpu_note).await?.filter(|_| at_ms.is_none());
    place(&api, at_ms, format!("node {name}; `allot nodes` lists them"), move |scheduler| {
        let nodes = scheduler.nodes();
        let node = nodes.iter().find(|node| scheduler.names().node(node.id) == name)?;
        let mut why = PlaceWhy::node(node, scheduler);
        why.notes.extend(gpus);
        Some(why)
    })
    .await
}
