//! Which of a job's ready tasks may start, where they depend on each other.

use super::{Job, Seat};
use crate::*;
use std::cmp::Reverse;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Muster {
    /// Any, each on its own.
    Singly,
    /// Its leaders, without which the others would be of no use.
    Leaders,
    /// This many, as a gang.
    Together(u32),
    /// None, while this many members of its gang have yet to stop.
    Leaving(u32),
    /// None, since its gang has only this many tasks.
    Short(u32),
    /// None, since its gang needs a task that is held.
    Held,
}

/// The tasks that start together, as they wait.
pub(crate) struct Company {
    /// The group that has the seat for all.
    pub group: u16,
    /// The longest of theirs.
    pub time_limit: Option<Millis>,
    pub demand: Demand,
}

impl Company {
    /// The first `size` of the tasks that are ready, leaders before the others.
    pub fn of(groups: &[Group], size: u32, ready: impl Fn(u16) -> u32) -> Option<Self> {
        let mut order: Vec<_> = (0..).zip(groups).collect();
        order.sort_by_key(|(_, group)| !group.leader);
        let (mut left, mut longest, mut total) = (size, 0, Resources::ZERO);
        // The gang's own constraints only say which marks bear on it.
        let (mut parts, mut watched) = (Vec::new(), None::<Constraints>);
        for (at, group) in order {
            let tasks = ready(at).min(left);
            if tasks == 0 {
                continue;
            }
            left -= tasks;
            longest = longest.max(group.time_limit.unwrap_or(Millis::MAX));
            total = total.saturating_add(&group.request.times(tasks.into()));
            let demand = Demand::plain(group.request, group.selector.clone());
            for rule in demand.neighbours() {
                watched.get_or_insert_default().neighbours.push(rule.clone());
            }
            parts.push(Part { group: at, tasks, demand });
        }
        let group = parts.first()?.group;
        // The largest are hardest to place, so they are placed first.
        let size = [Resource::GPU, Resource::CPU, Resource::MEMORY];
        parts.sort_by_key(|part| Reverse(size.map(|at| part.demand.request[at])));
        if let Some(Constraints { neighbours, .. }) = &mut watched {
            neighbours.sort_unstable();
            neighbours.dedup();
        }
        let demand =
            Demand { gang: Some(Arc::new(parts)), ..Demand::plain(total, watched.map(Arc::new)) };
        Some(Self { group, time_limit: Some(longest).filter(|&it| it != Millis::MAX), demand })
    }
}

impl Job {
    #[inline]
    pub fn gang(&self) -> Option<Gang> {
        self.spec.terms.as_ref()?.gang
    }

    /// The seat that stands for its gang, and the group that has it.
    #[inline]
    pub fn gang_seat(&self) -> Option<(u16, Seat)> {
        self.gang()?;
        self.groups().find_map(|at| Some((at, self.progress(at).seat.filter(|seat| seat.gang)?)))
    }

    /// How many members of its gang have been told to stop.
    pub fn leaving(&self) -> u32 {
        self.restraints.as_ref().map_or(0, |restraints| restraints.leaving)
    }

    pub fn totals(&self) -> TaskCounts {
        TaskCounts::sum(self.progress.iter().map(|progress| &progress.counts))
    }

    /// The tasks that count towards its gang's minimum.
    pub fn strength(&self) -> u32 {
        let totals = self.totals();
        totals.unfinished() + totals.succeeded
    }

    #[inline]
    pub fn muster(&self) -> Muster {
        match self.gang() {
            None if self.progress.len() == 1 => Muster::Singly,
            gang => gang.and_then(|gang| self.muster_gang(gang)).unwrap_or_else(|| self.lead()),
        }
    }

    fn lead(&self) -> Muster {
        let leaders = || self.groups().filter(|&at| self.group(at).leader);
        let awaited = leaders().any(|at| self.ready_tasks(at) > 0)
            && leaders().all(|at| self.progress(at).counts.running == 0);
        if awaited { Muster::Leaders } else { Muster::Singly }
    }

    /// `None` where the gang asks nothing of the tasks that wait.
    #[cold]
    fn muster_gang(&self, Gang { minimum, .. }: Gang) -> Option<Muster> {
        let lacking = minimum.saturating_sub(self.totals().running);
        let ready: u32 = self.groups().map(|at| self.ready_tasks(at)).sum();
        let is_held = |at| self.progress(at).held() > 0 && self.unfinished_before(at).is_none();
        if self.leaving() > 0 {
            Some(Muster::Leaving(self.leaving()))
        } else if self.strength() < minimum {
            Some(Muster::Short(self.strength()))
        } else if ready < lacking && self.groups().any(is_held) {
            Some(Muster::Held)
        } else {
            Some(ready.min(lacking)).filter(|&size| size > 1).map(Muster::Together)
        }
    }

    /// How many of the group's tasks may start on their own.
    #[inline]
    pub fn single_tasks(&self, muster: Muster, group: u16) -> u32 {
        match muster {
            Muster::Singly => self.ready_tasks(group),
            Muster::Leaders if self.group(group).leader => self.ready_tasks(group),
            _ => 0,
        }
    }
}
