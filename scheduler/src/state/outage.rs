//! What is out of service, or is planned to be.

use crate::{Drain, Millis, NodeId, Resource, Resources, Time, UNIT};
use std::collections::BTreeSet;

/// Of one node.
#[derive(Clone, Default)]
pub(crate) struct Outage {
    /// The whole node's first, and then by GPU.
    pub drains: Vec<Drain>,
    pub unavailable: Resources,

    /// No demand that overruns this many planned times may start here.
    pub closed_at: u16,
    /// What is out and not held by a task. It is part of the node's `used`.
    pub withheld: Resources,
    /// Drained GPUs that stopping tasks hold. They are left out of the node's `leaving`.
    pub lingering: u64,
}

pub(crate) fn gpus(amount: u64) -> Resources {
    Resources::from_fn(|at| if at == Resource::GPU { amount } else { 0 })
}

impl Outage {
    pub fn of_node(&self) -> Option<&Drain> {
        self.drains.first().filter(|drain| drain.gpu.is_none())
    }

    pub fn of_gpus(&self) -> &[Drain] {
        &self.drains[usize::from(self.of_node().is_some())..]
    }

    /// What the node would lack even when empty. A GPU is set aside as soon as its drain is planned.
    pub fn out(&self) -> Resources {
        self.unavailable + &gpus(self.of_gpus().len() as u64 * UNIT)
    }
}

impl Drain {
    /// Whether it is of a GPU that may be lent to a task which ends by then.
    pub(crate) fn lends_until(&self, end: Time) -> bool {
        self.gpu.is_some() && self.holder.is_none() && self.planned.is_some_and(|at| end <= at)
    }
}

/// Of all nodes.
#[derive(Clone, Default)]
pub(crate) struct Outages {
    pub nodes: BTreeSet<NodeId>,
    /// The times at which whole nodes are planned to drain, rising.
    pub planned: Vec<Time>,
    /// The start that [`Self::overruns`] reckons with. Only events move it.
    pub as_of: Time,
    /// No drain begins, and no waiting task comes to overrun one, before this.
    pub due: Option<Time>,
    pub any_gpu_planned: bool,
    /// Whether the room on one of these nodes has changed during the present input.
    pub stirred: bool,
}

impl Outages {
    #[inline]
    pub fn overruns(&self, time_limit: Option<Millis>) -> u16 {
        let end = time_limit.map_or(Time::MAX, |limit| self.as_of.saturating_add(limit));
        self.planned.partition_point(|&at| at < end).min(usize::from(u16::MAX - 1)) as u16
    }

    /// When a task with this limit comes to overrun one more planned time, and that time.
    pub fn next_overrun(&self, time_limit: Option<Millis>) -> Option<(Time, Time)> {
        let planned = *self.planned.get(usize::from(self.overruns(time_limit)))?;
        Some((planned.saturating_sub(time_limit?).saturating_add(1), planned))
    }

    pub fn look_by(&mut self, time: Option<Time>) {
        self.due = self.due.into_iter().chain(time).min();
    }
}
