use crate::state::*;
use crate::*;

/// Every reason that binds, the one that is charged the time first.
pub type Reasons = smallvec::SmallVec<[Reason; 2]>;

impl Scheduler {
    /// The code that the job is charged for now.
    pub fn code(&self, job: JobId) -> Option<Code> {
        self.gates.code(self.jobs[*self.slots.get(&job)?].meter?)
    }

    /// Empty where no task of the job waits.
    pub fn reasons(&self, job: JobId) -> Reasons {
        let Some(job) = self.slots.get(&job).map(|&slot| &self.jobs[slot]) else {
            return Reasons::new();
        };
        match job.meter {
            Some(Meter::Gate(gate)) => self.reasons_behind(gate, self.reserved_node(job)),
            Some(Meter::Fixed(_)) => self.own_reason(job).into_iter().collect(),
            None => Reasons::new(),
        }
    }

    fn reserved_node(&self, job: &Job) -> Option<NodeId> {
        let held = self.reservation(job.spec.queue)?;
        (self.jobs[held.job].id == job.id).then_some(held.node)
    }

    /// The numbers come from the state as it is now, and the verdicts are the recorded ones.
    pub(super) fn reasons_behind(&self, first: GateId, reserved: Option<NodeId>) -> Reasons {
        let mut reasons = Reasons::new();
        for gate in self.gates.chain(first) {
            // A job that has reserved a node waits for that one, whichever has most room open.
            let awaited = reserved.filter(|_| gate.verdict == Some(Code::NoRoom));
            let own = awaited
                .and_then(|node| self.no_room_on(node, &self.shapes.demands[gate.key.shape]));
            reasons.extend(own.or_else(|| self.reason_at(gate.key, gate.verdict?)));
            // One level may be short of jobs, of room for leaders and of resources.
            let (demand, standing) = (&self.shapes.demands[gate.key.shape], gate.key.standing());
            let (mut need, mut verdict) = (Load::of(demand), gate.verdict);
            while let (Some(code @ (Code::JobLimit | Code::LeaderLimit)), Some(id)) =
                (verdict, gate.key.account)
            {
                need = Load { jobs: 0, leader: need.leader && code == Code::JobLimit, ..need };
                verdict = self.limit_verdict(id, &need, standing);
                reasons.extend(
                    verdict.and_then(|verdict| self.limit_reason(id, demand, standing, verdict)),
                );
            }
        }
        reasons.sort_by_key(Reason::code);
        reasons
    }

    pub(super) fn own_reason(&self, job: &Job) -> Option<Reason> {
        if let Some(node) = job.progress.iter().find_map(|progress| progress.promised.first()) {
            let tasks = job.progress.iter().map(|progress| progress.promised.len() as u32).sum();
            return Some(Reason::Reclaiming { node: *node, tasks });
        }
        let code = job.own_code()?;
        if code == Code::Held {
            let tasks = match job.held_by() {
                Some(_) => job.totals().pending,
                None => job.progress.iter().map(Progress::held).sum(),
            };
            return Some(Reason::OnHold { by: job.held_by().cloned(), tasks });
        }
        if code == Code::Gang {
            return Some(match job.muster() {
                Muster::Short(present) => {
                    Reason::GangShort { present, minimum: job.gang()?.minimum }
                }
                _ => Reason::GangLeaving { tasks: job.leaving() },
            });
        }
        if code == Code::ArrayLimit {
            return job.spec.groups.iter().zip(&job.progress).find_map(|(group, progress)| {
                let (running, limit) = (progress.counts.running, group.max_running?.get());
                (running >= limit && progress.counts.pending > 0)
                    .then_some(Reason::ArrayLimit { running, limit })
            });
        }
        if let Some(Backoff { until, message }) = job.backoff.as_deref() {
            return Some(Reason::Backoff { until: *until, message: message.clone() });
        }
        if job.unmet > 0 {
            return Some(Reason::AfterJobs {
                jobs: job
                    .spec
                    .after
                    .iter()
                    .copied()
                    .filter(|job| self.slots.contains_key(job))
                    .collect(),
            });
        }
        if let awaited @ [_, ..] = job.awaits() {
            return Some(Reason::AfterEnds { awaited: awaited.to_vec() });
        }
        let before = job
            .groups()
            .filter(|&group| job.progress(group).counts.pending > 0)
            .find_map(|group| job.unfinished_before(group))?;
        Some(Reason::AfterGroup {
            kind: job.group(before).kind.clone(),
            unfinished: job.progress(before).counts.unfinished(),
        })
    }

    /// The reservation that the job holds.
    pub fn reservation_of(&self, job: JobId) -> Option<ReservationStatus> {
        let slot = *self.slots.get(&job)?;
        let leaf = self.jobs[slot].spec.queue;
        let held = self.reservation(leaf).filter(|held| held.job == slot)?;
        Some(ReservationStatus {
            node: held.node,
            request: held.need.resources,
            other_nodes: (held.sites.len() as u32).saturating_sub(1),
            held: self.held_for(held),
            yielding: held.yielding,
            outlook: self.outlook(leaf)?,
        })
    }

    /// The jobs that hold most of what a reason says is short, with how much, at most `count` of them.
    /// Under a limit on running jobs, each of those holds 1.
    pub fn holders(&self, reason: &Reason, count: usize) -> Vec<(JobId, u64)> {
        let level = reason.level();
        let below = |job: &Job| {
            level.is_none_or(|level| {
                self.path(job.member).any(|id| self.accounts[id].level == level)
            })
        };
        let mut held: Map<JobId, u64> = Map::default();
        match reason {
            Reason::JobLimit { .. } => {
                let jobs = self.jobs.iter().map(|(_, job)| job);
                held.extend(jobs.filter(|job| job.open && below(job)).map(|job| (job.id, 1)));
            }
            Reason::NoRoom { shortfall, .. }
            | Reason::Limit { shortfall, .. }
            | Reason::LeaderLimit { shortfall, .. }
            | Reason::NoBorrow { shortfall, .. } => {
                let leaders = reason.code() == Code::LeaderLimit;
                let one = reason.node().map(|node| std::slice::from_ref(self.node(node)));
                for (_, resident) in
                    one.unwrap_or(&self.nodes).iter().flat_map(|node| &node.residents)
                {
                    let job = &self.jobs[resident.job];
                    if below(job) && (!leaders || resident.role == Role::Leader) {
                        *held.entry(job.id).or_default() +=
                            job.group(resident.group).request[shortfall.resource];
                    }
                }
            }
            _ => {}
        }
        let mut held: Vec<_> = held.into_iter().filter(|&(_, amount)| amount > 0).collect();
        held.sort_unstable_by_key(|&(job, amount)| (std::cmp::Reverse(amount), job));
        held.truncate(count);
        held
    }
}
