//! Chooses the tasks whose end lets one waiting task start.

use crate::check::{Standing, lack_of};
use crate::index::ShapeId;
use crate::state::*;
use crate::*;
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// How many nodes that could be cleared are compared, when none needs just one victim.
const NODES_COMPARED: usize = 32;

/// What it costs to end a task; less is chosen first: lowest priority, then newest.
type Cost = (i32, Reverse<Time>);
/// A node, placed by its cheapest victim. Nodes with none come first, since room there costs nothing.
type Site = (Option<Cost>, NodeId);

#[derive(Clone, Copy)]
pub(crate) struct Victim {
    pub task: TaskId,
    pub job: JobSlot,
    pub queue: QueueId,
    pub node: NodeId,
    pub request: Resources,
    cost: Cost,
}

pub(crate) struct Plan {
    pub node: NodeId,
    /// Each with the resource that its queue has too much of.
    pub victims: Vec<(Victim, Resource)>,
}

/// The task that room is wanted for.
pub(crate) struct Waiter {
    pub leaf: QueueId,
    pub member: AccountId,
    pub shape: ShapeId,
    /// Whether the leaf's reservation is for this very task.
    pub holder: bool,
}

/// What must be freed on the node (`None`) and under each limit.
type Lacks = SmallVec<[(Option<AccountId>, Resources); 2]>;

/// A node's possible victims, cheapest first, and the most room that ending them all could give.
struct Stock {
    victims: Vec<Victim>,
    most: Resources,
}

/// The possible victims of one round. Tasks are looked at only on the nodes that come into question.
pub(crate) struct Pool {
    /// Indexed by queue: whether it may lose tasks at all.
    borrows: Vec<bool>,
    sites: BTreeSet<Site>,
    costs: Vec<Option<Cost>>,
    stocks: Map<NodeId, Stock>,
    /// For each shape, the first site that is not known to be out of the question.
    starts: Map<ShapeId, Option<Site>>,
    /// What each leaf has beyond its ideal. Victims come from there while that costs no more of them.
    pub targets: Map<QueueId, Resources>,
}

impl Scheduler {
    /// What a queue has beyond its capacity, not counting tasks that are on their way out.
    pub(crate) fn borrowed(&self, id: QueueId) -> Resources {
        let queue = &self.queues[id];
        self.accounts[queue.account].staying().less(&queue.capacity)
    }

    pub(crate) fn may_lose_tasks(&self, id: QueueId) -> bool {
        let queue = &self.queues[id];
        let tolerated =
            Resources::from_fn(|at| self.policy.preemption.dead_zone.of(queue.capacity[at]));
        queue.leaf && queue.policy.preemptible && !self.borrowed(id).fits_in(&tolerated)
    }

    /// What is claimed under an account and will not give way to the waiter.
    fn firm_claims(&self, id: AccountId, waiter: &Waiter) -> Load {
        let account = &self.accounts[id];
        let mut claimed = account.claimed;
        for &leaf in account.limit.iter().flat_map(|limit| &limit.reservations) {
            let later = || self.disregarded(leaf, Standing::Holder(waiter.leaf)).is_some();
            let gives_way = |held: &&Reservation| {
                !is_firm(leaf, held.yielding, waiter) || waiter.holder && later()
            };
            if let Some(held) = self.reservation(leaf).filter(gives_way) {
                claimed.subtract(&held.need);
            }
        }
        claimed
    }

    /// `None` where no preemption could lift a limit: on jobs, or on the waiter's own user or leaf.
    fn lacks_under_limits(&self, waiter: &Waiter) -> Option<Lacks> {
        let need = Load::of(&self.shapes.demands[waiter.shape]);
        let mut lacks = Lacks::new();
        for id in self.limited(waiter.member) {
            let (account, claimed) = (&self.accounts[id], self.firm_claims(id, waiter));
            let max = &account.limit.as_ref()?.max;
            let lack =
                lack_of(&need.resources, &(account.staying() + &claimed.resources), &max.resources);
            let own = account.level.queue == waiter.leaf;
            if need.jobs > max.jobs.saturating_sub(account.used.jobs + claimed.jobs)
                || own && !lack.is_zero()
            {
                return None;
            }
            lacks.extend((!lack.is_zero()).then_some((Some(id), lack)));
        }
        Some(lacks)
    }

    fn lack_on(&self, id: NodeId, waiter: &Waiter) -> Resources {
        let node = self.node(id);
        let mut taken = node.used.less(&node.leaving) + &node.promised;
        if node.reserved_by.is_some_and(|leaf| is_firm(leaf, node.yielding, waiter)) {
            taken += &node.held();
        }
        lack_of(&self.shapes.demands[waiter.shape].request, &taken, &node.total)
    }
}

fn is_firm(leaf: QueueId, yielding: bool, waiter: &Waiter) -> bool {
    if leaf == waiter.leaf { !waiter.holder } else { !yielding }
}

impl Account {
    pub fn staying(&self) -> Resources {
        self.used.resources.less(&self.leaving)
    }
}

impl Resident {
    fn cost(&self) -> Cost {
        (self.priority, Reverse(self.started))
    }
}

impl Pool {
    /// `None` where no queue may lose a task.
    pub fn new(scheduler: &Scheduler) -> Option<Self> {
        let mut borrows = vec![false; scheduler.names().queues.len()];
        scheduler
            .queues
            .iter()
            .for_each(|(id, _)| borrows[id.index()] = scheduler.may_lose_tasks(id));
        borrows.contains(&true).then_some(())?;
        let cheapest = |node: &Node| {
            let candidates = node
                .residents
                .iter()
                .filter(|(_, resident)| !resident.stopping && borrows[resident.queue.index()]);
            candidates.map(|(_, resident)| resident.cost()).min()
        };
        let costs: Vec<_> = scheduler.nodes.iter().map(cheapest).collect();
        let sites = costs.iter().enumerate().map(|(at, &cost)| (cost, NodeId::at(at))).collect();
        Some(Self {
            borrows,
            sites,
            costs,
            stocks: Map::default(),
            starts: Map::default(),
            targets: Map::default(),
        })
    }

    fn stock(&mut self, scheduler: &Scheduler, id: NodeId) -> &Stock {
        self.stocks.entry(id).or_insert_with(|| {
            let node = scheduler.node(id);
            let candidates = node.residents.iter().map(|(_, resident)| resident);
            let victim = |resident: &Resident| {
                let (job, Resident { group, index, .. }) =
                    (&scheduler.jobs[resident.job], *resident);
                let task = TaskId { job: job.id, group, index, attempt: 0 };
                Victim {
                    task,
                    job: resident.job,
                    queue: resident.queue,
                    node: id,
                    request: job.group(group).request,
                    cost: resident.cost(),
                }
            };
            let mut victims: Vec<_> = candidates
                .filter(|resident| !resident.stopping && self.borrows[resident.queue.index()])
                .map(victim)
                .collect();
            victims.sort_unstable_by_key(|victim| (victim.cost, Reverse(victim.task)));
            let most = victims
                .iter()
                .fold(node.unused() + &node.leaving, |most, victim| most + &victim.request);
            Stock { victims, most: most.less(&node.promised).min(&node.total) }
        })
    }

    /// To be called once the plan has been carried out.
    pub fn take(&mut self, plan: &Plan, request: &Resources) {
        for (victim, _) in &plan.victims {
            if let Some(target) = self.targets.get_mut(&victim.queue) {
                *target = target.less(&victim.request);
            }
            let Some(stock) = self.stocks.get_mut(&victim.node) else { continue };
            if let Some(at) = stock.victims.iter().position(|other| other.task == victim.task) {
                stock.victims.remove(at);
            }
            if let Some(next) = stock.victims.first() {
                let old = self.costs[victim.node.index()].replace(next.cost);
                self.sites.remove(&(old, victim.node));
                self.sites.insert((Some(next.cost), victim.node));
            }
        }
        if let Some(stock) = self.stocks.get_mut(&plan.node) {
            stock.most = stock.most.less(request);
        }
    }

    /// The fewest victims that let the waiter start.
    pub fn plan(&mut self, scheduler: &Scheduler, waiter: &Waiter) -> Option<Plan> {
        let demand = &scheduler.shapes.demands[waiter.shape];
        let under_limits = scheduler.lacks_under_limits(waiter)?;
        let mut next = *self.starts.entry(waiter.shape).or_insert(self.sites.first().copied());
        let (mut best, mut compared, mut passed_all) = (None::<Plan>, 0, true);
        while let Some(site @ (_, node)) =
            next.and_then(|from| self.sites.range(from..).next().copied())
        {
            next = Some((site.0, NodeId(node.0 + 1)));
            if !scheduler.node(node).suits(demand)
                || !demand.request.fits_in(&self.stock(scheduler, node).most)
            {
                if passed_all {
                    self.starts.insert(waiter.shape, next);
                }
                continue;
            }
            passed_all = false;
            let mut lacks = under_limits.clone();
            lacks.push((None, scheduler.lack_on(node, waiter)));
            let cleared = [true, false].into_iter().find_map(|largest_first| {
                self.clear(scheduler, waiter, node, &lacks, largest_first)
            });
            let Some(victims) = cleared else { continue };
            if best.as_ref().is_none_or(|best| victims.len() < best.victims.len()) {
                best = Some(Plan { node, victims });
            }
            compared += 1;
            if compared == NODES_COMPARED
                || best.as_ref().is_some_and(|best| best.victims.len() <= 1)
            {
                break;
            }
        }
        best
    }

    /// Largest first needs the fewest. But only a queue's last victim may leave it below its
    /// capacity, so where that fails, smallest first may still succeed.
    fn clear(
        &mut self,
        scheduler: &Scheduler,
        waiter: &Waiter,
        node: NodeId,
        lacks: &Lacks,
        largest_first: bool,
    ) -> Option<Vec<(Victim, Resource)>> {
        let mut chosen = Vec::new();
        loop {
            let left = left_after(scheduler, node, lacks, chosen.iter().map(|(victim, _)| victim));
            if left.is_empty() {
                break;
            }
            let selection =
                Selection { scheduler, waiter, node, left: &left, chosen: &chosen, largest_first };
            let mut next = selection.best(&self.stocks[&node].victims, &self.targets);
            if next.is_none() && left.iter().all(|(account, _)| account.is_some()) {
                // Headroom under a limit may come from any node.
                let others: Vec<_> =
                    self.sites.iter().filter(|site| site.0.is_some()).map(|site| site.1).collect();
                next = others.into_iter().find_map(|other| {
                    self.stock(scheduler, other);
                    selection.best(&self.stocks[&other].victims, &self.targets)
                });
            }
            chosen.push(next?);
        }
        // A later victim may have made an earlier one needless.
        for at in (0..chosen.len().saturating_sub(1)).rev() {
            let rest = chosen
                .iter()
                .enumerate()
                .filter(|&(other, _)| other != at)
                .map(|(_, (victim, _))| victim);
            if left_after(scheduler, node, lacks, rest).is_empty() {
                chosen.remove(at);
            }
        }
        Some(chosen)
    }
}

impl Victim {
    /// Whether its end frees room on this node, or headroom under this account.
    fn relieves(&self, scheduler: &Scheduler, node: NodeId, account: Option<AccountId>) -> bool {
        account.map_or(self.node == node, |id| {
            scheduler.path(scheduler.queues[self.queue].account).any(|above| above == id)
        })
    }
}

fn left_after<'a>(
    scheduler: &Scheduler,
    node: NodeId,
    lacks: &Lacks,
    victims: impl Iterator<Item = &'a Victim>,
) -> Lacks {
    let mut left = lacks.clone();
    for victim in victims {
        for (_, lack) in
            left.iter_mut().filter(|(account, _)| victim.relieves(scheduler, node, *account))
        {
            *lack = lack.less(&victim.request);
        }
    }
    left.retain(|(_, lack)| !lack.is_zero());
    left
}

/// The choice of one more victim.
struct Selection<'a> {
    scheduler: &'a Scheduler,
    waiter: &'a Waiter,
    node: NodeId,
    left: &'a Lacks,
    chosen: &'a [(Victim, Resource)],
    largest_first: bool,
}

impl Selection<'_> {
    fn best(
        &self,
        candidates: &[Victim],
        targets: &Map<QueueId, Resources>,
    ) -> Option<(Victim, Resource)> {
        let all = self.left.iter().map(|(_, lack)| lack.present().count() as u64 * WHOLE).sum();
        let mut best: Option<(_, (Victim, Resource))> = None;
        for victim in candidates {
            let relieved = || {
                self.left
                    .iter()
                    .filter(|(account, _)| victim.relieves(self.scheduler, self.node, *account))
            };
            let parts = relieved()
                .flat_map(|(_, lack)| lack.present())
                .map(|(at, lack)| fraction(victim.request[at].min(lack), lack));
            let covered: u64 = parts.sum();
            let size =
                if self.largest_first || covered == all { covered } else { all - covered - 1 };
            let merit = (
                size,
                targets.get(&victim.queue).is_some_and(|target| target.overlaps(&victim.request)),
            );
            if best.as_ref().is_some_and(|(best, _)| *best >= merit)
                || self.chosen.iter().any(|(other, _)| other.task == victim.task)
            {
                continue;
            }
            let lacking = relieved().fold(Resources::ZERO, |any, (_, lack)| any.max(lack));
            if let Some(resource) = self.over_in(victim.queue, &lacking.min(&victim.request)) {
                best = Some((merit, (*victim, resource)));
                if merit == (all, true) {
                    break;
                }
            }
        }
        best.map(|(_, choice)| choice)
    }

    /// One of `wanted` in which the leaf is still above its capacity, and so is each queue over it
    /// that is not over the waiter too: a team within its capacity may lend inside itself as it likes.
    fn over_in(&self, leaf: QueueId, wanted: &Resources) -> Option<Resource> {
        let scheduler = self.scheduler;
        let shared = |id: &AccountId| scheduler.path(self.waiter.member).any(|above| above == *id);
        let mut over = Some(*wanted).filter(|_| leaf != self.waiter.leaf)?;
        for id in scheduler.path(scheduler.queues[leaf].account).take_while(|id| !shared(id)) {
            let below = self
                .chosen
                .iter()
                .filter(|(victim, _)| victim.relieves(scheduler, self.node, Some(id)));
            let borrowed = scheduler.borrowed(scheduler.accounts[id].level.queue);
            over = over.min(&below.fold(borrowed, |left, (victim, _)| left.less(&victim.request)));
        }
        over.present().next().map(|(resource, _)| resource)
    }
}
