//! Rules about what else runs around a node. Each is worked out for all nodes when its mark has
//! changed and noted on those that it bars, so that matching a node stays a look at that node.

use crate::state::*;
use crate::*;
use std::collections::BTreeMap;

impl Scheduler {
    /// Whether the rule bars each node. `more` is added to the marks that are there.
    pub(crate) fn bars(&self, rule: &Neighbours, more: &[(NodeId, i32)]) -> Vec<bool> {
        let counts_here = |node: &Node| {
            node.present
                && match &rule.wanted {
                    Wanted::Even { among, .. } => among.allow(&node.labels),
                    _ => true,
                }
        };
        let mut domains: Map<&str, usize> = Map::default();
        let domain_of: Vec<_> = (self.nodes.iter().enumerate())
            .map(|(at, node)| match &rule.around {
                _ if !counts_here(node) => None,
                Around::Node => Some(at),
                Around::Cluster => Some(0),
                Around::Label(key) => Some(*domains.entry(node.labels.get(key)?).or_insert(at)),
            })
            .collect();
        let mut found = vec![0i64; self.nodes.len()];
        let mut counts = self.marks.counts.get(&rule.mark).cloned().unwrap_or_default();
        for &(id, more) in more {
            let count = counts.entry(id).or_default();
            *count = count.saturating_add(more);
        }
        for (id, count) in counts {
            if let Some(domain) = domain_of[id.index()] {
                found[domain] += i64::from(count.max(0));
            }
        }
        let nowhere = found.iter().all(|&count| count == 0);
        let fewest = domain_of.iter().flatten().map(|&domain| found[domain]).min().unwrap_or(0);
        let allows = |node: &Node, around: Option<i64>| match (&rule.wanted, around) {
            (Wanted::None, _) => around.is_none_or(|count| count == 0),
            (Wanted::AtMost { label, own }, _) => {
                let most = node.labels.get(label).and_then(|most| most.parse::<i64>().ok());
                most.is_none_or(|most| around.unwrap_or(0) + i64::from(*own) <= most)
            }
            (_, None) => false,
            (Wanted::Some { or_first }, Some(count)) => count > 0 || *or_first && nowhere,
            (&Wanted::Even { skew, own, min_domains, .. }, Some(count)) => {
                let fewest = if domains.len() < min_domains as usize { 0 } else { fewest };
                count + i64::from(own) - fewest <= skew.into()
            }
        };
        let nodes = self.nodes.iter().zip(&domain_of);
        nodes.map(|(node, domain)| !allows(node, domain.map(|domain| found[domain]))).collect()
    }

    /// Brings the nodes up to date with the marks. Returns whether any waiting task is affected.
    #[cold]
    pub(crate) fn follow_marks(&mut self) -> bool {
        let mut affected = false;
        while let Some(mark) = self.marks.stale.pop_first() {
            let mut watches = self.marks.watches.remove(&mark).unwrap_or_default();
            for Watch { rule, shapes, bars } in &mut watches {
                let new = if shapes.is_empty() { Vec::new() } else { self.bars(rule, &[]) };
                if self.note_bars(rule, bars, &new) {
                    shapes.iter().for_each(|&shape| self.rooms.doubt(shape));
                    affected |= !shapes.is_empty();
                }
                *bars = new;
            }
            watches.retain(|watch| !watch.shapes.is_empty());
            if !watches.is_empty() {
                self.marks.watches.insert(mark, watches);
            }
        }
        if affected {
            self.agenda.backfill_scopes.push(Scope::Queue(ROOT, index::Mask::MAX));
        }
        affected
    }

    /// After nodes have come, gone, or changed their size or labels.
    pub(crate) fn doubt_neighbours(&mut self) {
        for (mark, watches) in &self.marks.watches {
            self.marks.stale.insert(mark.clone());
            watches.iter().flat_map(|it| &it.shapes).for_each(|&shape| self.rooms.doubt(shape));
        }
    }

    /// Returns whether they differ.
    fn note_bars(&mut self, rule: &std::sync::Arc<Neighbours>, old: &[bool], new: &[bool]) -> bool {
        let mut differ = false;
        for (at, node) in self.nodes.iter_mut().enumerate() {
            let barred = new.get(at) == Some(&true);
            if barred != (old.get(at) == Some(&true)) {
                differ |= if barred {
                    node.barred.insert(rule.clone())
                } else {
                    node.barred.remove(rule)
                };
            }
        }
        differ
    }

    /// For a task that starts (1) or ends (-1).
    #[inline]
    pub(crate) fn count_marks(&mut self, slot: JobSlot, group: u16, node: NodeId, more: i32) {
        if let Some(constraints) = &self.jobs[slot].group(group).selector {
            constraints.marks.iter().for_each(|mark| self.marks.add(mark, node, more));
        }
    }

    /// Whether only its neighbours keep a task off some node that would hold it.
    pub(crate) fn is_crowded_out(&self, demand: &Demand) -> bool {
        let crowded = |node: &Node| node.barring(demand).is_some() && node.would_suit(demand);
        !demand.neighbours().is_empty() && self.nodes.iter().any(crowded)
    }

    /// For a demand that suits none of `nodes`, unless size or a plain label says it all.
    pub(crate) fn exclusion(&self, nodes: &[Node], demand: &Demand) -> Option<Reason> {
        let constraints = demand.selector.as_deref()?;
        let (mut mismatches, mut others) = (BTreeMap::new(), BTreeMap::new());
        let mut crowded = false;
        for node in nodes.iter().filter(|node| node.present) {
            let count: &mut u32 = if let Some(mismatch) = constraints.mismatch(&node.labels) {
                mismatches.entry(mismatch).or_default()
            } else if let Some(resource) = demand.request.scarcest_in(&node.total) {
                others.entry(Err(self.names().resource(resource))).or_default()
            } else if let Some(rule) = node.barring(demand) {
                crowded = true;
                others.entry(Ok(&rule.what)).or_default()
            } else {
                continue;
            };
            *count += 1;
        }
        let plain = mismatches.keys().all(|mismatch| matches!(mismatch, Mismatch::Label(..)));
        (crowded || !plain).then_some(())?;
        let others = others.into_iter().map(|(cause, count)| {
            (cause.cloned().unwrap_or_else(|name| format!("too little {name}").into()), count)
        });
        let mismatches = mismatches.into_iter().map(|(mismatch, count)| (mismatch.what(), count));
        let mut causes: Vec<_> = mismatches.chain(others).collect();
        causes.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        Some(Reason::Excluded { causes, crowded })
    }

    /// Whether a task that was placed could still start there under these constraints, whose marks
    /// must all be on its node. An even spread is not checked, since later starts have moved it.
    pub fn still_suits(&self, task: TaskId, constraints: &Constraints) -> bool {
        let Some(id) = self.run(task).map(|run| run.node) else { return false };
        let node = self.node(id);
        let request = &self.jobs[self.slots[&task.job]].group(task.group).request;
        let holds = |rule: &Neighbours| {
            let own = constraints.marks.iter().filter(|&mark| *mark == rule.mark).count() as i32;
            match rule.wanted {
                Wanted::Even { .. } | Wanted::Some { or_first: true } => true,
                _ => !self.bars(rule, &[(id, -own)])[id.index()],
            }
        };
        node.present
            && request.present().all(|(at, _)| node.used[at] <= node.total[at])
            && constraints.allow(&node.labels)
            && constraints.neighbours.iter().all(|rule| holds(rule))
    }

    pub(crate) fn audit_marks(&self) -> Result<(), String> {
        let mut marks = Marks::default();
        self.marks.given.iter().for_each(|(&node, given)| marks.give(node, given));
        for (_, job) in self.jobs.iter() {
            for (task, run) in job.runs() {
                let carried = job.group(task.group).selector.iter().flat_map(|it| &it.marks);
                carried.for_each(|mark| marks.add(mark, run.node, 1));
            }
        }
        let noted = |rule: &std::sync::Arc<Neighbours>| {
            let has = |node: &Node| node.barred.contains(rule);
            self.nodes.iter().map(has).eq(self.bars(rule, &[]))
        };
        let mut rules = self.shapes.demands.iter().flat_map(|(_, demand)| demand.neighbours());
        let sound = marks.counts == self.marks.counts && rules.all(noted);
        sound.then_some(()).ok_or("the marks on the nodes do not add up".into())
    }
}
