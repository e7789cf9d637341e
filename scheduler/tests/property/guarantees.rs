//! Works out by brute force whether preemption could serve a waiting task.

use crate::ledger::Ledger;
use crate::limits::{lineage, user_cap, within};
use allot_scheduler::*;
use std::collections::HashSet;

/// A job that is owed room: it is within its queue's capacity and every limit, and ending borrowed
/// tasks would clear a node for it. No task may be stopping.
pub fn owed_job(scheduler: &Scheduler, ledger: &Ledger) -> Option<JobId> {
    let knobs = &scheduler.policy().preemption;
    let prompt = Preemption {
        enabled: true,
        interval: knobs.interval,
        grace: knobs.grace,
        ..Default::default()
    };
    if *knobs != prompt {
        return None;
    }
    let (queues, nodes) = (scheduler.queues(), scheduler.nodes());
    scheduler.job_ids().into_iter().find(|&job| {
        let (spec, reasons) = (scheduler.spec(job).unwrap(), scheduler.reasons(job));
        let lacks_room = |reason: &Reason| {
            matches!(
                reason,
                Reason::NoRoom { .. }
                    | Reason::Reclaiming { .. }
                    | Reason::Reserved { held: Held::Room { .. }, .. }
            )
        };
        let ([group], Some(policy)) = (&spec.groups[..], ledger.policies.get(&spec.queue)) else {
            return false;
        };
        let leaf = lineage(&queues, spec.queue).next().unwrap();
        let own_claim = scheduler.reservation_of(job).is_some();
        let asked = if own_claim { Resources::ZERO } else { group.request };
        let committed = leaf.usage.used + &leaf.usage.reserved + &asked;
        let could_clear = |node: &NodeStatus| {
            let yields =
                |holder| scheduler.reservation_of(holder).is_some_and(|held| held.yielding);
            let firm = node.held.filter(|&(holder, _)| holder != job && !yields(holder));
            let held = firm.map_or(Resources::ZERO, |(_, held)| held);
            let lack = (group.request + &node.used + &node.foreign + &held)
                .less(&node.total)
                .min(&group.request);
            let mut wanted = group.selector.iter().flat_map(|wanted| &wanted.labels);
            let mut search = Search::new(scheduler, ledger, &queues, spec.queue, node.id);
            scheduler.drains_of(node.id).is_empty()
                && node.withheld.is_zero()
                && group.request.fits_in(&node.total)
                && (node.used + &node.foreign).fits_in(&node.total)
                && wanted.all(|(key, value)| node.labels.get(key) == Some(value))
                && search.clears(lack, 0)
        };
        !reasons.is_empty()
            && spec.terms().gang.is_none()
            && !group.leader
            && reasons.iter().all(lacks_room)
            && within(&group.request, &committed, &leaf.capacity)
            && group.request.fits_in(&user_cap(policy, leaf, &spec.user))
            && nodes.iter().any(could_clear)
    })
}

/// Tries the tasks on one node in every order.
struct Search<'a> {
    /// Each with the queues over it that are not over the waiter too.
    candidates: Vec<(&'a TaskStart, Vec<&'a QueueStatus>)>,
    tried: HashSet<u64>,
}

impl<'a> Search<'a> {
    const MOST_CANDIDATES: usize = 10;

    fn new(
        scheduler: &Scheduler,
        ledger: &'a Ledger,
        queues: &'a [QueueStatus],
        waiter: QueueId,
        node: NodeId,
    ) -> Self {
        let apart =
            |queue: &&QueueStatus| lineage(queues, waiter).all(|above| above.id != queue.id);
        let exposed = |start: &&TaskStart| {
            let Owner { queue, .. } = start.owner;
            let preemptible = ledger.policies.get(&queue).is_some_and(|policy| policy.preemptible);
            start.node == node && queue != waiter && preemptible
        };
        // The others take their whole job with them, which may leave nothing more to take.
        let stands_alone = |start: &TaskStart| {
            let spec = scheduler.spec(start.task.job).unwrap();
            spec.terms().gang.is_none() && !spec.groups[usize::from(start.task.group)].leader
        };
        let starts = ledger
            .running
            .values()
            .filter(|task| !task.no_borrow && !task.shielded && stands_alone(&task.start))
            .map(|task| &task.start)
            .filter(exposed);
        let candidates =
            starts.map(|start| (start, lineage(queues, start.owner.queue).filter(apart).collect()));
        Self { candidates: candidates.take(Self::MOST_CANDIDATES).collect(), tried: HashSet::new() }
    }

    /// `ended` has a bit for each candidate that has been chosen.
    fn clears(&mut self, lack: Resources, ended: u64) -> bool {
        lack.is_zero()
            || self.tried.insert(ended)
                && (0..self.candidates.len()).filter(|at| ended >> at & 1 == 0).any(|at| {
                    let (start, above) = &self.candidates[at];
                    let request = start.request;
                    let useful = above.iter().fold(lack.min(&request), |useful, queue| {
                        useful.min(&self.borrowed(queue, ended))
                    });
                    !useful.is_zero() && self.clears(lack.less(&request), ended | 1 << at)
                })
    }

    fn borrowed(&self, queue: &QueueStatus, ended: u64) -> Resources {
        let gone = self.candidates.iter().enumerate().filter(|(at, (_, above))| {
            ended >> at & 1 == 1 && above.iter().any(|other| other.id == queue.id)
        });
        gone.fold(queue.usage.used.less(&queue.capacity), |left, (_, (start, _))| {
            left.less(&start.request)
        })
    }
}
