//! Each queue's ideal share of one resource, by the rules of YARN's proportional policy, in integers.
//!
//! YARN makes ever smaller offers to whichever child is served least, which would take thousands of
//! steps in bytes. The offers converge on one level of service, so that level is solved for instead.

use crate::{Ppm, Preemption};
use std::cmp::Reverse;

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
        let pool = shares[parent].ideal;
        Division { queues, totals: &totals, shares: &mut shares, pool }.among(children);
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
                share.target = nearest(knobs.termination_factor, share.excess);
            }
        }
    }
    shares
}

fn nearest(part: Ppm, amount: u64) -> u64 {
    let whole = u128::from(Ppm::ONE.0);
    ((u128::from(amount) * u128::from(part.0) + whole / 2) / whole) as u64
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
    pool: u64,
}

/// What a child would take. Its level of service rises from `from / weight` to `to / weight`.
struct Claim {
    child: usize,
    from: u64,
    to: u64,
    weight: u64,
}

impl Division<'_> {
    fn among(&mut self, children: &[usize]) {
        let queues = self.queues;
        let mut children = children.to_vec();
        children.sort_by_key(|&child| (Reverse(queues[child].priority), child));
        let (guaranteed, others): (Vec<_>, Vec<_>) =
            children.iter().partition(|&&child| queues[child].guarantee > 0);
        self.keep_what_is_held(&guaranteed);
        self.by_priority(&guaranteed, |child, ideal, ceiling| {
            let weight = queues[child].guarantee;
            Claim { child, from: ideal, to: ceiling.min(weight), weight }
        });
        self.by_priority(&guaranteed, |child, ideal, ceiling| Claim {
            child,
            from: ideal,
            to: ceiling,
            weight: queues[child].guarantee,
        });
        if self.pool > 0 {
            self.keep_what_is_held(&others);
            self.by_priority(&others, |child, ideal, ceiling| Claim {
                child,
                from: 0,
                to: ceiling.saturating_sub(ideal),
                weight: 1,
            });
        }
    }

    /// Starts each child at the part of its usage that cannot be taken.
    fn keep_what_is_held(&mut self, children: &[usize]) {
        for &child in children {
            let queue = &self.queues[child];
            let held = queue.used.min(queue.guarantee) + self.totals[child].untouchable;
            self.shares[child].ideal = held;
            self.pool = self.pool.saturating_sub(held);
        }
    }

    /// Serves the children of each priority in turn. They come sorted, the highest first.
    fn by_priority(&mut self, children: &[usize], claim: impl Fn(usize, u64, u64) -> Claim) {
        let queues = self.queues;
        for peers in children.chunk_by(|&a, &b| queues[a].priority == queues[b].priority) {
            let claims = peers
                .iter()
                .map(|&child| claim(child, self.shares[child].ideal, self.ceiling(child)))
                .filter(|claim| claim.from < claim.to);
            self.serve(&claims.collect::<Vec<_>>());
        }
    }

    /// The most that a child will accept. No leaf preempts in order to grow past its guarantee.
    fn ceiling(&self, child: usize) -> u64 {
        let (queue, totals) = (&self.queues[child], &self.totals[child]);
        let wanted = queue.used.saturating_add(totals.unreserved_pending).min(queue.max);
        if totals.children.is_empty() {
            wanted.min(queue.guarantee.max(queue.used))
        } else {
            wanted
        }
    }

    /// Raises the least served claims together, until the pool is spent or all are met.
    fn serve(&mut self, claims: &[Claim]) {
        let level = Level::reached(claims, self.pool);
        // Rounding a running total hands out every unit once.
        let (mut weight_so_far, mut amount_so_far) = (0, 0);
        for (claim, progress) in claims.iter().zip(level.progress) {
            let reached = match progress {
                Progress::Untouched => claim.from,
                Progress::Met => claim.to,
                Progress::Rising => {
                    weight_so_far += u128::from(claim.weight);
                    let total = level.amount * weight_so_far / level.weight;
                    (total - std::mem::replace(&mut amount_so_far, total)) as u64
                }
            };
            self.shares[claim.child].ideal += reached - claim.from;
            self.pool -= reached - claim.from;
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Untouched,
    Rising,
    Met,
}

/// The level of service at which a pool runs out: the rising claims hold `amount` for `weight`.
struct Level {
    amount: u128,
    weight: u128,
    /// One for each claim.
    progress: Vec<Progress>,
}

impl Level {
    fn reached(claims: &[Claim], pool: u64) -> Self {
        let asked: u128 = claims.iter().map(|claim| u128::from(claim.to - claim.from)).sum();
        let all_met = asked <= pool.into();
        let start = if all_met { Progress::Met } else { Progress::Untouched };
        let mut level =
            Self { amount: pool.into(), weight: 0, progress: vec![start; claims.len()] };
        if all_met || pool == 0 {
            return level;
        }
        let ends = |(at, claim): (usize, &Claim)| {
            [claim.from, claim.to].map(|amount| (amount, claim.weight, at))
        };
        let mut marks: Vec<_> = claims.iter().enumerate().flat_map(ends).collect();
        let product = |a: u64, b: u64| u128::from(a) * u128::from(b);
        marks.sort_unstable_by(|a, b| product(a.0, b.1).cmp(&product(b.0, a.1)));
        for (amount, weight, at) in marks {
            let (amount, weight) = (u128::from(amount), u128::from(weight));
            if amount * level.weight > level.amount * weight {
                break;
            }
            if level.progress[at] == Progress::Untouched {
                level.progress[at] = Progress::Rising;
                (level.amount, level.weight) = (level.amount + amount, level.weight + weight);
            } else {
                level.progress[at] = Progress::Met;
                (level.amount, level.weight) = (level.amount - amount, level.weight - weight);
            }
        }
        level
    }
}
