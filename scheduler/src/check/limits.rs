//! The limits of queues and users.

use super::{Standing, shortfall};
use crate::state::*;
use crate::*;

impl Scheduler {
    pub(crate) fn limit(&self, id: AccountId) -> &Limit {
        self.accounts[id].limit.as_deref().expect("the account has a limit")
    }

    pub(crate) fn reservation(&self, leaf: QueueId) -> Option<&Reservation> {
        self.queues[leaf].reservation.as_deref()
    }

    /// The part of `leaf`'s reservation that a task of this standing may disregard.
    pub(crate) fn disregarded(&self, leaf: QueueId, standing: Standing) -> Option<Load> {
        let other = self.reservation(leaf)?;
        match standing {
            Standing::Ordinary => None,
            Standing::Entitled => other.yielding.then_some(other.need),
            Standing::Holder(own) => {
                (self.reservation(own)?.precedence() <= other.precedence()).then_some(other.need)
            }
            Standing::Backfill(filled) => {
                (filled == leaf).then_some(Load { jobs: 0, ..other.need })
            }
            Standing::Promised => Some(other.need),
        }
    }

    /// What a task of this standing may still take under the account's limit.
    pub(crate) fn headroom(&self, id: AccountId, standing: Standing) -> Load {
        let (account, limit) = (&self.accounts[id], self.limit(id));
        let unused = limit.max.less(&account.used);
        if standing == Standing::Promised {
            return unused;
        }
        let mut claimed = *account.claimed;
        if standing != Standing::Ordinary {
            for need in
                limit.reservations.iter().filter_map(|&leaf| self.disregarded(leaf, standing))
            {
                claimed.subtract(&need);
            }
        }
        unused.less(&claimed)
    }

    /// The same, but exact only as far as `need`. That mostly spares a look at each reservation.
    pub(crate) fn headroom_for(&self, id: AccountId, need: &Load, standing: Standing) -> Load {
        let least = self.headroom(id, Standing::Ordinary);
        if standing == Standing::Ordinary || need.fits_in(&least) {
            least
        } else {
            self.headroom(id, standing)
        }
    }

    pub(crate) fn limit_verdict(
        &self,
        id: AccountId,
        need: &Load,
        standing: Standing,
    ) -> Option<Code> {
        // A task with a claim met these two rules when it made that, and later ones count it.
        let unclaimed = !matches!(standing, Standing::Holder(_) | Standing::Promised);
        let borrows = unclaimed && self.would_borrow(id, need);
        let too_many = unclaimed && self.is_leader_too_many(id, need);
        if !too_many && need.fits_in(&self.headroom_for(id, need, standing)) {
            return borrows.then_some(Code::NoBorrow);
        }
        let unused = self.headroom(id, Standing::Promised);
        Some(if need.jobs > unused.jobs {
            Code::JobLimit
        } else if too_many {
            Code::LeaderLimit
        } else if need.resources.fits_in(&unused.resources) {
            if borrows { Code::NoBorrow } else { Code::Reserved }
        } else if self.accounts[id].level.user.is_some() {
            Code::UserLimit
        } else {
            Code::QueueMax
        })
    }

    /// Whether the account is a leaf's, whose capacity stops a task that may not borrow.
    pub(crate) fn would_borrow(&self, id: AccountId, need: &Load) -> bool {
        let Level { queue, user } = self.accounts[id].level;
        need.no_borrow
            && user.is_none()
            && self.queues[queue].leaf
            && !self.is_entitled(queue, &need.resources)
    }

    pub(crate) fn passes_limits(&self, member: AccountId, need: &Load, standing: Standing) -> bool {
        self.limited(member).all(|id| self.limit_verdict(id, need, standing).is_none())
    }

    /// Whether the task could pass this limit one day, and finds some of all it needs to hold now.
    pub(crate) fn may_hold_under(&self, id: AccountId, need: &Load, standing: Standing) -> bool {
        let headroom = self.headroom_for(id, need, standing);
        need.fits_in(&self.limit(id).max)
            && need.jobs <= headroom.jobs
            && !self.would_borrow(id, need)
            && !self.is_leader_too_many(id, need)
            && need.resources.present().all(|(resource, _)| headroom.resources[resource] > 0)
    }

    /// Whether one more such task leaves the leaf within its capacity, in all that the task asks for.
    pub(crate) fn is_entitled(&self, leaf: QueueId, request: &Resources) -> bool {
        let queue = &self.queues[leaf];
        request.fits_in(&queue.capacity.less(&self.accounts[queue.account].committed()))
    }

    pub(crate) fn limit_reason(
        &self,
        id: AccountId,
        demand: &Demand,
        standing: Standing,
        verdict: Code,
    ) -> Option<Reason> {
        let (account, limit) = (&self.accounts[id], self.limit(id));
        let (level, running) = (account.level, account.used.jobs);
        let short_of = |standing| {
            let room = self.headroom(id, standing).resources;
            shortfall(&demand.request, &room, &account.used.resources, &limit.max.resources)
        };
        match verdict {
            Code::JobLimit => Some(Reason::JobLimit { level, running, limit: limit.max.jobs }),
            Code::LeaderLimit => Some(Reason::LeaderLimit {
                level,
                share: self.queues[level.queue].policy.leader_share,
                shortfall: self.leader_shortfall(id, &demand.request)?,
            }),
            Code::NoBorrow => {
                let (capacity, used) = (&self.queues[level.queue].capacity, account.committed());
                let shortfall = shortfall(&demand.request, &capacity.less(&used), &used, capacity)?;
                Some(Reason::NoBorrow { queue: level.queue, shortfall })
            }
            Code::Reserved => {
                let held = match short_of(standing) {
                    Some(shortfall) => Held::Headroom { level, shortfall },
                    None => Held::JobSlot { level, running, limit: limit.max.jobs },
                };
                Some(Reason::Reserved {
                    job: self.jobs[self.claimant_under(id, standing)?].id,
                    held,
                })
            }
            _ => Some(Reason::Limit { level, shortfall: short_of(Standing::Promised)? }),
        }
    }

    /// The first job whose claim under this limit a task of this standing must respect.
    fn claimant_under(&self, id: AccountId, standing: Standing) -> Option<JobSlot> {
        let respected = self
            .limit(id)
            .reservations
            .iter()
            .filter(|&&leaf| self.disregarded(leaf, standing).is_none());
        let reserved = respected
            .filter_map(|&leaf| self.reservation(leaf))
            .min_by_key(|other| other.precedence());
        reserved.map(|reservation| reservation.job).or_else(|| {
            let mut promised = self
                .promised_nodes
                .iter()
                .flat_map(|&node| &self.node(node).promises)
                .map(|promise| promise.job);
            promised.find(|&job| self.is_below(self.jobs[job].member, id))
        })
    }
}
