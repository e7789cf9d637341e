use super::lack::Waiter;
use super::pool::{Plan, Pool};
use super::victims::{Victim, cost};
use crate::check::lack_of;
use crate::index::{Mask, Sight};
use crate::state::*;
use crate::*;

/// How much one round may still take, where the settings slow preemption down.
struct Pace {
    left: Option<Resources>,
    spent: bool,
}

impl Scheduler {
    /// One round.
    pub(crate) fn preempt(&mut self) {
        let knobs = &self.policy.preemption;
        if !knobs.acts() {
            return;
        }
        self.break_hopeless_promises();
        if self.preempt_among_queues() {
            self.preempt_among_users();
        }
    }

    /// Serves the tasks that are within their leaf's capacity, the leaf furthest below it first.
    /// Returns whether the round may take more.
    fn preempt_among_queues(&mut self) -> bool {
        let short = |(id, queue): (QueueId, &Queue)| {
            let account = &self.accounts[queue.account];
            let usage = self.dominant(|at| account.committed_of(at), &queue.capacity);
            (queue.leaf
                && !account.line.is_empty()
                && self.shapes.mask_fitting(&self.unclaimed(id, true)) != 0)
                .then_some((usage, id))
        };
        let mut leaves: Vec<_> = self.queues.iter().filter_map(short).collect();
        let Some(mut pool) = (!leaves.is_empty()).then(|| Pool::new(self)).flatten() else {
            return true;
        };
        leaves.sort_unstable();
        for share in self.shares_by(Account::staying) {
            pool.targets[share.queue.index()] = share.target;
        }
        let knobs = &self.policy.preemption;
        let slowed = knobs.max_per_round < Ppm::ONE || knobs.termination_factor < Ppm::ONE;
        let left =
            slowed.then(|| pool.targets.iter().fold(Resources::ZERO, |sum, target| sum + target));
        let mut pace = Pace { left, spent: false };
        for (_, leaf) in leaves {
            self.serve(leaf, &mut pool, &mut pace);
        }
        !pace.spent
    }

    /// What is left of a leaf's capacity. Its reservation counts for what it holds, except to its own task.
    pub(crate) fn unclaimed(&self, leaf: QueueId, holder: bool) -> Resources {
        let queue = &self.queues[leaf];
        let account = &self.accounts[queue.account];
        let mut taken = account.staying() + &account.claimed.resources;
        if let Some(held) = &queue.reservation {
            taken -= &held.need.resources;
            if !holder {
                taken += &self.held_for(held);
            }
        }
        queue.capacity.less(&taken)
    }

    fn serve(&mut self, leaf: QueueId, pool: &mut Pool, pace: &mut Pace) {
        if let Some(held) = self.reservation(leaf).filter(|_| !pace.spent) {
            self.serve_task(held.job, held.group, pool, pace);
        }
        // For each class, the first rank that may lack a promise; `None` once it cannot be helped.
        let mut cursors: Map<ClassId, Option<Rank>> = Map::default();
        while !pace.spent {
            let within: Mask = self.shapes.mask_fitting(&self.unclaimed(leaf, false));
            let mut unserved = |this: &mut Self, class: ClassId| {
                let cursor = cursors.entry(class).or_insert(Some(Rank(0)));
                let found = this.classes[class]
                    .waiting((*cursor)?)
                    .find(|&(rank, job)| this.jobs[job].progress(rank.group()).lacks_promise());
                *cursor = found.map(|(rank, _)| rank);
                found.map(|(rank, job)| (job, rank.group()))
            };
            let wanted = Sight { entitled: within, ..Sight::NONE };
            let Some((class, (job, group))) = self.first_class(leaf, &wanted, &mut unserved) else {
                return;
            };
            if !self.serve_task(job, group, pool, pace) {
                cursors.insert(class, None);
            }
        }
    }

    /// The waiter that a ready group stands for, if its task leaves the leaf within its capacity.
    pub(crate) fn waiter(&self, slot: JobSlot, group: u16) -> Option<Waiter> {
        let waiter = self.any_waiter(slot, group)?;
        let request = &self.shapes.demands[waiter.shape].request;
        request.fits_in(&self.unclaimed(waiter.leaf, waiter.holder)).then_some(waiter)
    }

    /// The same, wherever that leaves the leaf, unless the task may not borrow.
    pub(super) fn any_waiter(&self, slot: JobSlot, group: u16) -> Option<Waiter> {
        let job = &self.jobs[slot];
        let (leaf, holder) = (job.spec.queue, self.holds_reservation(slot, group));
        let shape = self.classes[job.progress(group).seat?.class].key.shape;
        let need = Load::of(&self.shapes.demands[shape]);
        if !holder
            && need.leader
            && self.limited(job.member).any(|id| self.is_leader_too_many(id, &need))
        {
            return None;
        }
        let entitled = self.is_entitled(leaf, &need.resources);
        let waiter =
            Waiter { leaf, member: job.member, shape, holder, entitled, among_users: false };
        (entitled || holder || !job.spec.terms().no_borrow).then_some(waiter)
    }

    fn serve_task(&mut self, slot: JobSlot, group: u16, pool: &mut Pool, pace: &mut Pace) -> bool {
        let Some(waiter) =
            self.waiter(slot, group).filter(|_| self.jobs[slot].progress(group).lacks_promise())
        else {
            return false;
        };
        let Some(plans) = pool.plans(self, &waiter, slot, group) else { return false };
        for (group, plan) in &plans {
            self.carry_out(plan, &waiter, slot, *group);
            pool.take(self, plan);
            if let Some(left) = &mut pace.left {
                for victim in &plan.victims {
                    *left = left.less(&victim.request);
                    pace.spent |= left[victim.resource] == 0;
                }
            }
        }
        true
    }

    pub(super) fn carry_out(&mut self, plan: &Plan, waiter: &Waiter, slot: JobSlot, group: u16) {
        if waiter.holder {
            self.unreserve(waiter.leaf, Release::Reclaiming);
        }
        let job = &self.jobs[slot];
        let (id, owner, request) = (job.id, job.owner(), job.group(group).request);
        self.emit(Event::Promised {
            job: id,
            group,
            owner,
            node: plan.node,
            request,
            victims: cost(&plan.victims).1,
        });
        for &Victim { task: victim, resource, .. } in &plan.victims {
            let (task, member) = (victim.id(self), victim.member(self));
            let standing = |member: AccountId| {
                let queue = &self.queues[self.accounts[member].level.queue];
                let (account, due) = match waiter.among_users {
                    true => (member, self.user_share(member)),
                    false => (queue.account, queue.capacity),
                };
                (self.accounts[account].staying()[resource], due[resource])
            };
            let ((victim_used, victim_capacity), (waiter_used, waiter_capacity)) =
                (standing(member), standing(waiter.member));
            let grace = self.grace(task.job).unwrap_or(self.policy.preemption.grace);
            let users = self.accounts[member].level.user.filter(|_| waiter.among_users);
            let reclaim = Reclaim {
                for_job: id,
                for_queue: owner.queue,
                victim_queue: victim.queue,
                resource,
                victim_used,
                victim_capacity,
                waiter_used,
                waiter_capacity,
                grace,
                users: users.map(|victim| (victim, owner.user)),
            };
            for task in victim.company(self) {
                let cause = StopCause::Preempted(Box::new(reclaim.clone()));
                self.emit(self.stopping(task.id(self), cause));
            }
        }
    }

    /// Lets go of promises that will not be met even when every stopping task has gone.
    pub(crate) fn break_hopeless_promises(&mut self) {
        if !self.shapes.gangs.is_empty() {
            self.break_hopeless_gang_promises();
        }
        for id in self.promised_nodes.clone() {
            while let Some(promise) =
                self.node(id).promises.iter().rfind(|promise| !self.will_be_met(id, promise))
            {
                let job = &self.jobs[promise.job];
                self.emit(Event::PromiseBroken {
                    job: job.id,
                    group: promise.group,
                    owner: job.owner(),
                    node: id,
                });
            }
        }
    }

    fn will_be_met(&self, id: NodeId, promise: &Promise) -> bool {
        let (node, job, need) = (self.node(id), &self.jobs[promise.job], &promise.need.resources);
        let met = |seat: Seat| {
            node.matches(self.demand_of(seat.class))
                && node.keeps(need)
                && self.limits_will_allow(job, need, seat)
        };
        job.gang_seat().is_some() || job.progress(promise.group).seat.is_some_and(met)
    }

    /// Once every stopping task has gone.
    pub(super) fn limits_will_allow(&self, job: &Job, need: &Resources, seat: Seat) -> bool {
        self.limited(job.member).all(|id| {
            let (account, max) = (&self.accounts[id], &self.limit(id).max);
            lack_of(need, &account.staying(), &max.resources).is_zero()
                && (!seat.opens_job || account.used.jobs < max.jobs)
        })
    }
}

impl Progress {
    pub(super) fn lacks_promise(&self) -> bool {
        self.seat.is_some_and(|seat| seat.tasks as usize > self.promised.len())
    }
}
