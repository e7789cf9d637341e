//! Why a pod waits.

use super::Api;
use super::error::{Error, Reply};
use super::why::{self, WhyQuery};
use crate::engine::Engine;
use crate::view::WhyView;
use allot_kubernetes::facts::key;
use axum::Json;
use axum::extract::{Path, Query, State};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PodWhy {
    /// `NAMESPACE/NAME`.
    pub pod: String,
    /// What has become of it, or else its reason's message.
    pub message: String,
    /// The pod's own, as it is now. Null unless it waits.
    pub reason: Option<PodReason>,
    /// Null where it is in no job, or waits for something other than the scheduler.
    pub job: Option<WhyView>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PodReason {
    /// A job's, or `gated`, `volume`, `gang`, `refused`, `unsupported` or `cancelled`.
    pub code: String,
    pub message: String,
}

pub(super) async fn why(
    State(api): State<Api>,
    Path((namespace, name)): Path<(String, String)>,
    query: Query<WhyQuery>,
) -> Reply<Json<PodWhy>> {
    let pod = key(&namespace, &name).to_string();
    let look = move |engine: &mut Engine| -> Reply<_> {
        let cluster = engine.cluster.kubernetes();
        let cluster = cluster.ok_or(Error::missing("this daemon does not schedule pods"))?;
        if let Some(cause) = cluster.hindrance() {
            return Err(anyhow::anyhow!("nothing is scheduled for now: {cause}").into());
        }
        let status = cluster.adapter.pod_status(&pod, &engine.scheduler);
        Ok((status.ok_or_else(|| Error::missing(format!("there is no pod {pod}")))?, pod))
    };
    let (status, pod) = api.daemon.engine.ask(look).await??;
    let job = match status.job {
        Some(job) => Some(why::job(State(api), Path(job), query).await?.0),
        None => None,
    };
    let reason = status.code.map(|code| PodReason { code, message: status.message.clone() });
    Ok(Json(PodWhy { pod, message: status.message, reason, job }))
}
