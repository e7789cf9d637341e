//! All the fields of one application.

use super::units::{cores, megabytes, percent, resource, resource_name, scale, usage_by_partition};
use super::{Cluster, merged, wrapped};
use crate::view::{JobView, Words};
use allot_scheduler::*;
use serde_json::{Value, json};
use std::collections::HashMap;

pub const TYPE: &str = "ALLOT";

pub fn state(job: &JobStatus) -> &'static str {
    match job.state {
        JobState::Pending => "ACCEPTED",
        JobState::Running => "RUNNING",
        JobState::Succeeded => "FINISHED",
        JobState::Failed => "FAILED",
        JobState::Killed => "KILLED",
    }
}

pub fn final_status(job: &JobStatus) -> &'static str {
    match job.state {
        JobState::Pending | JobState::Running => "UNDEFINED",
        JobState::Succeeded => "SUCCEEDED",
        JobState::Failed | JobState::Killed => state(job),
    }
}

/// Time limits are on tasks, and none is on a job as a whole.
pub fn lifetime() -> Value {
    json!({"type": "LIFETIME", "expiryTime": "UNLIMITED", "remainingTimeInSeconds": -1})
}

/// Why it waits, or why it did not succeed.
pub fn diagnostics(job: &JobStatus, words: Words) -> String {
    let JobView { reason, cause, .. } = JobView::new(job, words);
    let reason = reason.map(|reason| format!("{}: {}", reason.code.as_str(), reason.message));
    reason.or(cause).unwrap_or_default()
}

/// What some of its tasks ask in all.
fn asked_by(job: &JobStatus, tasks: fn(&TaskCounts) -> u32) -> Resources {
    job.spec.groups.iter().zip(&job.counts).fold(Resources::ZERO, |sum, (group, counts)| {
        sum.saturating_add(&group.request.times(tasks(counts).into()))
    })
}

pub struct Describer<'a> {
    scheduler: &'a Scheduler,
    cluster: Cluster,
    capacities: HashMap<QueueId, Resources>,
}

impl<'a> Describer<'a> {
    pub fn new(scheduler: &'a Scheduler, cluster: Cluster) -> Self {
        let capacities = scheduler.queues().iter().map(|it| (it.id, it.capacity)).collect();
        Self { scheduler, cluster, capacities }
    }

    /// Whole units of the resource times seconds, over all of the job's attempts so far.
    fn seconds_of(&self, job: &JobStatus, running: &[RunningTask], resource: Resource) -> u64 {
        let now = self.scheduler.now();
        let ended = job.counts.iter().map(|counts| counts.ran_ms).enumerate();
        let running = running.iter().map(|run| (run.task.group.into(), now - run.started.min(now)));
        let held = |(group, span): (usize, Millis)| {
            job.spec.groups[group].request[resource] as f64 * span as f64
        };
        (ended.chain(running).map(held).sum::<f64>() / 1000.0 / scale(resource) as f64) as u64
    }

    pub fn describe(&self, job: &JobStatus, words: Words, left_out: &[&str]) -> Value {
        let (scheduler, spec, all) = (self.scheduler, &job.spec, TaskCounts::sum(&job.counts));
        let used = asked_by(job, |counts| counts.running);
        let preempted = asked_by(job, |counts| counts.preempted);
        let reserved = scheduler.reservation_of(job.id).map(|it| it.held).unwrap_or_default();
        let running = scheduler.running_tasks(job.id);
        let seconds = |resource| self.seconds_of(job, &running, resource);
        let done = f64::from(all.succeeded + all.failed + all.killed);
        let request = |(at, (group, counts)): (usize, (&Group, &TaskCounts))| {
            (counts.pending > 0).then(|| {
                json!({
                    "priority": at,
                    "allocationRequestId": 0,
                    "resourceName": "*",
                    "capability": resource(&group.request, words),
                    "numContainers": counts.pending,
                    "relaxLocality": true,
                    "nodeLabelExpression": group.selector.as_deref().map(|it| crate::view::labels(&it.labels)).unwrap_or_default(),
                    "executionTypeRequest": {"executionType": "GUARANTEED", "enforceExecutionType": false},
                })
            })
        };
        let identity = json!({
            "id": self.cluster.app(job.id),
            "user": spec.user,
            "name": spec.name,
            "queue": words.names.queue(spec.queue),
            "state": state(job),
            "finalStatus": final_status(job),
            "progress": 100.0 * done / (done + f64::from(all.unfinished())).max(1.0),
            "trackingUI": if job.finished.is_some() { "History" } else { "ApplicationMaster" },
            "trackingUrl": format!("/api/v1/jobs/{}", job.id),
            "diagnostics": diagnostics(job, words),
            "clusterId": self.cluster.id,
            "applicationType": TYPE,
            "applicationTags": "",
            "priority": spec.priority,
            "startedTime": job.submitted,
            "launchTime": job.started.unwrap_or(0),
            "finishedTime": job.finished.unwrap_or(0),
            "elapsedTime": job.finished.unwrap_or(scheduler.now()).saturating_sub(job.submitted),
            "amContainerLogs": "",
            "amHostHttpAddress": "",
            "masterNodeId": running.first().map_or("", |run| words.names.node(run.node)),
            "logAggregationStatus": "DISABLED",
            "unmanagedApplication": false,
            "amNodeLabelExpression": "",
            "timeouts": {"timeout": [lifetime()]},
        });
        let usage = json!({
            "allocatedMB": megabytes(&used),
            "allocatedVCores": cores(&used),
            "reservedMB": megabytes(&reserved),
            "reservedVCores": cores(&reserved),
            "runningContainers": all.running,
            "memorySeconds": seconds(Resource::MEMORY),
            "vcoreSeconds": seconds(Resource::CPU),
            // YARN repeats this key for each resource, and parsers keep the last.
            "resourceSecondsMap": {"entry": {
                "key": resource_name(Resource::CPU, words),
                "value": seconds(Resource::CPU).to_string(),
            }},
            "queueUsagePercentage": self.capacities.get(&spec.queue).map_or(0.0, |it| percent(&used, it)),
            "clusterUsagePercentage": percent(&used, scheduler.total()),
            "preemptedResourceMB": megabytes(&preempted),
            "preemptedResourceVCores": cores(&preempted),
            "numNonAMContainerPreempted": all.preempted,
            "numAMContainerPreempted": 0,
            "preemptedMemorySeconds": 0,
            "preemptedVcoreSeconds": 0,
            "preemptedResourceSecondsMap": {},
        });
        let pending = asked_by(job, |counts| counts.pending);
        let live = job.finished.is_none().then(
            || json!({"resourceInfo": usage_by_partition([&used, &reserved, &pending], words)}),
        );
        let requests =
            spec.groups.iter().zip(&job.counts).enumerate().filter_map(request).collect();
        let mut app = merged([
            identity,
            usage,
            live.unwrap_or_default(),
            wrapped("resourceRequests", requests),
        ]);
        if let Some(fields) = app.as_object_mut() {
            fields.retain(|key, _| !left_out.contains(&key.as_str()));
        }
        app
    }
}
