//! Jobs that gained tasks while they lived. In another run such a job may have finished before the
//! next tasks come, and they then begin a new job, in which they have other numbers.

use allot_scheduler::{JobId, Scheduler, Submission, Task};
use foldhash::HashMap;

pub(super) struct Growth {
    pub job: JobId,
    /// The first of the new tasks.
    pub first: Task,
    /// As for a job of the new tasks alone.
    pub submission: Submission,
}

/// For each job here that has grown, and each of its groups: the recorded task that is its first.
#[derive(Default)]
pub(super) struct Numbering(HashMap<JobId, Vec<Task>>);

impl Numbering {
    /// To be called once the job's `group` has the new tasks.
    pub fn note(&mut self, growth: &Growth, job: JobId, group: u16, scheduler: &Scheduler) {
        let Some(spec) = scheduler.spec(job) else { return };
        let firsts = self.0.entry(job).or_default();
        firsts.extend((firsts.len() as u16..group).map(|group| Task { group, index: 0 }));
        if firsts.len() == usize::from(group) {
            let more = growth.submission.groups[0].indexes.count();
            let before = (spec.groups[usize::from(group)].indexes.count() - more) as u32;
            firsts.push(Task { index: growth.first.index.saturating_sub(before), ..growth.first });
        }
        let later = firsts.len() as u16..spec.groups.len() as u16;
        firsts.extend(later.map(|group| Task { group, index: 0 }));
    }

    pub fn recorded(&self, job: JobId, task: Task) -> Task {
        let first = self.0.get(&job).and_then(|firsts| firsts.get(usize::from(task.group)));
        first.map_or(task, |first| Task { index: first.index + task.index, ..*first })
    }

    /// `None` for a task that was in an earlier job.
    pub fn here(&self, job: JobId, recorded: Task) -> Option<Task> {
        let Some(firsts) = self.0.get(&job) else { return Some(recorded) };
        let at = firsts.iter().position(|first| first.group == recorded.group)?;
        Some(Task { group: at as u16, index: recorded.index.checked_sub(firsts[at].index)? })
    }
}
