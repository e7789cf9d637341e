//! Jobs as applications.

use super::application::{self, Describer, final_status, lifetime};
use super::{admits, items};
use crate::api::Api;
use crate::api::error::{Error, Reply};
use crate::api::jobs::queue_path;
use crate::api::listing::each_job;
use crate::api::study::Study;
use crate::journal::{Ids, JobFilter};
use crate::view::Words;
use allot_scheduler::{JobStatus, Scheduler, Time};
use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::HashMap;

/// The API has no paging, so a list ends here, as YARN's does at its default `maximum-applications`.
const MAX_APPS: usize = 10_000;
const STATES: [&str; 8] =
    ["NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED", "RUNNING", "FINISHED", "FAILED", "KILLED"];
const FINAL_STATUSES: [&str; 5] = ["UNDEFINED", "SUCCEEDED", "FAILED", "KILLED", "ENDED"];
const OPTIONAL_FIELDS: [&str; 5] = [
    "resourceRequests",
    "timeouts",
    "appNodeLabelExpression",
    "amNodeLabelExpression",
    "resourceInfo",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AppsQuery {
    state: Option<String>,
    states: Option<String>,
    final_status: Option<String>,
    user: Option<String>,
    queue: Option<String>,
    name: Option<String>,
    limit: Option<usize>,
    started_time_begin: Option<Time>,
    started_time_end: Option<Time>,
    finished_time_begin: Option<Time>,
    finished_time_end: Option<Time>,
    application_types: Option<String>,
    application_tags: Option<String>,
    de_selects: Option<String>,
}

/// The known words that these lists name.
fn chosen(
    what: &str,
    lists: &[&Option<String>],
    known: &[&'static str],
) -> Reply<Vec<&'static str>> {
    let find = |item: &str| {
        known.iter().copied().find(|known| known.eq_ignore_ascii_case(item)).ok_or_else(|| {
            let known = known.join(", ");
            Error::malformed(format!(
                "Invalid {what} {item} specified. It should be one of {known}"
            ))
        })
    };
    lists.iter().flat_map(|list| items(list)).map(find).collect()
}

fn period(
    what: &str,
    begin: Option<Time>,
    end: Option<Time>,
) -> Reply<std::ops::RangeInclusive<Time>> {
    let period = begin.unwrap_or(0)..=end.unwrap_or(Time::MAX);
    match period.is_empty() {
        true => {
            Err(Error::malformed(format!("{what}TimeEnd must be greater than {what}TimeBegin")))
        }
        false => Ok(period),
    }
}

/// Whether only finished jobs can be in these states, or only live ones.
fn only_finished(states: &[&str]) -> Option<bool> {
    let mut finished =
        states.iter().map(|state| matches!(*state, "FINISHED" | "FAILED" | "KILLED"));
    finished.next().filter(|&first| finished.all(|other| other == first))
}

pub async fn list(
    State(api): State<Api>,
    Query(query): Query<AppsQuery>,
) -> Reply<impl IntoResponse> {
    let states = chosen("application-state", &[&query.state, &query.states], &STATES)?;
    let endings = chosen("final status", &[&query.final_status], &FINAL_STATUSES)?;
    let left_out = chosen("deSelects string", &[&query.de_selects], &OPTIONAL_FIELDS)?;
    let started = period("start", query.started_time_begin, query.started_time_end)?;
    let finished = period("finish", query.finished_time_begin, query.finished_time_end)?;
    let limit = query.limit.unwrap_or(MAX_APPS).min(MAX_APPS);
    if limit == 0 {
        return Err(Error::malformed("limit value must be greater than 0"));
    }
    // As in YARN, nothing is in a queue that does not exist.
    let queue = queue_path(&api, query.queue.filter(|queue| !queue.is_empty())).await;
    let queue =
        queue.map(Some).or_else(|error| if error.is_refusal() { Ok(None) } else { Err(error) })?;
    let can_match = admits(&query.application_types, application::TYPE)
        && items(&query.application_tags).next().is_none();
    let user = query.user.filter(|user| !user.is_empty());
    let filter = queue.filter(|_| can_match).map(|queue| JobFilter {
        user,
        queue,
        finished: only_finished(&states),
        ..JobFilter::default()
    });
    let only_running = states == ["RUNNING"];
    let passes = move |job: &JobStatus| {
        (states.is_empty() || states.contains(&application::state(job)))
            && (endings.is_empty() || endings.contains(&final_status(job)))
            && query.name.as_deref().is_none_or(|name| name.is_empty() || job.spec.name == name)
            && started.contains(&job.submitted)
            && finished.contains(&job.finished.unwrap_or(0))
    };
    let cluster = api.cluster;
    let body = api.study_with_journal(move |Study { scheduler, reader, .. }| {
        // Each is written at once, because a tree of values takes many times the room of its text.
        let (describer, mut apps) = (Describer::new(scheduler, cluster), Vec::new());
        let add = |job: &JobStatus, words: Words| {
            if passes(job) {
                apps.push(describer.describe(job, words, &left_out).to_string());
            }
            Ok(apps.len() < limit)
        };
        let filter = filter.map(|filter| match only_running {
            true => JobFilter { ids: Ids::Only(scheduler.running_jobs()), ..filter },
            false => filter,
        });
        filter.map_or(Ok(()), |filter| each_job(scheduler, reader, filter, add))?;
        Ok(match apps.is_empty() {
            true => r#"{"apps":{}}"#.into(),
            false => format!(r#"{{"apps":{{"app":[{}]}}}}"#, apps.join(",")),
        })
    });
    Ok(([(CONTENT_TYPE, "application/json")], body.await?))
}

pub async fn statistics(
    State(api): State<Api>,
    Query(query): Query<AppsQuery>,
) -> Reply<Json<Value>> {
    let mut states = chosen("application-state", &[&query.states], &STATES)?;
    if states.is_empty() {
        states = STATES.into();
    }
    if items(&query.application_types).count() > 1 {
        return Err(Error::malformed("at most one application type can be counted"));
    }
    api.study_with_journal(move |Study { scheduler, reader, .. }| {
        let mut counts = HashMap::<_, u64>::new();
        if admits(&query.application_types, application::TYPE) {
            let filter = JobFilter { finished: only_finished(&states), ..JobFilter::default() };
            each_job(scheduler, reader, filter, |job, _| {
                *counts.entry(application::state(job)).or_default() += 1;
                Ok(true)
            })?;
        }
        let kind = items(&query.application_types).next().unwrap_or("*").to_lowercase();
        let item =
            |state| json!({"state": state, "type": kind, "count": counts.get(state).unwrap_or(&0)});
        Ok(Json(json!({"appStatInfo": {"statItem": states.iter().map(item).collect::<Value>()}})))
    })
    .await
}

/// Answers about one application, live or finished.
pub async fn about(
    api: &Api,
    app: String,
    answer: impl FnOnce(&JobStatus, &Scheduler, Words) -> Reply<Value> + Send + 'static,
) -> Reply<Json<Value>> {
    let id = api.cluster.job(&app)?;
    api.study_with_journal(move |Study { scheduler, reader, .. }| {
        let words = Words::live(scheduler);
        if let Some(job) = id.and_then(|id| scheduler.job(id)) {
            return answer(&job, scheduler, words).map(Json);
        }
        let job = id.map(|id| reader.finished(id)).transpose()?.flatten();
        let job = job.ok_or_else(|| Error::missing(format!("app with id: {app} not found")))?;
        answer(&job.status, scheduler, words.with_resources(&job.resources)).map(Json)
    })
    .await
}

pub async fn show(
    State(api): State<Api>,
    Path(app): Path<String>,
    Query(query): Query<AppsQuery>,
) -> Reply<Json<Value>> {
    let left_out = chosen("deSelects string", &[&query.de_selects], &OPTIONAL_FIELDS)?;
    let cluster = api.cluster;
    about(&api, app, move |job, scheduler, words| {
        Ok(json!({"app": Describer::new(scheduler, cluster).describe(job, words, &left_out)}))
    })
    .await
}

pub async fn state(State(api): State<Api>, Path(app): Path<String>) -> Reply<Json<Value>> {
    about(&api, app, |job, _, _| Ok(json!({"state": application::state(job)}))).await
}

pub async fn queue(State(api): State<Api>, Path(app): Path<String>) -> Reply<Json<Value>> {
    about(&api, app, |job, _, words| Ok(json!({"queue": words.names.queue(job.spec.queue)}))).await
}

pub async fn priority(State(api): State<Api>, Path(app): Path<String>) -> Reply<Json<Value>> {
    about(&api, app, |job, _, _| Ok(json!({"priority": job.spec.priority}))).await
}

pub async fn timeouts(State(api): State<Api>, Path(app): Path<String>) -> Reply<Json<Value>> {
    about(&api, app, |_, _, _| Ok(json!({"timeouts": {"timeout": [lifetime()]}}))).await
}

pub async fn timeout(
    State(api): State<Api>,
    Path((app, kind)): Path<(String, String)>,
) -> Reply<Json<Value>> {
    chosen("timeout type", &[&Some(kind)], &["LIFETIME"])?;
    about(&api, app, |_, _, _| Ok(json!({"timeout": lifetime()}))).await
}
