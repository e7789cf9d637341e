//! Random choices, with odds that differ from run to run so that rare mixtures come up.

use std::ops::RangeInclusive;

pub struct Dice {
    rng: fastrand::Rng,
    /// One bit for each [`Feature`] that this run uses.
    features: u64,
}

#[derive(Clone, Copy)]
pub enum Feature {
    Parents,
    Templates,
    Maxes,
    UserCaps,
    JobLimits,
    Shares,
    Preemption,
    SlowPreemption,
    TimeLimits,
    Labels,
    Memory,
    Gpus,
    ManyShapes,
    Groups,
    Dependencies,
    Priorities,
    Reloads,
    NodeChanges,
    Failures,
    Terms,
    NoBorrow,
    Controls,
    Drains,
    UserPreemption,
    Gangs,
    Leaders,
    Growth,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let often = if rng.bool() { rng.u64(..) } else { 0 };
        Self { features: rng.u64(..) | often, rng }
    }

    pub fn uses(&self, feature: Feature) -> bool {
        self.features >> feature as u8 & 1 == 1
    }

    pub fn one_in(&mut self, times: u64) -> bool {
        self.rng.u64(..times) == 0
    }

    /// Never, unless the run uses the feature.
    pub fn at_times(&mut self, feature: Feature, one_in: u64) -> bool {
        self.uses(feature) && self.one_in(one_in)
    }

    pub fn between(&mut self, range: RangeInclusive<u64>) -> u64 {
        self.rng.u64(range)
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    pub fn any<T>(
        &mut self,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    ) -> Option<T> {
        self.rng.choice(items)
    }
}
