//! Starts a gang whole, and keeps it whole when a member is lost.

use super::place::Choice;
use crate::check::{Search, Standing};
use crate::index::Sight;
use crate::state::*;
use crate::*;

impl Scheduler {
    /// Spares a search that has failed already in this state, since each takes a look at every node.
    pub(super) fn unless_dead_end<T>(
        &mut self,
        job: JobSlot,
        quest: Quest,
        search: impl FnOnce(&Self) -> Option<T>,
    ) -> Option<T> {
        if self.agenda.dead_ends.contains(&(job, quest)) {
            return None;
        }
        search(self).or_else(|| {
            self.agenda.dead_ends.insert((job, quest));
            None
        })
    }

    /// A promise is looked at only through its node, so that must come up again too.
    #[cold]
    pub(super) fn retry_dead_ends(&mut self) {
        let promised = |&node: &NodeId| {
            let failed =
                |job| self.agenda.dead_ends.contains(&(job, Quest::Start(Via::Preemption)));
            self.node(node).promises.iter().any(|promise| failed(promise.job))
        };
        let nodes: Vec<_> = self.promised_nodes.iter().copied().filter(promised).collect();
        self.agenda.ripe.extend(nodes);
        self.agenda.dead_ends.clear();
    }

    /// The node of the gang's first member, if all have room in this way. Limits are not checked.
    #[cold]
    pub(super) fn gang_node(&mut self, job: JobSlot, via: Via) -> Option<NodeId> {
        let first = |this: &Self| Some(this.berths(job, via)?.first()?.node);
        self.unless_dead_end(job, Quest::Start(via), first)
    }

    /// Where the members of the job's gang would start now, in the room that `via` stands for.
    pub(crate) fn berths(&self, job: JobSlot, via: Via) -> Option<Vec<Berth>> {
        let (class, leaf) = (self.jobs[job].gang_seat()?.1.class, self.jobs[job].spec.queue);
        let parts = self.demand_of(class).parts()?;
        let open = || self.berths_taking(parts, |_| false);
        match via {
            Via::Preemption => self.promised_berths(job, parts),
            Via::Backfill => self.backfill_berths(job, class, parts),
            Via::Guarantee => open().or_else(|| self.berths_taking(parts, |node| node.yielding)),
            Via::Reservation => {
                let held = self.reservation(leaf)?;
                let has_room =
                    |(id, need): &(NodeId, Resources)| need.fits_in(&self.node(*id).unpromised());
                let takes =
                    |node: &Node| node.reserved_by == Some(leaf) || node.yielding && !held.yielding;
                let own = held.sites.iter().all(has_room).then_some(&held.berths);
                own.and_then(|berths| self.confirm_berths(parts, berths))
                    .or_else(|| self.berths_taking(parts, takes))
                    .or_else(open)
            }
            _ => open(),
        }
    }

    /// In open room, and in what is reserved on the nodes that `takes` names.
    fn berths_taking(&self, parts: &[Part], takes: impl Fn(&Node) -> bool) -> Option<Vec<Berth>> {
        let room = |node: &Node| if takes(node) { node.unpromised() } else { node.open };
        let first_fit = self.seat_in(parts, room, Default::default()).whole()?;
        let spread = match self.policy.placement {
            Placement::Any => return Some(first_fit),
            placement => placement == Placement::Spread,
        };
        let mut nodes: Vec<_> = (0..self.nodes.len()).map(NodeId::at).collect();
        nodes.sort_by_cached_key(|&id| {
            let times = parts[0].demand.request.times_in(&room(self.node(id)));
            if spread { !times } else { times }
        });
        let room = |id, _: &Part| room(self.node(id));
        let preferred =
            self.seat_gang(parts, Search { nodes: Some(&nodes), spread, ..Search::of(&[&room]) });
        preferred.whole().or(Some(first_fit))
    }

    /// A berth for each task of the job that room is promised to.
    pub(crate) fn promised_to(&self, job: JobSlot) -> Vec<Berth> {
        let job = &self.jobs[job];
        let of = |group| job.progress(group).promised.iter().map(move |&node| (node, group));
        job.groups().flat_map(of).map(|(node, group)| Berth { node, group, tasks: 1 }).collect()
    }

    /// On each node its promises leave room for those before them.
    fn promised_berths(&self, job: JobSlot, parts: &[Part]) -> Option<Vec<Berth>> {
        let berths = self.promised_to(job);
        let has_room = |node: &Node| {
            let mut room = node.unused();
            node.promises.iter().all(|promise| {
                let fits = promise.need.resources.fits_in(&room);
                room = room.less(&promise.need.resources);
                fits || promise.job != job
            })
        };
        let mut nodes: Vec<_> = berths.iter().map(|berth| berth.node).collect();
        nodes.dedup();
        nodes.iter().all(|&id| has_room(self.node(id))).then_some(())?;
        self.confirm_berths(parts, &berths)
    }

    /// With the room of one reservation that cannot be met before the whole gang has ended.
    fn backfill_berths(&self, job: JobSlot, class: ClassId, parts: &[Part]) -> Option<Vec<Berth>> {
        let ClassKey { member, time_limit, .. } = self.classes[class].key;
        let (limit, need) = (time_limit?, Load::of(self.demand_of(class)));
        self.queues.iter().find_map(|(leaf, queue)| {
            queue.reservation.as_ref().filter(|held| held.job != job)?;
            let allowed = self.passes_limits(member, &need, Standing::Backfill(leaf))
                && limit <= self.window(self.outlook(leaf)?);
            allowed.then(|| self.berths_taking(parts, |node| node.reserved_by == Some(leaf)))?
        })
    }

    pub(super) fn gang_backfill_choice(&mut self) -> Option<Choice> {
        if self.shapes.gangs.is_empty() || !self.policy.backfill.enabled {
            return None;
        }
        let wanted = Sight { timed: self.shapes.gang_mask, ..Sight::NONE };
        let mut node_for = |this: &mut Self, class| {
            this.demand_of(class).parts()?;
            this.gang_node(this.classes[class].head.1, Via::Backfill)
        };
        let mut ask = |this: &mut Self, leaf| this.first_class(leaf, &wanted, &mut node_for);
        let (class, node) = self.first_leaf(self.root(), &wanted, &mut ask)?;
        Some(self.head_choice(class, node, Via::Backfill))
    }

    /// For a member that is queued again of its own accord. If that leaves too few, the others are
    /// stopped, so that all start again together.
    #[cold]
    pub(super) fn regroup(&mut self, slot: JobSlot, member: Task, fate: Fate) {
        let job = &self.jobs[slot];
        let too_few =
            |gang: Gang| !gang.grows && job.totals().running - job.leaving() < gang.minimum;
        if matches!(fate, Fate::Retried | Fate::Preempted | Fate::Deferred { .. })
            && job.gang().is_some_and(too_few)
        {
            self.stop_job(slot, StopCause::Gang { member, failed: fate == Fate::Retried });
        }
    }

    /// Ends a job that has lost too many tasks for good, unless it is ending anyway.
    #[cold]
    pub(super) fn end_broken_gang(&mut self, slot: JobSlot, gang: Gang) {
        let job = &self.jobs[slot];
        let TaskCounts { pending, running, .. } = job.totals();
        if !gang.grows && job.strength() < gang.minimum && pending + running > job.leaving() {
            self.cancel_job(slot, Cancellation::Gang);
        }
    }
}
