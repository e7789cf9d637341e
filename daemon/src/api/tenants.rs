//! What runs on one node.

use super::Api;
use super::error::{Error, Reply};
use crate::engine::Engine;
use crate::view::{Amounts, Moment, Words};
use allot_scheduler::{JobId, Name, Tenant};
use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use schemars::JsonSchema;

/// The tasks of one job on the node.
#[derive(serde::Serialize, JsonSchema)]
pub struct TenantView {
    job: JobId,
    name: Name,
    user: Name,
    queue: Name,
    tasks: u32,
    /// Those of them that have been told to stop.
    stopping: u32,
    used: Amounts,
    /// When the first of them started.
    since: Moment,
}

pub async fn list(
    State(api): State<Api>,
    Path(node): Path<String>,
) -> Reply<Json<Vec<TenantView>>> {
    let describe = move |engine: &mut Engine| {
        let (scheduler, words) = (&engine.scheduler, Words::live(&engine.scheduler));
        let view = |Tenant { job, tasks, stopping, used, since }| {
            let spec = scheduler.spec(job)?;
            Some(TenantView {
                job,
                name: spec.name.clone(),
                user: spec.user.clone(),
                queue: words.names.queue(spec.queue).into(),
                tasks,
                stopping,
                used: Amounts::of(&used, words),
                since: Moment::at(since),
            })
        };
        let tenants = scheduler
            .tenants(&node)
            .ok_or_else(|| Error::new(StatusCode::NOT_FOUND, format!("there is no node {node}")))?;
        Ok(Json(tenants.into_iter().filter_map(view).collect()))
    };
    api.daemon.engine.ask(describe).await?
}
