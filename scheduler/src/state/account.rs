use super::{GateId, Rare};
use crate::index::{Entry, Line, Mask, Sight};
use crate::{Demand, Level, Ppm, QueueId, Resource, Resources, id};

id!(pub(crate) AccountId);

/// What limits count: resources, and jobs that have started.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Load {
    pub resources: Resources,
    pub jobs: u32,
    /// Whether it is, or includes, the need of a task that its leaf's capacity limits too.
    pub no_borrow: bool,
    /// The same, of a task that the share for leaders limits.
    pub leader: bool,
}

impl Load {
    pub const fn new(resources: Resources, jobs: u32) -> Self {
        Self { resources, jobs, no_borrow: false, leader: false }
    }

    pub fn of(demand: &Demand) -> Self {
        Self {
            resources: demand.request,
            jobs: demand.opens_job.into(),
            no_borrow: demand.no_borrow,
            leader: demand.leader,
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.resources += &other.resources;
        self.jobs += other.jobs;
    }

    pub fn subtract(&mut self, other: &Self) {
        self.resources -= &other.resources;
        self.jobs -= other.jobs;
    }

    pub fn less(&self, other: &Self) -> Self {
        Self {
            resources: self.resources.less(&other.resources),
            jobs: self.jobs.saturating_sub(other.jobs),
            ..*self
        }
    }

    pub fn max(&self, other: &Self) -> Self {
        Self {
            resources: self.resources.max(&other.resources),
            jobs: self.jobs.max(other.jobs),
            no_borrow: self.no_borrow | other.no_borrow,
            leader: self.leader | other.leader,
        }
    }

    pub fn fits_in(&self, room: &Self) -> bool {
        self.jobs <= room.jobs && self.resources.fits_in(&room.resources)
    }
}

/// The books of a queue or of a *member*, which is one user in one leaf. Members are the lowest
/// level of the queue tree, so usage, limits and order are written once for both.
#[derive(Clone)]
pub(crate) struct Account {
    pub parent: Option<AccountId>,
    pub level: Level,
    pub used: Load,
    /// What reservations and promises below will take once they are met.
    pub claimed: Rare<Load>,
    /// Held by tasks that have been told to stop.
    pub leaving: Rare<Resources>,
    pub running_tasks: u64,
    /// Kept on members alone.
    pub pending_tasks: u64,
    pub pending_jobs: u32,
    pub weight: Ppm,
    pub limit: Option<Box<Limit>>,

    /// Whatever waits directly below, in the order of service: queues, members or classes.
    pub line: Line,
    /// How this account stands in its parent's line.
    pub listed: Option<Entry>,
    pub sight: Sight,
    /// On a leaf, the shapes that may be within its capacity; elsewhere all.
    pub within_capacity: Mask,
    /// On a leaf, whether it has its one reservation.
    pub has_reservation: bool,
    /// Whether it is among the agenda's moves.
    pub must_move: bool,
}

impl Account {
    pub fn new(parent: Option<AccountId>, level: Level) -> Self {
        Self {
            parent,
            level,
            used: Load::default(),
            claimed: Rare::default(),
            leaving: Rare::default(),
            running_tasks: 0,
            pending_tasks: 0,
            pending_jobs: 0,
            weight: Ppm::ONE,
            limit: None,
            line: Line::default(),
            listed: None,
            sight: Sight::NONE,
            within_capacity: Mask::MAX,
            has_reservation: false,
            must_move: false,
        }
    }

    pub fn live_jobs(&self) -> u32 {
        self.pending_jobs + self.used.jobs
    }

    /// Usage as the order of service counts it.
    pub fn committed(&self) -> Resources {
        self.used.resources + &self.claimed.resources
    }

    #[inline]
    pub fn committed_of(&self, resource: Resource) -> u64 {
        self.used.resources[resource] + self.claimed.resources[resource]
    }

    /// What a search from above may find here.
    #[inline]
    pub fn shown(&self) -> Sight {
        let mut shown = self.sight;
        if let Some(limit) = &self.limit {
            shown.ready &= limit.open;
            shown.entitled &= limit.unblocked;
            shown.timed &= limit.unblocked;
            shown.reserver &= limit.reservable;
            shown.claimant &= limit.reservable;
        }
        shown.entitled &= self.within_capacity;
        shown.claimant &= self.within_capacity;
        if self.has_reservation {
            (shown.reserver, shown.claimant) = (0, 0);
        }
        shown
    }
}

/// A queue's max or a user's cap, with the limit on running jobs at the same level.
#[derive(Clone, Default)]
pub(crate) struct Limit {
    pub max: Load,
    /// One for each shape that waits below.
    pub gates: Vec<GateId>,
    /// The leaves below that have a reservation.
    pub reservations: Vec<QueueId>,
    /// At least as much as any of those shapes takes.
    pub largest: Load,
    /// The shapes that pass.
    pub open: Mask,
    /// Those that do not. Where shapes share a bit, it may be set in both.
    pub closed: Mask,
    /// Those that pass, or would but for what is claimed.
    pub unblocked: Mask,
    /// Those that could pass one day and find some headroom to hold now.
    pub reservable: Mask,
    /// Whether even `largest` passes, so that no gate needs a look.
    pub slack: bool,
    pub on_agenda: bool,
}
