//! The clock has stepped forward, over time that did not pass.

use crate::*;

impl Scheduler {
    /// `now` is `by` later than it would have been. Running tasks count as started that much later,
    /// so their time limits and run times leave the step out.
    pub fn clock_stepped(&mut self, now: Time, by: Millis) {
        self.advance(now);
        self.emit(Event::ClockStepped { by });
    }

    pub(super) fn apply_step(&mut self, by: Millis) -> Option<()> {
        for job in self.job_ids() {
            let slot = *self.slots.get(&job)?;
            for (task, mut run) in self.jobs[slot].runs().collect::<Vec<_>>() {
                self.clear_timers(slot, task, &run);
                run.started = run.started.saturating_add(by).min(self.now);
                *self.jobs[slot].progress_mut(task.group).runs.get_mut(task.index)? = run;
                self.set_timers(slot, task, &run);
                let ends_by = self.jobs[slot].spec.end_time(task.group, run.started);
                self.change_node(run.node, |node| {
                    let resident = &mut node.residents[run.place as usize];
                    (resident.started, resident.ends_by) = (run.started, ends_by);
                });
            }
        }
        Some(())
    }
}
