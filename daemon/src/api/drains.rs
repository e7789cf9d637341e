//! Takes a node or some of its GPUs out of service, and puts them back.

use super::Api;
use super::caller::Caller;
use super::error::{Error, Reply};
use crate::clock::now;
use crate::engine::Engine;
use crate::view::{DrainView, Words, listed, timestamp};
use allot_formats::units::did_you_mean;
use allot_scheduler::{Name, NodeId, NodeStatus, Resource, Time, UNIT};
use axum::extract::State;
use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::sync::Arc;

const MAX_REASON_BYTES: usize = 1_000;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Devices {
    /// It may be left out where there is one.
    pub node: Option<Name>,
    /// Without any, the whole node.
    #[serde(default)]
    pub gpus: BTreeSet<u32>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDrain {
    pub devices: Devices,
    /// A Unix time; without one, now.
    pub at_ms: Option<Time>,
    pub reason: String,
}

/// How a node stands after the change.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Drains {
    pub node: Name,
    pub drains: Vec<DrainView>,
    pub running_tasks: usize,
}

fn find_node(engine: &Engine, caller: &Caller, name: Option<&str>) -> Reply<NodeStatus> {
    engine.require_journal()?;
    if !caller.is_admin(engine) {
        return Err(Error::forbidden(
            "permission denied: only an administrator may drain or resume",
        ));
    }
    let (names, mut nodes) = (engine.scheduler.names(), engine.scheduler.nodes());
    let all: Vec<Name> = nodes.iter().map(|node| names.node(node.id).into()).collect();
    let position = match name {
        None if nodes.len() == 1 => Ok(0),
        None => Err("choose a node with --node; `allot nodes` lists them".into()),
        Some(name) => all.iter().position(|known| known == name).ok_or_else(|| {
            let hint = did_you_mean(name, &all).map(|nearest| format!("; did you mean {nearest}?"));
            format!("there is no node {name:?}{}", hint.unwrap_or_default())
        }),
    };
    Ok(nodes.swap_remove(position.map_err(Error::refused)?))
}

fn standing(engine: &Engine, node: NodeId, running_tasks: usize) -> Json<Drains> {
    let words = Words::live(&engine.scheduler);
    let drains = engine.scheduler.drains_of(node).iter().map(|drain| DrainView::new(drain, words));
    Json(Drains { node: words.names.node(node).into(), drains: drains.collect(), running_tasks })
}

pub(super) async fn drain(
    State(api): State<Api>,
    Extension(caller): Extension<Arc<Caller>>,
    Json(NewDrain { devices, at_ms, reason }): Json<NewDrain>,
) -> Reply<Json<Drains>> {
    if !(1..=MAX_REASON_BYTES).contains(&reason.trim().len()) {
        return Err(Error::refused(format!(
            "the reason must have from 1 to {MAX_REASON_BYTES} bytes"
        )));
    }
    if let Some(time) = at_ms.filter(|&time| time + 1_000 < now()).map(timestamp) {
        return Err(Error::refused(format!(
            "{time:.0} has passed; leave the time out to drain now"
        )));
    }
    let change = move |engine: &mut Engine| {
        let node = find_node(engine, &caller, devices.node.as_deref())?;
        let known: Vec<_> = match engine.cluster.local() {
            Some(local) => local.gpus.offered().collect(),
            None => (0..).take((node.total[Resource::GPU] / UNIT) as usize).collect(),
        };
        if let Some(gpu) = devices.gpus.iter().find(|gpu| !known.contains(gpu)) {
            let known = if known.is_empty() { "none".into() } else { listed(&known).to_string() };
            return Err(Error::refused(format!("there is no gpu {gpu}: the node has {known}")));
        }
        let whole = devices.gpus.is_empty().then_some(None);
        for gpu in devices.gpus.into_iter().map(Some).chain(whole) {
            engine.drain(node.id, gpu, at_ms, reason.trim().into(), caller.who.user.clone());
        }
        Ok(standing(engine, node.id, node.running_tasks))
    };
    api.daemon.engine.change(change).await?
}

/// Without GPUs it ends the drain of the whole node, so that a faulty GPU stays out after
/// maintenance. Only where there is no such drain does it end those of the GPUs.
pub(super) async fn resume(
    State(api): State<Api>,
    Extension(caller): Extension<Arc<Caller>>,
    Json(devices): Json<Devices>,
) -> Reply<Json<Drains>> {
    let change = move |engine: &mut Engine| {
        let node = find_node(engine, &caller, devices.node.as_deref())?;
        let drained: Vec<_> = engine.scheduler.drains_of(node.id).iter().map(|it| it.gpu).collect();
        let chosen = match drained.first() {
            _ if !devices.gpus.is_empty() => devices.gpus.into_iter().map(Some).collect(),
            None | Some(None) => vec![None],
            Some(Some(_)) => drained.clone(),
        };
        if let Some(&gpu) = chosen.iter().find(|gpu| !drained.contains(gpu)) {
            let device = Words::live(&engine.scheduler).device(node.id, gpu);
            return Err(Error::refused(format!("{device} is not drained")));
        }
        engine.input(|scheduler, now| {
            for gpu in chosen {
                scheduler.resume(now, node.id, gpu, &caller.who.user);
            }
        });
        Ok(standing(engine, node.id, node.running_tasks))
    };
    api.daemon.engine.change(change).await?
}
