//! Chooses among the nodes that have room, where the policy has a preference.

use crate::index::ShapeId;
use crate::*;

impl Scheduler {
    /// `found` is one that would do. Nodes are compared by how many such tasks they have room for.
    #[inline]
    pub(super) fn preferred(&mut self, shape: ShapeId, found: NodeId) -> NodeId {
        match self.policy.placement {
            Placement::Any => found,
            Placement::Pack => self.fullest(shape).unwrap_or(found),
            Placement::Spread => self.emptiest(shape).unwrap_or(found),
        }
    }

    fn fullest(&mut self, shape: ShapeId) -> Option<NodeId> {
        let demand = &self.shapes.demands[shape];
        let fits = |id: &NodeId| demand.request.fits_in(&self.node(*id).open);
        let matches = |id: &NodeId| self.node(*id).matches(demand);
        // The fullest node is fuller still after a start, so it stays the answer while it has room.
        let filling = self.agenda.filling.filter(|&(own, _)| own == shape).map(|(_, id)| id);
        if let found @ Some(_) = filling.filter(fits).filter(matches) {
            return found;
        }
        let mut best = None;
        for id in (0..self.nodes.len()).map(NodeId::at).filter(fits) {
            let room = demand.request.times_in(&self.node(id).open);
            if best.is_none_or(|(least, _)| room < least) && matches(&id) {
                best = Some((room, id));
            }
        }
        self.agenda.filling = best.map(|(_, id)| (shape, id));
        best.map(|(_, id)| id)
    }

    fn emptiest(&mut self, shape: ShapeId) -> Option<NodeId> {
        self.rooms.open.catch_up(&self.nodes);
        self.rooms.open.roomiest(&self.shapes.demands[shape], &self.nodes)
    }
}
