//! Chooses the tasks whose end lets one waiting task start on one node.

use super::lack::{Lacks, Waiter};
use crate::state::*;
use crate::*;
use smallvec::SmallVec;
use std::cmp::Reverse;

/// How many sets of victims are tried on a node where the quick ways find none.
const SETS_TRIED: usize = 256;

/// A running task that may be ended. The least costs least: lowest priority, then newest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate {
    priority: i32,
    started: Reverse<Time>,
    /// Its key among the node's residents.
    place: Reverse<u32>,
    pub node: NodeId,
    pub queue: QueueId,
}

impl Candidate {
    pub fn new(node: NodeId, place: usize, resident: &Resident) -> Self {
        let Resident { priority, started, queue, .. } = *resident;
        Self { priority, started: Reverse(started), place: Reverse(place as u32), node, queue }
    }

    pub fn resident<'a>(&self, scheduler: &'a Scheduler) -> &'a Resident {
        &scheduler.node(self.node).residents[self.place.0 as usize]
    }

    pub fn request<'a>(&self, scheduler: &'a Scheduler) -> &'a Resources {
        let resident = self.resident(scheduler);
        &scheduler.jobs[resident.job].group(resident.group).request
    }

    pub fn id(&self, scheduler: &Scheduler) -> TaskId {
        let Resident { job, group, index, .. } = *self.resident(scheduler);
        let job = &scheduler.jobs[job];
        let attempt = job.progress(group).runs.get(index).expect("a resident runs").tries.attempts;
        TaskId { job: job.id, group, index, attempt }
    }

    pub fn member(&self, scheduler: &Scheduler) -> AccountId {
        scheduler.jobs[self.resident(scheduler).job].member
    }

    /// What its end frees for others, which is not a GPU that is drained.
    fn frees(&self, scheduler: &Scheduler) -> Resources {
        let drains = scheduler.drains_of(self.node).iter();
        let held =
            drains.filter(|drain| drain.holder.is_some_and(|task| task == self.id(scheduler)));
        self.request(scheduler).less(&gpus(held.count() as u64 * UNIT))
    }

    /// Whether its end frees room on this node, or headroom under this account.
    pub fn relieves(
        &self,
        scheduler: &Scheduler,
        node: NodeId,
        account: Option<AccountId>,
    ) -> bool {
        account.map_or(self.node == node, |id| {
            scheduler.is_below(scheduler.queues[self.queue].account, id)
        })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Victim {
    pub task: Candidate,
    pub request: Resources,
    /// One that its queue has too much of.
    pub resource: Resource,
}

pub(super) type Victims = SmallVec<[Victim; 2]>;

/// The making of room for one task on one node.
pub(super) struct Clearing<'a> {
    pub scheduler: &'a Scheduler,
    pub waiter: &'a Waiter,
    pub node: NodeId,
    pub lacks: Lacks,
    /// What each leaf has beyond its ideal. Victims come from there while that costs no more of them.
    pub targets: &'a [Resources],
}

impl Clearing<'_> {
    /// `here` is the candidates on the node, cheapest first. `elsewhere` gives those on any node
    /// that would ease what is still lacking under limits.
    pub fn victims(
        &self,
        here: &[Candidate],
        elsewhere: impl Fn(&Lacks, &Victims) -> Vec<Candidate>,
    ) -> Option<Victims> {
        // Largest first needs the fewest. But only a queue's last victim may leave it below its
        // capacity, so where that fails, smallest first may still succeed.
        let greedy = [true, false].into_iter().find_map(|largest_first| {
            let mut chosen = Victims::new();
            loop {
                let left = self.left_after(chosen.iter());
                if left.is_empty() {
                    return Some(self.without_needless(chosen));
                }
                let best_of =
                    |candidates: &[_]| self.best(candidates, &left, &chosen, largest_first);
                let only_limits = left.iter().all(|(account, _)| account.is_some());
                let next = best_of(here)
                    .or_else(|| only_limits.then(|| best_of(&elsewhere(&left, &chosen))).flatten());
                chosen.push(next?);
            }
        });
        let few = &here[..here.len().min(u32::BITS as usize)];
        greedy.or_else(|| self.in_any_order(few, &mut Victims::new(), 0, &mut Set::default()))
    }

    /// Where neither succeeds, some other mixture of sizes still may. `taken` has a bit for each
    /// candidate in `chosen`.
    fn in_any_order(
        &self,
        candidates: &[Candidate],
        chosen: &mut Victims,
        taken: u32,
        tried: &mut Set<u32>,
    ) -> Option<Victims> {
        if tried.len() == SETS_TRIED || !tried.insert(taken) {
            return None;
        }
        let left = self.left_after(chosen.iter());
        if left.is_empty() {
            return Some(self.without_needless(chosen.clone()));
        }
        (0..candidates.len()).find_map(|at| {
            chosen.push(self.best(&candidates[at..=at], &left, chosen, true)?);
            let found = self.in_any_order(candidates, chosen, taken | 1 << at, tried);
            chosen.pop();
            found
        })
    }

    /// The candidate as the only victim, if that is enough.
    pub fn sole_victim(&self, candidate: Candidate) -> Option<Victims> {
        let victim = self.best(&[candidate], &self.lacks, &[], true)?;
        self.left_after([victim].iter()).is_empty().then(|| smallvec::smallvec![victim])
    }

    /// A later victim may have made an earlier one needless.
    fn without_needless(&self, mut chosen: Victims) -> Victims {
        for at in (0..chosen.len().saturating_sub(1)).rev() {
            if self.left_after(chosen[..at].iter().chain(&chosen[at + 1..])).is_empty() {
                chosen.remove(at);
            }
        }
        chosen
    }

    fn left_after<'a>(&self, victims: impl Iterator<Item = &'a Victim>) -> Lacks {
        let mut left = self.lacks.clone();
        for victim in victims {
            for (account, lack) in &mut left {
                if victim.task.relieves(self.scheduler, self.node, *account) {
                    *lack = lack.less(&victim.task.frees(self.scheduler));
                }
            }
        }
        left.retain(|(_, lack)| !lack.is_zero());
        left
    }

    /// The choice of one more victim.
    fn best(
        &self,
        candidates: &[Candidate],
        left: &Lacks,
        chosen: &[Victim],
        largest_first: bool,
    ) -> Option<Victim> {
        let all = left.iter().map(|(_, lack)| lack.present().count() as u64 * WHOLE).sum();
        let mut best: Option<(_, Victim)> = None;
        for &task in candidates {
            let request = task.frees(self.scheduler);
            let relieved = || {
                left.iter()
                    .filter(|(account, _)| task.relieves(self.scheduler, self.node, *account))
            };
            let parts = relieved().flat_map(|(_, lack)| lack.present());
            let covered: u64 = parts.map(|(at, lack)| fraction(request[at].min(lack), lack)).sum();
            let size = if largest_first || covered == all { covered } else { all - covered - 1 };
            let past_ideal =
                self.targets.get(task.queue.index()).is_none_or(|target| target.overlaps(&request));
            let merit = (size, past_ideal);
            if best.as_ref().is_some_and(|(best, _)| *best >= merit)
                || chosen.iter().any(|other| other.task == task)
            {
                continue;
            }
            let lacking = relieved().fold(Resources::ZERO, |any, (_, lack)| any.max(lack));
            let wanted = lacking.min(&request);
            let over = match self.waiter.among_users {
                true => self.scheduler.user_over_in(task.member(self.scheduler), wanted, chosen),
                false => self.scheduler.over_in(task.queue, self.waiter, wanted, chosen),
            };
            if let Some(resource) = over {
                let request = *task.request(self.scheduler);
                best = Some((merit, Victim { task, request, resource }));
                if merit == (all, true) {
                    break;
                }
            }
        }
        best.map(|(_, victim)| victim)
    }
}

impl Scheduler {
    /// One of `wanted` in which the leaf is still above its capacity, and so is each queue over it
    /// that is not over the waiter too: a team within its capacity may lend inside itself as it likes.
    pub(super) fn over_in(
        &self,
        leaf: QueueId,
        waiter: &Waiter,
        wanted: Resources,
        chosen: &[Victim],
    ) -> Option<Resource> {
        let mut over = Some(wanted).filter(|_| leaf != waiter.leaf)?;
        let above = self.path(self.queues[leaf].account);
        for id in above.take_while(|&id| !self.is_below(waiter.member, id)) {
            let below =
                |victim: &&Victim| self.is_below(self.queues[victim.task.queue].account, id);
            let borrowed = self.borrowed(self.accounts[id].level.queue);
            let gone = chosen.iter().filter(below);
            over = over.min(&gone.fold(borrowed, |left, victim| left.less(&victim.request)));
        }
        over.present().next().map(|(resource, _)| resource)
    }
}
