//! Requests about the daemon as a whole.

use super::Api;
use super::caller::Caller;
use super::error::{Error, Reply};
use super::wire::{ConfigView, PreviewRequest};
use crate::cluster::local_node;
use crate::engine::Engine;
use crate::serve::{Health, Preview, ReloadOutcome};
use crate::view::{NodeView, Snapshot, Words};
use allot_formats::config::Config;
use allot_scheduler::Name;
use allot_sink_host::SinkStatus;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::{Extension, Json};
use std::sync::Arc;

pub async fn queues(State(api): State<Api>) -> Reply<Json<Snapshot>> {
    Ok(Json(api.daemon.snapshot(false).await?))
}

pub async fn health(State(api): State<Api>) -> Reply<Json<Health>> {
    Ok(Json(api.daemon.health().await?))
}

pub async fn metrics(State(api): State<Api>) -> Reply<impl IntoResponse> {
    Ok((
        [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")],
        api.daemon.render_metrics().await?,
    ))
}

pub async fn nodes(State(api): State<Api>) -> Reply<Json<Vec<NodeView>>> {
    let describe = |engine: &mut Engine| {
        let gpus = engine.cluster.local().map(|local| local.describe_gpus()).unwrap_or_default();
        let (enforcement, words) = (engine.cluster.enforcement(), Words::live(&engine.scheduler));
        engine
            .scheduler
            .nodes()
            .iter()
            .map(|node| NodeView { gpus: gpus.clone(), ..NodeView::new(node, &enforcement, words) })
            .collect()
    };
    Ok(Json(api.daemon.engine.ask(describe).await?))
}

/// A sink's error may quote its settings, so only administrators see it.
pub async fn sinks(
    State(api): State<Api>,
    Extension(caller): Extension<Arc<Caller>>,
) -> Reply<Json<Vec<SinkStatus>>> {
    let is_admin = api.daemon.engine.ask(move |engine| caller.is_admin(engine)).await?;
    let mut sinks = api.daemon.sinks.status();
    sinks.iter_mut().filter(|_| !is_admin).for_each(|sink| sink.last_error = None);
    Ok(Json(sinks))
}

pub async fn whoami(Extension(caller): Extension<Arc<Caller>>) -> Json<Name> {
    Json(caller.who.user.clone())
}

/// With the detected resources filled in. Sinks' settings may hold credentials, so only
/// administrators see them.
pub async fn config(
    State(api): State<Api>,
    Extension(caller): Extension<Arc<Caller>>,
) -> Reply<Json<ConfigView>> {
    let (config, is_admin) = api
        .daemon
        .engine
        .ask(move |engine| (engine.config.clone(), caller.is_admin(engine)))
        .await?;
    let mut config = Config::clone(&config);
    config.resources = local_node(&api.daemon.machine, &config).resources;
    if !is_admin {
        config.sinks.clear();
    }
    Ok(Json(ConfigView {
        yaml: config.to_yaml(),
        json: serde_json::to_value(&config).map_err(anyhow::Error::from)?,
    }))
}

async fn require_admin(api: &Api, caller: Arc<Caller>) -> Reply<()> {
    let refusal = "permission denied: only an administrator may reload the configuration";
    let is_admin = api.daemon.engine.ask(move |engine| caller.is_admin(engine)).await?;
    is_admin.then_some(()).ok_or_else(|| Error::forbidden(refusal))
}

pub async fn reload(
    State(api): State<Api>,
    Extension(caller): Extension<Arc<Caller>>,
) -> Reply<Json<ReloadOutcome>> {
    require_admin(&api, caller).await?;
    // A task of its own, so that a client that hangs up cannot leave a reload half applied.
    let reload = tokio::spawn(async move { api.daemon.reload(None).await });
    reload.await.map_err(anyhow::Error::from)?.map(Json).map_err(Error::refused)
}

pub async fn preview_reload(
    State(api): State<Api>,
    Extension(caller): Extension<Arc<Caller>>,
    Json(PreviewRequest { draft }): Json<PreviewRequest>,
) -> Reply<Json<Preview>> {
    require_admin(&api, caller).await?;
    api.daemon.preview_reload(draft).await.map(Json).map_err(Error::refused)
}
