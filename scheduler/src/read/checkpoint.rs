use crate::state::*;
use crate::*;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The recorded state and nothing derived from it, in one order. So two schedulers have the same
/// state exactly when their checkpoints are equal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    now: Time,
    last_job: u64,
    names: Names,
    leaves: Vec<bool>,
    policy: Arc<Policy>,
    /// Those that are draining or were made on demand, parents first.
    unconfigured: Vec<(Arc<QueuePolicy>, Origin)>,
    guarded: Vec<QueueId>,
    nodes: Vec<StoredNode>,
    drains_as_of: Time,
    jobs: Vec<StoredJob>,
    /// Oldest first.
    reservations: Vec<(JobId, u16, NodeId, Vec<Berth>)>,
    verdicts: Vec<(Check, Code)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct StoredNode {
    present: bool,
    total: Resources,
    foreign: Resources,
    outage: Option<(Resources, Vec<Drain>)>,
    labels: Labels,
    marks: Vec<(Name, i32)>,
    promises: Vec<(JobId, u16, Load)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct StoredJob {
    status: JobStatus,
    open: bool,
    groups: SmallVec<[StoredGroup; 1]>,
    runs: Vec<(TaskId, Run)>,
    backoff: Option<Box<Backoff>>,
    restraints: Option<Box<Restraints>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct StoredGroup {
    begun: u32,
    requeued: BTreeMap<u32, Tries>,
    apart: Option<Box<Apart>>,
}

impl Scheduler {
    pub fn checkpoint(&self) -> Checkpoint {
        let queues = self.subtree(ROOT).into_iter().map(|id| &self.queues[id]);
        let mut reservations: Vec<_> =
            queues.clone().filter_map(|queue| queue.reservation.as_deref()).collect();
        reservations.sort_unstable_by_key(|held| held.serial);
        let mut verdicts = self.verdicts();
        verdicts.sort_by_cached_key(|(Check { level, demand, holder }, _)| {
            let parts = demand.parts().unwrap_or_default().iter();
            let parts = parts.map(|part| (part.group, part.tasks, sort_key(&part.demand)));
            (*level, *holder, sort_key(demand), parts.collect::<Vec<_>>())
        });
        let node = |(id, node): (NodeId, &Node)| StoredNode {
            marks: self.marks.given.get(&id).cloned().unwrap_or_default(),
            present: node.present,
            total: node.total,
            foreign: node.foreign,
            outage: node.outage.as_ref().map(|outage| (outage.unavailable, outage.drains.clone())),
            labels: node.labels.clone(),
            promises: node
                .promises
                .iter()
                .map(|promise| (self.jobs[promise.job].id, promise.group, promise.need))
                .collect(),
        };
        let job = |job: &Job| StoredJob {
            status: self.status(job),
            open: job.open,
            groups: job
                .progress
                .iter()
                .map(|progress| StoredGroup {
                    begun: progress.begun,
                    requeued: BTreeMap::clone(&progress.requeued),
                    apart: progress.apart.clone(),
                })
                .collect(),
            runs: job.runs().map(|(task, run)| (task, Run { place: 0, ..run })).collect(),
            backoff: job.backoff.clone(),
            restraints: job.restraints.clone(),
        };
        Checkpoint {
            now: self.now,
            last_job: self.last_job,
            names: self.names().clone(),
            leaves: self.names.leaves(),
            policy: self.policy.clone(),
            unconfigured: queues
                .filter(|queue| queue.origin != Origin::Configured)
                .map(|queue| (queue.policy.clone(), queue.origin))
                .collect(),
            guarded: self
                .queues
                .iter()
                .filter(|(_, queue)| queue.guarded)
                .map(|(id, _)| id)
                .collect(),
            nodes: (0..).map(NodeId).zip(&self.nodes).map(node).collect(),
            drains_as_of: self.outages.as_of,
            jobs: self.job_ids().iter().map(|id| job(&self.jobs[self.slots[id]])).collect(),
            reservations: reservations
                .iter()
                .map(|held| (self.jobs[held.job].id, held.group, held.node, held.berths.to_vec()))
                .collect(),
            verdicts,
        }
    }

    fn restore_job(&mut self, stored: StoredJob) -> Option<()> {
        let JobStatus { id, spec, counts, submitted, started, waited, mishaps, .. } = stored.status;
        let slot = self.add_job(id, spec, counts.into_iter(), stored.open)?;
        let job = &mut self.jobs[slot];
        (job.submitted, job.started, job.mishaps) = (submitted, started, mishaps);
        job.waits.set(Clock::showing(waited));
        for (progress, group) in job.progress.iter_mut().zip(stored.groups) {
            (progress.begun, progress.apart) = (group.begun, group.apart);
            progress.requeued.set(group.requeued);
        }
        if let Some(restraints) = stored.restraints {
            self.set_restraints(slot, *restraints);
        }
        for (task, run) in stored.runs {
            self.nodes
                .get(run.node.index())
                .and(self.jobs[slot].progress.get(usize::from(task.group)))?;
            self.add_run(slot, task.group, task.index, Run { stop: None, ..run });
            if let Some(stop) = run.stop {
                self.mark_stopping(slot, task, stop)?;
            }
        }
        self.set_backoff(slot, stored.backoff.map(|backoff| *backoff));
        Some(())
    }
}

fn sort_key(demand: &Demand) -> impl Ord + use<> {
    let request: Vec<_> = Resource::all().map(|at| demand.request[at]).collect();
    let kind = (demand.opens_job, demand.no_borrow, demand.leader, demand.overruns);
    (request, kind, demand.selector.clone())
}

impl Checkpoint {
    pub(crate) fn restore(self) -> Option<Scheduler> {
        let mut scheduler = Scheduler::without_queues(self.names, &self.leaves);
        (scheduler.now, scheduler.last_job) = (self.now, self.last_job);
        for (at, node) in self.nodes.iter().enumerate() {
            scheduler.nodes.push(Node { labels: node.labels.clone(), ..Node::default() });
            scheduler.marks.give(NodeId::at(at), &node.marks);
            scheduler.resize_node(NodeId::at(at), node.present, node.total, node.foreign);
            if let Some(stored) = node.outage.clone() {
                scheduler.change_outage(NodeId::at(at), |outage| {
                    (outage.unavailable, outage.drains) = stored
                });
            }
        }
        scheduler.outages.as_of = self.drains_as_of;
        scheduler.follow_plans();
        scheduler.rooms.total.catch_up(&scheduler.nodes);
        scheduler.apply_policy(self.policy);
        for (policy, origin) in self.unconfigured {
            let id = scheduler.names.queue(&policy.path, policy.leaf);
            scheduler.add_queue(id, policy, origin);
        }
        for leaf in self.guarded {
            scheduler.queues.get_mut(leaf)?.guarded = true;
        }
        scheduler.share_out();
        self.jobs.into_iter().try_for_each(|job| scheduler.restore_job(job))?;
        for (job, group, node, berths) in self.reservations {
            scheduler.apply_reserve(*scheduler.slots.get(&job)?, group, node, &berths)?;
        }
        for (at, node) in self.nodes.into_iter().enumerate() {
            for (job, group, need) in node.promises {
                scheduler.add_promise(
                    NodeId::at(at),
                    Promise { job: *scheduler.slots.get(&job)?, group, need },
                )?;
            }
        }
        scheduler.restore_verdicts(&self.verdicts);
        Some(scheduler)
    }
}
