//! The cluster as a whole, and its nodes.

use super::units::{cores, left, megabytes, resource};
use super::{admits, items, merged, wrapped};
use crate::api::Api;
use crate::api::error::{Error, Reply};
use crate::view::Words;
use allot_scheduler::{JobState, NodeStatus, QueueCounts, Resources, Scheduler};
use axum::Json;
use axum::extract::{Path, Query, State};
use serde::Deserialize;
use serde_json::{Value, json};

/// The release whose API this is. Clients choose what to ask by it.
const HADOOP_VERSION: &str = "3.4.2";
const BUILD: &str = concat!("allot ", env!("CARGO_PKG_VERSION"));
const NODE_STATES: [&str; 8] = [
    "NEW",
    "RUNNING",
    "UNHEALTHY",
    "DECOMMISSIONING",
    "DECOMMISSIONED",
    "LOST",
    "REBOOTED",
    "SHUTDOWN",
];

pub async fn info(State(api): State<Api>) -> Json<Value> {
    Json(json!({"clusterInfo": {
        "id": api.cluster.id,
        "startedOn": api.cluster.started,
        "state": "STARTED",
        "haState": "ACTIVE",
        "rmStateStoreName": "allot journal",
        "resourceManagerVersion": HADOOP_VERSION,
        "resourceManagerBuildVersion": BUILD,
        "resourceManagerVersionBuiltOn": "",
        "hadoopVersion": HADOOP_VERSION,
        "hadoopBuildVersion": BUILD,
        "hadoopVersionBuiltOn": "",
        "haZooKeeperConnectionState": "ResourceManager HA is not enabled.",
    }}))
}

/// Fields for what allot does not have or does not measure.
fn zeros(keys: &str) -> Value {
    keys.split_whitespace().map(|key| (key, 0)).collect()
}

fn taken_on(node: &NodeStatus) -> Resources {
    node.used + &node.foreign + &node.withheld
}

/// Its state, and why it is drained if it is.
fn node_state<'a>(node: &NodeStatus, scheduler: &'a Scheduler) -> (&'static str, &'a str) {
    match scheduler.drains_of(node.id).iter().find(|it| it.gpu.is_none() && it.planned.is_none()) {
        Some(drain) if node.running_tasks > 0 => ("DECOMMISSIONING", &drain.reason),
        Some(drain) => ("DECOMMISSIONED", &drain.reason),
        None => ("RUNNING", ""),
    }
}

pub async fn metrics(State(api): State<Api>) -> Reply<Json<Value>> {
    api.study(|scheduler| Ok(Json(json!({"clusterMetrics": cluster_metrics(scheduler)})))).await
}

fn cluster_metrics(scheduler: &Scheduler) -> Value {
    let (words, total, nodes) = (Words::live(scheduler), scheduler.total(), scheduler.nodes());
    let usage = scheduler.queues().into_iter().next().map(|root| root.usage).unwrap_or_default();
    let (mut held, mut taken) = (Resources::ZERO, Resources::ZERO);
    for node in &nodes {
        held = held.saturating_add(&node.held.map(|(_, held)| held).unwrap_or_default());
        taken = taken.saturating_add(&taken_on(node));
    }
    let available = left(total, &taken.saturating_add(&held));
    let counts = scheduler.counts();
    let sum = |count: fn(&QueueCounts) -> u64| counts.queues.iter().map(count).sum::<u64>();
    let live = scheduler.job_ids().into_iter().filter_map(|job| scheduler.job(job));
    let running = live.filter(|job| job.state == JobState::Running).count();
    let in_state = |state| nodes.iter().filter(|it| node_state(it, scheduler).0 == state).count();
    merged([
        json!({
            "appsSubmitted": sum(|queue| queue.jobs_submitted),
            "appsCompleted": sum(|queue| queue.jobs_finished.succeeded),
            "appsFailed": sum(|queue| queue.jobs_finished.failed),
            "appsKilled": sum(|queue| queue.jobs_finished.killed),
            "appsPending": scheduler.live_jobs() - running,
            "appsRunning": running,
            "containersAllocated": usage.running_tasks,
            "containersReserved": nodes.iter().filter(|node| node.held.is_some()).count(),
            "containersPending": usage.pending_tasks,
            "totalNodes": nodes.len(),
            "activeNodes": in_state("RUNNING"),
            "decommissioningNodes": in_state("DECOMMISSIONING"),
            "decommissionedNodes": in_state("DECOMMISSIONED"),
        }),
        json!({
            "totalMB": megabytes(total),
            "allocatedMB": megabytes(&usage.used),
            "reservedMB": megabytes(&held),
            "availableMB": megabytes(&available),
            "pendingMB": megabytes(&usage.pending),
            "totalVirtualCores": cores(total),
            "allocatedVirtualCores": cores(&usage.used),
            "reservedVirtualCores": cores(&held),
            "availableVirtualCores": cores(&available),
            "pendingVirtualCores": cores(&usage.pending),
            "totalUsedResourcesAcrossPartition": resource(&usage.used, words),
            "totalClusterResourcesAcrossPartition": resource(total, words),
            "totalReservedResourcesAcrossPartition": resource(&held, words),
            "totalAllocatedContainersAcrossPartition": usage.running_tasks,
            "crossPartitionMetricsAvailable": true,
        }),
        zeros(
            "utilizedMB utilizedVirtualCores utilizedMBPercent utilizedVirtualCoresPercent
            rmSchedulerBusyPercent lostNodes unhealthyNodes rebootedNodes shutdownNodes
            containerAssignedPerSecond rmEventQueueSize schedulerEventQueueSize",
        ),
    ])
}

#[derive(Deserialize)]
pub struct NodesQuery {
    states: Option<String>,
}

pub async fn nodes(
    State(api): State<Api>,
    Query(NodesQuery { states }): Query<NodesQuery>,
) -> Reply<Json<Value>> {
    let is_known = |state: &str| NODE_STATES.iter().any(|known| known.eq_ignore_ascii_case(state));
    if let Some(state) = items(&states).find(|state| !is_known(state)) {
        return Err(Error::malformed(format!(
            "Invalid node state {state} specified. It should be one of {}",
            NODE_STATES.join(", ")
        )));
    }
    api.study(move |scheduler| {
        let mut nodes = scheduler.nodes();
        nodes.retain(|node| admits(&states, node_state(node, scheduler).0));
        let nodes = nodes.iter().map(|node| describe(node, scheduler)).collect();
        Ok(Json(json!({"nodes": wrapped("node", nodes)})))
    })
    .await
}

pub async fn node(State(api): State<Api>, Path(id): Path<String>) -> Reply<Json<Value>> {
    api.study(move |scheduler| match find_node(scheduler, &id) {
        Some(node) => Ok(Json(json!({"node": describe(&node, scheduler)}))),
        None => Err(Error::missing(format!("nodeId, {id}, is not found"))),
    })
    .await
}

/// YARN's ids end in a port, which the daemon's nodes do not have.
pub fn find_node(scheduler: &Scheduler, id: &str) -> Option<NodeStatus> {
    let host = id.rsplit_once(':').map_or(id, |(host, _)| host);
    scheduler.nodes().into_iter().find(|node| [id, host].contains(&scheduler.names().node(node.id)))
}

fn describe(node: &NodeStatus, scheduler: &Scheduler) -> Value {
    let (words, name) = (Words::live(scheduler), scheduler.names().node(node.id));
    let (state, report) = node_state(node, scheduler);
    let available = left(&node.total, &taken_on(node));
    let labels: Vec<_> = node.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
    merged([
        json!({
            "rack": "/default-rack",
            "state": state,
            "id": name,
            "nodeHostName": name,
            "nodeHTTPAddress": "",
            "lastHealthUpdate": scheduler.now(),
            "version": HADOOP_VERSION,
            "healthReport": report,
            "numContainers": node.running_tasks,
            "usedMemoryMB": megabytes(&node.used),
            "availMemoryMB": megabytes(&available),
            "usedVirtualCores": cores(&node.used),
            "availableVirtualCores": cores(&available),
            "usedResource": resource(&node.used, words),
            "availableResource": resource(&available, words),
            "totalResource": resource(&node.total, words),
            "allocationTags": {},
            "nodeAttributesInfo": {},
            "memUtilization": 0.0,
            "cpuUtilization": 0.0,
            "resourceUtilization": merged([
                json!({"nodeCPUUsage": 0.0, "containersCPUUsage": 0.0}),
                zeros(
                    "nodePhysicalMemoryMB nodeVirtualMemoryMB aggregatedContainersPhysicalMemoryMB
                    aggregatedContainersVirtualMemoryMB",
                ),
            ]),
        }),
        wrapped("nodeLabels", labels.into_iter().map(Value::from).collect()),
        zeros(
            "numRunningOpportContainers usedMemoryOpportGB usedVirtualCoresOpport
            numQueuedContainers",
        ),
    ])
}
