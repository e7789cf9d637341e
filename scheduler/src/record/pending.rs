//! Holds, releases and drops tasks that wait.

use crate::state::*;
use crate::*;

fn dropped(group: u16, positions: std::ops::Range<u32>) -> Stretch {
    let (first, count) = (positions.start, positions.end - positions.start);
    Stretch { group, first, count, fate: Fate::Cancelled, exit: None }
}

impl Scheduler {
    pub(super) fn apply_hold(
        &mut self,
        slot: JobSlot,
        task: Option<Task>,
        by: &Name,
    ) -> Option<()> {
        let job = &mut self.jobs[slot];
        match task {
            None => job.restrain(|restraints| restraints.held_by = Some(by.clone())),
            Some(task) => {
                let position = job.position(task)?;
                let progress = job.progress_mut(task.group);
                let tries = progress.take_pending(task.index, position)?;
                progress.apart.get_or_insert_default().held.insert(task.index, (tries, by.clone()));
            }
        }
        self.sync_job(slot);
        Some(())
    }

    pub(super) fn apply_release(&mut self, slot: JobSlot, task: Option<Task>) -> Option<()> {
        let job = &mut self.jobs[slot];
        if let Some(Task { group, index }) = task {
            let progress = job.progress.get_mut(usize::from(group))?;
            progress.requeued.insert(index, progress.apart.as_mut()?.held.remove(&index)?.0);
        } else {
            job.restrain(|restraints| restraints.held_by = None);
            for Progress { apart, requeued, .. } in &mut job.progress {
                let held = apart.iter_mut().flat_map(|apart| std::mem::take(&mut apart.held));
                for (index, (tries, _)) in held {
                    requeued.insert(index, tries);
                }
            }
        }
        self.sync_job(slot);
        Some(())
    }

    pub(super) fn apply_dependency_met(&mut self, slot: JobSlot, awaited: &Awaited) {
        let job = &mut self.jobs[slot];
        job.restrain(|restraints| restraints.awaits.retain(|other| other != awaited));
        self.awaited.remove(&(*awaited, job.id));
        self.sync_job(slot);
    }

    /// The job must be synced afterwards.
    pub(crate) fn set_restraints(&mut self, slot: JobSlot, new: Restraints) {
        let job = &mut self.jobs[slot];
        for &awaited in job.awaits() {
            self.awaited.remove(&(awaited, job.id));
        }
        self.awaited.extend(new.awaits.iter().map(|&awaited| (awaited, job.id)));
        job.restrain(|restraints| *restraints = new);
    }

    pub(super) fn apply_cancel_task(&mut self, slot: JobSlot, task: Task) -> Option<()> {
        let job = &mut self.jobs[slot];
        let position = job.position(task)?;
        let progress = job.progress_mut(task.group);
        if let Some(run) = progress.runs.get_mut(task.index) {
            // One that is being preempted must not come back. Any other is told to stop next.
            run.stop = run.stop.and(Some(Stop::Cancelled));
            return Some(());
        }
        progress.take_pending(task.index, position)?;
        progress.counts.pending -= 1;
        progress.counts.killed += 1;
        job.note_unsuccessful(dropped(task.group, position..position + 1));
        self.accounts[job.member].pending_tasks -= 1;
        self.drop_groups_after_failures(slot);
        self.sync_job(slot);
        Some(())
    }

    pub(crate) fn drop_pending(&mut self, slot: JobSlot, group: u16) {
        let job = &mut self.jobs[slot];
        let all = job.group(group).indexes.count() as u32;
        let progress = job.progress_mut(group);
        let pending = std::mem::take(&mut progress.counts.pending);
        progress.counts.killed += pending;
        let mut first = std::mem::replace(&mut progress.begun, all);
        let Apart { taken, held } = progress.apart.take().map(|apart| *apart).unwrap_or_default();
        for index in std::mem::take(&mut *progress.requeued).into_keys().chain(held.into_keys()) {
            if let Some(position) = job.position(Task { group, index }) {
                job.note_unsuccessful(dropped(group, position..position + 1));
            }
        }
        for end in taken.into_iter().chain([all]) {
            if first < end {
                job.note_unsuccessful(dropped(group, first..end));
            }
            first = end + 1;
        }
        self.accounts[job.member].pending_tasks -= u64::from(pending);
    }

    /// Groups come after earlier ones only, so one pass reaches all that can no longer run.
    pub(super) fn drop_groups_after_failures(&mut self, slot: JobSlot) {
        for group in self.jobs[slot].groups() {
            let job = &self.jobs[slot];
            let spoiled = |&before: &u16| {
                job.progress(before).counts.failed + job.progress(before).counts.killed > 0
            };
            if job.group(group).after.iter().any(spoiled) {
                self.drop_pending(slot, group);
            }
        }
    }
}
