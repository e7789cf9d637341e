//! Goes through the tasks that one waiter may end, cheapest first, and looks at no others.

use super::candidate::Candidate;
use super::lack::Waiter;
use crate::*;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The tasks of one leaf that may lose some.
pub(super) struct Stock {
    /// Cheapest first, once a hunt has needed them.
    tasks: Vec<Candidate>,
    sorted: bool,
    /// How many at the front have been told to stop.
    passed: usize,
}

impl Stock {
    pub fn new(tasks: Vec<Candidate>) -> Self {
        Self { tasks, sorted: false, passed: 0 }
    }

    pub fn rest(&self) -> &[Candidate] {
        &self.tasks[self.passed..]
    }

    pub fn pass_stopping(&mut self, scheduler: &Scheduler) {
        self.passed +=
            self.rest().iter().take_while(|task| task.resident(scheduler).stopping).count();
    }
}

/// A leaf's next task. Leaves that have more than their ideal come first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Front {
    within_ideal: bool,
    task: Candidate,
    position: usize,
}

pub(super) struct Hunt {
    pub waiter: Waiter,
    /// Sorted.
    leaves: Vec<QueueId>,
    fronts: BinaryHeap<Reverse<Front>>,
    /// Taken from the fronts, and not yet found useless. Each task of the waiter tries them again.
    drawn: Vec<Candidate>,
    ruled_out: Set<NodeId>,
}

impl Hunt {
    pub fn new(
        scheduler: &Scheduler,
        waiter: Waiter,
        stocks: &mut [Stock],
        targets: &[Resources],
    ) -> Self {
        let mut leaves = scheduler.borrowers_from(&waiter);
        leaves.retain(|leaf| !stocks[leaf.index()].rest().is_empty());
        leaves.sort_unstable();
        let front = |leaf: &QueueId| {
            let stock = &mut stocks[leaf.index()];
            if !std::mem::replace(&mut stock.sorted, true) {
                stock.tasks.sort_unstable();
            }
            let within_ideal = targets[leaf.index()].is_zero();
            Reverse(Front { within_ideal, task: stock.rest()[0], position: stock.passed })
        };
        let fronts = leaves.iter().map(front).collect();
        Self { waiter, leaves, fronts, drawn: Vec::new(), ruled_out: Set::default() }
    }

    pub fn leaves(&self) -> impl Iterator<Item = QueueId> + '_ {
        self.leaves.iter().copied()
    }

    pub fn covers(&self, leaf: QueueId) -> bool {
        self.leaves.binary_search(&leaf).is_ok()
    }

    pub fn rule_out(&mut self, node: NodeId) {
        self.ruled_out.insert(node);
    }

    /// The next task that is still worth a look. `position` starts at 0 for each search.
    pub fn next(
        &mut self,
        position: &mut usize,
        scheduler: &Scheduler,
        stocks: &[Stock],
        targets: &[Resources],
    ) -> Option<Candidate> {
        // The last one given is looked at again, since its node may have been ruled out.
        if let Some(last) =
            position.checked_sub(1).filter(|&last| self.is_useless(&self.drawn[last], scheduler))
        {
            self.drawn.remove(last);
            *position = last;
        }
        loop {
            if *position == self.drawn.len() {
                let task = self.draw(scheduler, stocks, targets)?;
                self.drawn.push(task);
            }
            let task = self.drawn[*position];
            if !self.is_useless(&task, scheduler) {
                *position += 1;
                return Some(task);
            }
            self.drawn.remove(*position);
        }
    }

    fn is_useless(&self, task: &Candidate, scheduler: &Scheduler) -> bool {
        self.ruled_out.contains(&task.node) || task.resident(scheduler).stopping
    }

    fn draw(
        &mut self,
        scheduler: &Scheduler,
        stocks: &[Stock],
        targets: &[Resources],
    ) -> Option<Candidate> {
        let request = scheduler.shapes.demands[self.waiter.shape].request;
        loop {
            let Reverse(front) = self.fronts.pop()?;
            let leaf = front.task.queue;
            if scheduler.over_in(leaf, &self.waiter, request, &[]).is_none() {
                continue;
            }
            if !front.within_ideal && targets[leaf.index()].is_zero() {
                self.fronts.push(Reverse(Front { within_ideal: true, ..front }));
                continue;
            }
            let position = front.position + 1;
            if let Some(&task) = stocks[leaf.index()].tasks.get(position) {
                self.fronts.push(Reverse(Front { task, position, ..front }));
            }
            return Some(front.task);
        }
    }
}

impl Scheduler {
    /// The leaves that [`Self::over_in`] would name for the waiter's request, found from above.
    fn borrowers_from(&self, waiter: &Waiter) -> Vec<QueueId> {
        let request = self.shapes.demands[waiter.shape].request;
        let (mut leaves, mut stack) = (Vec::new(), vec![(state::ROOT, request)]);
        while let Some((id, wanted)) = stack.pop() {
            for &child in self.queues[id].children.iter().filter(|&&child| child != waiter.leaf) {
                let queue = &self.queues[child];
                let shared = self.is_below(waiter.member, queue.account);
                let over = if shared { wanted } else { wanted.min(&self.borrowed(child)) };
                match queue.leaf {
                    _ if over.is_zero() => {}
                    true => leaves.push(child),
                    false => stack.push((child, over)),
                }
            }
        }
        leaves
    }
}
