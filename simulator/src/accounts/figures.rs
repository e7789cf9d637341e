//! What is counted for a queue or a user.

use allot_scheduler::{DIMENSIONS, Millis, Resource, Resources, Waited};
use std::array::from_fn;

/// Amounts of resources, times the milliseconds for which they were held.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Work([f64; DIMENSIONS]);

impl Work {
    pub fn of(amounts: &Resources, span: Millis) -> Self {
        // Amounts are below 2^63, and the signed conversion is one instruction.
        Self(from_fn(|at| amounts[Resource(at as u8)] as i64 as f64 * span as f64))
    }

    pub fn get(&self, resource: Resource) -> f64 {
        self.0[usize::from(resource.0)]
    }

    pub fn plus(self, other: Self) -> Self {
        Self(from_fn(|at| self.0[at] + other.0[at]))
    }

    pub fn minus(self, other: Self) -> Self {
        Self(from_fn(|at| self.0[at] - other.0[at]))
    }

    /// The largest part of `whole` that it is in any resource which `whole` has.
    pub fn share_of(&self, whole: &Self) -> Option<f64> {
        let parts = self.0.iter().zip(whole.0).filter(|&(_, whole)| whole > 0.0);
        parts.map(|(part, whole)| part / whole).reduce(f64::max)
    }

    pub(super) fn forget(&mut self, resource: Resource) {
        self.0[usize::from(resource.0)] = 0.0;
    }
}

/// How some values are spread. The median and p95 are by nearest rank.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub mean: f64,
    pub median: f64,
    pub p95: f64,
    pub worst: f64,
}

impl Spread {
    /// It reorders the values.
    pub fn of(values: &mut [f64]) -> Option<Self> {
        let (count, worst) = (values.len(), values.iter().copied().reduce(f64::max)?);
        let mean = values.iter().sum::<f64>() / count as f64;
        let mut at = |percent: usize| {
            *values.select_nth_unstable_by((count * percent).div_ceil(100) - 1, f64::total_cmp).1
        };
        Some(Self { mean, median: at(50), p95: at(95), worst })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct JobCounts {
    pub submitted: u64,
    /// Those whose first task started in the period.
    pub started: u64,
    pub succeeded: u64,
    pub failed: u64,
    pub killed: u64,
    /// Those that had yet to start when it ended.
    pub waiting: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Figures {
    pub jobs: JobCounts,
    pub tasks_started: u64,
    pub used: Work,
    /// From submission to first start, in milliseconds, of the jobs that started.
    pub wait: Option<Spread>,
    /// How long the oldest of the jobs that had yet to start had waited.
    pub longest_waiting: Millis,
    /// Of the jobs that ran and finished.
    pub slowdown: Option<Spread>,
    /// Summed over jobs, and only the part that lies in the period.
    pub waited: Waited,
    /// For a user, the part of the queue's in which they had tasks running.
    pub over_capacity: Millis,
    /// While tasks were ready to start. For a user, the part of the queue's in which theirs were.
    pub under_capacity: Millis,
    pub tasks_preempted: u64,
    /// All that those attempts had done, even before the period.
    pub lost: Work,
}
