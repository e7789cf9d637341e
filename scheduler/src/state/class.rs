use super::{AccountId, GateId, JobSlot};
use crate::index::{Mask, ShapeId, Sight};
use crate::{JobId, KindId, Millis, id};
use std::collections::BTreeMap;

id!(pub(crate) ClassId);

/// A place in a queue's order; less goes first. From the top: one spare bit, 35 of usage (in a
/// fair queue), 32 of inverted priority, 44 of job id and 16 of group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank(pub u128);

impl Rank {
    pub fn new(usage: u64, priority: i32, job: JobId, group: u16) -> Self {
        let usage = u128::from(usage.min((1 << 35) - 1));
        let lateness = u128::from(i32::MAX.abs_diff(priority));
        Self(usage << 92 | lateness << 60 | u128::from(job.0) << 16 | u128::from(group))
    }

    pub fn group(self) -> u16 {
        self.0 as u16
    }

    /// Priority and job id, in 76 bits.
    pub fn turn(self) -> u128 {
        (self.0 >> 16) & ((1 << 76) - 1)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ClassKey {
    pub member: AccountId,
    pub shape: ShapeId,
    pub kind: KindId,
    pub time_limit: Option<Millis>,
}

/// Ready tasks that no rule can tell apart, so that only the first needs to be tried.
#[derive(Clone)]
pub(crate) struct Class {
    pub key: ClassKey,
    pub gate: GateId,
    /// The first of `waiting`.
    pub head: (Rank, JobSlot),
    pub waiting: BTreeMap<Rank, JobSlot>,
    pub tasks: u64,
    pub on_agenda: bool,
}

impl Class {
    pub fn sight(&self) -> Sight {
        let bit: Mask = self.key.shape.bit();
        let timed = if self.key.time_limit.is_some() { bit } else { 0 };
        let shortest = self.key.time_limit.unwrap_or(Millis::MAX);
        Sight { ready: bit, entitled: bit, reserver: bit, claimant: bit, timed, shortest }
    }
}
