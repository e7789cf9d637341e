//! An application's one attempt, and its running tasks as containers.

use super::application::{diagnostics, state};
use super::apps::about;
use super::units::{cores, megabytes};
use super::{Cluster, wrapped};
use crate::api::Api;
use crate::api::error::{Error, Reply};
use crate::view::Words;
use allot_scheduler::{JobState, JobStatus, RunningTask, Scheduler};
use axum::Json;
use axum::extract::{Path, State};
use serde_json::{Value, json};

fn describe(job: &JobStatus, scheduler: &Scheduler, words: Words, cluster: Cluster) -> Value {
    let first = scheduler.running_tasks(job.id).first().copied();
    json!({
        "id": 1,
        "appAttemptId": cluster.attempt(job.id),
        "appAttemptState": if job.state == JobState::Pending { "SCHEDULED" } else { state(job) },
        "startTime": job.submitted,
        "finishedTime": job.finished.unwrap_or(0),
        "containerId": first.map(|run| cluster.container(run.task)).unwrap_or_default(),
        "nodeId": first.map_or("", |run| words.names.node(run.node)),
        "nodeHttpAddress": "",
        "logsLink": "",
        "blacklistedNodes": "",
        "nodesBlacklistedBySystem": "",
        "diagnosticsInfo": diagnostics(job, words),
    })
}

fn describe_task(
    run: &RunningTask,
    job: &JobStatus,
    now: u64,
    words: Words,
    cluster: Cluster,
) -> Value {
    let request = &job.spec.groups[usize::from(run.task.group)].request;
    json!({
        "containerId": cluster.container(run.task),
        "allocatedMB": megabytes(request),
        "allocatedVCores": cores(request),
        "assignedNodeId": words.names.node(run.node),
        "nodeId": words.names.node(run.node),
        "nodeHttpAddress": "",
        "priority": run.task.group,
        "startedTime": run.started,
        "finishedTime": 0,
        "elapsedTime": now.saturating_sub(run.started),
        "logUrl": "",
        "containerExitStatus": 0,
        "containerState": "RUNNING",
    })
}

fn require_attempt(job: &JobStatus, attempt: &str, cluster: Cluster) -> Reply<()> {
    match cluster.attempt(job.id) == attempt {
        true => Ok(()),
        false => Err(Error::missing(format!("app attempt with id: {attempt} not found"))),
    }
}

pub async fn list(State(api): State<Api>, Path(app): Path<String>) -> Reply<Json<Value>> {
    let cluster = api.cluster;
    about(&api, app, move |job, scheduler, words| {
        Ok(json!({"appAttempts": {"appAttempt": [describe(job, scheduler, words, cluster)]}}))
    })
    .await
}

pub async fn show(
    State(api): State<Api>,
    Path((app, attempt)): Path<(String, String)>,
) -> Reply<Json<Value>> {
    let cluster = api.cluster;
    about(&api, app, move |job, scheduler, words| {
        require_attempt(job, &attempt, cluster)?;
        Ok(json!({"appAttempt": describe(job, scheduler, words, cluster)}))
    })
    .await
}

pub async fn containers(
    State(api): State<Api>,
    Path((app, attempt)): Path<(String, String)>,
) -> Reply<Json<Value>> {
    let cluster = api.cluster;
    about(&api, app, move |job, scheduler, words| {
        require_attempt(job, &attempt, cluster)?;
        let running = scheduler.running_tasks(job.id);
        let all =
            running.iter().map(|run| describe_task(run, job, scheduler.now(), words, cluster));
        Ok(json!({"containers": wrapped("container", all.collect())}))
    })
    .await
}

pub async fn container(
    State(api): State<Api>,
    Path((app, attempt, id)): Path<(String, String, String)>,
) -> Reply<Json<Value>> {
    let cluster = api.cluster;
    about(&api, app, move |job, scheduler, words| {
        require_attempt(job, &attempt, cluster)?;
        let running = scheduler.running_tasks(job.id);
        let run = running.iter().find(|run| cluster.container(run.task) == id);
        let run =
            run.ok_or_else(|| Error::missing(format!("container with id: {id} not found")))?;
        Ok(json!({"container": describe_task(run, job, scheduler.now(), words, cluster)}))
    })
    .await
}
