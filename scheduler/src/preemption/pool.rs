//! Finds the node on which a waiting task needs the fewest victims.

use super::candidate::Candidate;
use super::hunt::{Hunt, Stock};
use super::lack::{Lacks, Waiter};
use super::victims::{Clearing, LEAST_COST, Victims, cost};
use crate::index::{Mask, ShapeId};
use crate::state::*;
use crate::*;

/// How many nodes that could be cleared are compared, when none needs just one victim.
const NODES_COMPARED: usize = 32;
/// How many of each leaf's tasks are compared for headroom, which may come from any node.
const TASKS_COMPARED: usize = 8;

pub(super) struct Plan {
    pub node: NodeId,
    pub victims: Victims,
}

/// For one task, or for each member of a gang, with its group.
pub(super) type Plans = smallvec::SmallVec<[(u16, Plan); 1]>;

/// The cheapest of the plans that have been seen for one task.
#[derive(Default)]
pub(super) struct Cheapest {
    pub plan: Option<Plan>,
    compared: usize,
}

impl Cheapest {
    /// Returns whether to look no further. A leader is a victim only where nothing else will do.
    pub fn settles_for(&mut self, plan: Plan) -> bool {
        let own = cost(&plan.victims);
        self.compared += usize::from(!own.0);
        self.plan = self.plan.take().filter(|best| cost(&best.victims) <= own).or(Some(plan));
        own <= LEAST_COST || self.compared == NODES_COMPARED
    }
}

/// What one round may take.
pub(super) struct Pool {
    /// Indexed by queue.
    stocks: Vec<Stock>,
    /// Indexed by queue: what it has beyond its ideal.
    pub targets: Vec<Resources>,
    /// Nodes that have room, or will have without a victim, and the shapes that it would hold.
    spare: Vec<(Mask, NodeId)>,
    /// For each shape, how many of those are known to be too full.
    spare_passed: Map<ShapeId, usize>,
    /// Kept for as long as the same waiter is asked about.
    hunt: Option<Hunt>,
}

/// What a node will have once its stopping tasks have gone and its promises are met.
fn room_to_come(node: &Node) -> Resources {
    (node.total + &node.leaving).less(&(node.used + &node.promised))
}

impl Pool {
    /// `None` where no queue may lose a task.
    pub fn new(scheduler: &Scheduler) -> Option<Self> {
        let queues = scheduler.names().queues.len();
        let mut exposed: Vec<Option<Vec<Candidate>>> = vec![None; queues];
        for (id, queue) in scheduler.queues.iter().filter(|&(id, _)| scheduler.may_lose_tasks(id)) {
            let running = scheduler.accounts[queue.account].running_tasks;
            exposed[id.index()] = Some(Vec::with_capacity(running as usize));
        }
        exposed.iter().any(Option::is_some).then_some(())?;
        let mut spare = Vec::new();
        for (id, node) in (0..).map(NodeId).zip(&scheduler.nodes) {
            for (place, resident) in
                node.residents.iter().filter(|(_, resident)| resident.is_exposed())
            {
                if let Some(candidates) = &mut exposed[resident.queue.index()] {
                    candidates.push(Candidate::new(id, place, resident));
                }
            }
            let shapes = scheduler.shapes.mask_fitting(&room_to_come(node));
            spare.extend((shapes != 0).then_some((shapes, id)));
        }
        Some(Self {
            stocks: exposed
                .into_iter()
                .map(|tasks| Stock::new(tasks.unwrap_or_default()))
                .collect(),
            targets: vec![Resources::ZERO; queues],
            spare,
            spare_passed: Map::default(),
            hunt: None,
        })
    }

    /// To be called once the plan has been carried out.
    pub fn take(&mut self, scheduler: &Scheduler, plan: &Plan) {
        for victim in &plan.victims {
            let queue = victim.task.queue.index();
            self.targets[queue] = self.targets[queue].less(&victim.request);
            self.stocks[queue].pass_stopping(scheduler);
            let job = &scheduler.jobs[victim.task.resident(scheduler).job];
            let others = (victim.tasks > 1).then(|| job.runs().map(|(_, run)| run.node));
            for node in others.into_iter().flatten().chain([victim.task.node]) {
                let shapes = scheduler.shapes.mask_fitting(&room_to_come(scheduler.node(node)));
                if shapes != 0 {
                    note(&mut self.spare, (shapes, node));
                }
            }
        }
    }

    /// The fewest victims that let the waiter start.
    pub fn plans(
        &mut self,
        scheduler: &Scheduler,
        waiter: &Waiter,
        slot: JobSlot,
        group: u16,
    ) -> Option<Plans> {
        if scheduler.shapes.demands[waiter.shape].gang.is_none() {
            return Some(smallvec::smallvec![(group, self.plan(scheduler, waiter)?)]);
        }
        let mut own: Option<Self> = None;
        scheduler.plan_for_gang(slot, waiter, |trial, member, last| {
            match last {
                None => own = Some(Self { targets: self.targets.clone(), ..Self::new(trial)? }),
                Some(last) => own.as_mut()?.take(trial, last),
            }
            own.as_mut()?.plan(trial, member)
        })
    }

    fn plan(&mut self, scheduler: &Scheduler, waiter: &Waiter) -> Option<Plan> {
        let under_limits = scheduler.lacks_under_limits(waiter)?;
        let kept = self.hunt.take().filter(|hunt| hunt.waiter == *waiter);
        let mut hunt =
            kept.unwrap_or_else(|| Hunt::new(scheduler, *waiter, &mut self.stocks, &self.targets));
        let spare = self.spare_node(scheduler, waiter);
        let plan = Planner { scheduler, pool: self, hunt: &mut hunt, under_limits }.plan(spare);
        self.hunt = Some(hunt);
        plan
    }

    /// A node that needs no victim of its own.
    fn spare_node(&mut self, scheduler: &Scheduler, waiter: &Waiter) -> Option<NodeId> {
        let demand = &scheduler.shapes.demands[waiter.shape];
        let passed = self.spare_passed.entry(waiter.shape).or_default();
        for (at, &(shapes, id)) in self.spare.iter().enumerate().skip(*passed) {
            let node = scheduler.node(id);
            let roomy = shapes & waiter.shape.bit() != 0
                && demand.request.fits_in(&room_to_come(node))
                && node.matches(demand);
            if roomy
                && scheduler.lack_on(id, waiter).is_zero()
                && !scheduler.clashes_with_promise(id, demand)
            {
                return Some(id);
            }
            *passed += usize::from(!roomy && at == *passed);
        }
        None
    }
}

/// The search for one task.
struct Planner<'a> {
    scheduler: &'a Scheduler,
    pool: &'a Pool,
    hunt: &'a mut Hunt,
    under_limits: Lacks,
}

impl Planner<'_> {
    fn plan(&mut self, spare: Option<NodeId>) -> Option<Plan> {
        let Self { scheduler, pool, .. } = *self;
        if let Some(node) = spare.filter(|_| self.under_limits.is_empty()) {
            return Some(Plan { node, victims: Victims::new() });
        }
        let (mut cheapest, mut compared, mut position) = (Cheapest::default(), Set::default(), 0);
        while let Some(candidate) =
            self.hunt.next(&mut position, scheduler, &pool.stocks, &pool.targets)
        {
            let node = candidate.node;
            if let Some(victims) = self.clearing(node).and_then(|on| on.sole_victim(candidate)) {
                return Some(Plan { node, victims });
            }
            if !compared.insert(node) {
                continue;
            }
            match self.plan_on(node) {
                None => self.hunt.rule_out(node),
                Some(plan) if cost(&plan.victims) <= LEAST_COST => return Some(plan),
                Some(plan) => {
                    if cheapest.settles_for(plan) {
                        break;
                    }
                }
            }
        }
        let on_spare = spare.and_then(|node| self.plan_on(node));
        cheapest.plan.into_iter().chain(on_spare).min_by_key(|plan| cost(&plan.victims))
    }

    fn clearing(&self, node: NodeId) -> Option<Clearing<'_>> {
        Clearing::new(
            self.scheduler,
            &self.hunt.waiter,
            node,
            &self.under_limits,
            &self.pool.targets,
        )
    }

    fn plan_on(&self, node: NodeId) -> Option<Plan> {
        let (scheduler, clearing) = (self.scheduler, self.clearing(node)?);
        let residents = scheduler.node(node).residents.iter();
        let exposed = residents
            .filter(|(_, resident)| resident.is_exposed() && self.hunt.covers(resident.queue));
        let mut here: Vec<_> =
            exposed.map(|(place, resident)| Candidate::new(node, place, resident)).collect();
        let freed = here.iter().fold(Resources::ZERO, |sum, task| sum + task.request(scheduler));
        clearing.lacks.last().filter(|(_, lack)| lack.fits_in(&freed))?;
        here.sort_unstable();
        let victims =
            clearing.victims(&here, |left, chosen| self.for_headroom(node, left, chosen))?;
        Some(Plan { node, victims })
    }

    /// The cheapest tasks of each leaf that hold what is lacking under a limit.
    fn for_headroom(&self, node: NodeId, left: &Lacks, chosen: &Victims) -> Vec<Candidate> {
        let scheduler = self.scheduler;
        let mut found = Vec::new();
        for leaf in self.hunt.leaves() {
            let stock = self.pool.stocks[leaf.index()].rest();
            let relieved = left.iter().filter(|(account, _)| {
                stock.first().is_some_and(|task| task.relieves(scheduler, node, *account))
            });
            let lacking = relieved.fold(Resources::ZERO, |any, (_, lack)| any.max(lack));
            let Some(resource) = scheduler.over_in(leaf, &self.hunt.waiter, lacking, chosen) else {
                continue;
            };
            let useful = |task: &&Candidate| {
                !task.resident(scheduler).stopping
                    && task.request(scheduler)[resource] > 0
                    && chosen.iter().all(|victim| victim.task != **task)
            };
            found.extend(stock.iter().filter(useful).take(TASKS_COMPARED));
        }
        found.sort_unstable();
        found
    }
}
