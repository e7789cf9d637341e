use crate::state::*;
use crate::*;
use smallvec::SmallVec;
use std::cmp::Reverse;

/// A running task that may be ended. The least costs least: lowest priority, then newest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate {
    priority: i32,
    started: Reverse<Time>,
    /// Its key among the node's residents.
    place: Reverse<u32>,
    pub node: NodeId,
    pub queue: QueueId,
}

impl Candidate {
    pub fn new(node: NodeId, place: usize, resident: &Resident) -> Self {
        let Resident { priority, started, queue, .. } = *resident;
        Self { priority, started: Reverse(started), place: Reverse(place as u32), node, queue }
    }

    pub fn resident<'a>(&self, scheduler: &'a Scheduler) -> &'a Resident {
        &scheduler.node(self.node).residents[self.place.0 as usize]
    }

    pub fn request<'a>(&self, scheduler: &'a Scheduler) -> &'a Resources {
        let resident = self.resident(scheduler);
        &scheduler.jobs[resident.job].group(resident.group).request
    }

    pub fn id(&self, scheduler: &Scheduler) -> TaskId {
        let Resident { job, group, index, .. } = *self.resident(scheduler);
        scheduler.jobs[job].id_of(group, index).expect("a resident runs")
    }

    pub fn member(&self, scheduler: &Scheduler) -> AccountId {
        scheduler.jobs[self.resident(scheduler).job].member
    }

    /// What its end frees for others, which is not a GPU that is drained.
    pub fn frees(&self, scheduler: &Scheduler) -> Resources {
        let drains = scheduler.drains_of(self.node).iter();
        let held =
            drains.filter(|drain| drain.holder.is_some_and(|task| task == self.id(scheduler)));
        self.request(scheduler).less(&gpus(held.count() as u64 * UNIT))
    }

    /// The tasks that go if it does, leaders last.
    pub fn company(&self, scheduler: &Scheduler) -> SmallVec<[Self; 1]> {
        let resident = self.resident(scheduler);
        if resident.role == Role::Single {
            return smallvec::smallvec![*self];
        }
        let staying = scheduler.jobs[resident.job].runs().filter(|(_, run)| run.stop.is_none());
        let mut all: SmallVec<[_; 1]> = staying
            .map(|(_, Run { node, place, .. })| {
                Self::new(node, place as usize, &scheduler.node(node).residents[place as usize])
            })
            .collect();
        all.sort_by_key(|task| task.resident(scheduler).role == Role::Leader);
        all
    }

    /// What its end frees on this node, or under this account.
    pub fn eases(
        &self,
        scheduler: &Scheduler,
        node: NodeId,
        account: Option<AccountId>,
    ) -> Resources {
        if self.relieves(scheduler, node, account) {
            self.frees(scheduler)
        } else {
            Resources::ZERO
        }
    }

    /// Whether its end frees room on this node, or headroom under this account.
    pub fn relieves(
        &self,
        scheduler: &Scheduler,
        node: NodeId,
        account: Option<AccountId>,
    ) -> bool {
        account.map_or(self.node == node, |id| {
            scheduler.is_below(scheduler.queues[self.queue].account, id)
        })
    }
}
