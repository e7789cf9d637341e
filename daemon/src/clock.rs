//! The daemon's time: the time of day, but for its steps. The scheduler's time cannot go back, so
//! after a step back it runs a little slow until the two meet. A step forward waits until the engine
//! takes it, so that time limits do not count it.

use allot_scheduler::{Millis, Time};
use parking_lot::Mutex;
use std::sync::OnceLock;
use std::time::{Duration, Instant, SystemTime};

/// Anything smaller is simply followed.
pub const LEAST_STEP: Duration = Duration::from_secs(1);
/// While it is ahead, it loses one part in so many.
const SLOWING: u32 = 10;

/// The latest reading, and when it was taken.
#[derive(Default)]
struct Clock(Option<(Duration, Instant)>);

static CLOCK: Mutex<Clock> = Mutex::new(Clock(None));
static STOPPED_AT: OnceLock<Time> = OnceLock::new();

impl Clock {
    fn read(&mut self, wall: Duration, instant: Instant) -> Duration {
        let (last, then) = self.0.unwrap_or((wall, instant));
        let passed = instant.duration_since(then);
        let has_stepped_forward = wall >= last + passed + LEAST_STEP;
        let time = if has_stepped_forward {
            last + passed
        } else {
            wall.max(last + passed - passed / SLOWING)
        };
        self.0.insert((time, instant)).0
    }

    fn take_step(&mut self, wall: Duration, instant: Instant) -> Option<Duration> {
        let step = wall.checked_sub(self.read(wall, instant)).filter(|step| !step.is_zero())?;
        self.0 = Some((wall, instant));
        Some(step)
    }
}

pub fn wall() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// For good, in a process that only looks at a saved simulation.
pub fn stop_clock(time: Time) {
    STOPPED_AT.get_or_init(|| time);
}

pub fn now() -> Time {
    if let Some(&time) = STOPPED_AT.get() {
        return time;
    }
    CLOCK.lock().read(wall(), Instant::now()).as_millis() as Time
}

/// Follows a step forward, if there has been one, and returns its size.
pub fn take_step() -> Option<Millis> {
    CLOCK.lock().take_step(wall(), Instant::now()).map(|step| step.as_millis() as Millis)
}

pub fn resume_from(time: Time) {
    CLOCK.lock().0 = Some((Duration::from_millis(time), Instant::now()));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_forward_waits_to_be_taken_and_a_step_back_is_made_up_slowly() {
        let (mut clock, start, seconds) = (Clock::default(), Instant::now(), Duration::from_secs);
        let read = |clock: &mut Clock, wall, after| {
            clock.read(seconds(wall), start + seconds(after)).as_secs()
        };
        assert_eq!([read(&mut clock, 100, 0), read(&mut clock, 500, 10)], [100, 110]);
        assert_eq!(clock.take_step(seconds(500), start + seconds(10)), Some(seconds(390)));
        assert_eq!(clock.take_step(seconds(510), start + seconds(20)), None);
        let later = [(510, 30), (560, 80), (600, 120), (700, 220)];
        assert_eq!(later.map(|(wall, after)| read(&mut clock, wall, after)), [519, 564, 600, 700]);
    }
}
