//! Turns each queue's policy into amounts.

use crate::state::*;
use crate::*;
use std::array::from_fn;
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// Amounts pass down the tree with this many extra bits, rounded up, and are rounded down once at
/// the end. So 30% of a third of 10 CPUs is exactly one.
const EXTRA_BITS: u32 = 36;

#[derive(Clone, Copy)]
struct Precise([u128; DIMENSIONS]);

impl Precise {
    fn of(amounts: &Resources) -> Self {
        Self(from_fn(|at| u128::from(amounts[Resource(at as u8)]) << EXTRA_BITS))
    }

    fn rounded(&self) -> Resources {
        Resources::from_fn(|at| (self.0[usize::from(at.0)] >> EXTRA_BITS) as u64)
    }

    fn min(&self, other: &Self) -> Self {
        Self(from_fn(|at| self.0[at].min(other.0[at])))
    }

    fn part(&self, part: u64, whole: u64) -> Self {
        Self(self.0.map(|amount| scale(amount, part.into(), whole.into())))
    }
}

/// `amount * part / whole`, rounded up, where `part` is at most `whole`.
fn scale(amount: u128, part: u128, whole: u128) -> u128 {
    if amount == 0 || whole == 0 {
        return 0;
    }
    // Ratios too wide to multiply lose their low bits, far below what is rounded away at the end.
    let shift = 65u32.saturating_sub(whole.leading_zeros());
    let (part, whole) = (part >> shift, whole >> shift);
    amount / whole * part + (amount % whole * part).div_ceil(whole)
}

impl Scheduler {
    /// Works out every capacity, max and limit again, after nodes or queues have changed.
    pub(crate) fn share_out(&mut self) {
        let mut refit: BTreeSet<_> = self.agenda.refit.drain(..).collect();
        let mut order = Vec::new();
        let mut stack = vec![(ROOT, Precise::of(&self.total), Precise::of(&self.total))];
        while let Some((id, mut capacity, above)) = stack.pop() {
            order.push(id);
            let max = self.fit_queue(id, above);
            // A max in amounts stays as the cluster grows, so it must hold the capacity down.
            if let Max::Amounts(_) = self.queues[id].policy.max {
                capacity = capacity.min(&max);
            }
            let (queue, rounded) = (&mut self.queues[id], capacity.rounded());
            // Usage with no capacity to measure it against is measured against the cluster.
            let committed = self.accounts[queue.account].committed();
            let follows_cluster = committed.present().any(|(at, _)| rounded[at] == 0);
            if std::mem::replace(&mut queue.capacity, rounded) != rounded || follows_cluster {
                refit.insert(id);
            }
            let children = self.queues[id].children.clone();
            let capacities = self.divide(&capacity, &children);
            self.seat(&children, &capacities);
            stack.extend(
                children
                    .into_iter()
                    .zip(capacities)
                    .map(|(child, capacity)| (child, capacity, max)),
            );
        }
        let refitted = order.iter().filter(|id| refit.contains(id));
        let members: Vec<_> =
            refitted.flat_map(|&id| self.queues[id].members.values().copied()).collect();
        members.iter().for_each(|&member| self.fit_member(member));
        for &id in &order {
            if self.queues[id].leaf {
                self.refresh_leaf(id);
            }
        }
        for member in members {
            self.refresh_account(member);
        }
        for &id in order.iter().rev() {
            self.refresh_account(self.queues[id].account);
        }
    }

    fn divide(&self, parent: &Precise, children: &[QueueId]) -> Vec<Precise> {
        let capacities = || children.iter().map(|&child| &self.queues[child].policy.capacity);
        let fixed = |capacity: &Capacity| match capacity {
            Capacity::Percent(part) => parent.part(part.0.min(Ppm::ONE.0), Ppm::ONE.0),
            Capacity::Amounts(amounts) => self.in_proportion(amounts, parent),
            Capacity::Weight(_) => Precise([0; DIMENSIONS]),
        };
        let weight = |capacity: &Capacity| {
            if let Capacity::Weight(weight) = capacity { Some(weight.0) } else { None }
        };
        let mut shares: Vec<_> = capacities().map(fixed).collect();
        let mut left = *parent;
        for at in 0..DIMENSIONS {
            let asked: u128 = shares.iter().map(|share| share.0[at]).sum();
            // Rounding up may add one to each share, which is neither a shortage nor taken from the weights.
            let taken = asked.saturating_sub(shares.len() as u128);
            if taken > parent.0[at] {
                shares
                    .iter_mut()
                    .for_each(|share| share.0[at] = scale(parent.0[at], share.0[at], asked) + 1);
            }
            left.0[at] = parent.0[at].saturating_sub(taken);
        }
        let weights = capacities().filter_map(weight).fold(0, u64::saturating_add);
        shares
            .iter()
            .zip(capacities())
            .map(|(&fixed, capacity)| {
                weight(capacity).map_or(fixed, |weight| left.part(weight, weights))
            })
            .collect()
    }

    fn in_proportion(&self, amounts: &Amounts, parent: &Precise) -> Precise {
        let whole = parent.rounded();
        let named = self.names().resolve(amounts, Resources::ZERO);
        let least = named
            .present()
            .filter(|&(at, _)| whole[at] > 0)
            .min_by_key(|&(at, amount)| fraction(amount, whole[at]));
        let mut share = least.map_or(Precise([0; DIMENSIONS]), |(at, amount)| {
            parent.part(amount.min(whole[at]), whole[at])
        });
        for at in amounts.iter().filter_map(|(name, _)| self.names().find_resource(name)) {
            share.0[usize::from(at.0)] = u128::from(named[at].min(1 << 60)) << EXTRA_BITS;
        }
        share
    }

    /// Between siblings that are level, the larger goes first, and then the earlier in the file.
    fn seat(&mut self, children: &[QueueId], capacities: &[Precise]) {
        let mut order: Vec<_> = (0..children.len()).collect();
        order.sort_by_cached_key(|&at| {
            let capacity = capacities[at].rounded();
            Reverse(self.dominant(|at| capacity[at], &self.total))
        });
        for (place, at) in order.into_iter().enumerate() {
            let queue = &mut self.queues[children[at]];
            let lateness = i16::MAX
                .abs_diff(queue.policy.priority.clamp(i16::MIN.into(), i16::MAX.into()) as i16);
            queue.seat =
                u128::from(lateness) << 110 | (place as u128) << 32 | u128::from(children[at].0);
        }
    }

    /// Sets the queue's max and limit, and returns the max that its children's refer to.
    fn fit_queue(&mut self, id: QueueId, above: Precise) -> Precise {
        let policy = self.queues[id].policy.clone();
        let (max, own) = match &policy.max {
            Max::Percent(part) if *part >= Ppm::ONE => (above, Resources::UNLIMITED),
            Max::Percent(part) => {
                let max = above.part(part.0, Ppm::ONE.0);
                (max, self.where_offered(max.rounded()))
            }
            Max::Amounts(amounts) => {
                let own =
                    self.names().resolve(amounts, Resources::UNLIMITED).min(&Resources::UNLIMITED);
                (above.min(&Precise::of(&own)), own)
            }
        };
        let inherited =
            self.queues[id].parent.is_some_and(|parent| self.queues[parent].counts_jobs);
        let queue = &mut self.queues[id];
        queue.max = max.rounded();
        queue.counts_jobs = inherited
            || policy.max_running_jobs.is_some()
            || policy.leaf && policy.max_running_jobs_per_user.is_some();
        let limit = Load::new(own, policy.max_running_jobs.unwrap_or(u32::MAX));
        let limited = policy.limits_queue() || queue.guarded;
        set_limit(&mut self.accounts[queue.account], limited.then_some(limit));
        max
    }

    /// A resource that no node has is a reason of its own, so no limit is set on it.
    fn where_offered(&self, limit: Resources) -> Resources {
        Resources::from_fn(
            |at| if self.total[at] > 0 { limit[at] } else { Resources::UNLIMITED[at] },
        )
    }

    /// The most that one user may have in a leaf with this policy and capacity.
    pub(crate) fn user_cap(
        &self,
        policy: &QueuePolicy,
        capacity: &Resources,
        user: &str,
    ) -> Option<Resources> {
        policy.caps_users().then(|| {
            let weight = user_weight(policy, user);
            let named = self.names().resolve(&policy.user_limit, Resources::UNLIMITED);
            let factor = policy.user_limit_factor.map(|factor| Ppm(factor.of(weight.0)));
            self.where_offered(Resources::from_fn(|at| {
                let most = Resources::UNLIMITED[at];
                let named = if named[at] < most { weight.of(named[at]) } else { most };
                factor.map_or(named, |factor| named.min(factor.of(capacity[at])))
            }))
        })
    }

    pub(crate) fn fit_member(&mut self, member: AccountId) {
        let level = self.accounts[member].level;
        let (queue, user) =
            (&self.queues[level.queue], level.user.map_or("", |user| self.names().user(user)));
        let limit = queue.policy.limits_users().then(|| Load {
            resources: self
                .user_cap(&queue.policy, &queue.capacity, user)
                .unwrap_or(Resources::UNLIMITED),
            jobs: queue.policy.max_running_jobs_per_user.unwrap_or(u32::MAX),
            ..Load::default()
        });
        let weight = user_weight(&queue.policy, user);
        let account = &mut self.accounts[member];
        if account.listed.is_some() {
            let active = &mut self.queues[level.queue].active_weight;
            *active = *active - account.weight.0 + weight.0;
        }
        account.weight = weight;
        set_limit(account, limit);
    }
}

fn user_weight(policy: &QueuePolicy, user: &str) -> Ppm {
    policy.user_weights.get(user).map_or(Ppm::ONE, |weight| Ppm(weight.0.clamp(1, 1 << 40)))
}

fn set_limit(account: &mut Account, max: Option<Load>) {
    match max {
        Some(max) => account.limit.get_or_insert_default().max = max,
        None => account.limit = None,
    }
}
