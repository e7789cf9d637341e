//! The running totals of one queue, and of one user in it. Each is brought up to date just before
//! what it sums changes.

use super::figures::Work;
use super::tally::Tally;
use allot_scheduler::{Millis, Presence, QueueId, Resources, Time};

/// What a queue's levels have come to since the period began.
#[derive(Clone, Copy, Default)]
pub(super) struct Sums {
    pub used: Work,
    pub capacity: Work,
    /// Tasks times milliseconds.
    pub pending: f64,
}

#[derive(Default)]
pub(super) struct QueueBook {
    pub parent: Option<QueueId>,
    pub leaf: bool,
    pub exists: bool,
    pub capacity: Resources,
    used: Resources,
    pending_tasks: u64,
    /// How many users below it have a task that is ready to start.
    ready_users: u64,
    pub since: Time,
    pub sums: Sums,
    pub over_capacity: Millis,
    pub under_capacity: Millis,
}

impl QueueBook {
    pub fn catch_up(&mut self, now: Time) {
        let span = now - std::mem::replace(&mut self.since, now);
        if span == 0 {
            return;
        }
        self.sums.used = self.sums.used.plus(Work::of(&self.used, span));
        self.sums.capacity = self.sums.capacity.plus(Work::of(&self.capacity, span));
        self.sums.pending += self.pending_tasks as f64 * span as f64;
        if !self.used.fits_in(&self.capacity) {
            self.over_capacity += span;
        } else if self.ready_users > 0 && self.has_capacity_left() {
            self.under_capacity += span;
        }
    }

    fn has_capacity_left(&self) -> bool {
        !self.capacity.is_zero()
            && self.capacity.present().all(|(at, capacity)| self.used[at] < capacity)
    }

    /// One user below it has gone from `old` to `new`.
    pub fn replace(&mut self, old: &Presence, new: &Presence) {
        self.used += &new.used;
        self.used -= &old.used;
        self.pending_tasks = self.pending_tasks + new.pending_tasks - old.pending_tasks;
        self.ready_users = self.ready_users + u64::from(new.ready) - u64::from(old.ready);
    }
}

#[derive(Default)]
pub(super) struct UserBook {
    pub presence: Presence,
    since: Time,
    /// The leaf's time over and under capacity as of `since`.
    readings: (Millis, Millis),
    pub tally: Tally,
}

impl UserBook {
    /// `leaf` must be up to date.
    pub fn catch_up(&mut self, leaf: &QueueBook) {
        let span = leaf.since - std::mem::replace(&mut self.since, leaf.since);
        let (over, under) =
            std::mem::replace(&mut self.readings, (leaf.over_capacity, leaf.under_capacity));
        let figures = &mut self.tally.figures;
        if !self.presence.used.is_zero() {
            figures.used = figures.used.plus(Work::of(&self.presence.used, span));
            figures.over_capacity += leaf.over_capacity - over;
        }
        if self.presence.ready {
            figures.under_capacity += leaf.under_capacity - under;
        }
    }
}
