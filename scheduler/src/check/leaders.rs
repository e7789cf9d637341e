//! Keeps leaders from filling a leaf, or a user's cap, and leaving no room for the tasks they lead.

use super::shortfall;
use crate::state::*;
use crate::*;

impl Scheduler {
    /// What a leaf's `leader_share` is a part of, for the leaf itself or for one user in it.
    pub(crate) fn leaders_whole(&self, id: AccountId) -> Option<Resources> {
        let account = &self.accounts[id];
        let queue = Some(&self.queues[account.level.queue]).filter(|queue| queue.leaf)?;
        Some(match account.level.user {
            None => queue.capacity.min(&queue.max),
            Some(_) => account.limit.as_ref()?.max.resources,
        })
    }

    /// By how much one more leader would pass the account's share. The first always fits.
    pub(crate) fn leader_shortfall(&self, id: AccountId, request: &Resources) -> Option<Shortfall> {
        let level = self.accounts[id].level;
        let share =
            Some(self.queues[level.queue].policy.leader_share).filter(|&it| it < Ppm::ONE)?;
        let (used, whole) = (self.leaders.get(&level)?, self.leaders_whole(id)?);
        let limit = Resources::from_fn(|at| share.of(whole[at]));
        shortfall(request, &limit.less(used), used, &limit)
    }

    #[inline]
    pub(crate) fn is_leader_too_many(&self, id: AccountId, need: &Load) -> bool {
        need.leader && self.leader_shortfall(id, &need.resources).is_some()
    }

    /// What the leaders of a leaf, or of one user there, use or have claimed.
    pub fn leaders(&self, level: Level) -> Resources {
        self.leaders.get(&level).copied().unwrap_or_default()
    }

    /// The most that a leaf's leaders may have, if there are several.
    pub fn most_for_leaders(&self, leaf: QueueId) -> Resources {
        let Some(queue) = self.queues.get(leaf) else { return Resources::ZERO };
        match (queue.policy.leader_share, self.leaders_whole(queue.account)) {
            (share, Some(whole)) if share < Ppm::ONE => {
                Resources::from_fn(|at| share.of(whole[at]))
            }
            _ => queue.max,
        }
    }
}
