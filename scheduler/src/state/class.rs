use super::{AccountId, Arena, GateId, JobSlot};
use crate::index::{Entry, Mask, ShapeId, Sight};
use crate::{JobId, KindId, Millis, id};
use foldhash::fast::FixedState;
use hashbrown::HashTable;
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::{Deref, DerefMut};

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
    /// The first to be served. Many classes have no other, and so allocate nothing.
    pub head: (Rank, JobSlot),
    rest: BTreeMap<Rank, JobSlot>,
    pub tasks: u64,
    pub on_agenda: bool,
}

impl Class {
    pub fn new(key: ClassKey, gate: GateId, head: (Rank, JobSlot)) -> Self {
        Self { key, gate, head, rest: BTreeMap::new(), tasks: 0, on_agenda: false }
    }

    pub fn insert(&mut self, mut seat: (Rank, JobSlot)) {
        if seat < self.head {
            std::mem::swap(&mut seat, &mut self.head);
        }
        self.rest.insert(seat.0, seat.1);
    }

    /// Returns whether any is left.
    pub fn remove(&mut self, rank: Rank) -> bool {
        if rank != self.head.0 {
            self.rest.remove(&rank);
        } else if let Some(next) = self.rest.pop_first() {
            self.head = next;
        } else {
            return false;
        }
        if self.rest.is_empty() {
            self.rest = BTreeMap::new();
        }
        true
    }

    /// Its groups in order, from this rank on.
    pub fn waiting(&self, from: Rank) -> impl Iterator<Item = (Rank, JobSlot)> + '_ {
        let rest = self.rest.range(from..).map(|(&rank, &job)| (rank, job));
        Some(self.head).filter(|head| head.0 >= from).into_iter().chain(rest)
    }

    /// How it stands in its member's line.
    pub fn entry(&self, id: ClassId) -> Entry {
        Entry { key: self.head.0.0, shapes: self.key.shape.bit(), id: id.0 }
    }

    pub fn sight(&self) -> Sight {
        let bit: Mask = self.key.shape.bit();
        let timed = if self.key.time_limit.is_some() { bit } else { 0 };
        let shortest = self.key.time_limit.unwrap_or(Millis::MAX);
        Sight { ready: bit, entitled: bit, reserver: bit, claimant: bit, timed, shortest }
    }
}

/// The classes, with the way from a key to its class. That table holds ids alone, to stay in cache.
#[derive(Clone, Default)]
pub(crate) struct Classes {
    all: Arena<ClassId, Class>,
    ids: HashTable<ClassId>,
}

fn hash(key: &ClassKey) -> u64 {
    FixedState::default().hash_one(key)
}

impl Classes {
    pub fn find(&self, key: &ClassKey) -> Option<ClassId> {
        self.ids.find(hash(key), |&id| self.all[id].key == *key).copied()
    }

    pub fn insert(&mut self, class: Class) -> ClassId {
        let (hashed, id) = (hash(&class.key), self.all.insert(class));
        self.ids.insert_unique(hashed, id, |&id| hash(&self.all[id].key));
        id
    }

    pub fn remove(&mut self, id: ClassId) -> Class {
        let class = self.all.remove(id);
        if let Ok(entry) = self.ids.find_entry(hash(&class.key), |&other| other == id) {
            entry.remove();
        }
        class
    }
}

impl Deref for Classes {
    type Target = Arena<ClassId, Class>;
    fn deref(&self) -> &Self::Target {
        &self.all
    }
}

impl DerefMut for Classes {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.all
    }
}
