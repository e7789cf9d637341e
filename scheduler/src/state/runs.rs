use super::prefetch;
use crate::{NodeId, RunningTask, TaskId, Time};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tries {
    pub attempts: u32,
    pub failures: u32,
    /// In a row, by the cluster.
    pub refusals: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Run {
    pub tries: Tries,
    pub node: NodeId,
    pub started: Time,
    pub stop: Option<Stop>,
    pub warned: bool,
    /// From preemption.
    pub shielded: bool,
    /// Its key among the node's residents.
    #[serde(skip)]
    pub place: u32,
}

impl Run {
    pub fn describe(&self, task: TaskId) -> RunningTask {
        RunningTask { task, node: self.node, started: self.started, stopping: self.stop.is_some() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Stop {
    Cancelled,
    TimeLimit,
    Preempted,
    /// To start again with its gang.
    Regrouped {
        failed: bool,
    },
}

/// A group's running tasks, sorted by index. Tasks start in that order, so a start appends, and an
/// end leaves a gap that is closed later.
#[derive(Clone, Default)]
pub(crate) struct Runs {
    slots: Vec<(u32, Option<Run>)>,
    gaps: u32,
}

impl Runs {
    /// Room for so many is made at first.
    const FIRST: usize = 4;
    /// So many are fetched ahead.
    const FEW: usize = 12;

    fn position(&self, index: u32) -> Result<usize, usize> {
        // Among the latest, no index is missing.
        let last = self.slots.last().map_or(0, |&(last, _)| last);
        let guess = self.slots.len().wrapping_sub(1 + last.wrapping_sub(index) as usize);
        match self.slots.get(guess) {
            Some(&(found, _)) if found == index => Ok(guess),
            _ => self.slots.binary_search_by_key(&index, |&(index, _)| index),
        }
    }

    pub fn get(&self, index: u32) -> Option<&Run> {
        self.slots[self.position(index).ok()?].1.as_ref()
    }

    pub fn get_mut(&mut self, index: u32) -> Option<&mut Run> {
        let at = self.position(index).ok()?;
        self.slots[at].1.as_mut()
    }

    /// `to_come` is how many more tasks wait.
    pub fn insert(&mut self, index: u32, run: Run, to_come: u32) {
        if self.slots.len() == self.slots.capacity() {
            self.slots.reserve_exact(
                (to_come as usize + 1)
                    .clamp(self.slots.len() / 8, self.slots.len().max(Self::FIRST)),
            );
        }
        if self.slots.last().is_none_or(|&(last, _)| last < index) {
            return self.slots.push((index, Some(run)));
        }
        match self.position(index) {
            Ok(at) => self.gaps -= u32::from(self.slots[at].1.replace(run).is_none()),
            Err(at) => self.slots.insert(at, (index, Some(run))),
        }
    }

    pub fn remove(&mut self, index: u32) -> Option<Run> {
        let at = self.position(index).ok()?;
        let run = self.slots[at].1.take()?;
        self.gaps += 1;
        if 2 * self.gaps as usize > self.slots.len() {
            self.slots.retain(|(_, run)| run.is_some());
            self.gaps = 0;
            if self.slots.is_empty() {
                self.slots = Vec::new();
            }
        }
        Some(run)
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &Run)> {
        self.slots.iter().filter_map(|(index, run)| Some((*index, run.as_ref()?)))
    }

    pub fn prefetch(&self) {
        prefetch(&self.slots[self.slots.len().saturating_sub(Self::FEW)..]);
    }
}
