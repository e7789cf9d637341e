//! What stands between a waiting task and its start, and who may be made to give it up.

use crate::check::{Standing, lack_of};
use crate::index::ShapeId;
use crate::state::*;
use crate::*;
use smallvec::SmallVec;

/// The task that room is wanted for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Waiter {
    pub leaf: QueueId,
    pub member: AccountId,
    pub shape: ShapeId,
    /// Whether the leaf's reservation is for this very task.
    pub holder: bool,
    /// Whether it is within the leaf's capacity even with all that the reservation needs.
    pub entitled: bool,
    /// Whether it takes from other users of its own leaf, and not from other queues.
    pub among_users: bool,
}

/// What must be freed on the node (`None`) and under each limit.
pub(super) type Lacks = SmallVec<[(Option<AccountId>, Resources); 2]>;

impl Scheduler {
    /// What a queue has beyond its capacity, not counting tasks that are on their way out.
    pub(crate) fn borrowed(&self, id: QueueId) -> Resources {
        let queue = &self.queues[id];
        self.accounts[queue.account].staying().less(&queue.capacity)
    }

    pub(crate) fn may_lose_tasks(&self, id: QueueId) -> bool {
        let queue = &self.queues[id];
        let tolerated =
            Resources::from_fn(|at| self.policy.preemption.dead_zone.of(queue.capacity[at]));
        queue.leaf && queue.policy.preemptible && !self.borrowed(id).fits_in(&tolerated)
    }

    /// What is claimed under an account and will not give way to the waiter.
    fn firm_claims(&self, id: AccountId, waiter: &Waiter) -> Load {
        let account = &self.accounts[id];
        let mut claimed = *account.claimed;
        for &leaf in account.limit.iter().flat_map(|limit| &limit.reservations) {
            let later = || self.disregarded(leaf, Standing::Holder(waiter.leaf)).is_some();
            let gives_way = |held: &&Reservation| {
                !is_firm(leaf, held.yielding, waiter) || waiter.holder && later()
            };
            if let Some(held) = self.reservation(leaf).filter(gives_way) {
                claimed.subtract(&held.need);
            }
        }
        claimed
    }

    /// `None` where no preemption could lift a limit: on jobs, or on the waiter's own user or leaf.
    pub(super) fn lacks_under_limits(&self, waiter: &Waiter) -> Option<Lacks> {
        let need = Load::of(&self.shapes.demands[waiter.shape]);
        let mut lacks = Lacks::new();
        for id in self.limited(waiter.member) {
            let (account, claimed) = (&self.accounts[id], self.firm_claims(id, waiter));
            let max = &account.limit.as_ref()?.max;
            let lack =
                lack_of(&need.resources, &(account.staying() + &claimed.resources), &max.resources);
            let own =
                id == waiter.member || account.level.queue == waiter.leaf && !waiter.among_users;
            if need.jobs > max.jobs.saturating_sub(account.used.jobs + claimed.jobs)
                || own && !lack.is_zero()
            {
                return None;
            }
            lacks.extend((!lack.is_zero()).then_some((Some(id), lack)));
        }
        Some(lacks)
    }

    pub(super) fn lack_on(&self, id: NodeId, waiter: &Waiter) -> Resources {
        let node = self.node(id);
        let mut taken = node.used.less(&node.leaving) + &node.promised;
        if node.reserved_by.is_some_and(|leaf| is_firm(leaf, node.yielding, waiter)) {
            taken += &node.held();
        }
        lack_of(&self.shapes.demands[waiter.shape].request, &taken, &node.total)
    }
}

fn is_firm(leaf: QueueId, yielding: bool, waiter: &Waiter) -> bool {
    let gives_way =
        if leaf == waiter.leaf { waiter.holder || yielding && waiter.entitled } else { yielding };
    !gives_way
}

impl Account {
    pub fn staying(&self) -> Resources {
        self.used.resources.less(&self.leaving)
    }
}
