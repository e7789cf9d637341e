//! Chooses the tasks whose end lets one waiting task start on one node.

use super::candidate::Candidate;
use super::lack::{Lacks, Waiter};
use crate::state::*;
use crate::*;
use smallvec::SmallVec;
use std::cell::Cell;
use std::cmp::Reverse;

/// How many sets of victims are tried on a node where the quick ways find none.
const SETS_TRIED: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Victim {
    pub task: Candidate,
    pub role: Role,
    /// How many tasks go with it, itself among them, and what they have in all.
    pub tasks: u32,
    pub request: Resources,
    /// One that its queue has too much of.
    pub resource: Resource,
}

pub(super) type Victims = SmallVec<[Victim; 2]>;

/// Less is better: sparing leaders, and then the fewest tasks.
pub(super) fn cost(victims: &[Victim]) -> (bool, u32) {
    let leaders = victims.iter().any(|victim| victim.role == Role::Leader);
    (leaders, victims.iter().map(|victim| victim.tasks).sum())
}

/// No plan that has a victim costs less.
pub(super) const LEAST_COST: (bool, u32) = (false, 1);

/// The making of room for one task on one node.
pub(super) struct Clearing<'a> {
    pub scheduler: &'a Scheduler,
    pub waiter: &'a Waiter,
    pub node: NodeId,
    pub lacks: Lacks,
    /// What each leaf has beyond its ideal. Victims come from there while that costs no more of them.
    pub targets: &'a [Resources],
    /// The costliest role that a victim may have, and whether a task was passed over for that.
    reach: Cell<(Role, bool)>,
}

impl<'a> Clearing<'a> {
    /// `lacks` are those under limits.
    pub fn new(
        scheduler: &'a Scheduler,
        waiter: &'a Waiter,
        node: NodeId,
        lacks: &Lacks,
        targets: &'a [Resources],
    ) -> Option<Self> {
        let demand = &scheduler.shapes.demands[waiter.shape];
        (scheduler.node(node).suits(demand) && !scheduler.clashes_with_promise(node, demand)).then(
            || {
                let mut lacks = lacks.clone();
                lacks.push((None, scheduler.lack_on(node, waiter)));
                Self {
                    scheduler,
                    waiter,
                    node,
                    lacks,
                    targets,
                    reach: Cell::new((Role::Single, false)),
                }
            },
        )
    }
    /// `here` is the candidates on the node, cheapest first. `elsewhere` gives those on any node
    /// that would ease what is still lacking under limits.
    pub fn victims(
        &self,
        here: &[Candidate],
        elsewhere: impl Fn(&Lacks, &Victims) -> Vec<Candidate>,
    ) -> Option<Victims> {
        let mut best: Option<Victims> = None;
        for role in [Role::Single, Role::Member, Role::Leader] {
            self.reach.set((role, false));
            best = best
                .into_iter()
                .chain(self.within_reach(here, &elsewhere))
                .min_by_key(|it| cost(it));
            let enough = |best: &Victims| role == Role::Member || cost(best) <= LEAST_COST;
            if !self.reach.get().1 || best.as_ref().is_some_and(enough) {
                break;
            }
        }
        best
    }

    fn within_reach(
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

    fn left_after<'v>(&self, victims: impl Iterator<Item = &'v Victim>) -> Lacks {
        let mut left = self.lacks.clone();
        for task in victims.flat_map(|victim| victim.task.company(self.scheduler)) {
            for (account, lack) in &mut left {
                *lack = lack.less(&task.eases(self.scheduler, self.node, *account));
            }
        }
        left.retain(|(_, lack)| !lack.is_zero());
        left
    }

    /// The tasks that would go with the candidate, if it may be a victim beside those.
    fn eligible(&self, task: Candidate, chosen: &[Victim]) -> Option<SmallVec<[Candidate; 1]>> {
        let (resident, (reach, _)) = (task.resident(self.scheduler), self.reach.get());
        if resident.role > reach {
            self.reach.set((reach, true));
            return None;
        }
        let overlaps = |other: &Victim| match (other.role, resident.role) {
            (Role::Single, Role::Single) => other.task == task,
            _ => other.task.resident(self.scheduler).job == resident.job,
        };
        (resident.is_exposed() && !chosen.iter().any(overlaps)).then_some(())?;
        let exposed = |all: &SmallVec<[Candidate; 1]>| {
            let waiter = &self.scheduler.shapes.demands[self.waiter.shape];
            all.iter().all(|it| {
                it.resident(self.scheduler).is_exposed() && !self.scheduler.attracts(it, waiter)
            })
        };
        Some(task.company(self.scheduler)).filter(exposed)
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
            let Some(company) = self.eligible(task, chosen) else { continue };
            let (mut covered, mut wanted) = (0, Resources::ZERO);
            for (account, lack) in left {
                let eases =
                    |sum, task: &Candidate| sum + &task.eases(self.scheduler, self.node, *account);
                let eased = company.iter().fold(Resources::ZERO, eases).min(lack);
                covered += lack.present().map(|(at, lack)| fraction(eased[at], lack)).sum::<u64>();
                wanted = wanted.max(&eased);
            }
            let size = if largest_first || covered == all { covered } else { all - covered - 1 };
            let past_ideal = self
                .targets
                .get(task.queue.index())
                .is_none_or(|target| target.overlaps(&task.frees(self.scheduler)));
            let tasks = company.len() as u32;
            let merit = (size, Reverse(tasks), past_ideal);
            if best.as_ref().is_some_and(|(best, _)| *best >= merit) {
                continue;
            }
            let over = match self.waiter.among_users {
                true => self.scheduler.user_over_in(task.member(self.scheduler), wanted, chosen),
                false => self.scheduler.over_in(task.queue, self.waiter, wanted, chosen),
            };
            if let Some(resource) = over {
                let request = company
                    .iter()
                    .fold(Resources::ZERO, |sum, it| sum + it.request(self.scheduler));
                let role = task.resident(self.scheduler).role;
                best = Some((merit, Victim { task, role, tasks, request, resource }));
                if merit == (all, Reverse(1), true) {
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
