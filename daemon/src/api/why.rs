//! Why a job waits, now or at any retained moment.

use super::Api;
use super::caller::find;
use super::error::{Error, Reply};
use crate::engine::Engine;
use crate::view::{WhyView, Words};
use allot_scheduler::{JobId, Time};
use axum::Json;
use axum::extract::{Path, Query, State};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct WhyQuery {
    pub at_ms: Option<Time>,
}

pub async fn job(
    State(api): State<Api>,
    Path(job): Path<JobId>,
    Query(query): Query<WhyQuery>,
) -> Reply<Json<WhyView>> {
    let explain = move |engine: &mut Engine| {
        find(engine, job)
            .map(|found| Json(WhyView::new(&found.status, &engine.scheduler, engine.words(&found))))
    };
    let present = api.daemon.engine.ask(explain).await??;
    let Some(time) = query.at_ms else { return Ok(present) };
    let then = api.read(move |reader| Ok(reader.state_at(time)?.0.finish())).await?;
    let status = then.job(job).ok_or_else(|| Error::refused(format!("job {job} was not live")))?;
    Ok(Json(WhyView::new(&status, &then, Words::live(&then))))
}
