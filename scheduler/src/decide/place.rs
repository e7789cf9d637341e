//! Chooses the next task to start.

use crate::check::Standing;
use crate::index::Sight;
use crate::record::OVER_SHARE;
use crate::state::*;
use crate::*;

/// A task that could start now.
#[derive(Clone, Copy)]
pub(crate) struct Choice {
    pub job: JobSlot,
    pub group: u16,
    pub class: ClassId,
    pub node: NodeId,
    pub via: Via,
}

/// What the start of a task records, which is the same for all of a gang.
#[derive(Clone, Copy)]
pub(super) struct Occasion {
    via: Via,
    over_share: bool,
    waited_for: Option<Code>,
}

impl Scheduler {
    /// Starts the next task that may start, or all of a gang, of which it returns the first. When
    /// there is none, it records the reasons that have changed, which ends the input.
    pub fn next_placement(&mut self) -> Option<TaskId> {
        loop {
            self.follow_drains();
            if !self.marks.stale.is_empty()
                && (self.follow_marks() || !self.shapes.gangs.is_empty())
            {
                self.drop_hopeless_holds();
            }
            self.release_outranked();
            match self
                .held_choice()
                .or_else(|| self.free_choice())
                .or_else(|| self.backfill_choice())
                .or_else(|| self.gang_backfill_choice())
                .or_else(|| self.lending_choice())
            {
                Some(choice) if self.reserve_ahead_of(&choice) => {}
                Some(choice) => return Some(self.start(choice)),
                None if std::mem::take(&mut self.agenda.dead_ends_stale) => self.retry_dead_ends(),
                None if std::mem::take(&mut self.agenda.round) => self.preempt(),
                None => {
                    self.settle();
                    return None;
                }
            }
        }
    }

    pub(crate) fn head_choice(&self, class: ClassId, node: NodeId, via: Via) -> Choice {
        let (rank, job) = self.classes[class].head;
        Choice { job, group: rank.group(), class, node, via }
    }

    /// A task whose promise or reservation has been met.
    pub(crate) fn held_choice(&mut self) -> Option<Choice> {
        while let Some(&node) = self.agenda.ripe.last() {
            if let Some(choice) = self.promised_choice(node) {
                return Some(choice);
            }
            if let Some(choice) = self.reserved_choice(node) {
                let entitled = if self.node(node).yielding { self.search(false) } else { None };
                return Some(entitled.unwrap_or(choice));
            }
            self.agenda.ripe.pop();
        }
        None
    }

    fn reserved_choice(&mut self, id: NodeId) -> Option<Choice> {
        let leaf = self.node(id).reserved_by?;
        let held = self.reservation(leaf)?;
        let node = match held.berths.is_empty() {
            true => held.need.resources.fits_in(&self.node(id).unpromised()).then_some(id),
            false => self.gang_node(held.job, Via::Reservation),
        };
        self.holder_choice(leaf, node?)
    }

    /// A promise leaves room for those before it, or they would wait for its victims as well.
    fn promised_choice(&mut self, id: NodeId) -> Option<Choice> {
        let mut room = self.node(id).unused();
        for at in 0..self.node(id).promises.len() {
            let Promise { job, group, need: promised } = self.node(id).promises[at];
            let own = || Some((group, self.jobs[job].progress(group).seat?));
            let (group, Seat { class, gang, .. }) = self.jobs[job].gang_seat().or_else(own)?;
            let node = match promised.resources.fits_in(&room) {
                true if gang => self.gang_node(job, Via::Preemption),
                fits => fits.then_some(id),
            };
            if let Some(node) = node {
                let need = Load::of(self.demand_of(class));
                if self.passes_limits(self.jobs[job].member, &need, Standing::Promised) {
                    return Some(Choice { job, group, class, node, via: Via::Preemption });
                }
                self.agenda.stalled.insert(id);
            }
            room = room.less(&promised.resources);
        }
        None
    }

    /// The task of the leaf's reservation, on a node that has room for it, if its limits allow.
    fn holder_choice(&self, leaf: QueueId, node: NodeId) -> Option<Choice> {
        let held = self.reservation(leaf)?;
        let passes =
            self.passes_limits(self.jobs[held.job].member, &held.need, Standing::Holder(leaf));
        passes.then_some(Choice {
            job: held.job,
            group: held.group,
            class: held.class,
            node,
            via: Via::Reservation,
        })
    }

    fn free_choice(&mut self) -> Option<Choice> {
        if self.classes.is_empty() { None } else { self.search(true) }
    }

    /// The first task that fits: any, or only one that a yielding reservation gives way to.
    fn search(&mut self, any: bool) -> Option<Choice> {
        let open = self.rooms.open.mask(&self.nodes, &self.shapes) | self.shapes.gang_mask;
        let entitled = match self.yielding_reservations {
            0 => 0,
            _ => open | self.rooms.yielded.mask(&self.nodes, &self.shapes),
        };
        let wanted = Sight { ready: if any { open } else { 0 }, entitled, ..Sight::NONE };
        self.first_leaf(self.root(), &wanted, &mut |this, leaf| {
            if let Some(node) = this.other_node_for_holder(leaf, &wanted)
                && let Some(choice) = this.holder_choice(leaf, node)
            {
                return Some(choice);
            }
            let entitled =
                wanted.entitled & this.accounts[this.queues[leaf].account].within_capacity;
            let wanted = Sight { entitled, ..wanted };
            let (class, (node, via)) = this.first_class(leaf, &wanted, &mut |this, class| {
                this.attempt(leaf, class, &wanted)
            })?;
            Some(this.head_choice(class, node, via))
        })
    }

    /// Open room, or, if the leaf's reservation is within its capacity, room that another yields.
    fn other_node_for_holder(&mut self, leaf: QueueId, wanted: &Sight) -> Option<NodeId> {
        let held = self.reservation(leaf)?;
        let shape = self.classes[held.class].key.shape;
        let entitled = !held.yielding && shape.bit() & wanted.entitled != 0;
        if !held.berths.is_empty() {
            let (job, wanted) = (held.job, entitled || shape.bit() & wanted.ready != 0);
            return wanted.then(|| self.gang_node(job, Via::Reservation))?;
        }
        let Self { rooms, nodes, shapes, .. } = self;
        let open = (shape.bit() & wanted.ready != 0).then(|| rooms.open.find(shape, nodes, shapes));
        open.flatten().or_else(|| entitled.then(|| rooms.yielded.find(shape, nodes, shapes))?)
    }

    fn attempt(&mut self, leaf: QueueId, class: ClassId, wanted: &Sight) -> Option<(NodeId, Via)> {
        let ClassKey { member, shape, .. } = self.classes[class].key;
        let need = Load::of(&self.shapes.demands[shape]);
        let entitled =
            shape.bit() & wanted.entitled != 0 && self.is_entitled(leaf, &need.resources);
        if !entitled && shape.bit() & wanted.ready == 0 {
            return None;
        }
        if shape.bit() & self.shapes.gang_mask != 0 && self.shapes.demands[shape].gang.is_some() {
            let job = self.classes[class].head.1;
            let mut ways =
                [(Standing::Ordinary, Via::FreeRoom), (Standing::Entitled, Via::Guarantee)]
                    .into_iter()
                    .take(1 + usize::from(entitled));
            return ways.find_map(|(standing, via)| {
                self.passes_limits(member, &need, standing)
                    .then(|| Some((self.gang_node(job, via)?, via)))?
            });
        }
        let open = self.rooms.open.find(shape, &self.nodes, &self.shapes);
        if let Some(node) = open.filter(|_| self.passes_limits(member, &need, Standing::Ordinary)) {
            return Some((self.preferred(shape, node), Via::FreeRoom));
        }
        if !entitled || !self.passes_limits(member, &need, Standing::Entitled) {
            return None;
        }
        Some((
            open.or_else(|| self.rooms.yielded.find(shape, &self.nodes, &self.shapes))?,
            Via::Guarantee,
        ))
    }

    fn start(&mut self, choice: Choice) -> TaskId {
        let Choice { job: slot, group, node, via, .. } = choice;
        let berths = self.jobs[slot].gang().and_then(|_| self.berths(slot, via));
        if matches!(via, Via::Guarantee | Via::Reservation) {
            self.note_giving_way(&choice);
            for &Berth { node, .. } in berths.iter().flatten() {
                self.note_giving_way(&Choice { node, ..choice });
            }
        }
        let (leaf, member) = (self.jobs[slot].spec.queue, self.jobs[slot].member);
        let over_share = self.tally_share(leaf, member, &choice);
        let occasion = self.occasion(slot, via, over_share);
        self.note_tried(choice.class);
        let Some(berths) = berths else { return self.start_task(slot, group, node, occasion) };
        let first = self.jobs[slot].next_task(berths[0].group);
        for berth in berths {
            for _ in 0..berth.tasks {
                self.start_task(slot, berth.group, berth.node, occasion);
            }
        }
        first
    }

    #[inline]
    pub(super) fn occasion(&self, slot: JobSlot, via: Via, over_share: bool) -> Occasion {
        let waited_for = self.jobs[slot].meter.and_then(|meter| self.gates.code(meter));
        Occasion { via, over_share, waited_for }
    }

    pub(super) fn start_task(
        &mut self,
        slot: JobSlot,
        group: u16,
        node: NodeId,
        occasion: Occasion,
    ) -> TaskId {
        let Occasion { via, over_share, waited_for } = occasion;
        let job = &self.jobs[slot];
        let (owner, task, request) = (job.owner(), job.next_task(group), job.group(group).request);
        let queue = &self.queues[owner.queue];
        let start = TaskStart {
            task,
            owner,
            kind: job.progress(group).kind,
            node,
            request,
            via,
            large: via == Via::Reservation
                || request[Resource::MEMORY] > self.policy.large_task_memory,
            over_share,
            borrowed: !request
                .fits_in(&queue.capacity.less(&self.accounts[queue.account].used.resources)),
            waited: self.now - job.submitted,
            waited_for,
        };
        if job.started.is_none() {
            if queue.counts_jobs && self.waited(job).0[Code::JobLimit as usize] > 0 {
                self.tally_held_back(slot);
            }
            self.queue_counts(owner.queue).jobs_started += 1;
        }
        self.note_offer(node, Offer::Taken);
        self.emit(Event::TaskStarted(start));
        task
    }

    /// Whether the choice's user is past their share. If not, counts passing over one who is.
    fn tally_share(&mut self, leaf: QueueId, member: AccountId, choice: &Choice) -> bool {
        if matches!(choice.via, Via::Reservation | Via::Preemption) {
            return self.was_over_share(leaf, member, &self.demand_of(choice.class).request);
        }
        if self.accounts[member].listed.is_some_and(|entry| entry.key & OVER_SHARE != 0) {
            return true;
        }
        let (line, turn) = (
            &self.accounts[self.queues[leaf].account].line,
            self.classes[choice.class].head.0.turn(),
        );
        let mut over = line.iter().rev().take_while(|entry| entry.key & OVER_SHARE != 0);
        if over.any(|entry| Rank(entry.key << 16).turn() < turn) {
            self.queue_counts(leaf).share_skips += 1;
        }
        false
    }
}
