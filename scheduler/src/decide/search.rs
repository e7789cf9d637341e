//! Walks what waits in the order of service, passing over all that cannot be what is wanted.

use crate::index::Sight;
use crate::record::OVER_SHARE;
use crate::state::*;
use crate::*;

impl Scheduler {
    /// The first answer that `ask` gives for a leaf at or below `id`.
    pub(crate) fn first_leaf<T>(
        &mut self,
        id: AccountId,
        wanted: &Sight,
        ask: &mut impl FnMut(&mut Self, QueueId) -> Option<T>,
    ) -> Option<T> {
        let account = &self.accounts[id];
        if !account.shown().offers(wanted) {
            return None;
        }
        let queue = account.level.queue;
        let found = if self.queues[queue].leaf {
            ask(self, queue)
        } else {
            self.first_child(id, account.line.len(), wanted, ask)
        };
        if found.is_none() {
            if self.queues[queue].leaf {
                // It may only narrow here, since the queues above would not hear of more.
                let known = self.accounts[id].within_capacity;
                self.refresh_within_capacity(queue);
                self.accounts[id].within_capacity &= known;
            }
            self.narrow(id);
        }
        found
    }

    /// The same, below the first `count` children of a parent.
    pub(crate) fn first_child<T>(
        &mut self,
        parent: AccountId,
        count: usize,
        wanted: &Sight,
        ask: &mut impl FnMut(&mut Self, QueueId) -> Option<T>,
    ) -> Option<T> {
        let shapes = wanted.any();
        (0..count).find_map(|at| {
            let entry = self.accounts[parent].line[at];
            if entry.shapes & shapes == 0 {
                None
            } else {
                self.first_leaf(AccountId(entry.id), wanted, ask)
            }
        })
    }

    /// The first class in a leaf's order that `accept` takes: users under their share in the queue's
    /// order, and then the others, least usage first.
    pub(crate) fn first_class<T>(
        &mut self,
        leaf: QueueId,
        wanted: &Sight,
        accept: &mut impl FnMut(&mut Self, ClassId) -> Option<T>,
    ) -> Option<(ClassId, T)> {
        self.sort_members(leaf);
        let (account, shapes) = (self.queues[leaf].account, wanted.any());
        let mut best = None;
        // A later member wins only with a class that comes before the best so far.
        let mut bound = u128::MAX;
        for at in 0..self.accounts[account].line.len() {
            let entry = self.accounts[account].line[at];
            if entry.key > bound {
                break;
            }
            if entry.shapes & shapes == 0 {
                continue;
            }
            if let Some((class, answer)) =
                self.first_of_member(AccountId(entry.id), bound, wanted, accept)
            {
                let (rank, job) = self.classes[class].head;
                self.jobs.prefetch(job);
                bound = rank.0;
                best = Some((class, answer));
                if entry.key & OVER_SHARE != 0 {
                    break;
                }
            }
        }
        best
    }

    pub(crate) fn first_of_member<T>(
        &mut self,
        member: AccountId,
        bound: u128,
        wanted: &Sight,
        accept: &mut impl FnMut(&mut Self, ClassId) -> Option<T>,
    ) -> Option<(ClassId, T)> {
        self.accounts.prefetch(member);
        if !self.accounts[member].shown().offers(wanted) {
            return None;
        }
        let shapes = wanted.any();
        for at in 0..self.accounts[member].line.len() {
            let entry = self.accounts[member].line[at];
            let class = ClassId(entry.id);
            if entry.key > bound {
                return None;
            }
            if entry.shapes & shapes != 0
                && self.classes[class].sight().offers(wanted)
                && let Some(answer) = accept(self, class)
            {
                return Some((class, answer));
            }
        }
        self.narrow(member);
        None
    }

    /// Drops from an account's sight what no longer waits there, or is blocked.
    fn narrow(&mut self, id: AccountId) {
        let account = &self.accounts[id];
        let mut sight = Sight::NONE;
        for entry in account.line.iter().filter(|entry| entry.shapes != 0) {
            sight.widen(&match account.level.user {
                Some(_) => self.classes[ClassId(entry.id)].sight(),
                None => self.accounts[AccountId(entry.id)].shown(),
            });
        }
        let key = account.listed.map(|entry| entry.key);
        self.accounts[id].sight = sight;
        self.list(id, key);
    }
}
