//! Inputs from a cluster that makes the tasks itself, and so adds them to a job one by one, takes
//! them back, and may have started some already.

use super::admission::within_terms;

use crate::state::*;
use crate::*;

impl Group {
    /// Whether a task of the one could stand in for a task of the other.
    fn is_like(&self, other: &Self) -> bool {
        (self.request, self.leader) == (other.request, other.leader)
            && self.kind == other.kind
            && self.selector == other.selector
    }

    /// How many tasks it has, if they are numbered from 0 without a gap.
    pub(crate) fn length(&self) -> Option<u32> {
        match self.indexes.0[..] {
            [IndexRange { first: 0, count, step: 1 }] => Some(count),
            _ => None,
        }
    }
}

impl Scheduler {
    /// Gives resources a place, so that tasks may ask for them before any node is known to have them.
    pub fn name_resources(&mut self, now: Time, wanted: &Amounts) -> Result<(), TooManyResources> {
        let names = self.resource_names_with(wanted.iter())?;
        if names != self.names().resources {
            self.advance(now);
            self.emit(Event::ResourcesNamed { names });
            self.drop_hopeless_holds();
        }
        Ok(())
    }

    /// Refuses what [`Self::submit`] would, and records nothing.
    pub fn would_admit(&self, submission: &Submission) -> Result<(), Refusal> {
        self.admit(submission).map(drop)
    }

    /// The job's group whose tasks are like these.
    pub fn like_group(&self, job: JobId, tasks: &Group<Amounts>) -> Option<u16> {
        let spec = self.spec(job)?;
        let wanted = self.resolve_group(tasks, &self.queues[spec.queue].policy).ok()?;
        let like = |group: &Group| group.is_like(&wanted) && group.length().is_some();
        spec.groups.iter().position(like).map(|at| at as u16)
    }

    /// How many of the group's tasks wait.
    pub fn pending(&self, job: JobId, group: u16) -> u32 {
        let job = self.slots.get(&job).map(|&slot| &self.jobs[slot]);
        job.and_then(|job| job.progress.get(usize::from(group))).map_or(0, |it| it.counts.pending)
    }

    /// Adds as many tasks as `tasks` has indexes, to a like group or as a new one, which is returned.
    pub fn add_tasks(
        &mut self,
        now: Time,
        job: JobId,
        who: &Identity,
        tasks: &Group<Amounts>,
    ) -> Result<u16, Refusal> {
        self.advance(now);
        let live = &self.jobs[self.changeable(job)?];
        let policy = &self.queues[live.spec.queue].policy;
        if !policy.admits(who) {
            let (queue, user) = (policy.path.clone(), who.user.clone());
            return Err(Refusal::NotAllowed { queue, user, usable: self.usable(who) });
        }
        let mut new = self.resolve_group(tasks, policy)?;
        within_terms(live.spec.terms(), std::slice::from_ref(&new), policy)?;
        let all: u64 = live.spec.groups.iter().map(|group| group.indexes.count()).sum();
        if all + new.indexes.count() > MAX_TASKS {
            return Err(Refusal::Malformed(Malformed::Tasks));
        }
        let (owner, more) = (live.owner(), new.indexes.count() as u32);
        let (group, from, added) = match self.like_group(job, tasks) {
            Some(group) => (group, live.group(group).indexes.count() as u32, None),
            None if live.progress.len() >= MAX_GROUPS => {
                return Err(Refusal::Malformed(Malformed::Groups));
            }
            None => {
                (new.indexes, new.after) = (Indexes::range(0, 0), Default::default());
                (live.progress.len() as u16, 0, Some(Box::new(new)))
            }
        };
        self.emit(Event::GroupResized { job, owner, group, from, to: from + more, added });
        Ok(group)
    }

    /// Takes one waiting task away. If it has `moved` to another group, then as far as can be it is
    /// as if it had never been in this one; otherwise it counts as cancelled.
    pub fn withdraw_task(&mut self, now: Time, job: JobId, group: u16, moved: bool, by: &str) {
        self.advance(now);
        let Some(&slot) = self.slots.get(&job).filter(|_| self.pending(job, group) > 0) else {
            return;
        };
        let live = &self.jobs[slot];
        let progress = live.progress(group);
        let others = live.totals().unfinished() > 1;
        let untouched = |&length: &u32| length > 0 && progress.awaits_turn(length - 1);
        if let Some(from) = live.group(group).length().filter(untouched).filter(|_| moved && others)
        {
            let (owner, to) = (live.owner(), from - 1);
            return self.emit(Event::GroupResized { job, owner, group, from, to, added: None });
        }
        let held = progress.apart.iter().find_map(|apart| apart.held.keys().next());
        let index = held.copied().unwrap_or_else(|| live.next_task(group).index);
        self.cancel_task(now, job, Task { group, index }, by).ok();
    }

    /// Starts the group's next task on this node whatever the rules say, since it runs there already.
    pub fn adopt(&mut self, now: Time, job: JobId, group: u16, node: &str) -> Option<TaskId> {
        self.advance(now);
        let (slot, node) = (*self.slots.get(&job)?, self.names.find_node(node)?);
        self.jobs[slot]
            .progress
            .get(usize::from(group))
            .filter(|it| it.counts.pending > it.held())?;
        Some(self.start_task(slot, group, node, self.occasion(slot, Via::Adopted, false)))
    }

    /// The cluster will not end a task that was preempted, so it runs on. No task that its job now
    /// runs is a victim again until [`Self::lift_shield`].
    pub fn refuse_stop(&mut self, now: Time, task: TaskId, cause: &str) {
        if self.is_preempted(task) {
            self.advance(now);
            let owner = self.jobs[self.slots[&task.job]].owner();
            self.emit(Event::StopRefused { task, owner, cause: cause.into() });
            self.break_hopeless_promises();
        }
    }

    pub fn lift_shield(&mut self, now: Time, job: JobId) {
        let live = self.slots.get(&job).map(|&slot| &self.jobs[slot]);
        if let Some(owner) =
            live.filter(|it| it.runs().any(|(_, run)| run.shielded)).map(Job::owner)
        {
            self.advance(now);
            self.emit(Event::ShieldLifted { job, owner });
        }
    }

    /// Whether the task runs, and has been told to stop in order to make room.
    pub fn is_preempted(&self, task: TaskId) -> bool {
        self.run(task).is_some_and(|run| run.stop == Some(Stop::Preempted))
    }

    /// `None` unless that attempt runs.
    pub fn running(&self, task: TaskId) -> Option<RunningTask> {
        Some(self.run(task)?.describe(task))
    }
}
