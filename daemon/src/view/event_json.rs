//! Each event as JSON, for sinks and for `history --json`. Plugins depend on these fields, so they
//! may be added to and never changed.

use super::amounts::{Borrowed, seconds};
use super::job::{Span, spans};
use super::{ReasonView, Words, endings, timestamp};
use crate::journal::{Recorded, jobs_of};
use allot_scheduler::*;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

pub struct EventView<'a> {
    pub recorded: &'a Recorded,
    pub words: Words<'a>,
}

#[derive(Serialize)]
struct GroupJson<'a> {
    kind: &'a str,
    tasks: u64,
    resources: Borrowed<'a>,
}

/// Writes each `"key": value` into the map.
macro_rules! put {
    ($map:ident, $($key:literal: $value:expr),+ $(,)?) => {{
        $($map.serialize_entry($key, &$value)?;)+
    }};
}

/// Each event's `type`, from one list.
macro_rules! kinds {
    ($($event:ident => $kind:literal,)*) => {
        impl EventView<'_> {
            pub const KINDS: &'static [&'static str] = &[$($kind),*];

            pub fn kind(&self) -> &'static str {
                match self.recorded.event {
                    $(Event::$event { .. } => $kind,)*
                }
            }
        }
    };
}

kinds! {
    Configured => "configured",
    NodesChanged => "nodes_changed",
    QueueCreated => "queue_created",
    QueueRemoved => "queue_removed",
    JobSubmitted => "job_submitted",
    JobRejected => "job_rejected",
    PriorityChanged => "priority_changed",
    JobCancelled => "job_cancelled",
    BackoffEnded => "backoff_ended",
    JobFinished => "job_finished",
    JobUpdated => "job_updated",
    GroupResized => "group_resized",
    StopRefused => "stop_refused",
    ShieldLifted => "shield_lifted",
    ResourcesNamed => "resources_named",
    ClockStepped => "clock_stepped",
    JobHeld => "job_held",
    JobReleased => "job_released",
    DependencyMet => "dependency_met",
    TaskCancelled => "task_cancelled",
    TaskWarned => "task_warned",
    TaskEntered => "task_entered",
    Drained => "drained",
    DrainNeared => "drain_neared",
    DrainBegan => "drain_began",
    Resumed => "resumed",
    TaskStarted => "task_started",
    TaskStopping => "task_stopping",
    TaskEnded => "task_ended",
    Waiting => "waiting",
    Reserved => "reserved",
    Unreserved => "unreserved",
    GaveWay => "gave_way",
    Promised => "promised",
    PromiseBroken => "promise_broken",
}

impl<'a> EventView<'a> {
    /// The queue and the user that the event is about.
    pub fn subject(&self) -> (Option<&'a str>, Option<&'a str>) {
        let names = self.words.names;
        match &self.recorded.event {
            Event::TaskStarted(TaskStart { owner, .. })
            | Event::TaskEnded(TaskEnd { owner, .. })
            | Event::TaskStopping { owner, .. }
            | Event::PriorityChanged { owner, .. }
            | Event::JobCancelled { owner, .. }
            | Event::BackoffEnded { owner, .. }
            | Event::JobUpdated { owner, .. }
            | Event::JobHeld { owner, .. }
            | Event::GroupResized { owner, .. }
            | Event::StopRefused { owner, .. }
            | Event::ShieldLifted { owner, .. }
            | Event::JobReleased { owner, .. }
            | Event::DependencyMet { owner, .. }
            | Event::TaskCancelled { owner, .. }
            | Event::TaskWarned { owner, .. }
            | Event::TaskEntered { owner, .. }
            | Event::Reserved { owner, .. }
            | Event::Unreserved { owner, .. }
            | Event::GaveWay { owner, .. }
            | Event::Promised { owner, .. }
            | Event::PromiseBroken { owner, .. } => {
                (Some(names.queue(owner.queue)), Some(names.user(owner.user)))
            }
            Event::JobSubmitted { spec, .. } => (Some(names.queue(spec.queue)), Some(&spec.user)),
            Event::JobFinished(status) => {
                (Some(names.queue(status.spec.queue)), Some(&status.spec.user))
            }
            Event::JobRejected { user, .. } => (None, Some(user)),
            Event::Waiting { check, .. } => (
                check.level.map(|level| names.queue(level.queue)),
                check.level.and_then(|level| level.user).map(|user| names.user(user)),
            ),
            Event::QueueCreated { path } => (Some(path), None),
            Event::QueueRemoved { queue } => (Some(names.queue(*queue)), None),
            Event::Configured(_)
            | Event::NodesChanged { .. }
            | Event::ResourcesNamed { .. }
            | Event::ClockStepped { .. }
            | Event::Drained(_)
            | Event::DrainNeared { .. }
            | Event::DrainBegan { .. }
            | Event::Resumed { .. } => (None, None),
        }
    }

    pub fn write_json(&self, message: &str, into: &mut Vec<u8>) -> serde_json::Result<()> {
        let mut serializer = super::json::serializer(into);
        let mut map = serializer.serialize_map(None)?;
        let Recorded { seq, time, event } = self.recorded;
        put!(map, "seq": seq, "time": format_args!("{:.3}", timestamp(*time)), "type": self.kind(), "message": message);
        let ([job, other_job], (queue, user)) = (jobs_of(event), self.subject());
        put_some(&mut map, "job", job)?;
        put_some(&mut map, "other_job", other_job)?;
        put_some(&mut map, "queue", queue)?;
        put_some(&mut map, "user", user)?;
        self.details(&mut map)?;
        map.end()
    }

    fn details<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        let (words, names) = (self.words, self.words.names);
        match &self.recorded.event {
            Event::TaskStarted(start) => {
                put_task(map, start.task)?;
                put!(map, "kind": names.kind(start.kind), "node": names.node(start.node), "resources": Borrowed(&start.request, words));
                put!(map, "via": start.via, "large": start.large, "over_share": start.over_share, "borrowed": start.borrowed);
                put!(map, "waited_seconds": seconds(start.waited), "waited_for": start.waited_for);
            }
            Event::TaskEnded(end) => {
                let (state, requeued) = match end.fate {
                    Fate::Succeeded => ("succeeded", false),
                    Fate::Failed => ("failed", false),
                    Fate::Cancelled | Fate::TimedOut => ("killed", false),
                    Fate::Retried => ("failed", true),
                    Fate::Preempted => ("preempted", true),
                    Fate::Evicted => ("preempted", false),
                    Fate::Deferred { .. } => ("refused", true),
                };
                put_task(map, end.task)?;
                put!(map, "node": names.node(end.node), "state": state, "requeued": requeued, "seconds": seconds(end.ran));
                match end.exit {
                    Exit::Code(code) => put!(map, "exit_code": code),
                    Exit::Signal(signal) => put!(map, "signal": signal),
                    ref other => put!(map, "cause": format_args!("{}", endings::exit(other))),
                }
            }
            Event::TaskWarned { task, signal, left, .. } => {
                put_task(map, *task)?;
                put!(map, "signal": signal, "seconds_left": seconds(*left));
            }
            Event::TaskEntered { task, .. } => put_task(map, *task)?,
            Event::JobUpdated { from, to, by, .. } => {
                put!(map, "changes": words.changes(from, to), "new_queue": names.queue(to.queue), "by": by);
            }
            Event::JobHeld { task, by, .. } | Event::JobReleased { task, by, .. } => {
                put_any_attempt(map, *task)?;
                put!(map, "by": by);
            }
            Event::TaskCancelled { task, by, .. } => {
                put_any_attempt(map, Some(*task))?;
                put!(map, "by": by);
            }
            Event::GroupResized { group, from, to, .. } => {
                put!(map, "group": group, "from": from, "to": to)
            }
            Event::StopRefused { task, cause, .. } => {
                put_task(map, *task)?;
                put!(map, "cause": cause);
            }
            Event::ClockStepped { by } => put!(map, "seconds": seconds(*by)),
            Event::ResourcesNamed { names } => put!(map, "names": names),
            Event::DependencyMet { awaited, .. } => put!(map, "after": awaited.job),
            Event::Drained(drain) => {
                put!(map, "node": names.node(drain.node), "gpu": drain.gpu, "planned": drain.planned.map(timestamp));
                put!(map, "cause": drain.reason, "by": drain.by);
            }
            Event::DrainNeared { planned } => put!(map, "planned": timestamp(*planned)),
            Event::DrainBegan { node, gpu } => put!(map, "node": names.node(*node), "gpu": gpu),
            Event::Resumed { node, gpu, by } => {
                put!(map, "node": names.node(*node), "gpu": gpu, "by": by)
            }
            Event::TaskStopping { task, cause, grace, .. } => {
                put_some(map, "grace_seconds", grace.map(seconds))?;
                put_task(map, *task)?;
                let cause = match cause {
                    StopCause::Cancelled => "cancelled",
                    StopCause::TimeLimit(_) => "time_limit",
                    StopCause::Preempted(_) => "preempted",
                    StopCause::Gang { .. } => "gang",
                };
                put!(map, "cause": cause);
            }
            Event::JobSubmitted { spec, waits, .. } => {
                let group = |group: &'a Group| GroupJson {
                    kind: &group.kind,
                    tasks: group.indexes.count(),
                    resources: Borrowed(&group.request, words),
                };
                put!(map, "name": spec.name, "priority": spec.priority, "after": spec.after, "waits": waits);
                put!(map, "groups": spec.groups.iter().map(group).collect::<Vec<_>>());
            }
            Event::JobFinished(status) => {
                let (counts, waited): (_, Vec<Span>) =
                    (TaskCounts::sum(&status.counts), spans(&status.waited));
                put!(map, "name": status.spec.name, "state": status.state, "waited": waited, "cause": endings::cause(status));
                put!(map, "succeeded": counts.succeeded, "failed": counts.failed, "killed": counts.killed, "preempted": counts.preempted);
            }
            Event::JobRejected { name, .. } => put!(map, "name": name, "state": "rejected"),
            Event::PriorityChanged { from, to, by, .. } => {
                put!(map, "from": from, "to": to, "by": by)
            }
            Event::JobCancelled { cause, .. } => {
                put!(map, "cause": format_args!("{}", endings::cancellation(cause)))
            }
            Event::Waiting { check, reason } => {
                put!(map, "resources": Borrowed(&check.demand.request, words), "reason": reason.as_deref().map(|reason| ReasonView::new(reason, words)));
            }
            Event::Reserved { node, request, .. } => {
                put!(map, "node": names.node(*node), "resources": Borrowed(request, words))
            }
            Event::Promised { node, request, victims, .. } => {
                put!(map, "node": names.node(*node), "resources": Borrowed(request, words), "victims": victims);
            }
            Event::Unreserved { node, .. } | Event::PromiseBroken { node, .. } => {
                put!(map, "node": names.node(*node))
            }
            Event::Configured(_)
            | Event::NodesChanged { .. }
            | Event::QueueCreated { .. }
            | Event::QueueRemoved { .. }
            | Event::BackoffEnded { .. }
            | Event::ShieldLifted { .. }
            | Event::GaveWay { .. } => {}
        }
        Ok(())
    }
}

fn put_some<M: SerializeMap>(
    map: &mut M,
    key: &str,
    value: Option<impl Serialize>,
) -> Result<(), M::Error> {
    value.map_or(Ok(()), |value| map.serialize_entry(key, &value))
}

fn put_task<M: SerializeMap>(map: &mut M, task: TaskId) -> Result<(), M::Error> {
    put!(map, "task": task.index, "group": task.group, "attempt": task.attempt);
    Ok(())
}

fn put_any_attempt<M: SerializeMap>(map: &mut M, task: Option<Task>) -> Result<(), M::Error> {
    put_some(map, "task", task.map(|task| task.index))?;
    put_some(map, "group", task.map(|task| task.group))
}
