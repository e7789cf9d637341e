//! Turns inputs into events.

mod admission;
mod backfill;
mod control;
mod dependencies;
mod drains;
mod foresee;
mod gang_sites;
mod gangs;
mod growth;
mod input;
mod mapping;
mod packing;
mod place;
mod reserve;
mod search;
mod settle;
mod tally;
mod update;
mod vetting;

use crate::{Event, Scheduler};

impl Scheduler {
    /// Records a decision.
    #[inline]
    pub(crate) fn emit(&mut self, event: Event) {
        self.tally(&event);
        self.apply(&event).expect("a decision follows from the state that it was made on");
        self.agenda.decided = true;
        if !self.agenda.dead_ends.is_empty() {
            self.agenda.review_dead_ends(&event);
        }
        self.events.push((self.now, event));
    }
}
