//! `activities` and `bulk-activities`. The present pass shows the verdicts that stand now, and an
//! earlier pass shows one recorded event.

use super::Cluster;
use super::cluster::find_node;
use super::diagnosis::{self, Diagnosis, Placement, waiting_group};
use super::tree::{Activity, Outcome, When, parse_grouping};
use crate::api::Api;
use crate::api::error::{Error, Reply};
use crate::api::study::Study;
use crate::journal::{Recorded, Seq};
use crate::view::Words;
use allot_scheduler::*;
use axum::Json;
use axum::extract::{Query, State};
use serde::Deserialize;
use serde_json::{Value, json};
use std::cmp::Reverse;
use std::collections::HashMap;

const PASSES: (i64, i64) = (10, 500);
/// `bulk-activities` looks no further back than this many events.
const LOOK_BACK: Seq = 100_000;
const NO_NODES: &str = "No node manager running in the cluster";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ActivitiesQuery {
    node_id: Option<String>,
    group_by: Option<String>,
    activities_count: Option<i64>,
}

struct Pass<'a> {
    root: Activity,
    outcome: Outcome,
    cluster: Cluster,
    words: Words<'a>,
}

impl<'a> Pass<'a> {
    fn new(cluster: Cluster, words: Words<'a>) -> Self {
        let root = Activity { name: Some("root".into()), ..Activity::default() };
        Self { root, outcome: Outcome::Skipped, cluster, words }
    }

    fn queue(&mut self, queue: QueueId) -> &mut Activity {
        self.root.queue(self.words.names.queue(queue))
    }

    fn add(&mut self, job: JobId, queue: QueueId, priority: i32, attempt: Activity) {
        if attempt.allocation_state.took_room() {
            self.outcome = attempt.allocation_state;
            let path = self.words.names.queue(queue);
            for end in path.match_indices('.').map(|(at, _)| at).chain([path.len()]) {
                self.root.queue(&path[..end]).allocation_state = Outcome::Accepted;
            }
        }
        let app =
            Activity { name: Some(self.cluster.app(job)), app_priority: Some(priority), ..attempt };
        self.queue(queue).children.push(app);
    }

    /// The first reason that is given for a queue stands.
    fn blame(&mut self, queue: QueueId, diagnosis: &Diagnosis) {
        let queue = self.queue(queue);
        if queue.diagnostic.is_none() && queue.allocation_state != Outcome::Accepted {
            (queue.allocation_state, queue.diagnostic) =
                (diagnosis.outcome, Some(diagnosis.text.clone()));
        }
    }

    fn finish(mut self, node: NodeId, time: Time, grouped: bool) -> Value {
        if grouped {
            self.root.group_nodes();
        }
        let allocation =
            json!({"partition": "", "finalAllocationState": self.outcome, "root": self.root});
        let pass = json!({"nodeId": self.words.names.node(node), "allocations": [allocation]});
        super::merged([pass, json!(When::new(time))])
    }
}

fn present_pass(scheduler: &Scheduler, cluster: Cluster, node: NodeId, grouped: bool) -> Value {
    let (words, mut jobs) = (Words::live(scheduler), HashMap::<_, Vec<_>>::new());
    for job in scheduler.job_ids().into_iter().filter_map(|job| scheduler.job(job)) {
        let waits = TaskCounts::sum(&job.counts).pending > 0;
        jobs.entry(job.spec.queue).or_default().push((!waits, Reverse(job.spec.priority), job.id));
    }
    let (mut pass, most) = (Pass::new(cluster, words), super::listed_per_queue(jobs.len()));
    for queue in scheduler.queues() {
        let level = pass.queue(queue.id);
        if queue.usage.pending_tasks == 0 {
            level.diagnostic = Some("Queue does not need more resource".into());
        }
        let mut jobs = jobs.remove(&queue.id).unwrap_or_default();
        jobs.sort_unstable();
        for job in jobs.iter().take(most).filter_map(|&(.., job)| scheduler.job(job)) {
            let diagnoses = diagnosis::present(job.id, scheduler, Some(node));
            let attempt = diagnoses.first().map_or_else(
                || {
                    Activity::new(
                        Outcome::Skipped,
                        Some("Application does not need more resource".into()),
                    )
                },
                |first| first.attempt(waiting_group(&job), words),
            );
            pass.add(job.id, queue.id, job.spec.priority, attempt);
            for diagnosis in &diagnoses {
                diagnosis.queue.inspect(|&queue| pass.blame(queue, diagnosis));
            }
        }
        if let Some(more @ 1..) = jobs.len().checked_sub(most) {
            let note = Activity::new(Outcome::Skipped, Some(format!("{more} more are not listed")));
            pass.queue(queue.id).children.push(Activity { name: Some("...".into()), ..note });
        }
    }
    pass.finish(node, scheduler.now(), grouped)
}

/// Where no node is named, one that is reserved has most to show.
fn any_node(scheduler: &Scheduler) -> Option<NodeId> {
    scheduler.nodes().iter().min_by_key(|node| node.held.is_none()).map(|node| node.id)
}

pub async fn present(
    State(api): State<Api>,
    Query(query): Query<ActivitiesQuery>,
) -> Reply<Json<Value>> {
    let cluster = api.cluster;
    api.study(move |scheduler| {
        let pass = || -> Result<Value, String> {
            let grouped = parse_grouping(query.group_by.as_deref())?;
            let any = any_node(scheduler).ok_or(NO_NODES)?;
            let named = |id| find_node(scheduler, id).map(|node| node.id);
            let node = query.node_id.as_deref().map_or(Some(any), named);
            let node = node.ok_or("Cannot find node manager with given node id")?;
            Ok(present_pass(scheduler, cluster, node, grouped))
        };
        let pass = pass().unwrap_or_else(|diagnostic| json!({"diagnostic": diagnostic}));
        Ok(Json(json!({"activities": pass})))
    })
    .await
}

/// The pass that an event stands for, and its node where it has one.
fn recorded_pass<'a>(
    event: &Event,
    priority: impl Fn(JobId) -> i32,
    mut pass: Pass<'a>,
) -> Option<(Pass<'a>, Option<NodeId>)> {
    let words = pass.words;
    let node = match event {
        Event::Waiting { check, reason: Some(reason) } => {
            // A verdict holds for all like tasks and names no job.
            let diagnosis = Diagnosis::new(reason.code(), Some(reason), words);
            pass.blame(check.level.map(|level| level.queue).unwrap_or_default(), &diagnosis);
            diagnosis.node
        }
        Event::JobSubmitted { job, spec, waits: Some(code), .. } => {
            let attempt = Diagnosis::new(*code, None, words).attempt(0, words);
            pass.add(*job, spec.queue, spec.priority, attempt);
            None
        }
        _ => {
            let Placement { job, queue, node, outcome, attempt } =
                Placement::of(event, pass.cluster, words)?;
            pass.add(job, queue, priority(job), attempt);
            pass.outcome = outcome;
            Some(node)
        }
    };
    Some((pass, node))
}

/// The latest passes, oldest first and the present one last.
pub async fn bulk(
    State(api): State<Api>,
    Query(query): Query<ActivitiesQuery>,
) -> Reply<Json<Value>> {
    let grouped = parse_grouping(query.group_by.as_deref()).map_err(Error::malformed)?;
    let count = query.activities_count.filter(|&count| count > 0).unwrap_or(PASSES.0).min(PASSES.1);
    let cluster = api.cluster;
    let journal = api.daemon.state_dir.journal();
    api.study_with_journal(move |Study { scheduler, last, reader }| {
        let any = any_node(scheduler).ok_or_else(|| Error::malformed(NO_NODES))?;
        let mut passes = vec![present_pass(scheduler, cluster, any, grouped)];
        let summaries = crate::journal::Reader::open(&journal)?;
        let priority = |job| {
            let finished = || Some(summaries.finished(job).ok()??.status.spec.priority);
            scheduler.spec(job).map(|spec| spec.priority).or_else(finished).unwrap_or(0)
        };
        reader.read_back(last.saturating_sub(LOOK_BACK), *last, None, |recorded, names| {
            let (Recorded { time, event, .. }, goes_on) = (recorded, passes.len() < count as usize);
            let pass = Pass::new(cluster, Words::recorded(names));
            if goes_on && let Some((pass, node)) = recorded_pass(event, priority, pass) {
                passes.push(pass.finish(node.unwrap_or(any), *time, grouped));
            }
            goes_on
        })?;
        passes.reverse();
        Ok(Json(json!({"bulkActivities": {"activities": passes}})))
    })
    .await
}
