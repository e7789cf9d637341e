//! The time of day, except that it never stands still. The scheduler's time cannot go back, so after
//! the clock is set back no time limit or preemption would fall due until it had caught up.

use allot_scheduler::Time;
use parking_lot::Mutex;
use std::sync::OnceLock;
use std::time::{Duration, Instant, SystemTime};

/// The latest reading, and when it was taken.
#[derive(Default)]
struct Clock(Option<(Duration, Instant)>);

static CLOCK: Mutex<Clock> = Mutex::new(Clock(None));
static STOPPED_AT: OnceLock<Time> = OnceLock::new();

impl Clock {
    fn read(&mut self, at_least: Duration, instant: Instant) -> Time {
        let steady =
            self.0.map_or(Duration::ZERO, |(time, then)| time + instant.duration_since(then));
        self.0.insert((steady.max(at_least), instant)).0.as_millis() as Time
    }
}

/// For good, in a process that only looks at a saved simulation.
pub fn stop_clock(time: Time) {
    STOPPED_AT.get_or_init(|| time);
}

pub fn now() -> Time {
    if let Some(&time) = STOPPED_AT.get() {
        return time;
    }
    CLOCK.lock().read(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(), Instant::now())
}

/// Carries on from the journal's last time, if that is ahead.
pub fn resume_from(time: Time) {
    CLOCK.lock().read(Duration::from_millis(time), Instant::now());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_follows_a_step_forward_and_runs_on_through_a_step_back() {
        let (mut clock, start) = (Clock::default(), Instant::now());
        let mut read =
            |wall, after| clock.read(Duration::from_secs(wall), start + Duration::from_secs(after));
        assert_eq!(
            [read(100, 0), read(500, 1), read(50, 2), read(53, 5)],
            [100_000, 500_000, 501_000, 504_000]
        );
    }
}
