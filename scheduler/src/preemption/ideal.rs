//! Each queue's ideal share of one resource, by the rules of YARN's proportional policy, in integers.

use crate::Preemption;
use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

/// One queue's standing in one resource.
#[derive(Clone, Debug, Default)]
pub struct QueueLoad {
    /// Its parent's position in the list, which is before its own. The root is first and has none.
    pub parent: Option<usize>,
    pub priority: i32,
    pub preemptible: bool,
    pub guarantee: u64,
    pub max: u64,
    /// With what is reserved.
    pub used: u64,
    /// These two are read on leaves alone.
    pub pending: u64,
    pub reserved: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Share {
    pub ideal: u64,
    /// What it has beyond its ideal, as far as the cap per round allows.
    pub excess: u64,
    /// What one round should take from it.
    pub target: u64,
}

/// What a queue wants and may lose, with all below it.
#[derive(Clone, Default)]
struct Totals {
    children: Vec<usize>,
    pending: u64,
    unreserved_pending: u64,
    preemptable: u64,
    untouchable: u64,
}

/// One share for each queue, in the same order.
pub fn ideal_shares(queues: &[QueueLoad], cluster: u64, knobs: &Preemption) -> Vec<Share> {
    let totals = totals(queues);
    let mut shares = vec![Share::default(); queues.len()];
    if let Some(root) = queues.first() {
        shares[0].ideal = root.guarantee;
    }
    let budget = knobs.max_per_round.of(cluster);
    for (parent, Totals { children, .. }) in
        totals.iter().enumerate().filter(|(_, totals)| !totals.children.is_empty())
    {
        let (guaranteed, others): (Vec<_>, Vec<_>) =
            children.iter().partition(|&&child| queues[child].guarantee > 0);
        let mut division = Division {
            queues,
            totals: &totals,
            pool: shares[parent].ideal.into(),
            shares: &mut shares,
        };
        division.among(&guaranteed, |queue| queue.guarantee);
        if division.pool > 0 {
            division.among(&others, |_| 1);
        }
        let over: u64 = children
            .iter()
            .map(|&child| queues[child].used.saturating_sub(shares[child].ideal))
            .sum();
        for &child in children {
            let (queue, share) = (&queues[child], &mut shares[child]);
            let kept = share
                .ideal
                .max(queue.used.saturating_add(totals[child].pending).min(queue.guarantee));
            share.excess = queue.used.saturating_sub(kept);
            if over > budget {
                share.excess =
                    (u128::from(share.excess) * u128::from(budget) / u128::from(over)) as u64;
            }
            if totals[child].children.is_empty()
                && queue.preemptible
                && queue.used > queue.guarantee + knobs.dead_zone.of(queue.guarantee)
            {
                share.target =
                    rounded(share.excess, knobs.termination_factor.0, crate::Ppm::ONE.0.into());
            }
        }
    }
    shares
}

fn rounded(amount: u64, part: u64, whole: u128) -> u64 {
    ((u128::from(amount) * u128::from(part) + whole / 2) / whole) as u64
}

fn totals(queues: &[QueueLoad]) -> Vec<Totals> {
    let mut all = vec![Totals::default(); queues.len()];
    for (at, queue) in queues.iter().enumerate().rev() {
        let own = &mut all[at];
        let extra = queue.used.saturating_sub(queue.guarantee);
        if own.children.is_empty() {
            (own.pending, own.unreserved_pending) =
                (queue.pending, queue.pending.saturating_sub(queue.reserved));
            own.preemptable = if queue.preemptible { extra } else { 0 };
        }
        own.preemptable = own.preemptable.min(extra);
        own.untouchable = extra - own.preemptable;
        let (pending, unreserved_pending, preemptable) =
            (own.pending, own.unreserved_pending, own.preemptable);
        if let Some(parent) = queue.parent.and_then(|parent| all.get_mut(parent)) {
            parent.children.push(at);
            parent.pending = parent.pending.saturating_add(pending);
            parent.unreserved_pending =
                parent.unreserved_pending.saturating_add(unreserved_pending);
            parent.preemptable += preemptable;
        }
    }
    all
}

/// A parent's ideal, being handed to its children.
struct Division<'a> {
    queues: &'a [QueueLoad],
    totals: &'a [Totals],
    shares: &'a mut [Share],
    pool: i128,
}

/// How well a queue is served so far; the least is offered more first.
struct Service {
    ideal: u64,
    weight: u64,
    priority: i32,
}

impl Ord for Service {
    fn cmp(&self, other: &Self) -> Ordering {
        let band = |service: &Self| (service.ideal >= service.weight, Reverse(service.priority));
        let cross = |a: &Self, b: &Self| u128::from(a.ideal) * u128::from(b.weight);
        band(self).cmp(&band(other)).then_with(|| cross(self, other).cmp(&cross(other, self)))
    }
}

impl PartialOrd for Service {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Service {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Service {}

impl Division<'_> {
    fn among(&mut self, children: &[usize], weight: impl Fn(&QueueLoad) -> u64) {
        let queues = self.queues;
        let entry = |child: usize, ideal| {
            Reverse((
                Service { ideal, weight: weight(&queues[child]), priority: queues[child].priority },
                child,
            ))
        };
        let (mut wanting, mut weights) = (BinaryHeap::new(), 0);
        for &child in children {
            let queue = &queues[child];
            let ideal = queue.used.min(queue.guarantee) + self.totals[child].untouchable;
            self.shares[child].ideal = ideal;
            self.pool -= i128::from(ideal);
            if ideal < queue.used.saturating_add(self.totals[child].pending) {
                wanting.push(entry(child, ideal));
                weights += u128::from(weight(queue));
            }
        }
        let mut tied = Vec::new();
        while self.pool > 0
            && let Some(Reverse((least, first))) = wanting.pop()
        {
            tied.push(first);
            while wanting.peek().is_some_and(|next| next.0.0 == least) {
                tied.extend(wanting.pop().map(|next| next.0.1));
            }
            let (pool, all_weights) = (self.pool as u64, weights);
            for child in tied.drain(..) {
                let offer =
                    rounded(pool, weight(&queues[child]), all_weights).min(self.pool as u64);
                match offer.min(self.appetite(child)) {
                    0 => weights -= u128::from(weight(&queues[child])),
                    accepted => {
                        self.shares[child].ideal += accepted;
                        self.pool -= i128::from(accepted);
                        wanting.push(entry(child, self.shares[child].ideal));
                    }
                }
            }
        }
    }

    /// How much more a child will accept. No leaf preempts in order to grow past its guarantee.
    fn appetite(&self, child: usize) -> u64 {
        let (queue, totals) = (&self.queues[child], &self.totals[child]);
        let ceiling =
            if totals.children.is_empty() { queue.guarantee.max(queue.used) } else { u64::MAX };
        let wanted = queue.used.saturating_add(totals.unreserved_pending);
        wanted.min(queue.max).min(ceiling).saturating_sub(self.shares[child].ideal)
    }
}
