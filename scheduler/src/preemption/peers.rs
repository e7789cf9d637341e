//! Preemption between the users of one leaf.

use super::candidate::Candidate;
use super::lack::Waiter;
use super::pool::{Cheapest, Plan, Plans};
use super::victims::{Clearing, Victim};
use crate::state::*;
use crate::*;

/// One leaf's tasks that may be ended, by node. The cheapest come first, and so do their nodes.
type Exposed = Vec<Vec<Candidate>>;

impl Scheduler {
    /// Serves the tasks that would leave their user within their share, in each leaf's order.
    pub(super) fn preempt_among_users(&mut self) {
        let contested = self.queues.iter().filter(|(_, queue)| {
            let waits = !self.accounts[queue.account].line.is_empty();
            queue.policy.user_preemption
                && queue.policy.preemptible
                && queue.members.len() > 1
                && waits
        });
        let mut exposed: std::collections::BTreeMap<_, _> =
            contested.map(|(id, _)| (id, Exposed::new())).collect();
        if exposed.is_empty() {
            return;
        }
        for (id, node) in (0..).map(NodeId).zip(&self.nodes) {
            for (place, resident) in node.residents.iter().filter(|(_, task)| task.is_exposed()) {
                let Some(nodes) = exposed.get_mut(&resident.queue) else { continue };
                let task = Candidate::new(id, place, resident);
                match nodes.last_mut().filter(|tasks| tasks[0].node == id) {
                    Some(tasks) => tasks.push(task),
                    None => nodes.push(vec![task]),
                }
            }
        }
        for (leaf, mut nodes) in exposed {
            nodes.iter_mut().for_each(|tasks| tasks.sort_unstable());
            nodes.sort_unstable_by_key(|tasks| tasks[0]);
            self.sort_members(leaf);
            let members = self.accounts[self.queues[leaf].account].line.iter();
            let classes =
                members.flat_map(|member| self.accounts[AccountId(member.id)].line.iter());
            for class in classes.map(|class| ClassId(class.id)).collect::<Vec<_>>() {
                self.serve_class(class, &mut nodes);
            }
        }
    }

    fn serve_class(&mut self, class: ClassId, exposed: &mut Exposed) {
        let mut from = Rank(0);
        loop {
            let unserved = |&(rank, job): &(Rank, JobSlot)| {
                self.jobs[job].progress(rank.group()).lacks_promise()
            };
            // A gang that loses its tasks leaves its class.
            let first =
                self.classes.get(class).and_then(|class| class.waiting(from).find(unserved));
            let Some((rank, job)) = first else {
                return;
            };
            let Some(waiter) = self.waiter_within_share(job, rank.group()) else { return };
            // With no victim, room is coming by itself and goes by the order of service.
            let mut plans =
                self.plans_among_users(&waiter, job, rank.group(), exposed).unwrap_or_default();
            if plans.iter().all(|(_, plan)| plan.victims.is_empty()) {
                return;
            }
            plans.iter().for_each(|(group, plan)| self.carry_out(plan, &waiter, job, *group));
            let only = plans.pop().filter(|(_, plan)| {
                plans.is_empty() && plan.victims.iter().all(|it| it.tasks == 1)
            });
            exposed.retain_mut(|tasks| {
                if only.as_ref().is_none_or(|(_, plan)| tasks[0].node == plan.node) {
                    tasks.retain(|task| task.resident(self).is_exposed());
                }
                !tasks.is_empty()
            });
            from = rank;
        }
    }

    fn waiter_within_share(&self, slot: JobSlot, group: u16) -> Option<Waiter> {
        let waiter = Waiter { among_users: true, ..self.any_waiter(slot, group)? };
        let (account, request) =
            (&self.accounts[waiter.member], &self.shapes.demands[waiter.shape].request);
        let own_claim = if waiter.holder { request } else { &Resources::ZERO };
        let taken = account.staying() + &account.claimed.resources.less(own_claim);
        request.fits_in(&self.user_share(waiter.member).less(&taken)).then_some(waiter)
    }

    fn plans_among_users(
        &self,
        waiter: &Waiter,
        slot: JobSlot,
        group: u16,
        exposed: &Exposed,
    ) -> Option<Plans> {
        if self.shapes.demands[waiter.shape].gang.is_none() {
            return Some(smallvec::smallvec![(group, self.plan_among_users(waiter, exposed)?)]);
        }
        self.plan_for_gang(slot, waiter, |trial, member, _| {
            let lacks = trial.lacks_under_limits(member)?;
            let spare = |node| {
                let clearing = Clearing::new(trial, member, node, &lacks, &[])?;
                Some(Plan { node, victims: clearing.victims(&[], |_, _| Vec::new())? })
            };
            let mut nodes = (0..trial.nodes.len()).map(NodeId::at);
            nodes.find_map(spare).or_else(|| trial.plan_among_users(member, exposed))
        })
    }

    fn plan_among_users(&self, waiter: &Waiter, exposed: &Exposed) -> Option<Plan> {
        let under_limits = self.lacks_under_limits(waiter)?;
        let on = |tasks: &Vec<Candidate>| {
            let clearing = Clearing::new(self, waiter, tasks[0].node, &under_limits, &[])?;
            Some(Plan { node: clearing.node, victims: clearing.victims(tasks, |_, _| Vec::new())? })
        };
        let mut cheapest = Cheapest::default();
        exposed.iter().filter_map(on).any(|plan| cheapest.settles_for(plan));
        cheapest.plan
    }

    /// A member's part of the leaf's capacity, among the users who run a task or have one ready.
    pub(super) fn user_share(&self, member: AccountId) -> Resources {
        let account = &self.accounts[member];
        let queue = &self.queues[account.level.queue];
        let members = queue.members.values().map(|&id| &self.accounts[id]);
        let active = members.filter(|other| other.running_tasks > 0 || !other.line.is_empty());
        let all = active.map(|other| u128::from(other.weight.0)).sum::<u128>().max(1);
        let least = Ppm(queue.min_user_share.of(account.weight.0));
        Resources::from_fn(|at| {
            let part = u128::from(queue.capacity[at]) * u128::from(account.weight.0) / all;
            least.of(queue.capacity[at]).max(part as u64)
        })
    }

    /// One of `wanted` in which the member is still above their share.
    pub(super) fn user_over_in(
        &self,
        member: AccountId,
        wanted: Resources,
        chosen: &[Victim],
    ) -> Option<Resource> {
        let over = self.accounts[member].staying().less(&self.user_share(member));
        let gone = chosen.iter().filter(|victim| victim.task.member(self) == member);
        let over = gone.fold(over, |left, victim| left.less(&victim.request));
        wanted.min(&over).present().next().map(|(resource, _)| resource)
    }
}
