//! The slow half of `why`. It searches the state and tries things on copies of it, through the same
//! inputs and checks that really decide, so call it on a [`Scheduler::fork`] and on another thread.

mod backlog;
mod estimate;
mod line;
mod remedies;
mod settings;
mod trial;

pub use backlog::Backlog;
pub use estimate::Estimate;
pub use line::{Ahead, LevelStatus};
pub use remedies::{Change, Remedy};
pub use settings::{QueueSetting, Setting};

use crate::state::*;
use crate::*;

impl Scheduler {
    /// Forgets which nodes were looked at last, so that equal states give equal answers however they
    /// were reached.
    pub fn forget_searches(&mut self) {
        self.follow_marks();
        let shapes: Vec<_> = self.shapes.demands.iter().map(|(id, _)| id).collect();
        shapes.into_iter().for_each(|shape| self.rooms.doubt(shape));
        self.settle_rooms();
        // A replay leaves every held node to be looked at again, ahead of what a trial then changes.
        self.held_choice();
        self.backfill_choice();
        self.agenda.backfill_nodes.sort_unstable();
    }

    /// The ready group whose reason is the job's.
    fn charged(&self, job: JobId) -> Option<(JobSlot, u16, Seat)> {
        let slot = *self.slots.get(&job)?;
        let job = &self.jobs[slot];
        let reserving = self.reservation(job.spec.queue).filter(|held| held.job == slot);
        let mut groups = reserving.map(|held| held.group).into_iter().chain(job.groups());
        groups.find_map(|group| Some((slot, group, job.progress(group).seat?)))
    }
}
