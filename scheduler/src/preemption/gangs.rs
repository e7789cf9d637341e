//! Clears room for all of a gang, or for none of it.

use super::lack::Waiter;
use super::pool::{Plan, Plans};
use crate::state::*;
use crate::*;

impl Scheduler {
    /// A plan for each member. They are made one by one, and carried out on a copy so that each
    /// knows of those before it. `plan` is given that copy, and the last plan that it made.
    #[cold]
    pub(super) fn plan_for_gang(
        &self,
        slot: JobSlot,
        gang: &Waiter,
        mut plan: impl FnMut(&Self, &Waiter, Option<&Plan>) -> Option<Plan>,
    ) -> Option<Plans> {
        let parts = self.shapes.demands[gang.shape].parts()?;
        self.lacks_under_limits(gang)?;
        self.seat_in(parts, Node::lasting, Default::default()).whole()?;
        let mut trial = self.fork();
        if gang.holder {
            trial.unreserve(gang.leaf, Release::Reclaiming);
        }
        let mut waiter_for = |part: &Part| {
            let shape = trial.shape_of(part.demand.clone());
            // A shape lasts as long as its gate.
            trial.acquire_gate(None, shape, None);
            Waiter { shape, holder: false, ..*gang }
        };
        let waiters: Vec<_> = parts.iter().map(&mut waiter_for).collect();
        let mut plans = Plans::new();
        for (part, waiter) in parts.iter().zip(&waiters) {
            for _ in 0..part.tasks {
                trial.follow_marks();
                let next = plan(&trial, waiter, plans.last().map(|(_, last)| last))?;
                trial.carry_out(&next, waiter, slot, part.group);
                trial.count_marks(slot, part.group, next.node, 1);
                plans.push((part.group, next));
            }
        }
        self.confirm_berths(parts, &trial.promised_to(slot)).map(|_| plans)
    }

    /// Lets go of all that is promised to a gang, where any of it will not come.
    #[cold]
    pub(super) fn break_hopeless_gang_promises(&mut self) {
        let promises = self.promised_nodes.iter().flat_map(|&id| &self.node(id).promises);
        let mut gangs: Vec<_> = promises.map(|promise| promise.job).collect();
        gangs.sort_unstable_by_key(|&slot| self.jobs[slot].id);
        gangs.dedup();
        for slot in gangs {
            let job = &self.jobs[slot];
            let Some((_, seat)) = job.gang_seat() else { continue };
            let (demand, berths) = (self.demand_of(seat.class), self.promised_to(slot));
            let will_come = |it: &Berth| self.node(it.node).keeps(&job.group(it.group).request);
            if berths.iter().all(will_come)
                && self.limits_will_allow(job, &demand.request, seat)
                && demand.parts().and_then(|parts| self.confirm_berths(parts, &berths)).is_some()
            {
                continue;
            }
            let (job, owner) = (job.id, job.owner());
            for Berth { node, group, .. } in berths {
                self.emit(Event::PromiseBroken { job, group, owner, node });
            }
        }
    }
}
