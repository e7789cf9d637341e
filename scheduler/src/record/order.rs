//! Keeps each account in its place in its parent's line.

use crate::check::Standing;
use crate::index::{Entry, Mask, Sight};
use crate::state::*;
use crate::*;

/// Added to the usage of whoever has no capacity to measure it against.
const NO_CAPACITY: u64 = 1 << 50;
/// Set in the key of a member who is at or past their share.
pub(crate) const OVER_SHARE: u128 = 1 << 127;

impl Scheduler {
    /// Brings limits and lines up to date after a change in a member's usage or classes.
    pub(crate) fn refresh_path(&mut self, member: AccountId) {
        self.refresh_leaf(self.accounts[member].level.queue);
        let mut next = Some(member);
        while let Some(id) = next {
            next = self.refresh_account(id);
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
    }

    /// Returns the account's parent.
    pub(crate) fn refresh_account(&mut self, id: AccountId) -> Option<AccountId> {
        if self.accounts[id].limit.is_some() {
            self.refresh_limit(id);
        }
        let account = &mut self.accounts[id];
        if account.line.is_empty() {
            account.sight = Sight::NONE;
        }
        let Level { queue, user } = account.level;
        if user.is_none() {
            let over = !account.used.resources.fits_in(&self.queues[queue].capacity);
            self.note_over_capacity(queue, over);
        }
        let parent = self.accounts[id].parent?;
        let key = (!self.accounts[id].line.is_empty()).then(|| self.key(id));
        self.list(id, key);
        Some(parent)
    }

    /// Puts the account into its parent's line under `key`, or takes it out.
    pub(crate) fn list(&mut self, id: AccountId, key: Option<u128>) {
        let account = &mut self.accounts[id];
        let Some(parent) = account.parent else { return };
        let shown = account.shown();
        let new = key.map(|key| Entry { key, shapes: shown.any(), id: id.0 });
        let old = std::mem::replace(&mut account.listed, new);
        if account.level.user.is_some() && old.is_some() != new.is_some() {
            let active = &mut self.queues[account.level.queue].active_weight;
            *active =
                if new.is_some() { *active + account.weight.0 } else { *active - account.weight.0 };
        }
        let parent = &mut self.accounts[parent];
        parent.sight.widen(&shown);
        if old != new {
            parent.line.replace(old.map(|entry| entry.key), new);
        }
    }

    fn note_over_capacity(&mut self, id: QueueId, over: bool) {
        let since = &mut self.queues[id].over_since;
        if over {
            since.get_or_insert(self.now);
        } else if let Some(since) = since.take() {
            grown_to(&mut self.counts.queues, id).over_capacity += self.now - since;
        }
    }

    /// The largest part of `capacity` that `used` takes in any one resource.
    pub(crate) fn dominant(&self, used: &Resources, capacity: &Resources) -> u64 {
        let part = |(resource, amount)| match capacity[resource] {
            0 => NO_CAPACITY + fraction(amount, self.total[resource]),
            capacity => fraction(amount, capacity),
        };
        used.present().map(part).max().unwrap_or(0)
    }

    fn key(&self, id: AccountId) -> u128 {
        let account = &self.accounts[id];
        let queue = &self.queues[account.level.queue];
        if account.level.user.is_none() {
            let usage = self.dominant(&account.committed(), &queue.capacity);
            let band = if queue.capacity.is_zero() { 2 } else { u128::from(usage >= WHOLE) };
            return band << 126 | queue.seat | u128::from(usage) << 59;
        }
        let (usage, first) =
            (self.weighted_usage(account, &account.committed()), Rank(account.line[0].key));
        if usage < queue.sorted_share {
            first.0
        } else {
            OVER_SHARE | u128::from(usage) << 76 | first.turn()
        }
    }

    fn weighted_usage(&self, member: &Account, used: &Resources) -> u64 {
        let usage = self.dominant(used, &self.queues[member.level.queue].capacity);
        match member.weight {
            Ppm::ONE => usage,
            weight => (u128::from(usage) * u128::from(Ppm::ONE.0) / u128::from(weight.0))
                .min((1 << 51) - 1) as u64,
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
        self.weighted_usage(account, &account.committed().less(claim)) >= self.queues[leaf].share()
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
        } else {
            &line
                [first_over..line.position(OVER_SHARE | u128::from(share.min((1 << 51) - 1)) << 76)]
        };
        let moved = |entry: &Entry| {
            Some((AccountId(entry.id), self.key(AccountId(entry.id))))
                .filter(|&(_, key)| key != entry.key)
        };
        for (member, key) in doubtful.iter().filter_map(moved).collect::<Vec<_>>() {
            self.list(member, Some(key));
        }
    }

    fn refresh_limit(&mut self, id: AccountId) {
        let headroom = self.headroom(id, Standing::Ordinary);
        let account = &mut self.accounts[id];
        let Some(limit) = &mut account.limit else { return };
        // No headroom at all may hide claims that exceed it, which matter to the reservations.
        let overclaimed = !account.claimed.fits_in(&limit.max.less(&account.used));
        let slack = limit.largest.fits_in(&headroom) && !overclaimed;
        if std::mem::replace(&mut limit.slack, slack) && slack {
            return;
        }
        if !std::mem::replace(&mut limit.on_agenda, true) {
            self.agenda.limits.push(id);
        }
        if account.sight.timed != 0 {
            note(&mut self.agenda.backfill_scopes, Scope::Queue(account.level.queue));
        }
        if account.claimed != Load::default() {
            self.agenda.ripe.extend(&self.promised_nodes);
        }
        for leaf in limit.reservations.clone() {
            self.refresh_reservation(leaf);
        }
        self.refresh_masks(id);
    }

    fn refresh_masks(&mut self, id: AccountId) {
        let Some(limit) = &self.accounts[id].limit else { return };
        let (mut open, mut unblocked, mut reservable, mut largest) = (0, 0, 0, Load::default());
        for &gate in &limit.gates {
            let key = self.gates.all[gate].key;
            let need = Load::of(&self.shapes.demands[key.shape]);
            let verdict = self.limit_verdict(id, &need, key.standing());
            let bit_if = |holds: bool| if holds { key.shape.bit() } else { 0 };
            open |= bit_if(verdict.is_none());
            unblocked |= bit_if(matches!(verdict, None | Some(Code::Reserved)));
            reservable |=
                bit_if(verdict.is_none() || self.may_hold_under(id, &need, Standing::Promised));
            largest = Load {
                resources: largest.resources.max(&need.resources),
                jobs: largest.jobs.max(need.jobs),
            };
        }
        if let Some(limit) = &mut self.accounts[id].limit {
            (limit.open, limit.unblocked, limit.reservable, limit.largest) =
                (open, unblocked, reservable, largest);
        }
    }
}
