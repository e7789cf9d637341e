//! The sentences for a task's start, its being told to stop, and its end.

use super::Words;
use super::controls::target;
use super::endings::exit;
use allot_formats::units::Elapsed;
use allot_scheduler::*;
use std::fmt::{self, Display, Formatter, from_fn};

impl<'a> Words<'a> {
    pub fn reclaim(self, reclaim: &'a Reclaim) -> impl Display {
        let number = move |amount| self.number(reclaim.resource, amount);
        from_fn(move |f| {
            let names = self.names;
            let (victim, due, waiter) = match reclaim.users {
                Some((victim, waiter)) => (names.user(victim), "share", names.user(waiter)),
                None => {
                    (names.queue(reclaim.victim_queue), "capacity", names.queue(reclaim.for_queue))
                }
            };
            write!(
                f,
                "{victim} used {} with a {due} of {}, and {waiter} used {} of its {}",
                self.amount(reclaim.resource, reclaim.victim_used),
                number(reclaim.victim_capacity),
                number(reclaim.waiter_used),
                number(reclaim.waiter_capacity)
            )
        })
    }

    pub(super) fn started(self, f: &mut Formatter, start: &TaskStart) -> fmt::Result {
        let (names, task) = (self.names, self.task(start.task));
        let (user, queue) = (names.user(start.owner.user), names.queue(start.owner.queue));
        write!(
            f,
            "{task} of {user} in {queue} started on {} with {}: ",
            names.node(start.node),
            self.request(&start.request)
        )?;
        f.write_str(match start.via {
            Via::FreeRoom => "it was the first in line that fitted",
            Via::Reservation => "its reservation was met",
            Via::Guarantee => "a reservation gave way to it",
            Via::Backfill => "its time limit lets it backfill reserved room",
            Via::BeforeDrain => "it will end before its GPU is drained",
            Via::Adopted => "it was found running there",
            Via::Preemption => "preemption had cleared its room",
        })?;
        f.write_str(if start.borrowed {
            ", on borrowed capacity"
        } else {
            ", within its queue's capacity"
        })?;
        if start.over_share {
            f.write_str(", past its user's share")?;
        }
        start.waited_for.filter(|_| start.waited > 0).map_or(Ok(()), |code| {
            write!(f, "; it waited {}, last on {}", Elapsed(start.waited), code.as_str())
        })
    }

    pub(super) fn ended(self, f: &mut Formatter, end: &TaskEnd) -> fmt::Result {
        let (verb, sequel) = match end.fate {
            Fate::Succeeded => ("succeeded", ""),
            Fate::Failed => ("failed", ""),
            Fate::Cancelled => ("was killed", "; it was cancelled"),
            Fate::Evicted => ("was preempted", "; it may not be queued again"),
            Fate::TimedOut => ("was killed", "; it reached its time limit"),
            Fate::Retried => ("failed", "; it will be retried"),
            Fate::Preempted => ("was preempted", "; it is queued again"),
            Fate::Deferred { .. } => ("was refused", "; it backs off and is queued again"),
        };
        write!(
            f,
            "{} {verb} after {}: {}{sequel}",
            self.task(end.task),
            Elapsed(end.ran),
            exit(&end.exit)
        )
    }

    pub(super) fn stopping(
        self,
        f: &mut Formatter,
        task: TaskId,
        owner: Owner,
        cause: &'a StopCause,
    ) -> fmt::Result {
        write!(f, "{} in {} is told to stop: ", self.task(task), self.names.queue(owner.queue))?;
        match cause {
            StopCause::Cancelled => f.write_str("it was cancelled"),
            StopCause::TimeLimit(limit) => {
                write!(f, "it reached its time limit of {}", Elapsed(*limit))
            }
            StopCause::Gang { member, failed } => write!(
                f,
                "{} {}, and its gang starts again together",
                target(task.job, Some(*member)),
                if *failed { "failed" } else { "is queued again" }
            ),
            StopCause::Preempted(reclaim) => {
                write!(f, "it is preempted for job {}; {}", reclaim.for_job, self.reclaim(reclaim))
            }
        }
    }
}
