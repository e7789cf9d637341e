//! Readings of every queue's sums at even steps. The step grows as time passes, so their number is
//! bounded though the period's length is not known beforehand.

use super::books::Sums;
use allot_scheduler::{Millis, Time};

const MOST_POINTS: usize = 300;
/// Where there are many queues, each has fewer points.
const MOST_IN_ALL: usize = 60_000;
const FEWEST_POINTS: usize = 10;

const MINUTE: Millis = 60_000;
const HOUR: Millis = 60 * MINUTE;
/// Each is a multiple of the one before it, and after the last the step doubles.
const STEPS: [Millis; 15] = [
    250,
    500,
    1_000,
    5_000,
    15_000,
    30_000,
    MINUTE,
    5 * MINUTE,
    15 * MINUTE,
    30 * MINUTE,
    HOUR,
    3 * HOUR,
    6 * HOUR,
    12 * HOUR,
    24 * HOUR,
];

pub(super) struct Series {
    from: Time,
    pub step: Millis,
    /// For the end of each step, the sums by queue id.
    pub readings: Vec<Vec<Sums>>,
}

impl Series {
    pub fn new(from: Time) -> Self {
        Self { from, step: STEPS[0], readings: Vec::new() }
    }

    pub fn next_due(&self) -> Time {
        self.from.saturating_add(self.step.saturating_mul(self.readings.len() as u64 + 1))
    }

    /// Takes the reading that was due.
    pub fn push(&mut self, reading: Vec<Sums>) {
        let most = (MOST_IN_ALL / reading.len().max(1)).clamp(FEWEST_POINTS, MOST_POINTS);
        self.readings.push(reading);
        while self.readings.len() >= most {
            let longer = STEPS.into_iter().find(|&step| step > self.step).unwrap_or(2 * self.step);
            let (factor, mut count) = (longer / std::mem::replace(&mut self.step, longer), 0);
            self.readings.retain(|_| {
                count += 1;
                count % factor == 0
            });
        }
    }
}
