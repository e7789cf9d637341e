//! The clock's steps forward, which neither time limits nor the retention count. They are kept in a
//! file, with what it takes to notice one that comes while no daemon runs.

use super::Engine;
use crate::clock::{self, LEAST_STEP, now};
use crate::state_dir::StateDir;
use allot_scheduler::{Millis, Time};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::PathBuf;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Steps {
    boot: String,
    /// How far the time of day is ahead of the kernel's steady clock, in that boot.
    lead: i64,
    /// When each ended, and its size, oldest first.
    taken: Vec<(Time, Millis)>,
    #[serde(skip)]
    path: PathBuf,
    #[serde(skip)]
    is_unsaved: bool,
}

fn lead() -> i64 {
    let steady = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
    clock::wall().as_millis() as i64 - (steady.tv_sec * 1_000 + steady.tv_nsec / 1_000_000)
}

impl Steps {
    /// Sets the daemon's time going, at `last` or later.
    pub fn resume(state_dir: &StateDir, last: Time, max_age: Millis) -> Self {
        let path = state_dir.path().join("clock.json");
        let saved = fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let mut saved: Self = saved.unwrap_or_default();
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let (wall, lead) = (clock::wall().as_millis() as Time, lead());
        let is_same_boot = saved.boot == boot && !boot.is_empty();
        let missed =
            if is_same_boot { lead.saturating_sub(saved.lead).max(0) as Millis } else { 0 };
        clock::resume_from(wall.saturating_sub(missed).max(last));
        // A restore may have gone back to before a step that was a mistake.
        saved.taken.retain(|&(at, _)| at <= wall.max(last));
        // Nothing tells a long stop from a clock that came up wrong, and the whole past is at stake.
        if !is_same_boot && last > 0 && wall.saturating_sub(last) > max_age {
            saved.taken.push((wall, wall - last));
        }
        Self { boot, lead, path, is_unsaved: true, taken: saved.taken }
    }

    /// To be called when the journal has every step, so that a crash cannot hide one from it.
    pub fn save(&mut self) {
        let lead = lead();
        if self.is_unsaved || u128::from(lead.abs_diff(self.lead)) >= LEAST_STEP.as_millis() {
            self.lead = lead;
            let (draft, json) = (self.path.with_extension("new"), serde_json::to_vec(self));
            let written = fs::write(&draft, json.unwrap_or_default());
            self.is_unsaved = written.and_then(|()| fs::rename(draft, &self.path)).is_err();
        }
    }

    /// What to take for the present, so that ages up to `max_age` leave the steps out.
    pub fn discount(&mut self, mut time: Time, max_age: Millis) -> Time {
        let mut counted = 0;
        for &(at, by) in self.taken.iter().rev() {
            if at.saturating_add(max_age) <= time {
                break;
            }
            (time, counted) = (time.saturating_sub(by), counted + 1);
        }
        self.taken.drain(..self.taken.len() - counted);
        time
    }
}

impl Engine {
    pub(super) fn follow_clock(&mut self) {
        if self.take_step() {
            self.decide(None);
        }
    }

    /// Returns whether there was one. The scheduler has yet to decide on it.
    pub(super) fn take_step(&mut self) -> bool {
        let Some(by) = clock::take_step() else { return false };
        self.steps.taken.push((now(), by));
        self.steps.is_unsaved = true;
        self.scheduler.clock_stepped(now(), by);
        true
    }
}
