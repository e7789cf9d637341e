use super::fit_tree::FitTree;
use super::{Mask, ShapeId, Shapes};
use crate::state::{Node, grown_to, note};
use crate::{Demand, Id, NodeId, Resources};

/// A way to measure a node's room.
#[derive(Clone, Copy)]
pub(crate) enum View {
    /// What any task may take.
    Open,
    /// What a task within its capacity may take from a yielding reservation.
    Yielded,
    /// What is unused on a node where something is held.
    Held,
    /// What the node would hold when empty.
    Total,
}

impl View {
    #[inline]
    pub fn of(self, node: &Node) -> Resources {
        match self {
            Self::Open => node.open,
            Self::Yielded if node.yielding => node.unpromised(),
            Self::Held if node.has_holds() => node.unused(),
            Self::Total => node.usable(),
            Self::Yielded | Self::Held => Resources::ZERO,
        }
    }
}

/// Stands for a witness that has yet to be looked for.
const UNKNOWN: NodeId = NodeId(u32::MAX);
/// When more nodes than this have shrunk, it is quicker to check every witness.
const FEW_NODES: usize = 16;

/// Which shapes fit on some node, in one view.
///
/// A shape either has a witness, a node where it fitted when last asked, or is parked. A parked shape
/// fits nowhere but perhaps on the one node on offer, so on a full cluster no search among nodes is made.
#[derive(Clone)]
pub(crate) struct Room {
    view: View,
    witnesses: Vec<Option<NodeId>>,
    witnessed: Mask,
    witnessed_per_bit: [u32; Mask::BITS as usize],
    /// The node whose room last grew.
    offer: Option<NodeId>,
    shrunk: Vec<NodeId>,
    tree: FitTree,
    /// Nodes that the tree has not caught up with.
    stale: Vec<NodeId>,
    /// Shapes that were parked or woken.
    pub flipped: Vec<ShapeId>,
}

impl Room {
    fn new(view: View) -> Self {
        Self {
            view,
            witnesses: Vec::new(),
            witnessed: 0,
            witnessed_per_bit: [0; Mask::BITS as usize],
            offer: None,
            shrunk: Vec::new(),
            tree: FitTree::default(),
            stale: Vec::new(),
            flipped: Vec::new(),
        }
    }

    fn set_witness(&mut self, shape: ShapeId, witness: Option<NodeId>) {
        let old = std::mem::replace(grown_to(&mut self.witnesses, shape), witness);
        if old.is_some() != witness.is_some() {
            let count = &mut self.witnessed_per_bit[shape.bit().trailing_zeros() as usize];
            *count = if witness.is_some() { *count + 1 } else { *count - 1 };
            self.witnessed = if *count > 0 {
                self.witnessed | shape.bit()
            } else {
                self.witnessed & !shape.bit()
            };
            self.flipped.push(shape);
        }
    }

    /// To be called after a node has changed, with the room that it had.
    pub fn changed(&mut self, id: NodeId, before: &Resources, nodes: &[Node], shapes: &Shapes) {
        let after = self.view.of(&nodes[id.index()]);
        let (grew, shrank) = (!after.fits_in(before), !before.fits_in(&after));
        if grew && self.offer != Some(id) {
            self.close_offer(nodes, shapes);
            self.offer = Some(id);
        }
        if shrank {
            note(&mut self.shrunk, id);
        }
        if grew || shrank {
            note(&mut self.stale, id);
        }
    }

    fn close_offer(&mut self, nodes: &[Node], shapes: &Shapes) {
        let Some(id) = self.offer.take() else { return };
        let node = &nodes[id.index()];
        for shape in shapes.fitting(&self.view.of(node)) {
            if self.witnesses[shape.index()].is_none() && node.matches(&shapes.demands[shape]) {
                self.set_witness(shape, Some(id));
            }
        }
    }

    /// The shapes that fit somewhere. One bit too many would send a search through all that waits.
    pub fn mask(&mut self, nodes: &[Node], shapes: &Shapes) -> Mask {
        self.check_witnesses(nodes, shapes);
        self.witnessed
            | self.offer.map_or(0, |id| shapes.mask_fitting(&self.view.of(&nodes[id.index()])))
    }

    fn holds(&self, id: NodeId, demand: &Demand, nodes: &[Node]) -> bool {
        nodes
            .get(id.index())
            .is_some_and(|node| demand.request.fits_in(&self.view.of(node)) && node.matches(demand))
    }

    pub fn find(&mut self, shape: ShapeId, nodes: &[Node], shapes: &Shapes) -> Option<NodeId> {
        let demand = &shapes.demands[shape];
        match self.witnesses[shape.index()] {
            None => self.offer.filter(|&id| self.holds(id, demand, nodes)),
            Some(id) if self.holds(id, demand, nodes) => Some(id),
            Some(_) => {
                self.catch_up(nodes);
                let found = self.search(demand, nodes, |_| true);
                self.set_witness(shape, found);
                found
            }
        }
    }

    /// The node that [`Self::find`] last gave.
    pub fn witness(&self, shape: ShapeId) -> Option<NodeId> {
        self.witnesses[shape.index()].filter(|&id| id != UNKNOWN)
    }

    pub fn catch_up(&mut self, nodes: &[Node]) {
        for id in self.stale.drain(..) {
            self.tree.set(id.index(), self.view.of(&nodes[id.index()]));
        }
    }

    /// Like [`Self::closest`], it needs the tree to have caught up.
    pub fn search(
        &self,
        demand: &Demand,
        nodes: &[Node],
        accept: impl Fn(&Node) -> bool,
    ) -> Option<NodeId> {
        self.tree
            .find(&demand.request, &|at| nodes[at].matches(demand) && accept(&nodes[at]))
            .map(NodeId::at)
    }

    /// The node that has room for most such tasks.
    pub fn roomiest(&self, demand: &Demand, nodes: &[Node]) -> Option<NodeId> {
        self.tree.roomiest(&demand.request, &|at| nodes[at].matches(demand)).map(NodeId::at)
    }

    pub fn closest(&self, demand: &Demand, nodes: &[Node]) -> Option<NodeId> {
        let at = self.tree.closest(&demand.request);
        nodes
            .get(at)
            .is_some_and(|node| node.present && node.matches(demand))
            .then_some(NodeId::at(at))
    }

    /// Ends an input: afterwards, `flipped` has every shape whose answer has changed.
    pub fn settle(&mut self, nodes: &[Node], shapes: &Shapes) {
        self.close_offer(nodes, shapes);
        self.catch_up(nodes);
        self.check_witnesses(nodes, shapes);
    }

    fn check_witnesses(&mut self, nodes: &[Node], shapes: &Shapes) {
        if self.witnessed != 0 && !self.shrunk.is_empty() {
            for at in 0..self.witnesses.len() {
                let doubted = |id| self.shrunk.len() > FEW_NODES || self.shrunk.contains(&id);
                if self.witnesses[at].is_some_and(doubted) {
                    self.find(ShapeId::at(at), nodes, shapes);
                }
            }
        }
        self.shrunk.clear();
    }
}

#[derive(Clone)]
pub(crate) struct Rooms {
    pub open: Room,
    pub yielded: Room,
    pub held: Room,
    pub total: Room,
}

impl Default for Rooms {
    fn default() -> Self {
        let [open, yielded, held, total] =
            [View::Open, View::Yielded, View::Held, View::Total].map(Room::new);
        Self { open, yielded, held, total }
    }
}

impl Rooms {
    pub fn each(&mut self) -> [&mut Room; 4] {
        [&mut self.open, &mut self.yielded, &mut self.held, &mut self.total]
    }

    pub fn next_flipped(&mut self) -> Option<ShapeId> {
        self.each().into_iter().find_map(|room| room.flipped.pop())
    }

    /// For a new shape, and for all when labels have changed.
    pub fn doubt(&mut self, shape: ShapeId) {
        for room in self.each() {
            room.set_witness(shape, Some(UNKNOWN));
            note(&mut room.shrunk, UNKNOWN);
        }
        note(&mut self.open.flipped, shape);
    }

    pub fn forget(&mut self, shape: ShapeId) {
        for room in self.each() {
            room.set_witness(shape, None);
        }
    }
}
