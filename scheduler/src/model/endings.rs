//! Which tasks of a job did not succeed.

use crate::{Exit, Fate, Indexes, JobStatus, Task};
use serde::{Deserialize, Serialize};

/// Neighbours in an array that have ended for good in the same way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stretch {
    pub group: u16,
    /// A position in the array, which is not an index.
    pub first: u32,
    pub count: u32,
    pub fate: Fate,
    /// `None` for tasks that were dropped while they waited.
    pub exit: Option<Exit>,
}

impl Stretch {
    fn runs_into(&self, next: &Self) -> bool {
        (self.group, self.first + self.count, self.fate, &self.exit)
            == (next.group, next.first, next.fate, &next.exit)
    }
}

/// In order, and with like neighbours joined, so an array that fails throughout takes one entry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Unsuccessful(Vec<Stretch>);

impl Unsuccessful {
    /// How many stretches begin at or before this position.
    fn up_to(&self, group: u16, position: u32) -> usize {
        self.0.partition_point(|stretch| (stretch.group, stretch.first) <= (group, position))
    }

    pub(crate) fn add(&mut self, new: Stretch) {
        let mut at = self.up_to(new.group, new.first);
        if at > 0 && self.0[at - 1].runs_into(&new) {
            at -= 1;
            self.0[at].count += new.count;
        } else {
            self.0.insert(at, new);
        }
        if self.0.get(at + 1).is_some_and(|next| self.0[at].runs_into(next)) {
            self.0[at].count += self.0.remove(at + 1).count;
        }
    }

    pub fn find(&self, group: u16, position: u32) -> Option<&Stretch> {
        let stretch = &self.0[self.up_to(group, position).checked_sub(1)?];
        (stretch.group == group && position - stretch.first < stretch.count).then_some(stretch)
    }

    pub fn stretches(&self) -> &[Stretch] {
        &self.0
    }
}

impl JobStatus {
    /// How a task ended, if that was for good and without success.
    pub fn mishap_of(&self, task: Task) -> Option<&Stretch> {
        let group = self.spec.groups.get(usize::from(task.group))?;
        self.mishaps.as_ref()?.unsuccessful.find(task.group, group.indexes.position(task.index)?)
    }

    /// The tasks of a group that have ended for good with such a fate. There may be none.
    pub fn indexes_that(&self, group: u16, met: impl Fn(Fate) -> bool) -> Indexes {
        let all = self.mishaps.iter().flat_map(|mishaps| mishaps.unsuccessful.stretches());
        let chosen = all.filter(|stretch| stretch.group == group && met(stretch.fate));
        let positions = chosen.map(|stretch| stretch.first..stretch.first + stretch.count);
        self.spec.groups[usize::from(group)].indexes.at(positions)
    }
}
