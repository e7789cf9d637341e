use crate::index::ShapeId;
use crate::{Demand, Name, Neighbours, NodeId};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// The marks on the nodes, and what follows from them for the tasks that wait.
#[derive(Clone, Default)]
pub(crate) struct Marks {
    /// Those of running tasks and those that the cluster gave, together.
    pub counts: BTreeMap<Name, BTreeMap<NodeId, i32>>,
    pub given: BTreeMap<NodeId, Vec<(Name, i32)>>,
    /// The rules that waiting tasks have, by their marks.
    pub watches: BTreeMap<Name, Vec<Watch>>,
    /// The marks whose watches may be out of date.
    pub stale: BTreeSet<Name>,
}

#[derive(Clone)]
pub(crate) struct Watch {
    pub rule: Arc<Neighbours>,
    pub shapes: Vec<ShapeId>,
    /// For each node. It is empty where they have yet to be worked out.
    pub bars: Vec<bool>,
}

impl Marks {
    pub fn add(&mut self, mark: &Name, node: NodeId, more: i32) {
        let nodes = self.counts.entry(mark.clone()).or_default();
        let count = nodes.entry(node).or_default();
        *count = count.wrapping_add(more);
        if *count == 0 {
            nodes.remove(&node);
        }
        if nodes.is_empty() {
            self.counts.remove(mark);
        }
        if self.watches.contains_key(mark) {
            self.stale.insert(mark.clone());
        }
    }

    /// In place of what the cluster gave before.
    pub fn give(&mut self, node: NodeId, marks: &[(Name, i32)]) {
        if self.given.get(&node).map_or(&[][..], Vec::as_slice) == marks {
            return;
        }
        for (mark, count) in self.given.remove(&node).unwrap_or_default() {
            self.add(&mark, node, count.wrapping_neg());
        }
        marks.iter().for_each(|(mark, count)| self.add(mark, node, *count));
        if !marks.is_empty() {
            self.given.insert(node, marks.to_vec());
        }
    }

    pub fn watch(&mut self, shape: ShapeId, demand: &Demand) {
        for rule in demand.neighbours() {
            let watches = self.watches.entry(rule.mark.clone()).or_default();
            match watches.iter_mut().find(|watch| watch.rule == *rule) {
                Some(watch) => watch.shapes.push(shape),
                None => {
                    watches.push(Watch {
                        rule: rule.clone(),
                        shapes: vec![shape],
                        bars: Vec::new(),
                    });
                    self.stale.insert(rule.mark.clone());
                }
            }
        }
    }

    pub fn unwatch(&mut self, shape: ShapeId, demand: &Demand) {
        for rule in demand.neighbours() {
            for watch in self.watches.get_mut(&rule.mark).into_iter().flatten() {
                watch.shapes.retain(|&other| other != shape);
                if watch.shapes.is_empty() {
                    self.stale.insert(rule.mark.clone());
                }
            }
        }
    }
}
