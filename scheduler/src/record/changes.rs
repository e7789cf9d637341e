//! Gives a live job a new spec.

use crate::state::*;
use crate::*;

impl JobSpec {
    /// Whether tasks of the two would need the same room, in the same queue.
    pub(crate) fn needs_the_same(&self, other: &Self) -> bool {
        let mut pairs = self.groups.iter().zip(&other.groups);
        self.queue == other.queue && pairs.all(|(one, other)| one.request == other.request)
    }

    /// Whether they would also wait in the same classes.
    pub(crate) fn waits_the_same(&self, other: &Self) -> bool {
        let mut pairs = self.groups.iter().zip(&other.groups);
        self.needs_the_same(other) && pairs.all(|(one, other)| one.time_limit == other.time_limit)
    }
}

impl Scheduler {
    pub(super) fn apply_update(&mut self, slot: JobSlot, spec: &JobSpec) -> Option<()> {
        self.queues.get(spec.queue).filter(|queue| queue.leaf)?;
        let job = &self.jobs[slot];
        (job.spec.groups.len() == spec.groups.len()).then_some(())?;
        let (runs, moves) = (job.runs().collect::<Vec<_>>(), job.spec.queue != spec.queue);
        let same_needs = job.spec.needs_the_same(spec);
        if !job.spec.waits_the_same(spec) {
            self.unseat_job(slot);
        }
        for group in self.jobs[slot].groups().filter(|_| !same_needs) {
            self.drop_promises_past(slot, group, 0);
        }
        runs.iter().for_each(|(task, run)| self.clear_timers(slot, *task, run));
        if moves {
            self.move_job(slot, spec);
        }
        self.jobs[slot].spec = spec.clone();
        for (task, mut run) in runs {
            run.warned &=
                spec.warning_time(task.group, run.started).is_some_and(|at| at <= self.now);
            *self.jobs[slot].progress_mut(task.group).runs.get_mut(task.index)? = run;
            self.set_timers(slot, task, &run);
            let ends_by = spec.end_time(task.group, run.started);
            self.change_node(run.node, |node| node.residents[run.place as usize].ends_by = ends_by);
        }
        self.sync_job(slot);
        Some(())
    }

    /// For a job that is unseated, and neither runs nor claims anything.
    fn move_job(&mut self, slot: JobSlot, spec: &JobSpec) {
        let Job { member: old, user, open, ref progress, .. } = self.jobs[slot];
        let pending = progress.iter().map(|progress| u64::from(progress.counts.pending)).sum();
        self.refresh_path(old);
        self.accounts[old].pending_tasks -= pending;
        self.leave_queue(old, open);
        self.jobs[slot].member = self.enter_queue(spec, user, open, pending);
    }
}
