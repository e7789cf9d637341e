//! `app-activities`: what holds one job up now, and then its recorded past, newest first.

use super::diagnosis::{self, Diagnosis, Placement, waiting_group};
use super::tree::{Activity, Outcome, When, parse_grouping};
use super::{Cluster, items, merged};
use crate::api::Api;
use crate::api::error::{Error, Reply};
use crate::api::history::{is_verdict_on, keys_of};
use crate::api::study::Study;
use crate::journal::Recorded;
use crate::view::Words;
use allot_scheduler::*;
use axum::Json;
use axum::extract::{Path, Query, State};
use serde::Deserialize;
use serde_json::{Value, json};

/// As YARN's `max-queue-length`.
const MAX_ENTRIES: usize = 100;

/// YARN answers most mistakes in these with a diagnostic, so they are read here and not by serde.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AppActivitiesQuery {
    max_time: Option<f64>,
    request_priorities: Option<String>,
    allocation_request_ids: Option<String>,
    actions: Option<String>,
    group_by: Option<String>,
    limit: Option<String>,
    summarize: Option<String>,
}

struct Wishes {
    priorities: Vec<i64>,
    request_ids: Vec<i64>,
    grouped: bool,
    limit: usize,
    /// How far back from the newest entry to fold all into one.
    summary: Option<Millis>,
}

impl Wishes {
    fn read(query: &AppActivitiesQuery) -> Result<Self, String> {
        let is = |action: &str, known| action.eq_ignore_ascii_case(known);
        if let Some(action) = items(&query.actions).find(|it| !is(it, "refresh") && !is(it, "get"))
        {
            return Err(format!("Got invalid action: {action}, valid actions: [REFRESH, GET]"));
        }
        let integers = |list, what| {
            let all = items(list).map(str::parse).collect::<Result<_, _>>();
            all.map_err(|_| format!("{what} must be integers!"))
        };
        let limit = match query.limit.as_deref().map(str::parse::<i64>) {
            None => MAX_ENTRIES,
            Some(Ok(limit @ 1..)) => MAX_ENTRIES.min(limit as usize),
            Some(Ok(_)) => return Err("limit must be greater than 0!".into()),
            Some(Err(_)) => return Err("limit must be integer!".into()),
        };
        let summarize = query.summarize.as_deref().is_some_and(|it| is(it, "true"));
        let wishes = Self {
            priorities: integers(&query.request_priorities, "request priorities")?,
            request_ids: integers(&query.allocation_request_ids, "allocation request Ids")?,
            grouped: parse_grouping(query.group_by.as_deref())?,
            limit: if summarize { MAX_ENTRIES } else { limit },
            summary: summarize.then(|| (query.max_time.unwrap_or(3.0) * 1000.0) as Millis),
        };
        match super::admits(&query.actions, "get") {
            true => Ok(wishes),
            // All is recorded all the time, so there is nothing to arm.
            false => Err("Successfully received action: refresh".into()),
        }
    }

    fn apply(&self, mut entries: Vec<Activity>) -> Vec<Activity> {
        let admits = |wanted: &[i64], it: Option<u16>| {
            wanted.is_empty() || it.is_some_and(|it| wanted.contains(&it.into()))
        };
        if let Some(span) = self.summary {
            entries = summarize(entries, span).into_iter().collect();
        }
        for entry in &mut entries {
            entry.children.retain(|request| {
                admits(&self.priorities, request.request_priority)
                    && admits(&self.request_ids, request.allocation_request_id)
            });
            entry.children.iter_mut().for_each(|request| request.name = None);
            if self.grouped {
                entry.group_nodes();
            }
        }
        entries
    }
}

/// The newest entry, with the latest attempt of each request on each node.
fn summarize(entries: Vec<Activity>, span: Millis) -> Option<Activity> {
    let time = |entry: &Activity| entry.when.as_ref().map_or(0, |when| when.timestamp);
    let mut entries = entries.into_iter();
    let mut summary = Activity { node_id: None, ..entries.next()? };
    let since = time(&summary).saturating_sub(span);
    for request in entries.take_while(|it| time(it) >= since).flat_map(|it| it.children) {
        let requests = &mut summary.children;
        match requests.iter_mut().find(|it| it.request_priority == request.request_priority) {
            None => requests.push(request),
            Some(known) => {
                for node in request.children.into_iter().filter(|node| node.node_id.is_some()) {
                    if known.children.iter().all(|it| it.node_id != node.node_id) {
                        known.children.push(node);
                    }
                }
            }
        }
    }
    Some(summary)
}

/// A job's entries, gathered backward in time.
struct Trail {
    job: JobId,
    cluster: Cluster,
    /// For an entry whose verdict names no node.
    some_node: Option<NodeId>,
    /// These two are as they stood just before the last event seen.
    spec: JobSpec,
    unstarted: u32,
    entries: Vec<Activity>,
}

impl Trail {
    fn push(&mut self, time: Time, node: Option<NodeId>, attempt: Activity, words: Words) {
        self.entries.push(Activity {
            when: Some(When::new(time)),
            node_id: node.or(self.some_node).map(|node| words.names.node(node).into()),
            queue_name: words.names.queue(self.spec.queue).rsplit('.').next().map(Into::into),
            app_priority: Some(self.spec.priority),
            ..attempt
        });
    }

    fn see(&mut self, Recorded { time, event, .. }: &Recorded, words: Words) {
        let (id, spec) = (self.job, &self.spec);
        let refused = |trail: &mut Self, code, reason, group| {
            let diagnosis = Diagnosis::new(code, reason, words);
            trail.push(*time, diagnosis.node, diagnosis.attempt(group, words), words);
        };
        match event {
            Event::Waiting { check, reason: Some(reason) }
                if self.unstarted > 0 && is_verdict_on(spec, check, words.names) =>
            {
                let group = spec.groups.iter().position(|it| it.request == check.demand.request);
                refused(self, reason.code(), Some(reason), group.unwrap_or(0) as u16);
            }
            Event::JobSubmitted { job, waits: Some(code), .. } if *job == id => {
                refused(self, *code, None, 0)
            }
            Event::JobUpdated { job, from, .. } if *job == id => self.spec = (**from).clone(),
            Event::PriorityChanged { job, from, .. } if *job == id => self.spec.priority = *from,
            Event::TaskStarted(start) if start.task.job == id => self.unstarted += 1,
            Event::TaskEnded(end)
                if end.task.job == id && !matches!(end.fate, Fate::Succeeded | Fate::Failed) =>
            {
                self.unstarted = self.unstarted.saturating_sub(1)
            }
            _ => {}
        }
        if let Some(placed) = Placement::of(event, self.cluster, words).filter(|it| it.job == id) {
            self.push(*time, Some(placed.node), placed.attempt, words);
        }
    }
}

/// `None` where the job is unknown.
fn entries(
    id: JobId,
    limit: usize,
    cluster: Cluster,
    Study { scheduler, last, reader }: &mut Study,
) -> anyhow::Result<Option<Vec<Activity>>> {
    let job = match scheduler.job(id) {
        Some(job) => Some(job),
        None => reader.finished(id)?.map(|finished| finished.status),
    };
    let Some((job, stored)) = job.zip(reader.stored(id)?) else { return Ok(None) };
    let (words, counts) = (Words::live(scheduler), TaskCounts::sum(&job.counts));
    let mut trail = Trail {
        job: id,
        cluster,
        some_node: scheduler.nodes().first().map(|node| node.id),
        spec: job.spec.clone(),
        // Those that were killed as they ran are taken off again when their ends are seen.
        unstarted: counts.pending + counts.killed,
        entries: Vec::new(),
    };
    if let Some(now) = diagnosis::present(id, scheduler, None).first() {
        trail.push(scheduler.now(), now.node, now.attempt(waiting_group(&job), words), words);
    }
    let (keys, upto) = (keys_of(id, &job.spec), stored.last_seq.unwrap_or(*last));
    reader.read_back(stored.first_seq - 1, upto, Some(&keys), |recorded, names| {
        trail.see(recorded, Words::recorded(names));
        trail.entries.len() < limit
    })?;
    if trail.entries.is_empty() {
        let idle = Some("Application does not need more resource".into());
        trail.push(scheduler.now(), None, Activity::new(Outcome::Skipped, idle), words);
    }
    trail.entries.truncate(limit);
    Ok(Some(trail.entries))
}

pub async fn list(
    State(api): State<Api>,
    Path(app): Path<String>,
    Query(query): Query<AppActivitiesQuery>,
) -> Reply<Json<Value>> {
    let cluster = api.cluster;
    api.study_with_journal(move |study| {
        let asked = Wishes::read(&query).and_then(|wishes| {
            let job = cluster.job(&app).map_err(|_| "Cannot find application with given appId")?;
            Ok((wishes, job))
        });
        let found = match asked {
            Ok((wishes, job)) => job
                .map(|job| entries(job, wishes.limit, cluster, study))
                .transpose()?
                .flatten()
                .map(|entries| wishes.apply(entries))
                .ok_or_else(|| "fail to get application activities after finished".into()),
            Err(diagnostic) => Err(diagnostic),
        };
        let answer = match found {
            Ok(entries) => json!({"allocations": entries}),
            Err(diagnostic) => {
                merged([json!({"diagnostic": diagnostic}), json!(When::new(study.scheduler.now()))])
            }
        };
        Ok::<_, Error>(Json(
            json!({"appActivities": merged([json!({"applicationId": app}), answer])}),
        ))
    })
    .await
}
