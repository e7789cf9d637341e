//! What would start a job now. The code here only proposes; a proposal counts once a copy of the
//! scheduler has taken it as an input and started the job.

use crate::check::Standing;
use crate::state::*;
use crate::*;
use std::num::NonZeroU32;

/// A request cut to less than this part of what was asked is another job.
const LEAST_PART: u64 = WHOLE / 16;
/// So many other queues are tried, and at most half as many are offered.
const QUEUES_TRIED: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// To the job, by its user.
    Update(Update),
    Release,
    /// To the configuration, all together.
    Settings(Vec<Setting>),
    Resume {
        node: NodeId,
        gpu: Option<u32>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Remedy {
    pub change: Change,
    /// Where the job starts only with the next round of preemption, how many tasks that ends for it.
    pub victims: Option<u32>,
}

impl Scheduler {
    /// `user` is the job's, with their groups. What they can do themselves comes first.
    pub fn remedies(&self, job: JobId, user: &Identity) -> Vec<Remedy> {
        let reasons = self.reasons(job);
        if matches!(reasons.first(), None | Some(Reason::Reclaiming { .. })) {
            return Vec::new();
        }
        // Preemption that is coming anyway is to no remedy's credit.
        let is_due =
            matches!(self.guarantee(job), Some(Guarantee { recourse: Recourse::Due { .. }, .. }));
        let prove = |change: Change| {
            let mut trial = self.fork();
            trial.take(job, &change, user).ok()?;
            let victims = match trial.starts(job) {
                true => None,
                false => Some((!is_due).then(|| trial.starts_by_preempting(job))??),
            };
            Some(Remedy { change, victims })
        };
        let mut found = Vec::new();
        if let Some((slot, group, seat)) = self.charged(job) {
            let (waiting, demand) =
                (&self.jobs[slot], &self.shapes.demands[self.classes[seat.class].key.shape]);
            let one_of_several =
                waiting.progress.len() > 1 && demand.parts().is_none_or(|parts| parts.len() == 1);
            let group = one_of_several.then_some(group);
            let update = |update: Update| prove(Change::Update(Update { group, ..update }));
            let mut requests = self.smaller_requests(slot, demand);
            found.extend(
                requests.find_map(|request| update(Update { request, ..Update::default() })),
            );
            let mut limits = self.shorter_limits(demand).map(|limit| Some(Some(limit)));
            found.extend(
                limits.find_map(|time_limit| update(Update { time_limit, ..Update::default() })),
            );
            let moves = self.other_queues(waiting, demand, user).map(Some);
            let moved = moves
                .filter_map(|queue| prove(Change::Update(Update { queue, ..Update::default() })));
            found.extend(moved.take(QUEUES_TRIED / 2));
        }
        found.extend(
            reasons.iter().filter_map(|reason| self.undoing(job, reason)).filter_map(prove),
        );
        found.extend(self.settings_to_try(job).into_iter().map(Change::Settings).filter_map(prove));
        found
    }

    fn take(&mut self, job: JobId, change: &Change, user: &Identity) -> Result<(), Refusal> {
        match change {
            Change::Update(update) => self.update(self.now, job, update, user)?,
            Change::Release => self.release(self.now, job, None, &user.user)?,
            Change::Settings(settings) => self.change_settings(settings),
            Change::Resume { node, gpu } => drop(self.resume(self.now, *node, *gpu, &user.user)),
        }
        Ok(())
    }

    /// For a reason that somebody's command gave.
    fn undoing(&self, job: JobId, reason: &Reason) -> Option<Change> {
        match reason {
            Reason::OnHold { .. } => Some(Change::Release),
            Reason::Drained { drain, .. }
            | Reason::Gang { hindrance: Hindrance::Drain(drain), .. } => {
                Some(Change::Resume { node: drain.node, gpu: drain.gpu })
            }
            Reason::ArrayLimit { running, .. } if self.spec(job)?.groups.len() == 1 => {
                let max_running = Some(NonZeroU32::new(running + 1));
                Some(Change::Update(Update { max_running, ..Update::default() }))
            }
            _ => None,
        }
    }

    /// The most of its request that its limits and one node have room for: counting on the room that
    /// is held there, which may be its own or give way, and then without.
    fn smaller_requests(&self, slot: JobSlot, demand: &Demand) -> impl Iterator<Item = Amounts> {
        // Of a gang, only like members are cut, each to its part of that.
        let (job, all) = (&self.jobs[slot], demand.request);
        let (each, tasks) = match demand.parts() {
            Some([only]) => (&only.demand, u64::from(only.tasks)),
            _ => (demand, 1),
        };
        let asked = each.request;
        let largest = move |standing, room: fn(&Node) -> Resources| {
            let limits = self.limited(job.member).map(|id| self.headroom(id, standing).resources);
            let mut most = limits.fold(all, |most, headroom| most.min(&headroom));
            if demand.no_borrow {
                let queue = &self.queues[job.spec.queue];
                most = most.min(&queue.capacity.less(&self.accounts[queue.account].committed()));
            }
            let nodes = self.nodes.iter().filter(|node| node.present && node.matches(each));
            let fitting = nodes
                .map(|node| most.min(&room(node)))
                .map(|room| round_down(&Resources::from_fn(|at| room[at] / tasks), &asked));
            let best = fitting.max_by_key(|cut| asked.coverage_in(cut))?;
            (best != asked && asked.coverage_in(&best) >= LEAST_PART).then_some(best)
        };
        let mut cuts: Vec<_> = [
            largest(Standing::Promised, Node::unpromised),
            largest(Standing::Ordinary, |node| node.open),
        ]
        .into_iter()
        .flatten()
        .collect();
        cuts.dedup();
        cuts.into_iter().map(move |cut| {
            let changed = cut.present().filter(|&(at, amount)| amount < asked[at]);
            changed.map(|(at, amount)| (self.names().resource(at).into(), amount)).collect()
        })
    }

    /// The longest that would end before some reservation is met, and before some drain begins.
    fn shorter_limits(&self, demand: &Demand) -> impl Iterator<Item = Millis> {
        let each = demand.parts().and_then(<[_]>::last).map_or(demand, |part| &part.demand);
        let roomy =
            |node: &&Node| each.request.fits_in(&node.unpromised()) && node.has_labels(each);
        let reserved = self.nodes.iter().filter(roomy).filter_map(|node| node.reserved_by);
        let backfill =
            reserved.filter_map(|leaf| self.outlook(leaf)).map(|outlook| match outlook {
                Outlook::By(_) => with_time_to_type(self.window(outlook)),
                Outlook::BlockedBy(_) => self.window(outlook),
            });
        let planned = self.drains().filter_map(|drain| drain.planned?.checked_sub(self.now));
        let limits = [backfill.max(), planned.min().map(with_time_to_type)];
        limits.into_iter().flatten().filter(|&limit| limit > 0)
    }

    /// Those whose limits it passes, and of them first the ones that guarantee it most room.
    fn other_queues(
        &self,
        job: &Job,
        demand: &Demand,
        user: &Identity,
    ) -> impl Iterator<Item = Name> {
        let need = Load { jobs: (!job.open).into(), ..Load::of(demand) };
        let promising = |path: Name| {
            let id = self.names.find_queue(&path, true).filter(|&id| id != job.spec.queue)?;
            let queue = &self.queues[id];
            let nearest = queue.members.get(&job.user).copied().unwrap_or(queue.account);
            let spare = queue.capacity.less(&self.accounts[queue.account].committed());
            let room = demand.request.present().map(|(at, asked)| fraction(spare[at], asked)).min();
            self.passes_limits(nearest, &need, Standing::Promised).then_some((room, path))
        };
        let mut queues: Vec<_> = self.usable(user).into_iter().filter_map(promising).collect();
        queues.sort_by_key(|&(room, _)| std::cmp::Reverse(room));
        queues.into_iter().map(|(_, path)| path).take(QUEUES_TRIED)
    }
}

/// To amounts that a person would ask for.
fn round_down(room: &Resources, asked: &Resources) -> Resources {
    Resources::from_fn(|at| {
        let step = match (at, room[at]) {
            (_, amount) if amount == asked[at] => 1,
            (Resource::MEMORY, ..0x1_0000_0000) => 1 << 20,
            (Resource::MEMORY, _) => 1 << 30,
            (Resource::CPU, ..UNIT) => UNIT / 10,
            _ => UNIT,
        };
        room[at] / step * step
    })
}

/// A window that closes must still be open when the user has read the answer and acted on it.
fn with_time_to_type(window: Millis) -> Millis {
    let left = window - (window / 5).min(300_000);
    let step = if left < 600_000 { 1_000 } else { 60_000 };
    left / step * step
}
