//! The counters and gauges, as values. They are made anew each time, so a removed queue's series go
//! with it.

use allot_scheduler::*;
use allot_sink_host::SinkStatus;
use serde::{Serialize, Serializer};

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Counter,
    Gauge,
}

#[derive(Debug, Serialize)]
pub struct Metric {
    pub name: &'static str,
    pub kind: Kind,
    #[serde(serialize_with = "as_map")]
    pub labels: Vec<(&'static str, Name)>,
    pub value: u64,
}

fn as_map<S: Serializer>(
    labels: &[(&'static str, Name)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(labels.iter().map(|(key, value)| (key, value)))
}

impl Metric {
    /// A counter if its name ends in `_total`, else a gauge.
    pub fn new(name: &'static str, labels: &[(&'static str, &str)], value: u64) -> Self {
        let kind = if name.ends_with("_total") { Kind::Counter } else { Kind::Gauge };
        Self {
            name,
            kind,
            labels: labels.iter().map(|&(key, value)| (key, value.into())).collect(),
            value,
        }
    }
}

/// Exported before any job has used them.
const USUAL_KINDS: [&str; 3] = ["task", "map", "reduce"];

/// A count for each kind that is usual or has been seen.
fn by_kind<'a>(counts: &'a [u64], names: &'a Names) -> impl Iterator<Item = (&'a str, u64)> {
    let count = |at: usize| counts.get(at).copied().unwrap_or(0);
    let usual = USUAL_KINDS
        .map(|kind| (kind, names.kinds.iter().position(|known| known == kind).map_or(0, count)));
    let others = names
        .kinds
        .iter()
        .zip(counts)
        .filter(|&(kind, &count)| count > 0 && !USUAL_KINDS.contains(&kind.as_str()));
    usual.into_iter().chain(others.map(|(kind, &count)| (kind.as_str(), count)))
}

pub fn scheduler_metrics(counts: &Counts, queues: &[QueueStatus], names: &Names) -> Vec<Metric> {
    let offers = [
        ("used", counts.offers_used),
        ("wasted", counts.offers_wasted),
        ("idle", counts.offers_idle),
    ];
    let mut all: Vec<_> = offers
        .map(|(result, count)| Metric::new("allot_offers_total", &[("result", result)], count))
        .into();
    all.extend(by_kind(&counts.attempts, names).map(|(kind, count)| {
        Metric::new("allot_schedule_attempts_total", &[("kind", kind)], count)
    }));
    let unused = QueueCounts::default();
    for queue in queues.iter().filter(|queue| queue.leaf) {
        leaf_metrics(
            queue,
            counts.queues.get(queue.id.index()).unwrap_or(&unused),
            names,
            &mut all,
        );
    }
    all
}

fn leaf_metrics(queue: &QueueStatus, counts: &QueueCounts, names: &Names, all: &mut Vec<Metric>) {
    let path = ("queue", names.queue(queue.id));
    let plain = [
        ("allot_tasks_scheduled_over_user_limit_total", counts.scheduled_over_share),
        ("allot_large_tasks_scheduled_total", counts.scheduled_large),
        ("allot_job_priority_changes_total", counts.priority_changes),
        ("allot_job_activation_skips_total", counts.activation_skips),
        ("allot_jobs_submitted_total", counts.jobs_submitted),
        ("allot_jobs_started_total", counts.jobs_started),
        ("allot_running_tasks", queue.usage.running_tasks),
        ("allot_pending_tasks", queue.usage.pending_tasks),
        ("allot_queue_over_capacity_seconds_total", counts.over_capacity / 1000),
    ];
    all.extend(plain.map(|(name, value)| Metric::new(name, &[path], value)));
    let mut add =
        |name, key, value: &str, count| all.push(Metric::new(name, &[path, (key, value)], count));
    by_kind(&counts.scheduled, names)
        .for_each(|(kind, count)| add("allot_tasks_scheduled_total", "kind", kind, count));
    let refusals = Code::ALL
        .into_iter()
        .filter(|&code| code >= Code::JobLimit)
        .map(|code| (code.as_str(), counts.skips[code as usize]));
    refusals
        .chain([("user_share", counts.share_skips)])
        .for_each(|(reason, count)| add("allot_task_skips_total", "reason", reason, count));
    for (name, ended) in [
        ("allot_jobs_finished_total", counts.jobs_finished),
        ("allot_tasks_finished_total", counts.tasks_finished),
    ] {
        [("succeeded", ended.succeeded), ("failed", ended.failed), ("killed", ended.killed)]
            .into_iter()
            .for_each(|(state, count)| add(name, "state", state, count));
    }
    add("allot_tasks_finished_total", "state", "preempted", counts.tasks_finished.preempted);
    queue.users.iter().for_each(|(user, usage)| {
        add("allot_user_running_tasks", "user", names.user(*user), usage.running_tasks)
    });
}

pub fn sink_metrics(sinks: &[SinkStatus]) -> impl Iterator<Item = Metric> {
    sinks.iter().flat_map(|sink| {
        let values = [
            ("allot_sink_lag_events", sink.lag),
            ("allot_sink_restarts_total", sink.restarts),
            ("allot_sink_missed_events_total", sink.missed),
            ("allot_sink_dropped_records_total", sink.dropped),
        ];
        values.map(|(name, value)| Metric::new(name, &[("sink", &sink.name)], value))
    })
}
