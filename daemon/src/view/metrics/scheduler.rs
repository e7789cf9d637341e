use super::{Collect, Kind};
use crate::view::amounts::{number, seconds};
use allot_scheduler::*;
use serde_json::Number;

/// Exported before any job has used them.
const USUAL_KINDS: [&str; 3] = ["task", "map", "reduce"];
/// Users name kinds, and a cluster may have any number of users, so past these bounds they share
/// the label `OTHERS`.
const MOST_KINDS: usize = 16;
const MOST_USERS: usize = 20;
const OTHERS: &str = "(others)";

struct Leaf<'a> {
    path: (&'static str, &'a str),
    status: &'a QueueStatus,
    counts: &'a QueueCounts,
}

pub fn scheduler_metrics(scheduler: &Scheduler, out: &mut impl Collect) {
    let (names, counts, queues) = (scheduler.names(), scheduler.counts(), scheduler.queues());
    let unused = QueueCounts::default();
    let leaves: Vec<_> = (queues.iter().filter(|queue| queue.leaf))
        .map(|status| Leaf {
            path: ("queue", names.queue(status.id)),
            status,
            counts: counts.queues.get(status.id.index()).unwrap_or(&unused),
        })
        .collect();
    out.metric("allot_offers_total", "A node's room examined after an input.");
    out.add(&[("result", "used")], counts.offers_used);
    out.add(&[("result", "wasted")], counts.offers_wasted);
    out.add(&[("result", "idle")], counts.offers_idle);
    out.metric("allot_schedule_attempts_total", "Attempts to place a task.");
    by_kind(&counts.attempts, names).for_each(|(kind, count)| out.add(&[("kind", kind)], count));
    out.metric("allot_tasks_scheduled_total", "Tasks placed.");
    for Leaf { path, counts, .. } in &leaves {
        by_kind(&counts.scheduled, names)
            .for_each(|(kind, count)| out.add(&[*path, ("kind", kind)], count));
    }
    totals(&leaves, out);
    endings(&leaves, out);
    waits(&leaves, out);
    users(&leaves, names, out);
    resources(&leaves, scheduler, out);
}

/// A count for each kind that is usual, or is among the first seen and has been counted.
fn by_kind<'a>(counts: &'a [u64], names: &'a Names) -> impl Iterator<Item = (&'a str, u64)> {
    let (mut usual, mut first, mut others) = (USUAL_KINDS.map(|kind| (kind, 0)), Vec::new(), 0);
    let counted = names.kinds.iter().zip(counts).enumerate().filter(|(_, (_, count))| **count > 0);
    for (at, (kind, &count)) in counted {
        match usual.iter_mut().find(|(usual, _)| usual == kind && at < COUNTED_KINDS) {
            Some(usual) => usual.1 = count,
            None if at < MOST_KINDS && kind != OTHERS => first.push((kind.as_str(), count)),
            None => others += count,
        }
    }
    usual.into_iter().chain(first).chain((others > 0).then_some((OTHERS, others)))
}

fn totals(leaves: &[Leaf], out: &mut impl Collect) {
    let mut each = |name, help, value: fn(&Leaf) -> Number| {
        out.metric(name, help);
        leaves.iter().for_each(|leaf| out.add(&[leaf.path], value(leaf)));
    };
    each(
        "allot_tasks_scheduled_over_user_limit_total",
        "Tasks placed for a user who was at or past their share.",
        |leaf| leaf.counts.scheduled_over_share.into(),
    );
    each(
        "allot_large_tasks_scheduled_total",
        "Tasks placed that were over large_task_memory, or had a reservation.",
        |leaf| leaf.counts.scheduled_large.into(),
    );
    each("allot_job_priority_changes_total", "Changes of a job's priority.", |leaf| {
        leaf.counts.priority_changes.into()
    });
    each("allot_job_activation_skips_total", "Jobs that a job limit held back.", |leaf| {
        leaf.counts.activation_skips.into()
    });
    each("allot_jobs_submitted_total", "Jobs accepted.", |leaf| leaf.counts.jobs_submitted.into());
    each("allot_jobs_started_total", "Jobs that started a task.", |leaf| {
        leaf.counts.jobs_started.into()
    });
    each("allot_preemptions_total", "Tasks told to give their room back.", |leaf| {
        leaf.counts.preemptions.into()
    });
    each("allot_preempted_task_seconds_total", "Time that preempted attempts had run.", |leaf| {
        seconds(leaf.counts.preempted_run_time)
    });
    each("allot_queue_over_capacity_seconds_total", "Time above its capacity.", |leaf| {
        seconds(leaf.counts.over_capacity)
    });
    each("allot_running_tasks", "Tasks that run.", |leaf| leaf.status.usage.running_tasks.into());
    each("allot_pending_tasks", "Tasks that wait.", |leaf| leaf.status.usage.pending_tasks.into());
}

fn endings(leaves: &[Leaf], out: &mut impl Collect) {
    let states = |ended: &Endings| {
        [("succeeded", ended.succeeded), ("failed", ended.failed), ("killed", ended.killed)]
    };
    out.metric("allot_jobs_finished_total", "Jobs that have finished.");
    for Leaf { path, counts, .. } in leaves {
        for (state, count) in states(&counts.jobs_finished) {
            out.add(&[*path, ("state", state)], count);
        }
    }
    out.metric("allot_tasks_finished_total", "Attempts at a task that have ended.");
    for Leaf { path, counts: QueueCounts { tasks_finished: ended, .. }, .. } in leaves {
        for (state, count) in states(ended).into_iter().chain([("preempted", ended.preempted)]) {
            out.add(&[*path, ("state", state)], count);
        }
    }
}

fn waits(leaves: &[Leaf], out: &mut impl Collect) {
    out.metric("allot_task_skips_total", "Times that like tasks were refused or passed over.");
    for Leaf { path, counts, .. } in leaves {
        for code in Code::ALL.into_iter().filter(|&code| code >= Code::JobLimit) {
            out.add(&[*path, ("reason", code.as_str())], counts.skips[code as usize]);
        }
        out.add(&[*path, ("reason", "user_share")], counts.share_skips);
    }
    out.metric("allot_job_waited_seconds_total", "Time in which a job had a task waiting.");
    for Leaf { path, counts, .. } in leaves {
        for (code, waited) in Code::ALL.into_iter().zip(counts.waited.0) {
            out.add(&[*path, ("reason", code.as_str())], seconds(waited));
        }
    }
    out.begin(Kind::Histogram, "allot_task_wait_seconds", "From submission to a first start.");
    let bounds = WaitTimes::BOUNDS.map(|bound| seconds(bound).to_string());
    for Leaf { path, counts: QueueCounts { wait_times, .. }, .. } in leaves {
        let mut so_far = 0;
        for (at, count) in wait_times.counts.into_iter().enumerate() {
            so_far += count;
            let bound = bounds.get(at).map_or("+Inf", String::as_str);
            out.part("_bucket", &[*path, ("le", bound)], so_far.into());
        }
        out.part("_sum", &[*path], seconds(wait_times.sum));
        out.part("_count", &[*path], so_far.into());
    }
}

fn users(leaves: &[Leaf], names: &Names, out: &mut impl Collect) {
    out.metric("allot_user_running_tasks", "Tasks that run, for a queue's busiest users.");
    for Leaf { path, status, .. } in leaves {
        let mut users: Vec<_> = (status.users.iter())
            .map(|(user, usage)| (names.user(*user), usage.running_tasks))
            .filter(|&(user, _)| user != OTHERS)
            .collect();
        users.sort_by_key(|&(_, running)| std::cmp::Reverse(running));
        users.truncate(MOST_USERS);
        let named: u64 = users.iter().map(|&(_, running)| running).sum();
        users.push((OTHERS, status.usage.running_tasks - named));
        users.into_iter().for_each(|(user, running)| out.add(&[*path, ("user", user)], running));
    }
}

fn resources(leaves: &[Leaf], scheduler: &Scheduler, out: &mut impl Collect) {
    let offered: Vec<_> =
        scheduler.total().present().map(|(at, _)| (at, scheduler.names().resource(at))).collect();
    out.metric("allot_cluster_resources", "What the nodes offer: memory in bytes, else in units.");
    for &(at, resource) in &offered {
        out.add(&[("resource", resource)], number(resource, scheduler.total()[at]));
    }
    let mut each = |name, help, amounts: fn(&QueueStatus) -> &Resources| {
        out.metric(name, help);
        for (Leaf { path, status, .. }, &(at, resource)) in
            leaves.iter().flat_map(|leaf| offered.iter().map(move |each| (leaf, each)))
        {
            out.add(&[*path, ("resource", resource)], number(resource, amounts(status)[at]));
        }
    };
    each("allot_queue_used_resources", "What its tasks hold.", |queue| &queue.usage.used);
    each("allot_queue_guaranteed_resources", "Its capacity.", |queue| &queue.capacity);
    each("allot_queue_max_resources", "The most that it may hold.", |queue| &queue.max);
    each("allot_queue_pending_resources", "What its ready tasks ask.", |queue| {
        &queue.usage.pending
    });
}
