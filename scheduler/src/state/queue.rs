use super::{AccountId, ClassId, GateId, JobSlot, Load, Sum};
use crate::{
    Berth, Map, Millis, NodeId, Ordering, Ppm, QueueId, QueuePolicy, Resources, Time, UserId,
};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// It is the first name that any policy interns.
pub(crate) const ROOT: QueueId = QueueId(0);
/// How long a leaf that was made on demand outlives its last job.
pub(crate) const IDLE_LIFETIME: Millis = 300_000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Origin {
    Configured,
    OnDemand { idle_since: Option<Time> },
    Draining,
}

#[derive(Clone)]
pub(crate) struct Queue {
    pub account: AccountId,
    pub capacity: Resources,
    /// The part of its key that usage does not change: priority, and the tie-breaks.
    pub seat: u128,
    pub leaf: bool,
    pub fair: bool,
    /// Whether a limit on running jobs applies to its jobs, at any level.
    pub counts_jobs: bool,
    /// Whether it has had a leader, or a job that may not borrow. From then on it has a limit, to
    /// check those.
    pub guarded: bool,
    pub over_since: Option<Time>,
    /// The weights of the members that have tasks ready to start.
    pub active_weight: u64,
    /// The share by which its members were last sorted.
    pub sorted_share: u64,
    pub min_user_share: Ppm,
    pub reservation: Option<Box<Reservation>>,
    /// What the ready tasks of a leaf ask in all.
    pub asked: Sum,

    pub policy: Arc<QueuePolicy>,
    pub origin: Origin,
    pub parent: Option<QueueId>,
    pub children: Vec<QueueId>,
    pub members: Map<UserId, AccountId>,
    /// The lower of its own max and its parent's.
    pub max: Resources,
}

impl Queue {
    pub fn new(
        account: AccountId,
        parent: Option<QueueId>,
        policy: Arc<QueuePolicy>,
        origin: Origin,
    ) -> Self {
        Self {
            account,
            capacity: Resources::ZERO,
            seat: 0,
            leaf: policy.leaf,
            fair: policy.ordering == Ordering::Fair,
            counts_jobs: false,
            guarded: false,
            over_since: None,
            active_weight: 0,
            sorted_share: 0,
            min_user_share: policy.min_user_share,
            reservation: None,
            asked: Sum::default(),
            policy,
            origin,
            parent,
            children: Vec::new(),
            members: Map::default(),
            max: Resources::ZERO,
        }
    }

    /// The part of the capacity that a user of weight 1 is due, as a fraction.
    pub fn share(&self) -> u64 {
        match self.min_user_share {
            Ppm::ONE => u64::MAX,
            least => crate::fraction(Ppm::ONE.0, self.active_weight)
                .max(crate::fraction(least.0, Ppm::ONE.0)),
        }
    }
}

/// Nodes, each with what is needed there.
pub(crate) type Sites = smallvec::SmallVec<[(NodeId, Resources); 1]>;

/// Room, and headroom under every limit, held for one task or one gang of a leaf.
#[derive(Clone)]
pub(crate) struct Reservation {
    pub job: JobSlot,
    pub group: u16,
    pub class: ClassId,
    pub node: NodeId,
    /// That node, and for a gang its others too.
    pub sites: Sites,
    /// Empty but for a gang.
    pub berths: Box<[Berth]>,
    pub need: Load,
    /// Meeting it would take its leaf past its capacity.
    pub yielding: bool,
    pub serial: u64,
    /// The checks as its task meets them, which is without its own claim.
    pub gate: GateId,
}

impl Reservation {
    /// Under a shared limit, a reservation leaves room for those whose precedence is less.
    pub fn precedence(&self) -> (bool, u64) {
        (self.yielding, self.serial)
    }
}
