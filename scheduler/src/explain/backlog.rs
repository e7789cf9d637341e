//! All that waits in a queue, or is not running on a node, by reason.

use crate::state::*;
use crate::*;

/// The jobs that wait on one code.
#[derive(Clone, Debug, PartialEq)]
pub struct Backlog {
    pub jobs: u64,
    pub tasks: u64,
    /// The oldest of them, and its reason.
    pub oldest: JobId,
    pub reason: Reason,
}

impl Scheduler {
    /// At and below the queue. The code that holds most tasks comes first.
    pub fn backlog(&self, queue: QueueId) -> Vec<Backlog> {
        let below: Set<_> = self.subtree(queue).into_iter().collect();
        self.sort_backlog(
            |job| below.contains(&job.spec.queue).then(|| self.gates.code(job.meter?))?,
            |job| self.reasons(job.id).into_iter().next(),
        )
    }

    /// All that waits, by what keeps it off this node.
    pub fn backlog_on(&self, node: NodeId) -> Vec<Backlog> {
        let reason = |job: &Job| {
            let Meter::Gate(gate) = job.meter? else {
                return self.reasons(job.id).into_iter().next();
            };
            let demand = &self.shapes.demands[self.gates.all[gate].key.shape];
            let limits = self.reasons(job.id).into_iter().filter(|reason| reason.level().is_some());
            limits.chain(self.reason_on(node, demand)).min_by_key(Reason::code)
        };
        let mut by_gate = Map::default();
        let code = |job: &Job| match job.meter? {
            Meter::Fixed(code) => Some(code),
            Meter::Gate(gate) => *by_gate.entry(gate).or_insert_with(|| Some(reason(job)?.code())),
        };
        self.sort_backlog(code, reason)
    }

    fn sort_backlog(
        &self,
        mut code: impl FnMut(&Job) -> Option<Code>,
        reason: impl Fn(&Job) -> Option<Reason>,
    ) -> Vec<Backlog> {
        let mut by_code = [None::<(u64, u64, &Job)>; Code::ALL.len()];
        for (_, job) in self.jobs.iter() {
            let Some(code) = code(job) else { continue };
            let (jobs, tasks, oldest) = by_code[code as usize].get_or_insert((0, 0, job));
            *jobs += 1;
            *tasks += job.progress.iter().map(|group| u64::from(group.counts.pending)).sum::<u64>();
            *oldest = std::cmp::min_by_key(*oldest, job, |job| job.id);
        }
        let describe = |(jobs, tasks, oldest): (_, _, &Job)| {
            Some(Backlog { jobs, tasks, oldest: oldest.id, reason: reason(oldest)? })
        };
        let mut all: Vec<_> = by_code.into_iter().flatten().filter_map(describe).collect();
        all.sort_by_key(|backlog| std::cmp::Reverse(backlog.tasks));
        all
    }
}
