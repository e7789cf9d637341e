//! A gang's reservation. It has a place for every member from the start, on nodes that no other
//! reservation shares, so two gangs never each hold a part of what the other needs.

use super::place::Choice;
use super::reserve::harms;
use crate::check::{Search, Standing};
use crate::state::*;
use crate::*;
use std::cmp::Reverse;

impl Scheduler {
    /// [`Self::reserve_ahead_of`] while some gang waits.
    #[cold]
    pub(super) fn reserve_among_gangs(&mut self, rival: &Choice) -> bool {
        let berths = self.berths(rival.job, rival.via).unwrap_or_default();
        let mut nodes: Vec<_> = berths.iter().map(|berth| berth.node).chain([rival.node]).collect();
        nodes.sort_unstable();
        nodes.dedup();
        nodes.into_iter().any(|node| {
            let rival = Choice { node, ..*rival };
            self.move_berths_ahead_of(&rival) || self.reserve_node_ahead_of(&rival)
        })
    }

    /// Whether the nodes would hold the gang if allot's tasks were gone.
    pub(super) fn gang_is_possible(&mut self, class: ClassId) -> bool {
        let seat = |this: &Self| {
            this.seat_in(this.demand_of(class).parts()?, Node::lasting, Default::default()).whole()
        };
        self.unless_dead_end(self.classes[class].head.1, Quest::Possible, seat).is_some()
    }

    /// Whether the rival takes room on its node that a member could use.
    pub(super) fn harms_gang(&self, rival: &Choice, gang: &Demand) -> bool {
        let node = self.node(rival.node);
        gang.parts().is_some_and(|parts| parts.iter().any(|part| node.suits(&part.demand)))
            && harms(&self.demand_of(rival.class).request, &node.unpromised(), &gang.request)
    }

    /// Where the first gang of the class would reserve. If it must, it takes nodes from reservations
    /// that yield to it or that later jobs have, or it might never find enough at one time.
    pub(super) fn sites_for(&mut self, class: ClassId) -> Option<Vec<Berth>> {
        let job = self.classes[class].head.1;
        self.unless_dead_end(job, Quest::Reserve, |this| {
            let (demand, job) = (this.demand_of(class), &this.jobs[job]);
            let own = (!this.is_entitled(job.spec.queue, &demand.request), job.id);
            let is_weaker = |node: &Node| {
                let other = node.reserved_by.and_then(|leaf| this.reservation(leaf));
                other.is_none_or(|other| (other.yielding, this.jobs[other.job].id) > own)
            };
            this.sites_among(demand.parts()?, |node| node.reserved_by.is_none())
                .or_else(|| this.sites_among(demand.parts()?, is_weaker))
        })
    }

    /// As many members as can be go where there is room already.
    fn sites_among(&self, parts: &[Part], available: impl Fn(&Node) -> bool) -> Option<Vec<Berth>> {
        let all = (0..self.nodes.len()).map(NodeId::at);
        let mut nodes: Vec<_> = all.filter(|&id| available(self.node(id))).collect();
        let request = &parts[0].demand.request;
        nodes.sort_by_cached_key(|&id| Reverse(request.times_in(&self.node(id).unpromised())));
        let now = |id, _: &Part| self.node(id).unpromised().min(&self.node(id).lasting());
        let later = |id, _: &Part| self.node(id).lasting();
        let seat = |nodes, rooms| {
            let berths = self.seat_gang(parts, Search { nodes: Some(nodes), ..Search::of(rooms) });
            self.confirm_berths(parts, &berths.whole()?)
        };
        let mut in_order = nodes.clone();
        in_order.sort_unstable();
        let rooms: [crate::check::RoomFor; 2] = [&now, &later];
        seat(&nodes, &rooms).or_else(|| seat(&in_order, &rooms[1..]))
    }

    /// How many members have their room already.
    fn berths_ready(&self, job: JobSlot, berths: &[Berth]) -> u32 {
        let mut rooms = Map::default();
        let ready = |berth: &Berth| {
            let room =
                rooms.entry(berth.node).or_insert_with(|| self.node(berth.node).unpromised());
            let request = &self.jobs[job].group(berth.group).request;
            let tasks = request.count_in(room).min(berth.tasks);
            *room = room.less(&request.times(tasks.into()));
            tasks
        };
        berths.iter().map(ready).sum()
    }

    /// Room may free up elsewhere than where a gang waits for it, which may be behind a task that
    /// never ends. So its reservation moves whenever that gives more members their room.
    fn move_berths_ahead_of(&mut self, rival: &Choice) -> bool {
        for leaf in self.gang_reservations.clone() {
            let Some(held) = self.reservation(leaf) else { continue };
            let (job, class, node) = (held.job, held.class, self.node(rival.node));
            let available = |node: &Node| node.reserved_by.is_none_or(|other| other == leaf);
            let fits = |part: &Part| part.demand.request.fits_in(&node.open);
            let wanted = job != rival.job
                && available(node)
                && self.demand_of(class).parts().is_some_and(|parts| parts.iter().any(fits))
                && self.passes_limits(self.jobs[job].member, &held.need, Standing::Holder(leaf));
            let better = |this: &Self| {
                let before = this.berths_ready(job, &this.reservation(leaf)?.berths);
                let berths = this.sites_among(this.demand_of(class).parts()?, available)?;
                (this.berths_ready(job, &berths) > before).then_some(berths)
            };
            let group = held.group;
            if wanted && let Some(berths) = self.unless_dead_end(job, Quest::Move, better) {
                let node = berths[0].node;
                self.reserve(
                    &Choice { job, group, class, node, via: Via::Reservation },
                    berths,
                    rival,
                );
                return true;
            }
        }
        false
    }

    /// Whether a gang's reservation can still be met where it is.
    pub(crate) fn sites_will_do(&self, held: &Reservation, parts: &[Part]) -> bool {
        held.sites.iter().all(|(id, need)| need.fits_in(&self.node(*id).lasting()))
            && self.confirm_berths(parts, &held.berths).is_some()
    }
}
