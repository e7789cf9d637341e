//! Finds a node for each member of a gang. To pack them perfectly is too hard, so each takes the first
//! node that will do, and only a few orders of the groups are tried.

use crate::state::*;
use crate::*;

const ORDERS_TRIED: usize = 4;

/// What a node has for the tasks of one part.
pub(crate) type RoomFor<'a> = &'a dyn Fn(NodeId, &Part) -> Resources;

/// What a search leaves out of account.
#[derive(Clone, Copy, Default)]
pub(crate) struct Ignoring {
    pub drains: bool,
    /// All rules about neighbours, but that members keep off each other's nodes.
    pub neighbours: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Search<'a> {
    /// Each is used up before the next, which includes it.
    pub rooms: &'a [RoomFor<'a>],
    /// In the order of preference. `None` is all.
    pub nodes: Option<&'a [NodeId]>,
    pub ignoring: Ignoring,
    /// Whether each part has its room to itself.
    pub apart: bool,
    /// Whether each node takes one member before any takes another.
    pub spread: bool,
}

impl<'a> Search<'a> {
    pub fn of(rooms: &'a [RoomFor<'a>]) -> Self {
        Self { rooms, nodes: None, ignoring: Ignoring::default(), apart: false, spread: false }
    }
}

/// How far a search came.
#[derive(Default)]
pub(crate) struct Seating {
    /// In the order in which the members may start.
    pub berths: Vec<Berth>,
    /// The position of the part that could not be placed whole.
    pub stuck: Option<usize>,
    /// A rule that kept it off a node with room.
    pub barred_by: Option<Name>,
    pub taken: Map<NodeId, Resources>,
    marks: Map<Name, Vec<(NodeId, i32)>>,
}

impl Seating {
    pub fn placed(&self) -> u32 {
        self.berths.iter().map(|berth| berth.tasks).sum()
    }

    pub fn whole(self) -> Option<Vec<Berth>> {
        self.stuck.is_none().then_some(self.berths)
    }

    fn place(&mut self, node: NodeId, part: &Part, tasks: u32) {
        *self.taken.entry(node).or_default() += &part.demand.request.times(tasks.into());
        for mark in part.demand.marks() {
            self.marks.entry(mark.clone()).or_default().push((node, tasks as i32));
        }
        match self.berths.last_mut().filter(|last| (last.node, last.group) == (node, part.group)) {
            Some(last) => last.tasks += tasks,
            None => self.berths.push(Berth { node, group: part.group, tasks }),
        }
    }
}

impl Neighbours {
    fn only_shuns_the_node(&self) -> bool {
        (&self.around, &self.wanted) == (&Around::Node, &Wanted::None)
    }
}

impl Scheduler {
    /// All of the gang, or else as many as could be placed.
    pub(crate) fn seat_gang(&self, parts: &[Part], search: Search) -> Seating {
        let mut order: Vec<_> = (0..parts.len()).collect();
        let mut best: Option<Seating> = None;
        for _ in 0..if parts.len() > 1 { ORDERS_TRIED } else { 1 } {
            let mut seating = Seating::default();
            let mut fails = |&at: &usize| !self.seat_part(&parts[at], search, &mut seating);
            let Some(position) = order.iter().position(&mut fails) else { return seating };
            seating.stuck = Some(order[position]);
            best = best.filter(|best| best.placed() >= seating.placed()).or(Some(seating));
            // It may need the pick of the nodes or, if it had that, another part for a neighbour.
            match position {
                0 => order.rotate_left(1),
                _ => order[..=position].rotate_right(1),
            }
        }
        best.unwrap_or_default()
    }

    /// Returns whether all of it was placed.
    fn seat_part(&self, part: &Part, search: Search, seating: &mut Seating) -> bool {
        let (demand, rules, mut left) = (&part.demand, part.demand.neighbours(), part.tasks);
        let mut bars: Vec<Option<Vec<bool>>> = vec![None; rules.len()];
        seating.barred_by = None;
        if search.apart {
            seating.taken.clear();
        }
        let count = search.nodes.map_or(self.nodes.len(), <[_]>::len);
        let nodes = || (0..count).map(|at| search.nodes.map_or(NodeId::at(at), |nodes| nodes[at]));
        let mut rooms = search.rooms;
        while let [room, later @ ..] = rooms {
            let before = left;
            for id in nodes() {
                let (node, room) = (self.node(id), room(id, part));
                if !demand.request.fits_in(&room)
                    || !search.ignoring.drains && !node.is_open_to(demand)
                    || !node.has_labels(demand)
                {
                    continue;
                }
                let room = room.less(seating.taken.get(&id).unwrap_or(&Resources::ZERO));
                let most = if search.spread { 1 } else { left };
                let mut fitting = demand.request.count_in(&room).min(most);
                while fitting > 0 {
                    let barring = rules.iter().zip(&mut bars).find_map(|(rule, bars)| {
                        let known = || self.bars_among(rule, seating, search.ignoring);
                        bars.get_or_insert_with(known)[id.index()].then_some(rule)
                    });
                    if let Some(rule) = barring {
                        seating.barred_by = Some(rule.what.clone());
                        break;
                    }
                    let tasks = if rules.is_empty() { fitting } else { 1 };
                    seating.place(id, part, tasks);
                    (fitting, left) = (fitting - tasks, left - tasks);
                    for (rule, bars) in rules.iter().zip(&mut bars) {
                        match bars {
                            _ if !demand.marks().contains(&rule.mark) => {}
                            Some(bars) if rule.only_shuns_the_node() => bars[id.index()] = true,
                            _ => *bars = None,
                        }
                    }
                }
                if left == 0 {
                    return true;
                }
            }
            // A member may have opened a node that was passed over.
            if left == before || rules.is_empty() && !search.spread {
                rooms = later;
            }
        }
        false
    }

    /// Whether the rule bars each node, with the members that have been placed.
    fn bars_among(&self, rule: &Neighbours, seating: &Seating, ignoring: Ignoring) -> Vec<bool> {
        let own = seating.marks.get(&rule.mark).map_or(&[][..], Vec::as_slice);
        if !ignoring.neighbours {
            return self.bars(rule, own);
        }
        let mut bars = vec![false; self.nodes.len()];
        own.iter().for_each(|(node, _)| bars[node.index()] = rule.only_shuns_the_node());
        bars
    }

    /// The same places again, in an order in which the members may start, if they still may.
    pub(crate) fn confirm_berths(&self, parts: &[Part], berths: &[Berth]) -> Option<Vec<Berth>> {
        let mut quotas: Map<_, u64> = Map::default();
        let mut nodes = Vec::new();
        for berth in berths {
            *quotas.entry((berth.node, berth.group)).or_default() += u64::from(berth.tasks);
            nodes.push(berth.node);
        }
        nodes.sort_unstable();
        nodes.dedup();
        let quota = |node, part: &Part| {
            part.demand.request.times(quotas.get(&(node, part.group)).copied().unwrap_or(0))
        };
        self.seat_gang(parts, Search { nodes: Some(&nodes), apart: true, ..Search::of(&[&quota]) })
            .whole()
    }
}

/// What a gang needs on each of its nodes, in their order.
pub(crate) fn sites_of(groups: &[Group], berths: &[Berth]) -> Option<Sites> {
    let mut sites = std::collections::BTreeMap::<_, Resources>::new();
    for berth in berths {
        let each = groups.get(usize::from(berth.group))?.request;
        *sites.entry(berth.node).or_default() += &each.times(berth.tasks.into());
    }
    Some(sites.into_iter().collect())
}
