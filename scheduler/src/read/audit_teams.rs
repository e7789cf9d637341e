//! The audit of gangs and leaders.

use super::audit::ensure;
use crate::check::Standing;
use crate::state::*;
use crate::*;

impl Scheduler {
    pub(super) fn audit_teams(&self) -> Result<(), String> {
        self.audit_leaders()?;
        for (id, node) in (0..).map(NodeId).zip(&self.nodes) {
            let held = node.reserved_by.map(|leaf| self.reservation(leaf));
            let has_it = |held: &Reservation| held.sites.iter().any(|site| site.0 == id);
            ensure!(held.is_none_or(|it| it.is_some_and(has_it)), "{id:?} is reserved for nothing");
        }
        let gangs = self.jobs.iter().filter(|(_, job)| job.gang().is_some());
        gangs.into_iter().try_for_each(|(slot, job)| self.audit_gang(slot, job))
    }

    fn audit_leaders(&self) -> Result<(), String> {
        let mut sums: Map<Level, Resources> = Map::default();
        let reservations = self.queues.iter().filter_map(|(_, queue)| queue.reservation.as_ref());
        let promises = self.nodes.iter().flat_map(|node| &node.promises);
        let claims =
            reservations.map(|it| (it.job, it.need)).chain(promises.map(|it| (it.job, it.need)));
        let claims =
            claims.filter(|(_, need)| need.leader).map(|(job, need)| (job, need.resources));
        let running = self.nodes.iter().flat_map(|node| &node.residents);
        let running = running.filter_map(|(_, it)| {
            let group = self.jobs[it.job].group(it.group);
            group.leader.then_some((it.job, group.request))
        });
        for (job, amount) in claims.chain(running) {
            let own = self.accounts[self.jobs[job].member].level;
            for level in [own, Level { user: None, ..own }] {
                *sums.entry(level).or_default() += &amount;
            }
        }
        ensure!(sums == self.leaders, "the books of the leaders do not add up");
        Ok(())
    }

    fn audit_gang(&self, slot: JobSlot, job: &Job) -> Result<(), String> {
        let (id, leaf) = (job.id, job.spec.queue);
        let leaving = job.runs().filter(|(_, run)| run.stop.is_some()).count();
        ensure!(leaving == job.leaving() as usize, "job {id} has lost count of what is leaving");
        let Muster::Together(size) = job.muster() else {
            ensure!(job.gang_seat().is_none(), "job {id} waits as a gang");
            return Ok(());
        };
        let (_, seat) = job.gang_seat().ok_or(format!("job {id} has no seat for its gang"))?;
        let demand = self.demand_of(seat.class);
        let due = self.company(job, size, seat.opens_job).map(|company| company.demand);
        ensure!(due.as_ref() == Some(demand), "job {id} waits with the wrong gang");
        let promised = self.promised_to(slot).len() as u32;
        ensure!(promised == 0 || promised == size, "job {id} has promises for a part of its gang");

        let passes = |standing| self.passes_limits(job.member, &Load::of(demand), standing);
        let held = self.reservation(leaf).filter(|held| held.job == slot);
        let entitled = self.is_entitled(leaf, &demand.request);
        for (via, allowed) in [
            (Via::FreeRoom, passes(Standing::Ordinary)),
            (Via::Guarantee, entitled && passes(Standing::Entitled)),
            (Via::Reservation, held.is_some() && passes(Standing::Holder(leaf))),
            (Via::Preemption, promised > 0 && passes(Standing::Promised)),
            (
                Via::Backfill,
                self.policy.backfill.enabled && self.classes[seat.class].head.1 == slot,
            ),
        ] {
            ensure!(
                !allowed || self.berths(slot, via).is_none(),
                "job {id} could start by {via:?}"
            );
        }
        let Some(held) = held else { return Ok(()) };
        let limits = self.limited(job.member).map(|id| self.headroom(id, Standing::Holder(leaf)));
        let allowed = limits.fold(demand.request, |hold, room| hold.min(&room.resources));
        let nodes = || held.sites.iter().map(|site| self.node(site.0));
        ensure!(
            nodes().all(|node| (node.reserved_by, node.yielding) == (Some(leaf), held.yielding))
                && nodes().fold(Resources::ZERO, |sum, node| sum + &node.hold) == allowed
                && self.gang_reservations.contains(&leaf)
                && demand.parts().is_some_and(|parts| self.sites_will_do(held, parts)),
            "job {id} holds the wrong room"
        );
        Ok(())
    }
}
