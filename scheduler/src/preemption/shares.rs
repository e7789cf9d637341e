use super::{QueueLoad, ideal_shares};
use crate::state::*;
use crate::*;

/// What a round of preemption sees in one leaf.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct QueueShare {
    pub queue: QueueId,
    pub used: Resources,
    /// What its ready tasks ask, as far as their users' caps allow.
    pub pending: Resources,
    pub guarantee: Resources,
    pub ideal: Resources,
    pub excess: Resources,
    pub target: Resources,
}

impl Scheduler {
    /// The ideal share of every leaf. Each resource is shared out on its own, so none is ignored.
    pub fn shares(&self) -> Vec<QueueShare> {
        self.shares_by(|account| account.used.resources)
    }

    pub(crate) fn shares_by(&self, usage: impl Fn(&Account) -> Resources) -> Vec<QueueShare> {
        let order = self.subtree(ROOT);
        let positions: Map<_, _> = order.iter().enumerate().map(|(at, &id)| (id, at)).collect();
        let observe = |&id: &QueueId| {
            let queue = &self.queues[id];
            let used = usage(&self.accounts[queue.account]);
            QueueShare {
                queue: id,
                used,
                pending: self.capped_demand(queue),
                guarantee: queue.capacity,
                ..QueueShare::default()
            }
        };
        let mut shares: Vec<_> = order.iter().map(observe).collect();
        for (resource, total) in self.total.present() {
            let load = |share: &QueueShare| {
                let queue = &self.queues[share.queue];
                QueueLoad {
                    parent: queue.parent.map(|parent| positions[&parent]),
                    priority: queue.policy.priority,
                    preemptible: queue.policy.preemptible,
                    guarantee: queue.capacity[resource],
                    max: queue.max[resource],
                    used: share.used[resource],
                    pending: share.pending[resource],
                    reserved: 0,
                }
            };
            let loads: Vec<_> = shares.iter().map(load).collect();
            for (share, part) in
                shares.iter_mut().zip(ideal_shares(&loads, total, &self.policy.preemption))
            {
                (share.ideal[resource], share.excess[resource], share.target[resource]) =
                    (part.ideal, part.excess, part.target);
            }
        }
        shares.retain(|share| self.queues[share.queue].leaf);
        shares
    }

    fn capped_demand(&self, queue: &Queue) -> Resources {
        if !queue.leaf || !queue.policy.caps_users() {
            return queue.asked.capped();
        }
        self.accounts[queue.account].line.iter().fold(Resources::ZERO, |sum, entry| {
            let member = &self.accounts[AccountId(entry.id)];
            let cap = member.limit.as_ref().map_or(Resources::UNLIMITED, |limit| {
                limit.max.resources.less(&member.used.resources)
            });
            sum.saturating_add(&self.ready_demand(member).min(&cap))
        })
    }

    /// What a member's ready tasks ask in all.
    pub(crate) fn ready_demand(&self, member: &Account) -> Resources {
        member.line.iter().map(|entry| &self.classes[ClassId(entry.id)]).fold(
            Resources::ZERO,
            |sum, class| {
                sum.saturating_add(&self.shapes.demands[class.key.shape].request.times(class.tasks))
            },
        )
    }
}
