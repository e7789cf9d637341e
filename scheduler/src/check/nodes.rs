//! Room on a node for one task.

use super::shortfall;
use crate::index::ShapeId;
use crate::state::*;
use crate::*;

impl Scheduler {
    pub(crate) fn node_verdict(&mut self, shape: ShapeId) -> Option<Code> {
        if self.shapes.demands[shape].gang.is_some() {
            return self.gang_reason(&self.shapes.demands[shape]).map(|reason| reason.code());
        }
        let Self { rooms, nodes, shapes, .. } = self;
        let possible = rooms.total.find(shape, nodes, shapes).is_some();
        if possible && rooms.open.find(shape, nodes, shapes).is_some() {
            return None;
        }
        let held = possible && rooms.held.find(shape, nodes, shapes).is_some();
        Some(self.room_code(&self.shapes.demands[shape], possible, held))
    }

    /// For a demand that finds no open room. It is `possible` if it suits some node as that stands.
    pub(crate) fn room_code(&self, demand: &Demand, possible: bool, held: bool) -> Code {
        if held {
            return Code::Reserved;
        }
        let usual =
            if possible || self.is_crowded_out(demand) { Code::NoRoom } else { Code::TooLarge };
        self.outage_reason(demand, possible).map_or(usual, |reason| reason.code())
    }

    /// The outage without which a possible task would fit now, or another would be possible.
    fn outage_reason(&self, demand: &Demand, possible: bool) -> Option<Reason> {
        self.outages.nodes.iter().find_map(|&id| self.outage_on(id, demand, possible))
    }

    fn outage_on(&self, id: NodeId, demand: &Demand, possible: bool) -> Option<Reason> {
        let node = Some(self.node(id)).filter(|node| node.would_suit(demand))?;
        let outage = node.outage.as_ref()?;
        let drained = |drain: &Drain, shortfall| Reason::Drained {
            drain: Box::new(drain.clone()),
            shortfall,
        };
        if !node.matches(demand) {
            return outage.of_node().filter(|_| !possible).map(|drain| drained(drain, None));
        }
        let (used, request) = (node.used.less(&outage.withheld), &demand.request);
        let short = if possible {
            request.fits_in(&node.total.less(&used)).then_some(())?;
            shortfall(request, &node.unused(), &used, &node.total.less(&outage.withheld))?
        } else {
            shortfall(request, &node.usable(), &Resources::ZERO, &node.usable())?
        };
        let idle = |drain: &&Drain| !possible || drain.holder.is_none();
        Some(match outage.of_gpus().iter().find(idle).filter(|_| short.resource == Resource::GPU) {
            Some(drain) => drained(drain, Some(short)),
            None => Reason::Unavailable {
                node: id,
                amount: outage.unavailable[short.resource],
                shortfall: short,
            },
        })
    }

    pub(super) fn node_reason(&self, shape: ShapeId, verdict: Code) -> Option<Reason> {
        let demand = &self.shapes.demands[shape];
        match verdict {
            _ if demand.gang.is_some() => self.gang_reason(demand),
            Code::TooLarge => {
                self.exclusion(&self.nodes, demand).or_else(|| Some(self.too_large(demand)))
            }
            Code::Drain | Code::Unavailable => {
                self.outage_reason(demand, self.rooms.total.witness(shape).is_some())
            }
            Code::NoRoom if self.rooms.total.witness(shape).is_none() => {
                self.exclusion(&self.nodes, demand)
            }
            Code::Reserved => self.held_on(self.rooms.held.witness(shape)?, demand),
            _ => {
                let closest = self
                    .rooms
                    .open
                    .closest(demand, &self.nodes)
                    .filter(|&id| self.node(id).suits(demand));
                self.no_room_on(closest.or(self.rooms.total.witness(shape))?, demand)
            }
        }
    }

    /// What keeps a task off one node, limits aside.
    pub(crate) fn reason_on(&self, id: NodeId, demand: &Demand) -> Option<Reason> {
        if demand.gang.is_some() {
            return self.gang_reason(demand);
        }
        let node = self.node(id);
        if let found @ Some(_) = self.exclusion(std::slice::from_ref(node), demand) {
            return found;
        }
        if !node.has_labels(demand) {
            return Some(Reason::NoNode { selector: demand.selector.clone() });
        }
        self.too_large_for(id, demand)
            .or_else(|| self.outage_on(id, demand, node.suits(demand)))
            .or_else(|| self.no_room_on(id, demand))
            .or_else(|| self.held_on(id, demand))
    }

    fn shortfall_on(&self, id: NodeId, demand: &Demand, room: &Resources) -> Option<Shortfall> {
        let (node, withheld) = (self.node(id), self.node(id).withheld());
        shortfall(&demand.request, room, &node.used.less(&withheld), &node.total.less(&withheld))
    }

    pub(crate) fn no_room_on(&self, node: NodeId, demand: &Demand) -> Option<Reason> {
        demand.gang.is_none().then_some(())?;
        let shortfall = self.shortfall_on(node, demand, &self.node(node).unused())?;
        Some(Reason::NoRoom { node, shortfall })
    }

    fn held_on(&self, node: NodeId, demand: &Demand) -> Option<Reason> {
        let shortfall = self.shortfall_on(node, demand, &self.node(node).open)?;
        let job = self.jobs[self.holder_on(node)?].id;
        Some(Reason::Reserved { job, held: Held::Room { node, shortfall } })
    }

    fn too_large_for(&self, node: NodeId, demand: &Demand) -> Option<Reason> {
        let total = &self.node(node).total;
        let shortfall = shortfall(&demand.request, total, &Resources::ZERO, total)?;
        Some(Reason::TooLarge { node, shortfall })
    }

    /// The room that a reservation holds now.
    pub(crate) fn held_for(&self, held: &Reservation) -> Resources {
        held.sites.iter().fold(Resources::ZERO, |sum, (id, _)| sum + &self.node(*id).held())
    }

    /// The first job that room on this node is held for.
    pub(crate) fn holder_on(&self, id: NodeId) -> Option<JobSlot> {
        let node = self.node(id);
        node.promises
            .first()
            .map(|promise| promise.job)
            .or_else(|| Some(self.reservation(node.reserved_by?)?.job))
    }

    /// For a demand that suits no node.
    pub(crate) fn too_large(&self, demand: &Demand) -> Reason {
        let matching = || {
            (0..self.nodes.len())
                .map(NodeId::at)
                .find(|&id| self.node(id).present && self.node(id).has_labels(demand))
        };
        let closest = self.rooms.total.closest(demand, &self.nodes).or_else(matching);
        let closest = closest.and_then(|node| self.too_large_for(node, demand));
        closest.unwrap_or_else(|| Reason::NoNode { selector: demand.selector.clone() })
    }
}
