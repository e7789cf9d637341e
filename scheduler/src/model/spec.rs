use crate::{Amounts, Constraints, Identity, JobId, Millis, Name, QueueId, Resources, Terms};
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::Arc;

pub const MAX_GROUPS: usize = 1_000;
pub const MAX_TASKS: u64 = 100_000_000;

pub type Labels = BTreeMap<Name, Name>;
/// A task that has none may run anywhere, whatever the taints.
pub type Selector = Option<Arc<Constraints>>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NodeSpec {
    pub name: Name,
    pub resources: Amounts,
    /// What is in use there by work that allot did not place.
    pub foreign: Amounts,
    /// What it should have and cannot give for now, such as a GPU that has vanished. Tasks that
    /// need it are accepted, and wait. Neither this nor `foreign` counts a GPU that is drained or
    /// that a task holds.
    pub unavailable: Amounts,
    pub labels: Labels,
    /// How many of each mark are there beside those of allot's tasks. It is negative where a task
    /// has lost one.
    pub marks: Vec<(Name, i32)>,
}

/// `first`, `first + step` and so on, `count` in all.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct IndexRange {
    pub first: u32,
    pub count: u32,
    pub step: u32,
}

impl IndexRange {
    pub fn last(&self) -> u64 {
        u64::from(self.first) + u64::from(self.count.saturating_sub(1)) * u64::from(self.step)
    }
}

/// The indexes of a group's tasks, in rising order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Indexes(pub SmallVec<[IndexRange; 1]>);

impl Indexes {
    pub fn range(first: u32, count: u32) -> Self {
        Self(smallvec![IndexRange { first, count, step: 1 }])
    }

    pub fn count(&self) -> u64 {
        self.0.iter().map(|range| u64::from(range.count)).sum()
    }

    pub fn nth(&self, mut position: u32) -> Option<u32> {
        self.0.iter().find_map(|range| {
            if position < range.count {
                return Some(range.first + position * range.step);
            }
            position -= range.count;
            None
        })
    }

    /// The inverse of [`Self::nth`].
    pub fn position(&self, index: u32) -> Option<u32> {
        let at = self.0.partition_point(|range| range.first <= index).checked_sub(1)?;
        let (range, before) = (self.0[at], self.0[..at].iter().map(|range| range.count));
        let past = index - range.first;
        let steps = past.checked_div(range.step).filter(|&steps| steps < range.count)?;
        past.is_multiple_of(range.step).then(|| before.sum::<u32>() + steps)
    }

    /// The indexes at these positions, which must rise.
    pub fn at(&self, positions: impl Iterator<Item = Range<u32>>) -> Self {
        let mut chosen: SmallVec<[IndexRange; 1]> = SmallVec::new();
        let (mut ranges, mut offset) = (&self.0[..], 0);
        for mut wanted in positions {
            while let (Some(&range), false) = (ranges.first(), wanted.is_empty()) {
                if wanted.start >= offset + range.count {
                    (ranges, offset) = (&ranges[1..], offset + range.count);
                    continue;
                }
                let first = range.first + (wanted.start - offset) * range.step;
                let count = wanted.end.min(offset + range.count) - wanted.start;
                wanted.start += count;
                let follows = |last: &&mut IndexRange| {
                    last.step == range.step
                        && last.last() + u64::from(last.step) == u64::from(first)
                };
                match chosen.last_mut().filter(follows) {
                    Some(last) => last.count += count,
                    None => chosen.push(IndexRange { first, count, ..range }),
                }
            }
        }
        Self(chosen)
    }

    /// Whether there is an index, none comes twice and all fit in 32 bits.
    pub fn is_valid(&self) -> bool {
        let sound =
            |range: &IndexRange| range.count > 0 && range.step > 0 && range.last() >> 32 == 0;
        !self.0.is_empty()
            && self.0.iter().all(sound)
            && self.0.windows(2).all(|pair| pair[0].last() < pair[1].first.into())
    }
}

/// Like tasks. `R` is [`Amounts`] as submitted and [`Resources`] once accepted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group<R = Resources> {
    /// Of each task.
    pub request: R,
    pub time_limit: Option<Millis>,
    pub indexes: Indexes,
    pub kind: Name,
    /// How often a task that fails is tried again.
    pub retries: u32,
    /// How many of its tasks may run at once.
    pub max_running: Option<NonZeroU32>,
    /// The positions of earlier groups that must succeed first.
    pub after: SmallVec<[u16; 4]>,
    pub selector: Selector,
    /// Its tasks direct the job's others, as Spark's driver does.
    pub leader: bool,
}

impl<R> Group<R> {
    /// How many of its tasks may run at once.
    pub fn most_at_once(&self) -> u32 {
        self.indexes.count().min(self.max_running.map_or(u32::MAX, NonZeroU32::get).into()) as u32
    }
}

impl Group<Amounts> {
    /// `count` tasks of the default kind, numbered from 0.
    pub fn new(count: u32, request: Amounts) -> Self {
        Self {
            request,
            time_limit: None,
            indexes: Indexes::range(0, count),
            kind: Name::const_new("task"),
            retries: 0,
            max_running: None,
            after: SmallVec::new(),
            selector: None,
            leader: false,
        }
    }
}

/// A job as its user asks for it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Submission {
    pub name: Name,
    pub who: Identity,
    /// A path, with or without `root.`, or a last part that is unique.
    pub queue: Option<Name>,
    pub priority: i32,
    pub after: Vec<JobId>,
    pub groups: SmallVec<[Group<Amounts>; 1]>,
    pub terms: Option<Arc<Terms>>,
}

/// A job's groups. Like jobs share one copy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Groups(pub(crate) Arc<[Group]>);

impl std::ops::Deref for Groups {
    type Target = [Group];
    fn deref(&self) -> &[Group] {
        &self.0
    }
}

impl<'a> IntoIterator for &'a Groups {
    type Item = &'a Group;
    type IntoIter = std::slice::Iter<'a, Group>;
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// A job as it was accepted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobSpec {
    pub groups: Groups,
    pub queue: QueueId,
    pub priority: i32,
    pub name: Name,
    pub user: Name,
    pub after: Vec<JobId>,
    pub terms: Option<Arc<Terms>>,
}
