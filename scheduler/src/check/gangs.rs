//! Why the nodes do not hold a gang.

use super::berths::{Ignoring, Search, Seating};
use crate::state::*;
use crate::*;

impl Scheduler {
    pub(crate) fn seat_in(
        &self,
        parts: &[Part],
        room: impl Fn(&Node) -> Resources,
        ignoring: Ignoring,
    ) -> Seating {
        let room = |id, _: &Part| room(self.node(id));
        self.seat_gang(parts, Search { ignoring, ..Search::of(&[&room]) })
    }

    /// On nodes that are empty, and all in service.
    pub(crate) fn seat_at_best(&self, parts: &[Part]) -> Seating {
        self.seat_in(parts, |node| node.total, Ignoring { drains: true, neighbours: true })
    }

    /// `None` where it fits now. The verdict on the nodes is this reason's code.
    #[cold]
    pub(crate) fn gang_reason(&self, demand: &Demand) -> Option<Reason> {
        let (parts, tasks) = (demand.parts()?, demand.tasks());
        let now = self.seat_in(parts, |node| node.open, Ignoring::default());
        let next = &parts[now.stuck?].demand;
        let reason = |fit, hindrance| Some(Reason::Gang { tasks, fit, hindrance });
        if let Some(job) = self.holder_in_the_way(demand, parts) {
            return reason(now.placed(), Hindrance::HeldFor(self.jobs[job].id));
        }
        let at_best = self.seat_at_best(parts);
        if let Some(unfit) = at_best.stuck.map(|at| &parts[at].demand) {
            if !self.nodes.iter().any(|node| node.would_suit(unfit)) {
                return self.exclusion(&self.nodes, unfit).or_else(|| Some(self.too_large(unfit)));
            }
            let lack = self.wanting(unfit, &at_best, |node| node.total);
            return reason(at_best.placed(), Hindrance::Size(lack));
        }
        let room = || Hindrance::Room(self.wanting(next, &now, |node| node.open));
        reason(now.placed(), self.outage_in_the_way(parts, at_best).unwrap_or_else(room))
    }

    /// The job whose hold alone keeps the gang from fitting; by preference not the gang itself.
    fn holder_in_the_way(&self, demand: &Demand, parts: &[Part]) -> Option<JobSlot> {
        self.nodes.iter().find(|node| node.has_holds())?;
        let berths = self.seat_in(parts, Node::unused, Ignoring::default()).whole()?;
        let holders = berths.iter().filter_map(|berth| self.holder_on(berth.node));
        holders.min_by_key(|&job| {
            let seat = self.jobs[job].gang_seat();
            seat.is_some_and(|(_, seat)| self.demand_of(seat.class) == demand)
        })
    }

    /// The outage without which the gang would be possible, or would fit now.
    fn outage_in_the_way(&self, parts: &[Part], at_best: Seating) -> Option<Hindrance> {
        self.outages.nodes.first()?;
        let empty = Ignoring { drains: false, neighbours: true };
        let without = match self.seat_in(parts, Node::usable, empty).stuck {
            Some(_) => at_best,
            None => {
                let in_service = |node: &Node| node.total.less(&node.used.less(&node.withheld()));
                self.seat_in(parts, in_service, Ignoring { drains: true, neighbours: false })
            }
        };
        without.whole()?.iter().find_map(|berth| {
            let node = self.node(berth.node);
            let outage = node.outage.as_ref()?;
            let demand = &parts.iter().find(|part| part.group == berth.group)?.demand;
            let closing = outage.of_node().filter(|_| !node.is_open_to(demand));
            let of_gpu = outage.of_gpus().first().filter(|_| demand.request[Resource::GPU] > 0);
            let drain = closing.or(of_gpu).map(|drain| Hindrance::Drain(Box::new(drain.clone())));
            let lacks = outage.unavailable.overlaps(&demand.request);
            drain.or(lacks.then_some(Hindrance::Unavailable(berth.node)))
        })
    }

    /// The rule or the resource that keeps the next member off the node that comes closest.
    fn wanting(&self, next: &Demand, seating: &Seating, room: fn(&Node) -> Resources) -> Name {
        let left = |(id, node): (NodeId, &Node)| {
            let taken = seating.taken.get(&id).unwrap_or(&Resources::ZERO);
            (node.would_suit(next) && node.is_open_to(next)).then(|| room(node).less(taken))
        };
        let rooms = (0..).map(NodeId).zip(&self.nodes).filter_map(left);
        let closest = rooms.max_by_key(|room| next.request.coverage_in(room)).unwrap_or_default();
        let scarcest = next.request.scarcest_in(&closest).unwrap_or(Resource::CPU);
        seating.barred_by.clone().unwrap_or_else(|| self.names().resource(scarcest).into())
    }
}
