//! Each event as one sentence: what was done, and why.

use super::controls::{signal_name, target};
use super::endings::{cancellation, cause};
use super::reason::labels;
use super::words::{counted, listed};
use super::{Words, state_name};
use allot_formats::units::{Amount, Elapsed};
use allot_scheduler::*;
use std::fmt::{self, Display, Formatter, from_fn};

pub fn waited(waited: &Waited) -> impl Display {
    from_fn(move |f| {
        for (at, (code, span)) in waited.spans().enumerate() {
            write!(f, "{}{} on {}", if at == 0 { "" } else { ", " }, Elapsed(span), code.as_str())?;
        }
        Ok(())
    })
}

impl<'a> Words<'a> {
    pub fn event(self, event: &'a Event) -> impl Display {
        from_fn(move |f| match event {
            Event::TaskStarted(start) => self.started(f, start),
            Event::TaskEnded(end) => self.ended(f, end),
            Event::TaskWarned { task, signal, left, .. } => write!(
                f,
                "{} is sent {}: its time limit is {} away",
                self.task(*task),
                signal_name(*signal),
                Elapsed(*left)
            ),
            Event::TaskEntered { task, owner } => {
                write!(
                    f,
                    "{} runs a command inside {}",
                    self.names.user(owner.user),
                    self.task(*task)
                )
            }
            Event::TaskCancelled { job, task, by, .. } => {
                write!(f, "{} is cancelled by {by}", target(*job, Some(*task)))
            }
            Event::JobUpdated { job, from, to, by, .. } => write!(
                f,
                "job {job} is changed by {by}: its {}",
                self.changes(from, to).join("; its ")
            ),
            Event::JobHeld { job, task, by, .. } => {
                write!(f, "{} is held by {by}", target(*job, *task))
            }
            Event::JobReleased { job, task, by, .. } => {
                write!(f, "{} is released by {by}", target(*job, *task))
            }
            Event::DependencyMet { job, awaited, .. } => write!(
                f,
                "job {job} waits no more for {}, which has ended",
                target(awaited.job, awaited.task)
            ),
            Event::Drained(drain) => self.drain(drain).fmt(f),
            Event::DrainNeared { planned } => write!(
                f,
                "some waiting tasks would no longer end before the drain at {}",
                self.time(*planned)
            ),
            Event::DrainBegan { node, gpu } => {
                write!(f, "the planned drain of {} begins", self.device(*node, *gpu))
            }
            Event::Resumed { node, gpu, by } => {
                write!(f, "{} is put back in service by {by}", self.device(*node, *gpu))
            }
            Event::TaskStopping { task, owner, cause, .. } => {
                self.stopping(f, *task, *owner, cause)
            }
            Event::JobSubmitted { job, spec, waits } => {
                write!(
                    f,
                    "job {job} ({}) was submitted by {} to {}",
                    spec.name,
                    spec.user,
                    self.names.queue(spec.queue)
                )?;
                for (at, group) in spec.groups.iter().take(10).enumerate() {
                    write!(
                        f,
                        "{} {} x {} of {}",
                        if at == 0 { ":" } else { ";" },
                        group.indexes.count(),
                        group.kind,
                        self.request(&group.request)
                    )?;
                }
                if let Some(gang) = spec.terms().gang {
                    write!(f, "; a gang of {}", gang.minimum)?;
                }
                waits.map_or(Ok(()), |code| write!(f, "; it waits: {}", code.as_str()))
            }
            Event::JobRejected { name, user, refusal } => {
                write!(f, "a job ({name}) of {user} was rejected: {}", self.refusal(refusal))
            }
            Event::PriorityChanged { job, from, to, by, .. } => {
                write!(f, "the priority of job {job} was changed from {from} to {to} by {by}")
            }
            Event::JobCancelled { job, cause, .. } => {
                write!(f, "job {job} is ended: {}", cancellation(cause))
            }
            Event::BackoffEnded { job, .. } => {
                write!(f, "job {job} has backed off long enough, and may start again")
            }
            Event::JobFinished(status) => {
                let verb = if status.state == JobState::Killed { "was " } else { "" };
                write!(
                    f,
                    "job {} ({}) {verb}{}",
                    status.id,
                    status.spec.name,
                    state_name(status.state)
                )?;
                cause(status).map_or(Ok(()), |cause| write!(f, ": {cause}"))?;
                status
                    .waited
                    .spans()
                    .next()
                    .map_or(Ok(()), |_| write!(f, "; it waited {}", waited(&status.waited)))
            }
            Event::Waiting { check, reason } => self.waiting(f, check, reason.as_deref()),
            Event::Reserved { job, request, ahead_of, berths, .. } if !berths.is_empty() => {
                let nodes: std::collections::BTreeSet<_> =
                    berths.iter().map(|berth| self.names.node(berth.node)).collect();
                write!(
                    f,
                    "job {job} reserves {} on {} for its gang: job {ahead_of} would have taken the room",
                    self.request(request),
                    listed(&Vec::from_iter(nodes))
                )
            }
            Event::Reserved { job, node, request, ahead_of, .. } => write!(
                f,
                "job {job} reserves {} on {}: it is ahead of job {ahead_of}, which would have taken the room",
                self.request(request),
                self.names.node(*node)
            ),
            Event::Unreserved { job, node, cause, .. } => {
                write!(f, "job {job} gives up its reservation on {}: ", self.names.node(*node))?;
                match cause {
                    Release::GaveWay(to) => write!(
                        f,
                        "it is beyond its queue's capacity, and job {to} is within its own"
                    ),
                    Release::Outranked(by) => write!(f, "job {by} has a higher priority"),
                    Release::OlderGang(by) => {
                        write!(f, "job {by} is older, and needs the node for its gang")
                    }
                    Release::Withdrawn => f.write_str("it was held or changed"),
                    Release::Reclaiming => f.write_str("preemption now makes its room"),
                    Release::Hopeless => {
                        f.write_str("the node or a limit has become too small for it")
                    }
                }
            }
            Event::GaveWay { job, to, .. } => {
                write!(
                    f,
                    "the reservation of job {job} gives way to job {to}: it is beyond its queue's capacity, and that job is within its own"
                )
            }
            Event::Promised { job, owner, node, request, victims, .. } => write!(
                f,
                "job {job} is promised {} on {}, within what it is due in {}; it preempts {}",
                self.request(request),
                self.names.node(*node),
                self.names.queue(owner.queue),
                counted(*victims, "task")
            ),
            Event::PromiseBroken { job, node, .. } => write!(
                f,
                "the room promised to job {job} on {} will not come: the node or a limit has shrunk",
                self.names.node(*node)
            ),
            Event::Configured(policy) => {
                let leaves: Vec<_> = policy
                    .queues
                    .iter()
                    .filter(|queue| queue.leaf)
                    .map(|queue| &queue.path)
                    .collect();
                write!(
                    f,
                    "a new configuration is in force, with preemption {}: {}",
                    if policy.preemption.enabled { "on" } else { "off" },
                    listed(&leaves)
                )
            }
            Event::NodesChanged { present, gone } => {
                let gone = gone.iter().map(|&node| format!("{} is gone", self.names.node(node)));
                write!(
                    f,
                    "the nodes changed: {}",
                    listed(&present.iter().map(offer).chain(gone).collect::<Vec<_>>())
                )
            }
            Event::ClockStepped { by } => write!(
                f,
                "the clock stepped forward by {}, which time limits do not count",
                Elapsed(*by)
            ),
            Event::ResourcesNamed { names } => write!(f, "the resources are now {}", listed(names)),
            Event::GroupResized { job, group, from, to, added, .. } => match added {
                Some(new) => write!(
                    f,
                    "job {job} gains {to} x {} of {}",
                    new.kind,
                    self.request(&new.request)
                ),
                None => write!(
                    f,
                    "group {group} of job {job} goes from {from} to {}",
                    counted(*to, "task")
                ),
            },
            Event::StopRefused { task, cause, .. } => write!(
                f,
                "{} runs on, and its job is spared for a while: {cause}",
                self.task(*task)
            ),
            Event::ShieldLifted { job, .. } => write!(f, "job {job} may be preempted again"),
            Event::QueueCreated { path } => {
                write!(f, "queue {path} was made from its parent's template, for a new job")
            }
            Event::QueueRemoved { queue } => write!(
                f,
                "queue {} was removed: it is not configured and has no jobs",
                self.names.queue(*queue)
            ),
        })
    }

    fn waiting(self, f: &mut Formatter, check: &Check, reason: Option<&Reason>) -> fmt::Result {
        write!(
            f,
            "{} {} of {}",
            if check.holder.is_some() { "the reserving" } else { "any" },
            match check.demand.tasks() {
                1 if check.demand.leader => "leader".into(),
                1 => "task".into(),
                tasks => format!("gang of {tasks} with a total"),
            },
            self.request(&check.demand.request)
        )?;
        check
            .demand
            .selector
            .as_deref()
            .filter(|wanted| !wanted.labels.is_empty())
            .map_or(Ok(()), |wanted| write!(f, " for {}", labels(&wanted.labels)))?;
        match (reason, check.level) {
            (Some(reason), _) => {
                write!(f, " waits on {}: {}", reason.code().as_str(), self.reason(reason))
            }
            (None, Some(level)) => {
                write!(f, " is within the limits of {} again", self.level(level))
            }
            (None, None) => f.write_str(" has room on a node again, and waits only on limits"),
        }
    }
}

fn offer(node: &NodeSpec) -> String {
    let amounts: Vec<_> = node
        .resources
        .iter()
        .map(|(name, amount)| format!("{} {name}", Amount(name, *amount)))
        .collect();
    let out = node.unavailable.iter().filter(|(_, amount)| *amount > 0);
    let out: String = out
        .map(|(name, amount)| format!(", with {} {name} unavailable", Amount(name, *amount)))
        .collect();
    format!("{} offers {}{out}", node.name, amounts.join(" + "))
}
