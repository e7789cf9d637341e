//! Gates hold the recorded verdicts, and turn them into waiting time.
//!
//! A gate is one check as one shape meets it. A class's gates form a chain from its nearest limit up
//! to the nodes, which classes share as far as their paths do. So a verdict is recorded once however
//! many jobs it holds up, and no job is touched when it changes.

use super::{AccountId, Arena, Rare};
use crate::index::ShapeId;
use crate::{Code, Map, QueueId, Time, Waited, id};
use std::array::from_fn;

id!(pub(crate) GateId);

/// The slot for time in which no check failed, which comes after every code.
const PASSING: usize = Code::ALL.len();

/// Running totals of time by code. Only differences mean anything, so the sums wrap.
#[derive(Clone, Copy, Default)]
pub(crate) struct Clock([u64; PASSING + 1]);

impl Clock {
    fn all_under(slot: usize, now: Time) -> Self {
        Self(from_fn(|at| if at == slot { now } else { 0 }))
    }

    /// As if `verdict` had held throughout: it takes the time of all the codes that it comes before.
    fn under(mut self, verdict: Option<Code>) -> Self {
        if let Some(code) = verdict {
            let later = &mut self.0[code as usize..];
            let sum = later.iter().fold(0u64, |sum, time| sum.wrapping_add(*time));
            later.fill(0);
            later[0] = sum;
        }
        self
    }

    pub fn plus(self, other: Self) -> Self {
        Self(from_fn(|at| self.0[at].wrapping_add(other.0[at])))
    }

    pub fn minus(self, other: Self) -> Self {
        Self(from_fn(|at| self.0[at].wrapping_sub(other.0[at])))
    }

    pub fn waited(self) -> Waited {
        Waited(from_fn(|at| self.0[at]))
    }

    pub fn showing(waited: Waited) -> Self {
        Self(from_fn(|at| waited.0.get(at).copied().unwrap_or(0)))
    }
}

/// The first of the two last codes, which are all that most jobs ever wait on.
const COMMON: usize = Code::Reserved as usize;

pub(crate) type RareWaits = [u64; COMMON];

/// A job's [`Clock`], kept small, and without the time in which no check failed.
#[derive(Clone, Default)]
pub(crate) struct Waits {
    rare: Rare<RareWaits>,
    common: [u64; PASSING - COMMON],
}

impl Waits {
    pub fn get(&self) -> Clock {
        let mut clock = Clock::default();
        clock.0[..COMMON].copy_from_slice(&*self.rare);
        clock.0[COMMON..PASSING].copy_from_slice(&self.common);
        clock
    }

    pub fn set(&mut self, clock: Clock) {
        self.rare.set(from_fn(|at| clock.0[at]));
        self.common = from_fn(|at| clock.0[COMMON + at]);
    }
}

/// What a waiting job's time is charged to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Meter {
    Fixed(Code),
    Gate(GateId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct GateKey {
    /// Whose limit, or `None` for the nodes.
    pub account: Option<AccountId>,
    pub shape: ShapeId,
    pub holder: Option<QueueId>,
}

#[derive(Clone)]
pub(crate) struct Gate {
    pub key: GateKey,
    pub next: Option<GateId>,
    pub verdict: Option<Code>,
    /// Classes, reservations, meters and gates that point here.
    pub users: u32,
    /// Makes up for the verdicts that held before this one.
    offset: Clock,
}

#[derive(Clone, Default)]
pub(crate) struct Gates {
    pub all: Arena<GateId, Gate>,
    pub ids: Map<GateKey, GateId>,
}

impl Gates {
    pub fn insert(&mut self, key: GateKey, next: Option<GateId>) -> GateId {
        let id =
            self.all.insert(Gate { key, next, verdict: None, users: 1, offset: Clock::default() });
        self.ids.insert(key, id);
        id
    }

    pub fn chain(&self, first: GateId) -> impl Iterator<Item = &Gate> {
        std::iter::successors(Some(&self.all[first]), |gate| Some(&self.all[gate.next?]))
    }

    /// The code that the meter charges now.
    pub fn code(&self, meter: Meter) -> Option<Code> {
        match meter {
            Meter::Fixed(code) => Some(code),
            Meter::Gate(gate) => self.chain(gate).filter_map(|gate| gate.verdict).min(),
        }
    }

    pub fn read(&self, meter: Meter, now: Time) -> Clock {
        match meter {
            Meter::Fixed(code) => Clock::all_under(code as usize, now),
            Meter::Gate(id) => {
                let gate = &self.all[id];
                let beyond = match gate.next {
                    Some(next) => self.read(Meter::Gate(next), now),
                    None => Clock::all_under(PASSING, now),
                };
                gate.offset.plus(beyond.under(gate.verdict))
            }
        }
    }

    pub fn set_verdict(&mut self, id: GateId, verdict: Option<Code>, now: Time) {
        let before = self.read(Meter::Gate(id), now);
        self.all[id].verdict = verdict;
        let jump = self.read(Meter::Gate(id), now).minus(before);
        self.all[id].offset = self.all[id].offset.minus(jump);
    }
}
