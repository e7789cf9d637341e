use crate::state::*;
use crate::*;

impl Scheduler {
    pub(crate) fn apply_submit(&mut self, id: JobId, spec: &JobSpec) -> Option<()> {
        let fresh = |group: &Group| TaskCounts {
            pending: group.indexes.count() as u32,
            ..TaskCounts::default()
        };
        let slot = self.add_job(id, spec.clone(), spec.groups.iter().map(fresh), None)?;
        self.sync_job(slot);
        Some(())
    }

    /// Enters a job in the books. It must be synced afterwards.
    pub(crate) fn add_job(
        &mut self,
        id: JobId,
        spec: JobSpec,
        counts: impl Iterator<Item = TaskCounts>,
        started: Option<Time>,
    ) -> Option<JobSlot> {
        self.queues.get(spec.queue).filter(|queue| queue.leaf)?;
        self.set_idle(spec.queue, false);
        let user = self.names.user(&spec.user);
        let member = self.member(spec.queue, user);
        let begin = |(group, counts): (&Group, _)| Progress {
            counts,
            kind: self.names.kind(&group.kind),
            ..Progress::default()
        };
        let progress: smallvec::SmallVec<[Progress; 1]> =
            spec.groups.iter().zip(counts).map(begin).collect();
        self.accounts[member].pending_tasks +=
            progress.iter().map(|progress| u64::from(progress.counts.pending)).sum::<u64>();
        self.book(member, |account| *jobs_of(account, started) += 1);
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
            started,
            unmet,
            backoff: None,
            mishaps: None,
            meter: None,
            progress,
            spec,
            waits: Clock::default(),
            dependents: Vec::new(),
            counted_as_held_back: false,
        });
        self.last_job = self.last_job.max(id.0);
        self.slots.insert(id, slot).is_none().then_some(slot)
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

    pub(crate) fn drop_pending(&mut self, slot: JobSlot, group: u16) {
        let job = &mut self.jobs[slot];
        let progress = job.progress_mut(group);
        let dropped = std::mem::take(&mut progress.counts.pending);
        progress.counts.killed += dropped;
        progress.requeued.clear();
        self.accounts[job.member].pending_tasks -= u64::from(dropped);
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
        self.slots.remove(&status.id);
        let job = self.jobs.remove(slot);
        self.book(job.member, |account| *jobs_of(account, job.started) -= 1);
        let leaf = job.spec.queue;
        if self.queues[leaf].counts_jobs {
            self.refresh_path(job.member);
        }
        if self.accounts[job.member].live_jobs() == 0 {
            self.accounts.remove(job.member);
            self.queues[leaf].members.remove(&job.user);
            self.set_idle(leaf, self.queues[leaf].members.is_empty());
        }
        // After any other end they are cancelled, by events of their own.
        if status.state == JobState::Succeeded {
            for dependent in job.dependents {
                if let Some(&slot) = self.slots.get(&dependent) {
                    self.jobs[slot].unmet -= 1;
                    self.sync_job(slot);
                }
            }
        }
        Some(())
    }
}

/// The count that a job stands in.
fn jobs_of(account: &mut Account, started: Option<Time>) -> &mut u32 {
    if started.is_some() { &mut account.used.jobs } else { &mut account.pending_jobs }
}
