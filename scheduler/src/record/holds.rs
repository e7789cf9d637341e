//! The books of reservations and promises.

use crate::check::{Standing, sites_of};
use crate::state::*;
use crate::*;

impl Scheduler {
    /// Changes a member's account and every one above it.
    #[inline]
    pub(crate) fn book(&mut self, member: AccountId, change: impl Fn(&mut Account)) {
        let mut next = Some(member);
        while let Some(id) = next {
            let account = &mut self.accounts[id];
            change(account);
            next = account.parent;
        }
    }

    /// Changes what leaders have, for a member and for its leaf.
    #[cold]
    pub(super) fn count_leader(&mut self, member: AccountId, change: impl Fn(&mut Resources)) {
        let own = self.accounts[member].level;
        for level in [own, Level { user: None, ..own }] {
            let used = self.leaders.entry(level).or_default();
            change(used);
            if used.is_zero() {
                self.leaders.remove(&level);
            }
        }
    }

    fn claim(&mut self, member: AccountId, need: &Load) {
        self.book(member, |account| account.claimed.add(need));
        if need.leader {
            self.count_leader(member, |used| *used += &need.resources);
        }
    }

    fn unclaim(&mut self, member: AccountId, need: &Load) {
        self.book(member, |account| account.claimed.subtract(need));
        if need.leader {
            self.count_leader(member, |used| *used -= &need.resources);
        }
    }

    pub(crate) fn holds_reservation(&self, slot: JobSlot, group: u16) -> bool {
        self.reservation(self.jobs[slot].spec.queue)
            .is_some_and(|held| (held.job, held.group) == (slot, group))
    }

    pub(crate) fn apply_reserve(
        &mut self,
        slot: JobSlot,
        group: u16,
        node: NodeId,
        berths: &[Berth],
    ) -> Option<()> {
        let job = &self.jobs[slot];
        let (leaf, member, seat) =
            (job.spec.queue, job.member, job.progress.get(usize::from(group))?.seat?);
        let (class, shape) = (seat.class, self.classes[seat.class].key.shape);
        let need = Load::of(&self.shapes.demands[shape]);
        let sites = match seat.gang {
            true => sites_of(&job.spec.groups, berths)?,
            false => smallvec::smallvec![(node, need.resources)],
        };
        let is_free = |(id, _): &(NodeId, _)| {
            self.nodes.get(id.index()).is_some_and(|it| it.reserved_by.is_none_or(|by| by == leaf))
        };
        sites.iter().all(is_free).then_some(())?;
        if let Some(held) = &mut self.queues[leaf].reservation {
            (held.job == slot && seat.gang).then_some(())?;
            (held.node, held.berths) = (node, berths.into());
            let old = std::mem::replace(&mut held.sites, sites.clone());
            self.mark_sites(&old, None);
            self.mark_sites(&sites, Some(leaf));
            self.sync_job(slot);
            return Some(());
        }
        self.mark_sites(&sites, Some(leaf));
        if seat.gang {
            self.gang_reservations.insert(leaf);
        }
        let gate = self.acquire_gate(Some(member), shape, Some(leaf));
        self.reservations_made += 1;
        let serial = self.reservations_made;
        let queue = &mut self.queues[leaf];
        queue.reservation = Some(Box::new(Reservation {
            job: slot,
            group,
            class,
            node,
            sites,
            berths: berths.into(),
            need,
            yielding: false,
            serial,
            gate,
        }));
        self.accounts[queue.account].has_reservation = true;
        self.claim(member, &need);
        self.book(member, |account| {
            account.limit.iter_mut().for_each(|limit| limit.reservations.push(leaf));
        });
        self.sync_job(slot);
        Some(())
    }

    /// What they hold is worked out when the leaf is next refreshed.
    fn mark_sites(&mut self, sites: &Sites, leaf: Option<QueueId>) {
        for &(id, _) in sites {
            self.change_node(id, |node| {
                (node.reserved_by, node.yielding, node.hold, node.outlook) =
                    (leaf, false, Resources::ZERO, None);
            });
        }
    }

    pub(crate) fn apply_unreserve(&mut self, slot: JobSlot, cause: Release) {
        if let Release::GaveWay(to) = cause {
            self.jobs[slot].mishaps_mut().gave_way_to = Some(to);
        }
        self.drop_reservation(self.jobs[slot].spec.queue);
        self.sync_job(slot);
    }

    /// Its job must be synced afterwards.
    pub(crate) fn drop_reservation(&mut self, leaf: QueueId) {
        let queue = &mut self.queues[leaf];
        let Some(reservation) = queue.reservation.take() else { return };
        self.accounts[queue.account].has_reservation = false;
        self.yielding_reservations -= u32::from(reservation.yielding);
        self.gang_reservations.remove(&leaf);
        self.unclaim(self.jobs[reservation.job].member, &reservation.need);
        self.book(self.jobs[reservation.job].member, |account| {
            account
                .limit
                .iter_mut()
                .for_each(|limit| limit.reservations.retain(|&other| other != leaf));
        });
        self.mark_sites(&reservation.sites, None);
        self.release_gate(reservation.gate);
    }

    /// Works out again whether it yields, and how much its limits let it hold.
    pub(crate) fn refresh_reservation(&mut self, leaf: QueueId) {
        let queue = &mut self.queues[leaf];
        let Some(reservation) = &mut queue.reservation else { return };
        let (load, sites, job) = (reservation.need, reservation.sites.len(), reservation.job);
        let need = load.resources;
        let yielding =
            self.accounts[queue.account].committed().less(&queue.capacity).overlaps(&need);
        self.yielding_reservations =
            self.yielding_reservations + u32::from(yielding) - u32::from(reservation.yielding);
        reservation.yielding = yielding;
        let limits = self.limited(self.jobs[job].member);
        let mut allowed = limits.fold(need, |hold, id| {
            hold.min(&self.headroom_for(id, &load, Standing::Holder(leaf)).resources)
        });
        for at in 0..sites {
            let Some((id, need)) = self.reservation(leaf).map(|held| held.sites[at]) else { break };
            let hold = need.min(&allowed);
            allowed -= &hold;
            if (hold, yielding) != (self.node(id).hold, self.node(id).yielding) {
                self.change_node(id, |node| (node.hold, node.yielding) = (hold, yielding));
            } else if self.queues[leaf].counts_jobs && at == 0 {
                note(&mut self.agenda.ripe, id);
            }
        }
    }

    pub(crate) fn apply_promise(&mut self, slot: JobSlot, group: u16, node: NodeId) -> Option<()> {
        let job = &self.jobs[slot];
        let own = job.progress.get(usize::from(group))?.seat;
        let seat = job.gang_seat().map(|(_, seat)| seat).or(own)?;
        let first = job.progress.iter().all(|progress| progress.promised.is_empty());
        let Group { request, leader, .. } = *job.group(group);
        let need = Load { leader, ..Load::new(request, (seat.opens_job && first).into()) };
        self.add_promise(node, Promise { job: slot, group, need })
    }

    pub(crate) fn add_promise(&mut self, node: NodeId, promise: Promise) -> Option<()> {
        self.nodes.get(node.index())?;
        let (slot, need) = (promise.job, promise.need);
        let promised = &mut *self.jobs[slot].progress.get_mut(usize::from(promise.group))?.promised;
        promised.insert(promised.partition_point(|&other| other <= node), node);
        self.claim(self.jobs[slot].member, &need);
        self.promised_nodes.insert(node);
        self.change_node(node, |node| {
            *node.promised += &need.resources;
            node.promises.push(promise);
        });
        self.sync_job(slot);
        Some(())
    }

    /// Keeps this many of the group's promises.
    #[inline]
    pub(super) fn drop_promises_past(&mut self, slot: JobSlot, group: u16, kept: u32) {
        while let Some(&node) = self.jobs[slot].progress(group).promised.get(kept as usize) {
            self.drop_promise(slot, group, node);
        }
    }

    /// Its job must be synced afterwards.
    pub(crate) fn drop_promise(&mut self, slot: JobSlot, group: u16, node: NodeId) -> Option<()> {
        let promises = &self.nodes.get(node.index())?.promises;
        let at =
            promises.iter().position(|promise| (promise.job, promise.group) == (slot, group))?;
        let need = promises[at].need;
        if promises.len() == 1 {
            self.promised_nodes.remove(&node);
        }
        let promised = &mut *self.jobs[slot].progress_mut(group).promised;
        promised.remove(promised.binary_search(&node).ok()?);
        self.unclaim(self.jobs[slot].member, &need);
        self.change_node(node, |node| {
            *node.promised -= &need.resources;
            node.promises.remove(at);
        });
        Some(())
    }
}
