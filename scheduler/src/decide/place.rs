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

impl Scheduler {
    /// Starts the next task that may start. When there is none, it records the reasons that have
    /// changed, which ends the input.
    pub fn next_placement(&mut self) -> Option<TaskId> {
        loop {
            self.follow_drains();
            if !self.marks.stale.is_empty() && self.follow_marks() {
                self.drop_hopeless_holds();
            }
            self.release_outranked();
            match self
                .held_choice()
                .or_else(|| self.free_choice())
                .or_else(|| self.backfill_choice())
                .or_else(|| self.lending_choice())
            {
                Some(choice) if self.reserve_ahead_of(&choice) => {}
                Some(choice) => return Some(self.start(choice)),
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
            let here = self.node(node);
            let met = |leaf: &QueueId| {
                self.reservation(*leaf)
                    .is_some_and(|held| held.need.resources.fits_in(&here.unpromised()))
            };
            if let Some(choice) =
                here.reserved_by.filter(met).and_then(|leaf| self.holder_choice(leaf, node))
            {
                let entitled = if here.yielding { self.search(false) } else { None };
                return Some(entitled.unwrap_or(choice));
            }
            self.agenda.ripe.pop();
        }
        None
    }

    /// A promise leaves room for those before it, or they would wait for its victims as well.
    fn promised_choice(&mut self, node: NodeId) -> Option<Choice> {
        let here = &self.nodes[node.index()];
        let mut room = here.unused();
        for &Promise { job, group, .. } in &here.promises {
            let class = self.jobs[job].progress(group).seat?.class;
            let ClassKey { member, shape, .. } = self.classes[class].key;
            let need = Load::of(&self.shapes.demands[shape]);
            if need.resources.fits_in(&room) {
                if self.passes_limits(member, &need, Standing::Promised) {
                    return Some(Choice { job, group, class, node, via: Via::Preemption });
                }
                self.agenda.stalled.insert(node);
            }
            room = room.less(&need.resources);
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
        let open = self.rooms.open.mask(&self.nodes, &self.shapes);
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

    pub(super) fn start(&mut self, choice: Choice) -> TaskId {
        if matches!(choice.via, Via::Guarantee | Via::Reservation) {
            self.note_giving_way(&choice);
        }
        let (owner, member) = (self.jobs[choice.job].owner(), self.jobs[choice.job].member);
        let over_share = self.tally_share(owner.queue, member, &choice);
        let job = &self.jobs[choice.job];
        let (task, request) = (job.next_task(choice.group), job.group(choice.group).request);
        let queue = &self.queues[owner.queue];
        let start = TaskStart {
            task,
            owner,
            kind: job.progress(choice.group).kind,
            node: choice.node,
            request,
            via: choice.via,
            large: choice.via == Via::Reservation
                || request[Resource::MEMORY] > self.policy.large_task_memory,
            over_share,
            borrowed: !request
                .fits_in(&queue.capacity.less(&self.accounts[queue.account].used.resources)),
            waited: self.now - job.submitted,
            waited_for: job.meter.and_then(|meter| self.gates.code(meter)),
        };
        if job.started.is_none() {
            if queue.counts_jobs && self.waited(job).0[Code::JobLimit as usize] > 0 {
                self.tally_held_back(choice.job);
            }
            self.queue_counts(owner.queue).jobs_started += 1;
        }
        self.note_tried(choice.class);
        self.note_offer(choice.node, Offer::Taken);
        self.emit(Event::TaskStarted(start));
        task
    }

    /// Whether the choice's user is past their share. If not, counts passing over one who is.
    fn tally_share(&mut self, leaf: QueueId, member: AccountId, choice: &Choice) -> bool {
        if matches!(choice.via, Via::Reservation | Via::Preemption) {
            return self.was_over_share(
                leaf,
                member,
                &self.jobs[choice.job].group(choice.group).request,
            );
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
