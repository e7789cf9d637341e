//! Checks the books and the indexes against each other by brute force.

use crate::check::Standing;
use crate::index::View;
use crate::state::*;
use crate::*;

macro_rules! ensure {
    ($holds:expr, $($fault:tt)+) => {
        if !$holds {
            return Err(format!($($fault)+));
        }
    };
}

pub(super) use ensure;

impl Scheduler {
    /// The first fault in the state, which must be at the end of an input. It looks at everything.
    pub fn audit(&self) -> Result<(), String> {
        self.audit_books()?;
        self.audit_outages()?;
        self.audit_marks()?;
        self.audit_teams()?;
        self.audit_verdicts()?;
        self.classes.iter().try_for_each(|(id, _)| self.audit_class(id))?;
        self.audit_holds()?;
        self.audit_promises()?;
        self.audit_order()?;
        for (_, job) in self.jobs.iter() {
            let waits = job.progress.iter().any(|progress| progress.counts.pending > 0);
            let (charged, given) =
                (job.meter.and_then(|meter| self.gates.code(meter)), self.reasons(job.id));
            ensure!(!job.is_done(), "job {} is done but has not finished", job.id);
            ensure!(
                waits == charged.is_some(),
                "job {} waits: {waits}, but is charged {charged:?}",
                job.id
            );
            ensure!(
                given.first().map(Reason::code) == charged,
                "job {} is charged {charged:?} but told {given:?}",
                job.id
            );
        }
        Ok(())
    }

    fn audit_books(&self) -> Result<(), String> {
        let mut accounts: Map<AccountId, (Load, Load, u64, u32)> = Map::default();
        let mut nodes: Vec<_> =
            self.nodes.iter().map(|node| node.foreign + &node.withheld()).collect();
        for (slot, job) in self.jobs.iter() {
            let used = Load::new(job.used(), job.open.into());
            let mut claimed = self
                .reservation(job.spec.queue)
                .filter(|held| held.job == slot)
                .map(|held| held.need)
                .unwrap_or_default();
            let promises = self.promised_nodes.iter().flat_map(|&node| &self.node(node).promises);
            promises
                .filter(|promise| promise.job == slot)
                .for_each(|promise| claimed.add(&promise.need));
            for id in self.path(job.member) {
                let sums = accounts.entry(id).or_default();
                sums.0.add(&used);
                sums.1.add(&claimed);
                sums.2 += job.runs().count() as u64;
                sums.3 += u32::from(!job.open);
            }
            for (task, run) in job.runs() {
                nodes[run.node.index()] += &job.group(task.group).request;
            }
            for (group, progress) in job.groups().zip(&job.progress) {
                let TaskCounts { pending, running, succeeded, failed, killed, .. } =
                    progress.counts;
                let counted = u64::from(pending + running + succeeded + failed + killed);
                ensure!(
                    counted == job.group(group).indexes.count(),
                    "job {} has lost or gained tasks",
                    job.id
                );
                ensure!(
                    progress.seat.filter(|seat| !seat.gang).map_or(0, |seat| seat.tasks)
                        == job.single_tasks(job.muster(), group),
                    "job {} is not where it should wait",
                    job.id
                );
                let stretches =
                    job.mishaps.iter().flat_map(|mishaps| mishaps.unsuccessful.stretches());
                let noted: u32 = stretches
                    .filter(|stretch| stretch.group == group)
                    .map(|stretch| stretch.count)
                    .sum();
                let taken = progress.begun
                    + progress.apart.as_ref().map_or(0, |apart| apart.taken.len() as u32);
                let back = progress.requeued.len() as u32 + progress.held();
                ensure!(
                    noted == failed + killed && u64::from(pending + taken - back) == counted,
                    "job {} has lost track of its indexes",
                    job.id
                );
            }
        }
        for (id, account) in self.accounts.iter() {
            let kept =
                (account.used, *account.claimed, account.running_tasks, account.pending_jobs);
            ensure!(
                kept == accounts.get(&id).copied().unwrap_or_default(),
                "the books of {:?} do not add up",
                account.level
            );
            ensure!(
                account.line.is_sorted_by_key(|entry| entry.key),
                "the line of {:?} is out of order",
                account.level
            );
        }
        ensure!(
            self.nodes.iter().map(|node| node.used).eq(nodes),
            "the books of the nodes do not add up"
        );
        Ok(())
    }

    fn audit_outages(&self) -> Result<(), String> {
        for node in &self.nodes {
            let stopping = node.residents.iter().filter(|(_, resident)| resident.stopping);
            let leaving = stopping.fold(Resources::ZERO, |sum, (_, resident)| {
                sum + &self.jobs[resident.job].group(resident.group).request
            });
            let lingering = gpus(node.outage.as_ref().map_or(0, |outage| outage.lingering));
            ensure!(
                *node.leaving + &lingering == leaving,
                "a node has lost count of what is leaving"
            );
        }
        for drain in self.drains() {
            ensure!(
                drain.holder.is_none_or(|task| self.run(task).is_some()),
                "{drain:?} is held by no task"
            );
            ensure!(
                drain.planned.is_none_or(|at| self.outages.due.is_some_and(|due| due <= at)),
                "{drain:?} has no deadline"
            );
        }
        for (_, class) in self.classes.iter() {
            let overruns = self.shapes.demands[class.key.shape].overruns;
            ensure!(
                overruns == self.outages.overruns(class.key.time_limit),
                "a class has missed a planned drain"
            );
        }
        let awaits =
            self.jobs.iter().flat_map(|(_, job)| job.awaits().iter().map(|&on| (on, job.id)));
        ensure!(self.awaited == awaits.collect(), "the index of what is awaited is wrong");
        Ok(())
    }

    fn fits_somewhere(&self, demand: &Demand, view: View) -> bool {
        self.nodes.iter().any(|node| demand.request.fits_in(&view.of(node)) && node.matches(demand))
    }

    fn audit_verdicts(&self) -> Result<(), String> {
        for (_, gate) in self.gates.all.iter() {
            let demand = &self.shapes.demands[gate.key.shape];
            let actual = match gate.key.account {
                Some(id) => self.limit_verdict(id, &Load::of(demand), gate.key.standing()),
                None if demand.gang.is_some() => self.gang_reason(demand).map(|it| it.code()),
                None if self.fits_somewhere(demand, View::Open) => None,
                None => {
                    let possible = self.fits_somewhere(demand, View::Total);
                    Some(self.room_code(
                        demand,
                        possible,
                        possible && self.fits_somewhere(demand, View::Held),
                    ))
                }
            };
            ensure!(
                gate.verdict == actual,
                "{:?} is recorded as {:?} but is {actual:?}",
                self.check_of(gate.key),
                gate.verdict
            );
        }
        Ok(())
    }

    fn audit_class(&self, id: ClassId) -> Result<(), String> {
        let class = &self.classes[id];
        let (demand, member, job) =
            (&self.shapes.demands[class.key.shape], class.key.member, self.jobs[class.head.1].id);
        let passes = |standing| self.passes_limits(member, &Load::of(demand), standing);
        let open = self.fits_somewhere(demand, View::Open);
        ensure!(!(open && passes(Standing::Ordinary)), "job {job} fits but waits");
        let entitled = self.is_entitled(self.accounts[member].level.queue, &demand.request)
            && passes(Standing::Entitled);
        ensure!(
            !(entitled && (open || self.fits_somewhere(demand, View::Yielded))),
            "no reservation gave way to job {job}"
        );
        let backfills = self.policy.backfill.enabled
            && self.nodes.iter().any(|node| self.may_backfill(id, node));
        ensure!(!backfills, "job {job} could backfill but waits");
        let borrows = self.nodes.iter().any(|node| self.may_borrow_gpus(id, node));
        ensure!(!borrows, "job {job} could use a GPU before its drain, but waits");
        Ok(())
    }

    fn audit_order(&self) -> Result<(), String> {
        for (id, account) in self.accounts.iter() {
            let Some(parent) = account.parent.map(|parent| &self.accounts[parent]) else {
                continue;
            };
            let key = (!account.line.is_empty()).then(|| self.key(id));
            let found = parent.line.iter().find(|entry| entry.id == id.0);
            ensure!(
                found == account.listed.as_ref() && found.map(|entry| entry.key) == key,
                "{:?} is not in its place",
                account.level
            );
        }
        for (id, queue) in self.queues.iter().filter(|(_, queue)| queue.leaf) {
            let mut asked = Sum::default();
            for class in self.classes_of(id) {
                asked.add(&self.shapes.demands[class.key.shape].request, class.tasks as i64);
            }
            ensure!(queue.asked == asked, "{id:?} has lost count of what is asked");
        }
        Ok(())
    }

    fn audit_promises(&self) -> Result<(), String> {
        for node in self.promised_nodes.iter().map(|&id| self.node(id)) {
            let promise = &node.promises[0];
            let job = &self.jobs[promise.job];
            if job.gang_seat().is_some() {
                continue;
            }
            let need = Load { jobs: (!job.open).into(), ..promise.need };
            let met = need.resources.fits_in(&node.unused())
                && self.passes_limits(job.member, &need, Standing::Promised);
            ensure!(!met, "the promise to job {} is met", job.id);
        }
        Ok(())
    }

    fn audit_holds(&self) -> Result<(), String> {
        let all = self
            .queues
            .iter()
            .filter_map(|(leaf, queue)| Some((leaf, queue.reservation.as_ref()?)));
        for (leaf, held) in all.filter(|(_, held)| held.berths.is_empty()) {
            let (node, job) = (self.node(held.node), &self.jobs[held.job]);
            let demand = &self.shapes.demands[self.classes[held.class].key.shape];
            ensure!(
                node.reserved_by == Some(leaf) && node.suits(demand),
                "job {} reserves the wrong node",
                job.id
            );
            let limits = self
                .limited(job.member)
                .map(|id| self.headroom(id, Standing::Holder(leaf)).resources);
            ensure!(
                node.hold == limits.fold(demand.request, |hold, room| hold.min(&room)),
                "job {} holds the wrong amount",
                job.id
            );
            let has_room = demand.request.fits_in(&node.unpromised())
                || self.fits_somewhere(demand, View::Open)
                || !held.yielding && self.fits_somewhere(demand, View::Yielded);
            ensure!(
                !(has_room && self.passes_limits(job.member, &held.need, Standing::Holder(leaf))),
                "the reservation of job {} is met",
                job.id
            );
        }
        Ok(())
    }
}
