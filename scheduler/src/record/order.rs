//! Keeps each account in its place in its parent's line.

use crate::index::{Entry, Mask, Sight};
use crate::state::*;
use crate::*;

/// Added to the usage of whoever has no capacity to measure it against.
const NO_CAPACITY: u64 = 1 << 50;
/// Keys have 51 bits for usage.
const MAX_USAGE: u64 = (1 << 51) - 1;
/// Set in the key of a member who is at or past their share.
pub(crate) const OVER_SHARE: u128 = 1 << 127;

impl Scheduler {
    /// Brings limits and lines up to date after any change in a member.
    pub(crate) fn refresh_path(&mut self, member: AccountId) {
        self.refresh_from(member, true);
    }

    /// The same, where only the member's usage has changed.
    pub(crate) fn refresh_usage(&mut self, member: AccountId) {
        self.refresh_from(member, false);
    }

    /// An account that shows what it did before only has to move in its line.
    fn refresh_from(&mut self, member: AccountId, reshaped: bool) {
        let leaf = self.accounts[member].level.queue;
        let account = self.queues[leaf].account;
        let within_capacity = self.accounts[account].within_capacity;
        self.refresh_leaf(leaf);
        let leaf_changed = reshaped || self.accounts[account].within_capacity != within_capacity;
        let (mut next, mut changed) = (Some(member), reshaped);
        while let Some(id) = next {
            changed |= id == account && leaf_changed;
            let account = &mut self.accounts[id];
            next = account.parent;
            let stays = account.listed.is_some() && !account.line.is_empty() && !changed;
            if account.limit.is_some() || !stays && (next.is_some() || account.line.is_empty()) {
                changed = self.refresh_account(id);
            } else if !self.agenda.moves_wait {
                self.shift(id);
            } else if !std::mem::replace(&mut account.must_move, true) {
                self.agenda.moves.push(id);
            }
        }
    }

    /// Moves each account once, however often `change` alters its usage. It must not read the order.
    pub(crate) fn moving_afterwards(&mut self, change: impl FnOnce(&mut Self)) {
        self.agenda.moves_wait = true;
        change(self);
        self.agenda.moves_wait = false;
        while let Some(id) = self.agenda.moves.pop() {
            if let Some(account) = self.accounts.get_mut(id) {
                account.must_move = false;
                self.shift(id);
            }
        }
    }

    #[inline(always)]
    fn shift(&mut self, id: AccountId) {
        self.note_over_capacity(id);
        let account = &self.accounts[id];
        let (Some(old), Some(parent)) = (account.listed, account.parent) else { return };
        let new = Entry { key: self.key_of(account), ..old };
        if new.key != old.key {
            self.accounts[id].listed = Some(new);
            self.accounts[parent].line.shift(old.key, new);
        }
    }

    pub(crate) fn refresh_leaf(&mut self, leaf: QueueId) {
        if self.queues[leaf].reservation.is_some() {
            self.refresh_reservation(leaf);
        }
        self.refresh_within_capacity(leaf);
    }

    pub(crate) fn refresh_within_capacity(&mut self, leaf: QueueId) {
        let queue = &self.queues[leaf];
        let account = &mut self.accounts[queue.account];
        account.within_capacity = match self.yielding_reservations {
            0 => Mask::MAX,
            _ => self.shapes.mask_fitting(&queue.capacity.less(&account.committed())),
        };
        // The reserving task is in `committed` already.
        if let Some(held) = queue.reservation.as_ref().filter(|held| !held.yielding) {
            account.within_capacity |= self.classes[held.class].key.shape.bit();
        }
    }

    /// Returns whether its parent's sight has widened.
    pub(crate) fn refresh_account(&mut self, id: AccountId) -> bool {
        if self.accounts[id].limit.is_some() {
            self.refresh_limit(id);
        }
        let account = &mut self.accounts[id];
        let waits = !account.line.is_empty();
        if !waits {
            account.sight = Sight::NONE;
        }
        let listed = account.parent.is_some() && (waits || account.listed.is_some());
        self.note_over_capacity(id);
        listed && self.list(id, waits.then(|| self.key(id)))
    }

    /// Puts the account into its parent's line under `key`, or takes it out. Returns whether that
    /// has widened the parent's sight.
    pub(crate) fn list(&mut self, id: AccountId, key: Option<u128>) -> bool {
        let account = &mut self.accounts[id];
        let Some(parent) = account.parent else { return false };
        let shown = account.shown();
        let new = key.map(|key| Entry { key, shapes: shown.any(), id: id.0 });
        let old = std::mem::replace(&mut account.listed, new);
        if account.level.user.is_some() && old.is_some() != new.is_some() {
            let active = &mut self.queues[account.level.queue].active_weight;
            *active =
                if new.is_some() { *active + account.weight.0 } else { *active - account.weight.0 };
        }
        let parent = &mut self.accounts[parent];
        if old != new {
            parent.line.replace(old.map(|entry| entry.key), new);
        }
        parent.sight.widen(&shown)
    }

    #[inline(always)]
    fn note_over_capacity(&mut self, id: AccountId) {
        let account = &self.accounts[id];
        if account.level.user.is_some() {
            return;
        }
        let queue = &self.queues[account.level.queue];
        if account.used.resources.fits_in(&queue.capacity) == queue.over_since.is_some() {
            self.cross_capacity(account.level.queue);
        }
    }

    fn cross_capacity(&mut self, id: QueueId) {
        let over_since = &mut self.queues[id].over_since;
        match over_since.take() {
            None => *over_since = Some(self.now),
            Some(since) => grown_to(&mut self.counts.queues, id).over_capacity += self.now - since,
        }
    }

    /// The largest part of `capacity` that `used` takes in any one resource.
    #[inline(always)]
    pub(crate) fn dominant(&self, used: impl Fn(Resource) -> u64, capacity: &Resources) -> u64 {
        // Where a capacity is zero the ratio is infinite or, if nothing is used, passed over.
        let larger = |most: f64, at| {
            let ratio = used(at) as i64 as f64 / capacity[at] as i64 as f64;
            if ratio > most { ratio } else { most }
        };
        let mut most = larger(larger(0.0, Resource::CPU), Resource::MEMORY);
        most = (2..self.names().resources.len() as u8).map(Resource).fold(most, larger);
        if most < f64::INFINITY {
            return fixed_point(most);
        }
        let lacking = Resource::all().filter(|&at| capacity[at] == 0 && used(at) > 0);
        NO_CAPACITY + lacking.map(|at| fraction(used(at), self.total[at])).fold(0, u64::max)
    }

    #[inline(always)]
    fn queue_key(&self, account: &Account) -> u128 {
        let queue = &self.queues[account.level.queue];
        let usage = self.dominant(|at| account.committed_of(at), &queue.capacity);
        let band = if queue.capacity.is_zero() { 2 } else { u128::from(usage >= WHOLE) };
        band << 126 | queue.seat | u128::from(usage) << 59
    }

    pub(crate) fn key(&self, id: AccountId) -> u128 {
        self.key_of(&self.accounts[id])
    }

    #[inline(always)]
    fn key_of(&self, account: &Account) -> u128 {
        if account.level.user.is_none() {
            return self.queue_key(account);
        }
        let queue = &self.queues[account.level.queue];
        let (usage, first) = (
            self.weighted_usage(account, |at| account.committed_of(at)),
            Rank(account.line[0].key),
        );
        if usage < queue.sorted_share {
            first.0
        } else {
            OVER_SHARE | u128::from(usage) << 76 | first.turn()
        }
    }

    #[inline(always)]
    fn weighted_usage(&self, member: &Account, used: impl Fn(Resource) -> u64) -> u64 {
        let usage = self.dominant(used, &self.queues[member.level.queue].capacity);
        match member.weight {
            Ppm::ONE => usage,
            weight => (u128::from(usage) * u128::from(Ppm::ONE.0) / u128::from(weight.0))
                .min(MAX_USAGE.into()) as u64,
        }
    }

    /// Whether a member would be at or past their share without the claim that is about to be met.
    pub(crate) fn was_over_share(
        &self,
        leaf: QueueId,
        member: AccountId,
        claim: &Resources,
    ) -> bool {
        let account = &self.accounts[member];
        let without = |at| account.committed_of(at).saturating_sub(claim[at]);
        self.weighted_usage(account, without) >= self.queues[leaf].share()
    }

    /// The share changes with the number of active users, and members move only once it is needed.
    pub(crate) fn sort_members(&mut self, leaf: QueueId) {
        let queue = &mut self.queues[leaf];
        let share = queue.share();
        let old = std::mem::replace(&mut queue.sorted_share, share);
        if share == old {
            return;
        }
        let line = &self.accounts[queue.account].line;
        let first_over = line.position(OVER_SHARE);
        let doubtful = if share < old {
            &line[..first_over]
        } else if share > MAX_USAGE {
            &line[first_over..]
        } else {
            &line[first_over..line.position(OVER_SHARE | u128::from(share) << 76)]
        };
        let moved = |entry: &Entry| {
            Some((AccountId(entry.id), self.key(AccountId(entry.id))))
                .filter(|&(_, key)| key != entry.key)
        };
        for (member, key) in doubtful.iter().filter_map(moved).collect::<Vec<_>>() {
            self.list(member, Some(key));
        }
    }
}
