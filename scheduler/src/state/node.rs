use super::{JobSlot, Load, Outage, Rare};
use crate::{Demand, Labels, Neighbours, Outlook, QueueId, Resources, Time};
use slab::Slab;
use std::collections::BTreeSet;
use std::sync::Arc;

#[derive(Clone, Default)]
pub(crate) struct Node {
    /// What any task may take: what is unused and not held.
    pub open: Resources,
    /// By allot's tasks, by foreign work and by what its outage withholds.
    pub used: Resources,
    pub total: Resources,
    pub residents: Slab<Resident>,
    /// The leaf whose reservation is here.
    pub reserved_by: Option<QueueId>,
    pub yielding: bool,
    pub promises: Vec<Promise>,
    pub offer: Offer,
    pub present: bool,
    pub awaits_backfill: bool,
    pub outage: Option<Box<Outage>>,

    /// How much that reservation may hold: its need, as far as its limits leave headroom.
    pub hold: Resources,
    pub promised: Rare<Resources>,
    /// Held by tasks that have been told to stop.
    pub leaving: Rare<Resources>,
    pub foreign: Resources,
    /// The reservation's outlook when backfill last looked.
    pub outlook: Option<Outlook>,
    pub labels: Labels,
    /// The rules of waiting tasks that what runs here or nearby breaks.
    pub barred: Rare<BTreeSet<Arc<Neighbours>>>,
}

/// What became of a node's room during the present input.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Offer {
    #[default]
    None,
    Made,
    Taken,
}

/// A running task, with what backfill and preemption sort by.
#[derive(Clone, Copy)]
pub(crate) struct Resident {
    pub job: JobSlot,
    pub group: u16,
    pub index: u32,
    pub queue: QueueId,
    pub priority: i32,
    pub stopping: bool,
    pub shielded: bool,
    pub no_borrow: bool,
    pub role: Role,
    pub started: Time,
    /// [`Time::MAX`] without a time limit.
    pub ends_by: Time,
}

/// What preempting a task costs its job, the least first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Role {
    Single,
    /// With these two, all of the job's running tasks go.
    Member,
    Leader,
}

/// Room that preemption is clearing for one task.
#[derive(Clone)]
pub(crate) struct Promise {
    pub job: JobSlot,
    pub group: u16,
    pub need: Load,
}

impl Node {
    pub fn unused(&self) -> Resources {
        self.total.less(&self.used)
    }

    pub fn unpromised(&self) -> Resources {
        self.unused().less(&self.promised)
    }

    /// What its reservation holds now.
    pub fn held(&self) -> Resources {
        self.hold.min(&self.unpromised())
    }

    pub fn has_holds(&self) -> bool {
        self.reserved_by.is_some() || !self.promises.is_empty()
    }

    /// What it would hold when empty, as things stand.
    pub fn usable(&self) -> Resources {
        self.outage.as_ref().map_or(self.total, |outage| self.total.less(&outage.out()))
    }

    /// What it would hold without allot's tasks.
    pub fn lasting(&self) -> Resources {
        self.usable().less(&self.foreign)
    }

    /// Whether one of its promises will have its room once every stopping task has gone.
    pub fn keeps(&self, promised: &Resources) -> bool {
        let others = self.used.less(&self.leaving) + &self.promised.less(promised);
        crate::check::lack_of(promised, &others, &self.total).is_zero()
    }

    pub fn withheld(&self) -> Resources {
        self.outage.as_ref().map_or(Resources::ZERO, |outage| outage.withheld)
    }

    /// Whether it meets the constraints, and no drain closes it to the task.
    #[inline]
    pub fn matches(&self, demand: &Demand) -> bool {
        self.is_open_to(demand)
            && demand.gang.is_none()
            && (demand.selector.is_none() || self.meets_constraints(demand))
    }

    #[inline]
    pub fn is_open_to(&self, demand: &Demand) -> bool {
        self.outage.as_ref().is_none_or(|outage| demand.overruns < outage.closed_at)
    }

    #[inline(never)]
    fn meets_constraints(&self, demand: &Demand) -> bool {
        self.barring(demand).is_none() && self.has_labels(demand)
    }

    pub fn barring<'a>(&self, demand: &'a Demand) -> Option<&'a Arc<Neighbours>> {
        demand.neighbours().iter().find(|&rule| self.barred.contains(rule))
    }

    #[inline]
    pub fn has_labels(&self, demand: &Demand) -> bool {
        demand.selector.as_deref().is_none_or(|constraints| constraints.allow(&self.labels))
    }

    /// Whether the task would fit if the node were empty.
    pub fn suits(&self, demand: &Demand) -> bool {
        demand.request.fits_in(&self.usable()) && self.matches(demand)
    }

    /// The same, if all of it were in service too.
    pub fn would_suit(&self, demand: &Demand) -> bool {
        demand.request.fits_in(&self.total) && self.has_labels(demand)
    }
}

impl Resident {
    pub fn is_exposed(&self) -> bool {
        !self.stopping && !self.shielded && !self.no_borrow
    }
}
