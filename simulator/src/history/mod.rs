//! Runs a daemon's own past again. A [`Recorder`] takes what came from outside the scheduler out of
//! the events: submissions, changes, and how long each task ran. [`Recording::replay`] gives those
//! to a scheduler that decides everything anew.

mod attempts;
mod growth;
mod inputs;
mod recorder;
mod replay;

pub use recorder::{Recorder, Recording};
pub use replay::Trial;

use allot_scheduler::Time;

/// When an input came. Its turn orders it within one millisecond, and the daemon placed nothing
/// between inputs that share a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Instant {
    time: Time,
    turn: u64,
}

impl Instant {
    /// For the end of a task that is not where it was recorded.
    fn first_at(time: Time) -> Self {
        Self { time, turn: 0 }
    }

    /// For a timer that was not recorded, so that a task that ends just at its time limit is spared.
    fn last_at(time: Time) -> Self {
        Self { time, turn: u64::MAX }
    }

    fn shares_turn_with(self, other: Self) -> bool {
        match self.turn {
            0 => self == other,
            // Some timers are cleared only by the placing that follows their tick.
            u64::MAX => false,
            turn => turn == other.turn,
        }
    }
}
