use crate::state::*;
use crate::*;

impl Scheduler {
    pub(crate) fn apply_submit(&mut self, id: JobId, spec: &JobSpec) -> Option<()> {
        let fresh = |group: &Group| TaskCounts {
            pending: group.indexes.count() as u32,
            ..TaskCounts::default()
        };
        let slot = self.add_job(id, spec.clone(), spec.groups.iter().map(fresh), false)?;
        if let awaits @ [_, ..] = &spec.terms().awaits[..] {
            self.set_restraints(
                slot,
                Restraints { awaits: awaits.to_vec(), ..Restraints::default() },
            );
        }
        self.sync_job(slot);
        Some(())
    }

    /// Enters a job in the books. It must be synced afterwards.
    pub(crate) fn add_job(
        &mut self,
        id: JobId,
        mut spec: JobSpec,
        counts: impl Iterator<Item = TaskCounts>,
        open: bool,
    ) -> Option<JobSlot> {
        self.queues.get(spec.queue).filter(|queue| queue.leaf)?;
        spec.groups = self.recent_groups.share(&spec.groups);
        let user = self.names.user(&spec.user);
        let begin = |(group, counts): (&Group, _)| Progress {
            counts,
            kind: self.names.kind(&group.kind),
            ..Progress::default()
        };
        let progress: smallvec::SmallVec<[Progress; 1]> =
            spec.groups.iter().zip(counts).map(begin).collect();
        let pending = progress.iter().map(|progress| u64::from(progress.counts.pending)).sum();
        let member = self.enter_queue(&spec, user, open, pending);
        let mut unmet = 0;
        for before in spec.after.iter().filter_map(|before| self.slots.get(before)) {
            self.jobs[*before].dependents.push(id);
            unmet += 1;
        }
        let slot = self.jobs.insert(Job {
            id,
            member,
            user,
            submitted: self.now,
            started: None,
            open,
            unmet,
            backoff: None,
            restraints: None,
            mishaps: None,
            meter: None,
            progress,
            spec,
            waits: Waits::default(),
            dependents: Rare::default(),
            counted_as_held_back: false,
        });
        self.last_job = self.last_job.max(id.0);
        self.slots.insert(id, slot).is_none().then_some(slot)
    }

    /// Counts a job in its leaf, and returns its member.
    pub(super) fn enter_queue(
        &mut self,
        spec: &JobSpec,
        user: UserId,
        open: bool,
        pending: u64,
    ) -> AccountId {
        let guarded = spec.terms().no_borrow || spec.groups.iter().any(|group| group.leader);
        if guarded && !self.queues[spec.queue].guarded {
            self.guard(spec.queue);
        }
        self.set_idle(spec.queue, false);
        let member = self.member(spec.queue, user);
        self.accounts[member].pending_tasks += pending;
        self.book(member, |account| *jobs_of(account, open) += 1);
        member
    }

    pub(super) fn leave_queue(&mut self, member: AccountId, open: bool) {
        self.book(member, |account| *jobs_of(account, open) -= 1);
        let Level { queue: leaf, user } = self.accounts[member].level;
        if self.queues[leaf].counts_jobs {
            self.refresh_path(member);
        }
        if let Some(user) = user.filter(|_| self.accounts[member].live_jobs() == 0) {
            self.accounts.remove(member);
            self.queues[leaf].members.remove(&user);
            self.set_idle(leaf, self.queues[leaf].members.is_empty());
        }
    }

    /// Moves a job between those that count as pending and those that count as running.
    #[inline]
    pub(super) fn set_open(&mut self, slot: JobSlot, open: bool) {
        let job = &mut self.jobs[slot];
        if std::mem::replace(&mut job.open, open) != open {
            self.book(self.jobs[slot].member, |account| {
                *jobs_of(account, !open) -= 1;
                *jobs_of(account, open) += 1;
            });
        }
    }

    fn member(&mut self, leaf: QueueId, user: UserId) -> AccountId {
        let queue = &mut self.queues[leaf];
        if let Some(&member) = queue.members.get(&user) {
            return member;
        }
        let member = self
            .accounts
            .insert(Account::new(Some(queue.account), Level { queue: leaf, user: Some(user) }));
        queue.members.insert(user, member);
        self.fit_member(member);
        member
    }

    pub(crate) fn apply_priority(&mut self, slot: JobSlot, priority: i32) {
        let job = &mut self.jobs[slot];
        job.spec.priority = priority;
        for (_, run) in job.runs() {
            self.nodes[run.node.index()].residents[run.place as usize].priority = priority;
        }
        note(&mut self.agenda.reordered, job.spec.queue);
        self.sync_job(slot);
    }

    pub(crate) fn apply_cancel(&mut self, slot: JobSlot, cause: &Cancellation) {
        self.jobs[slot].mishaps_mut().cancelled = Some(cause.clone());
        for group in self.jobs[slot].groups() {
            self.drop_pending(slot, group);
        }
        self.set_backoff(slot, None);
    }

    pub(crate) fn set_backoff(&mut self, slot: JobSlot, backoff: Option<Backoff>) {
        let job = &mut self.jobs[slot];
        if let Some(old) = std::mem::replace(&mut job.backoff, backoff.map(Box::new)) {
            self.timers.remove(&(old.until, Timer::Backoff(job.id)));
        }
        if let Some(new) = &job.backoff {
            self.timers.insert((new.until, Timer::Backoff(job.id)));
        }
        self.sync_job(slot);
    }

    pub(crate) fn apply_finish(&mut self, status: &JobStatus) -> Option<()> {
        let slot = *self.slots.get(&status.id).filter(|&&slot| self.jobs[slot].is_done())?;
        if self.jobs[slot].backoff.is_some() {
            self.set_backoff(slot, None);
        }
        if self.jobs[slot].restraints.is_some() {
            self.set_restraints(slot, Restraints::default());
        }
        self.slots.remove(&status.id);
        let job = self.jobs.remove(slot);
        self.leave_queue(job.member, job.open);
        // After any other end they are cancelled, by events of their own.
        if status.state == JobState::Succeeded {
            for dependent in job.dependents.iter() {
                if let Some(&slot) = self.slots.get(dependent) {
                    self.jobs[slot].unmet -= 1;
                    self.sync_job(slot);
                }
            }
        }
        Some(())
    }
}

/// The count that a job stands in.
fn jobs_of(account: &mut Account, open: bool) -> &mut u32 {
    if open { &mut account.used.jobs } else { &mut account.pending_jobs }
}
