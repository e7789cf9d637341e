//! Says why a pod waits: in its `PodScheduled` condition, and to `allot why`.

use super::record::{Obstacle, PodId, Stage, Step};
use super::{Adapter, Wording};
use crate::protocol::{Action, Order, Ticket};
use allot_scheduler::{JobId, Millis, Name, Reason, Scheduler, Survey, Time};
use std::rc::Rc;

/// Conditions are compared at most this often, and no sooner than `DELAY` after a change.
const INTERVAL: Millis = 1_000;
const DELAY: Millis = 100;
/// Autoscalers add nodes for pods that have this reason.
const UNSCHEDULABLE: &str = "Unschedulable";
const WAITING: &str = "Waiting";
const REFUSED: &str = "Refused";

#[derive(Default)]
pub struct Sweep {
    pub due: Option<Time>,
    last: Time,
    pub in_flight: u32,
}

pub struct PodStatus {
    /// The job that it is in, or ended in, unless it waits for something other than the scheduler.
    pub job: Option<JobId>,
    /// Set while it waits.
    pub code: Option<String>,
    pub message: String,
}

/// Its code, a colon and its sentence.
fn worded(wording: Wording, scheduler: &Scheduler, reason: &Reason) -> Rc<str> {
    format!("{}: {}", reason.code().as_str(), (wording.reason)(scheduler, reason)).into()
}

/// Numbers move all the time, and so does the node that comes closest to having room.
fn says_the_same(old: &str, new: &str) -> bool {
    let words = |text: &str| match text.split_once(": it asks ") {
        Some((code @ ("no_room" | "reserved"), _)) => code.to_owned(),
        _ => text.replace(|c: char| c.is_ascii_digit() || c == '.', ""),
    };
    old == new || words(old) == words(new)
}

impl Adapter {
    /// To be called whenever the scheduler's state may have changed.
    pub fn look_soon(&mut self, now: Time) {
        if !self.lines.is_empty() || !self.parked.is_empty() || !self.volume_requests.is_empty() {
            self.sweep.due.get_or_insert((now + DELAY).max(self.sweep.last + INTERVAL));
        }
    }

    pub(super) fn sweep_if_due(&mut self, scheduler: &Scheduler) {
        let now = scheduler.now();
        if self.sweep.due.take_if(|due| *due <= now).is_none() {
            return;
        }
        self.sweep.last = now;
        for line in self.lines.keys().copied().collect::<Vec<_>>() {
            self.drop_cancelled(line, scheduler);
        }
        let mut outdated = self.outdated(scheduler);
        // What autoscalers go by comes first, whether it is to be set or lifted.
        outdated.sort_by_key(|&(id, reason, _)| {
            reason != UNSCHEDULABLE && self.told(id).is_none_or(|(old, _)| old != UNSCHEDULABLE)
        });
        let budget = self.settings.status_rate.saturating_sub(self.sweep.in_flight) as usize;
        if outdated.len() > budget {
            self.look_soon(now);
        }
        for (id, reason, message) in outdated.into_iter().take(budget) {
            let first = self.told(id).is_none();
            let action =
                Action::Explain { reason: reason.into(), message: message.to_string(), first };
            let record = &mut self.pods[id];
            record.explained = true;
            self.sweep.in_flight += 1;
            self.orders.push(Order {
                ticket: Ticket::Condition,
                object: record.pod.id.clone(),
                action,
            });
        }
        let passing =
            |id: &&PodId| matches!(&self.pods[**id].stage, Stage::Parked(it) if it.passing);
        self.dirty.extend(self.parked.values().filter(passing));
    }

    fn told(&self, id: PodId) -> Option<&(Name, Name)> {
        self.pods[id].pod.asks.as_ref()?.told.as_ref()
    }

    /// The pods whose condition is not what it should be, with its reason and message.
    fn outdated(&self, scheduler: &Scheduler) -> Vec<(PodId, &'static str, Rc<str>)> {
        let mut outdated = Vec::new();
        let mut compare = |id: PodId, reason: &'static str, message: Rc<str>| {
            let record = &self.pods[id];
            let current =
                |(old, said): &(Name, Name)| old == reason && says_the_same(said, &message);
            let waits = record.pod.node.is_none() && !record.is_over();
            if waits && !record.explained && !self.told(id).is_some_and(current) {
                outdated.push((id, reason, message));
            }
        };
        let mut survey = Survey::new(scheduler, |reason| worded(self.wording, scheduler, reason));
        for (&(job, group), line) in &self.lines {
            let Some((message, for_nodes)) = survey.group(job, group) else { continue };
            for (place, &id) in (0..).zip(line.values()) {
                compare(
                    id,
                    if place < for_nodes { UNSCHEDULABLE } else { WAITING },
                    message.clone(),
                );
            }
        }
        for &id in self.parked.values() {
            let Stage::Parked(obstacle) = &self.pods[id].stage else { continue };
            let reason = match obstacle.code {
                // The API server has said so already.
                Obstacle::GATED => continue,
                Obstacle::TOO_LARGE => UNSCHEDULABLE,
                Obstacle::VOLUME | Obstacle::GANG => WAITING,
                _ => REFUSED,
            };
            compare(id, reason, format!("{}: {}", obstacle.code, obstacle.message).into());
        }
        for id in self.volume_requests.keys().filter_map(|task| self.tasks.get(task)) {
            if let Stage::Placed { step: Step::Volumes, .. } = self.pods[*id].stage {
                compare(
                    *id,
                    WAITING,
                    format!("{}: {}", Obstacle::VOLUME, self.awaiting_volumes(*id)).into(),
                );
            }
        }
        outdated
    }

    fn awaiting_volumes(&self, id: PodId) -> String {
        let node = self.pods[id].site.as_deref().unwrap_or_default();
        format!("it has room on {node}, and its claims have yet to be bound there")
    }

    /// `key` is `NAMESPACE/NAME`.
    pub fn pod_status(&self, key: &str, scheduler: &Scheduler) -> Option<PodStatus> {
        let id = *self.ids.get(key)?;
        let (record, pod) = (&self.pods[id], &self.pods[id].pod);
        let node = record.site.as_deref().unwrap_or_default();
        let (code, message) = match &record.stage {
            Stage::Parked(obstacle) => (Some(obstacle.code), obstacle.message.clone()),
            &Stage::Waiting { job, group } => {
                let word = |reason: &Reason| {
                    (Some(reason.code().as_str()), (self.wording.reason)(scheduler, reason))
                };
                let found = Survey::new(scheduler, word).group(job, group);
                found.map_or((None, "it is about to be placed".into()), |(worded, _)| worded)
            }
            Stage::Placed { step: Step::Volumes, .. } => {
                (Some(Obstacle::VOLUME), self.awaiting_volumes(id))
            }
            Stage::Placed { step, .. } if !step.is_bound() => {
                (None, format!("it is being bound to {node}"))
            }
            _ if pod.asks.is_none() => (None, "it names another scheduler".into()),
            _ if pod.ended.is_some() => (None, "it has finished".into()),
            _ if pod.terminating => (None, "it is being deleted".into()),
            Stage::Placed { step: Step::Evicting, .. } => {
                (None, format!("it is being evicted from {node}"))
            }
            Stage::Placed { .. } => (None, format!("it is bound to {node}")),
            Stage::Idle => (None, format!("it is bound to {node}, and no queue would take it")),
        };
        let job =
            record.job.filter(|_| code.is_none() || matches!(record.stage, Stage::Waiting { .. }));
        Some(PodStatus { job, code: code.map(Into::into), message })
    }
}
