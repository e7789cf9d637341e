//! Keeps small tasks from starving a large one.
//!
//! Room that nobody takes builds up by itself, so a reservation is made only at the moment when a
//! later task would take what an earlier one needs. Like tasks therefore never reserve.

use super::place::Choice;
use crate::check::Standing;
use crate::index::{Mask, Sight};
use crate::state::*;
use crate::*;

/// Whether taking `taken` out of `room` leaves less of `need` there.
pub(super) fn harms(taken: &Resources, room: &Resources, need: &Resources) -> bool {
    need.less(&room.less(taken)).overlaps(taken)
}

impl Scheduler {
    /// Reserves for the first task that `rival` would overtake to its harm. Returns whether it did.
    pub(crate) fn reserve_ahead_of(&mut self, rival: &Choice) -> bool {
        if matches!(rival.via, Via::Backfill | Via::Preemption | Via::BeforeDrain) {
            return false;
        }
        // With one check on one request, nothing that waits comes before the first that fits.
        if rival.via == Via::FreeRoom && self.gates.ids.len() == 1 {
            return false;
        }
        if self.shapes.gangs.is_empty() {
            self.reserve_node_ahead_of(rival)
        } else {
            self.reserve_among_gangs(rival)
        }
    }

    /// The same, for what the rival takes on its `node` and under limits.
    pub(super) fn reserve_node_ahead_of(&mut self, rival: &Choice) -> bool {
        let possible = self.rooms.total.mask(&self.nodes, &self.shapes) | self.shapes.gang_mask;
        let (member, node) = (self.classes[rival.class].key.member, self.node(rival.node));
        let claimants = Sight { claimant: possible, ..Sight::NONE };
        let reservers = Sight { reserver: possible, ..Sight::NONE };
        let own_node = rival.via == Via::Reservation
            && node.reserved_by == Some(self.accounts[member].level.queue);
        let found = if own_node {
            // It has waited its turn, and yields only to a task within its capacity.
            let mut ask = |this: &mut Self, leaf| this.reserver_in(leaf, &claimants, rival, None);
            if node.yielding { self.first_leaf(self.root(), &claimants, &mut ask) } else { None }
        } else if node.reserved_by.is_none() {
            self.reserver_before(member, self.root(), &reservers, rival)
        } else {
            // The node is taken, which leaves tight limits, and the node itself if it would be yielded.
            let (yielding, tight) = (node.yielding, self.highest_tight_limit(rival));
            tight.and_then(|top| self.reserver_before(member, top, &reservers, rival)).or_else(
                || {
                    yielding
                        .then(|| self.reserver_before(member, self.root(), &claimants, rival))?
                },
            )
        };
        let Some(reserver) = found else { return false };
        let gang = self.demand_of(reserver.class).gang.is_some();
        let berths = if gang { self.sites_for(reserver.class) } else { None };
        self.reserve(&reserver, berths.unwrap_or_default(), rival);
        true
    }

    /// Whatever other leaves have reserved on its nodes is given up.
    pub(super) fn reserve(&mut self, reserver: &Choice, berths: Vec<Berth>, rival: &Choice) {
        let job = &self.jobs[reserver.job];
        let (id, owner, request) = (job.id, job.owner(), self.demand_of(reserver.class).request);
        let (ahead_of, entitled) =
            (self.jobs[rival.job].id, self.is_entitled(owner.queue, &request));
        self.note_tried(rival.class);
        for node in berths.iter().map(|berth| berth.node).chain([reserver.node]) {
            if let Some(leaf) = self.node(node).reserved_by.filter(|&leaf| leaf != owner.queue) {
                let yields = entitled && self.node(node).yielding;
                self.unreserve(
                    leaf,
                    if yields { Release::GaveWay(id) } else { Release::OlderGang(id) },
                );
            }
        }
        let Choice { group, node, .. } = *reserver;
        self.emit(Event::Reserved {
            job: id,
            group,
            owner,
            node,
            request,
            ahead_of,
            berths: berths.into(),
        });
    }

    /// Above it, the rival leaves enough headroom for any task that waits.
    fn highest_tight_limit(&self, rival: &Choice) -> Option<AccountId> {
        let key = self.classes[rival.class].key;
        let taken = Load::of(&self.shapes.demands[key.shape]);
        let tight = |&id: &AccountId| {
            !self.limit(id).largest.fits_in(&self.headroom(id, Standing::Ordinary).less(&taken))
        };
        self.limited(key.member).filter(tight).last()
    }

    /// Looks through all that is served before the rival, from `top` down to its own leaf.
    fn reserver_before(
        &mut self,
        member: AccountId,
        top: AccountId,
        wanted: &Sight,
        rival: &Choice,
    ) -> Option<Choice> {
        let leaf = self.accounts[member].parent?;
        if top != member
            && let found @ Some(_) = self.reserver_in_queues_before(leaf, top, wanted, rival)
        {
            return found;
        }
        let leaf = &self.accounts[leaf];
        let is_first =
            leaf.line[0].id == member.0 && self.accounts[member].line[0].id == rival.class.0;
        if is_first || leaf.has_reservation {
            return None;
        }
        // The rival itself must be in sight, since it ends the walk.
        let wanted = Sight { ready: wanted.any(), entitled: wanted.any(), ..*wanted };
        self.reserver_in(leaf.level.queue, &wanted, rival, Some(rival.class))
    }

    fn reserver_in_queues_before(
        &mut self,
        id: AccountId,
        top: AccountId,
        wanted: &Sight,
        rival: &Choice,
    ) -> Option<Choice> {
        let parent = self.accounts[id].parent.filter(|_| id != top)?;
        self.reserver_in_queues_before(parent, top, wanted, rival).or_else(|| {
            let before = self.accounts[parent].line.iter().position(|entry| entry.id == id.0)?;
            let mut ask = |this: &mut Self, leaf| this.reserver_in(leaf, wanted, rival, None);
            self.first_child(parent, before, wanted, &mut ask)
        })
    }

    /// The leaf's first task that could reserve, if the rival harms it and it has a node to hold.
    fn reserver_in(
        &mut self,
        leaf: QueueId,
        wanted: &Sight,
        rival: &Choice,
        until: Option<ClassId>,
    ) -> Option<Choice> {
        let only_entitled = wanted.claimant != 0;
        let (class, standing) = self.first_class(leaf, wanted, &mut |this, class| {
            let request = &this.shapes.demands[this.classes[class].key.shape].request;
            let standing = if this.is_entitled(leaf, request) {
                Standing::Entitled
            } else {
                Standing::Ordinary
            };
            let suitable = standing == Standing::Entitled || !only_entitled;
            (Some(class) == until || suitable && this.could_reserve(class, standing))
                .then_some(standing)
        })?;
        if Some(class) == until {
            return None;
        }
        let node = self.site(class, standing, rival)?;
        Some(self.head_choice(class, node, Via::Reservation))
    }

    fn could_reserve(&mut self, class: ClassId, standing: Standing) -> bool {
        let Class { key, head: (rank, job), .. } = self.classes[class];
        let need = Load::of(&self.shapes.demands[key.shape]);
        let possible = match self.shapes.demands[key.shape].gang {
            None => self.rooms.total.find(key.shape, &self.nodes, &self.shapes).is_some(),
            Some(_) => self.gang_is_possible(class),
        };
        possible
            && self.limited(key.member).all(|id| self.may_hold_under(id, &need, standing))
            && (self.promised_nodes.is_empty()
                || self.jobs[job].progress(rank.group()).promised.is_empty())
    }

    /// Where the class should reserve, if the rival harms it.
    fn site(&mut self, class: ClassId, standing: Standing, rival: &Choice) -> Option<NodeId> {
        let (waiter, taker) = (self.classes[class].key, self.classes[rival.class].key);
        let demand = &self.shapes.demands[waiter.shape];
        let (need, taken) = (Load::of(demand), Load::of(&self.shapes.demands[taker.shape]));
        let available = |node: &Node| {
            node.reserved_by.is_none() || node.yielding && standing == Standing::Entitled
        };
        let contested =
            Some(rival.node).filter(|&id| available(self.node(id)) && self.node(id).suits(demand));
        // Room on a node is of no use to a task that its own limits hold back.
        let harmed = |id| harms(&taken.resources, &self.node(id).unpromised(), &need.resources);
        let on_node = (contested.is_some_and(harmed)
            || demand.gang.is_some() && self.harms_gang(rival, demand))
            && self.passes_limits(waiter.member, &need, standing);
        let under_limit = |id: AccountId| {
            let headroom = self.headroom(id, standing);
            self.is_below(taker.member, id)
                && (harms(&taken.resources, &headroom.resources, &need.resources)
                    || need.jobs + taken.jobs > headroom.jobs)
        };
        if !on_node && !self.limited(waiter.member).any(under_limit) {
            return None;
        }
        if demand.gang.is_some() {
            return Some(self.sites_for(class)?.first()?.node);
        }
        self.rooms.open.catch_up(&self.nodes);
        let unreserved = |node: &Node| node.reserved_by.is_none() && node.suits(demand);
        let closest =
            self.rooms.open.closest(demand, &self.nodes).filter(|&id| unreserved(self.node(id)));
        let best = closest
            .into_iter()
            .chain(contested)
            .max_by_key(|&id| need.resources.coverage_in(&self.node(id).unpromised()));
        best.or_else(|| self.rooms.total.search(demand, &self.nodes, available))
    }

    pub(crate) fn unreserve(&mut self, leaf: QueueId, cause: Release) {
        if let Some(held) = self.reservation(leaf) {
            let job = &self.jobs[held.job];
            self.emit(Event::Unreserved {
                job: job.id,
                owner: job.owner(),
                node: held.node,
                cause,
            });
        }
    }

    /// A reservation belongs to the first task in its queue, so a higher priority takes it over.
    pub(crate) fn release_outranked(&mut self) {
        let all = Sight { reserver: Mask::MAX, ..Sight::NONE };
        while let Some(leaf) = self.agenda.reordered.pop() {
            let Some(held) = self.queues.get(leaf).and_then(|queue| queue.reservation.as_deref())
            else {
                continue;
            };
            let (priority, member) =
                (self.jobs[held.job].spec.priority, self.jobs[held.job].member);
            let mut accept = |this: &mut Self, class| {
                this.could_reserve(class, Standing::Holder(leaf)).then_some(())
            };
            // Its own claim may have put its user behind others, which must not shield it from that user.
            let firsts = [
                self.first_class(leaf, &all, &mut accept),
                self.first_of_member(member, u128::MAX, &all, &mut accept),
            ];
            let mut jobs = firsts
                .into_iter()
                .flatten()
                .map(|(class, ())| &self.jobs[self.classes[class].head.1]);
            if let Some(higher) = jobs.find(|job| job.spec.priority > priority) {
                self.unreserve(leaf, Release::Outranked(higher.id));
            }
        }
    }

    /// Records, once for each pair of jobs, the reservations that are giving way to this choice.
    pub(crate) fn note_giving_way(&mut self, choice: &Choice) {
        let key = self.classes[choice.class].key;
        let (need, node) = (Load::of(&self.shapes.demands[key.shape]), self.node(choice.node));
        let binding = self
            .limited(key.member)
            .filter(|_| choice.via == Via::Guarantee)
            .filter(|&id| self.limit_verdict(id, &need, Standing::Ordinary).is_some());
        let under_limits = binding
            .filter_map(|id| self.accounts[id].limit.as_ref())
            .flat_map(|limit| limit.reservations.iter().copied());
        let on_node = node.reserved_by.filter(|_| !need.resources.fits_in(&node.open));
        let to = self.jobs[choice.job].id;
        let leaves: smallvec::SmallVec<[_; 2]> = on_node.into_iter().chain(under_limits).collect();
        for leaf in leaves {
            let gives_way = |held: &&Reservation| held.yielding && held.job != choice.job;
            let Some(held) = self.reservation(leaf).filter(gives_way) else { continue };
            let job = &self.jobs[held.job];
            if job.mishaps.as_ref().is_none_or(|mishaps| mishaps.gave_way_to != Some(to)) {
                self.emit(Event::GaveWay { job: job.id, owner: job.owner(), to });
            }
        }
    }
}
