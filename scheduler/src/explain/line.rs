//! Where a job stands in the tree, and in the order of service.

use crate::record::OVER_SHARE;
use crate::state::*;
use crate::*;

/// How many of the jobs ahead are named.
const NAMED: usize = 3;

/// What would be served before a job if there were room for all.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ahead {
    /// In its own queue.
    pub jobs: u64,
    pub tasks: u64,
    pub first: Vec<JobId>,
    /// Its user is at or past their share, and so behind others who are not.
    pub past_share: bool,
    /// Siblings of its queue, or of one above it, that have tasks waiting. The first is served first.
    pub queues: Vec<QueueId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LevelStatus {
    pub level: Level,
    pub used: Resources,
    /// A user has a share, and no capacity.
    pub capacity: Option<Resources>,
    /// The queue's own max or the user's cap.
    pub limit: Resources,
}

impl Scheduler {
    /// From the root down to the job's user.
    pub fn levels(&self, job: JobId) -> Vec<LevelStatus> {
        let describe = |id| {
            let Account { level, used, ref limit, .. } = self.accounts[id];
            LevelStatus {
                level,
                used: used.resources,
                capacity: level.user.is_none().then(|| self.queues[level.queue].capacity),
                limit: limit.as_ref().map_or(Resources::UNLIMITED, |limit| limit.max.resources),
            }
        };
        let member = self.slots.get(&job).map(|&slot| self.jobs[slot].member);
        let mut levels: Vec<_> =
            member.into_iter().flat_map(|id| self.path(id)).map(describe).collect();
        levels.reverse();
        levels
    }

    /// For a job that waits only for room, by how much its next task would pass its queue's capacity.
    pub fn must_borrow(&self, job: JobId) -> Option<Shortfall> {
        self.code(job).filter(|&code| code >= Code::Reserved)?;
        let (slot, _, seat) = self.charged(job)?;
        let queue = &self.queues[self.jobs[slot].spec.queue];
        let used = &self.accounts[queue.account].used.resources;
        let request = &self.demand_of(seat.class).request;
        crate::check::shortfall(request, &queue.capacity.less(used), used, &queue.capacity)
    }

    /// `None` unless a task of the job is ready to start.
    pub fn ahead(&mut self, job: JobId) -> Option<Ahead> {
        let (slot, _, seat) = self.charged(job)?;
        let (member, leaf) = (self.jobs[slot].member, self.jobs[slot].spec.queue);
        self.sort_members(leaf);
        // Users under their share are served as one line, and the others one after the other.
        let turn = |key: u128| if key & OVER_SHARE == 0 { 0 } else { key };
        let own = (turn(self.accounts[member].listed?.key), seat.rank);
        let account = self.queues[leaf].account;
        let users = &self.accounts[account].line;
        let mut before = Vec::new();
        for user in users.iter().take_while(|user| turn(user.key) <= own.0) {
            for class in self.accounts[AccountId(user.id)].line.iter() {
                let groups = self.classes[ClassId(class.id)].waiting(Rank(0));
                let placed = groups.map(|(rank, job)| ((turn(user.key), rank), job));
                before.extend(placed.take_while(|&(place, _)| place < own));
            }
        }
        before.sort_unstable_by_key(|&(place, _)| place);
        let (mut ahead, mut seen) = (Ahead::default(), Set::default());
        for ((_, rank), other) in before.into_iter().filter(|&(_, other)| other != slot) {
            let job = &self.jobs[other];
            ahead.tasks += job
                .progress(rank.group())
                .seat
                .map_or(0, |seat| u64::from(seat.tasks * self.demand_of(seat.class).tasks()));
            if job.progress.len() == 1 || seen.insert(other) {
                ahead.jobs += 1;
                ahead.first.extend(Some(job.id).filter(|_| ahead.jobs <= NAMED as u64));
            }
        }
        ahead.past_share = own.0 != 0 && users[0].id != member.0;
        for id in self.path(account) {
            let siblings =
                self.accounts[id].parent.iter().flat_map(|&up| self.accounts[up].line.iter());
            let earlier = siblings.take_while(|entry| entry.id != id.0);
            ahead
                .queues
                .splice(..0, earlier.map(|entry| self.accounts[AccountId(entry.id)].level.queue));
        }
        Some(ahead)
    }
}
