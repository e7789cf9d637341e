//! The scheduler's last operations, from the latest events.

use super::Cluster;
use super::units::resource;
use crate::api::study::Study;
use crate::journal::{Recorded, Seq};
use crate::view::Words;
use allot_scheduler::{Event, Fate, Resources, Time};
use serde_json::{Value, json};
use std::collections::HashMap;

const LOOK_BACK: Seq = 4_096;
const OPERATIONS: [&str; 4] = ["allocation", "release", "preemption", "reservation"];

pub fn health(study: &mut Study, cluster: Cluster) -> anyhow::Result<Value> {
    let Study { scheduler, last, reader } = study;
    let (mut latest, mut finished) = (OPERATIONS.map(|_| None::<[String; 3]>), HashMap::new());
    // The last run is all that happened in the last millisecond in which anything did.
    let (mut last_run, mut totals) = (None::<Time>, OPERATIONS.map(|_| (0, Resources::ZERO)));
    reader.read_back(last.saturating_sub(LOOK_BACK), *last, None, |recorded, names| {
        let Recorded { time, event, .. } = recorded;
        let (at, task, node, owner, request) = match event {
            Event::TaskStarted(it) => (0, Some(it.task), it.node, it.owner, it.request),
            Event::TaskEnded(it) => {
                let spec = scheduler.spec(it.task.job).or(finished.get(&it.task.job));
                let group = spec.map(|spec| &spec.groups[usize::from(it.task.group)]);
                let at = if matches!(it.fate, Fate::Preempted | Fate::Evicted) { 2 } else { 1 };
                (
                    at,
                    Some(it.task),
                    it.node,
                    it.owner,
                    group.map(|it| it.request).unwrap_or_default(),
                )
            }
            Event::Reserved { node, owner, request, .. } => (3, None, *node, *owner, *request),
            Event::JobFinished(job) => {
                finished.insert(job.id, job.spec.clone());
                return true;
            }
            _ => return true,
        };
        if last_run.get_or_insert(*time) == time {
            totals[at] = (totals[at].0 + 1, totals[at].1.saturating_add(&request));
        }
        latest[at].get_or_insert_with(|| {
            let container = task.map_or("N/A".into(), |task| cluster.container(task));
            [names.node(node).into(), container, names.queue(owner.queue).into()]
        });
        true
    })?;
    let operation = |(name, latest): (&str, Option<[String; 3]>)| {
        let [node, container, queue] = latest.unwrap_or(["N/A"; 3].map(Into::into));
        json!({"operation": format!("last-{name}"), "nodeId": node, "containerId": container, "queue": queue})
    };
    let total = |at: usize| {
        let (name, (count, resources)) = (format!("{}s", OPERATIONS[at]), totals[at]);
        json!({"operation": name, "count": count, "resources": resource(&resources, Words::live(scheduler))})
    };
    Ok(json!({
        "lastrun": last_run.unwrap_or(0),
        "operationsInfo": OPERATIONS.into_iter().zip(latest).map(operation).collect::<Value>(),
        "lastRunDetails": ([1, 0, 3].map(total)),
    }))
}
