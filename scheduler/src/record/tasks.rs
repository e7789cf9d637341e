use crate::state::*;
use crate::*;

impl JobSpec {
    /// Of a task that started then; [`Time::MAX`] without a time limit.
    #[inline]
    pub(crate) fn end_time(&self, group: u16, started: Time) -> Time {
        let limit = self.groups[usize::from(group)].time_limit;
        limit.map_or(Time::MAX, |limit| started.saturating_add(limit))
    }

    #[inline]
    pub(super) fn warning_time(&self, group: u16, started: Time) -> Option<Time> {
        let before = self.terms().warning?.before;
        let lead = self.groups[usize::from(group)].time_limit?.saturating_sub(before);
        Some(started.saturating_add(lead))
    }
}

impl Scheduler {
    pub(crate) fn apply_start(&mut self, start: &TaskStart) -> Option<()> {
        let TaskId { job, group, index, .. } = start.task;
        let slot = *self.slots.get(&job)?;
        self.nodes.get(start.node.index())?;
        let job = &mut self.jobs[slot];
        let progress = job.progress.get_mut(usize::from(group))?;
        progress.counts.pending = progress.counts.pending.checked_sub(1)?;
        progress.counts.running += 1;
        let requeued = progress.requeued.existing().and_then(|tasks| tasks.remove(&index));
        let mut tries = requeued.unwrap_or_else(|| {
            progress.pass_index();
            Tries::default()
        });
        tries.attempts = start.task.attempt;
        let (member, leaf) = (job.member, job.spec.queue);
        job.started.get_or_insert(self.now);
        self.set_open(slot, true);
        self.accounts[member].pending_tasks -= 1;
        self.add_run(
            slot,
            group,
            index,
            Run {
                tries,
                node: start.node,
                started: self.now,
                stop: None,
                warned: false,
                shielded: false,
                place: 0,
            },
        );
        if start.via == Via::BeforeDrain {
            self.lend_gpus(start, self.jobs[slot].spec.end_time(group, self.now));
        }
        // The task takes its room before its hold is lifted, so that the room is never on offer.
        if start.via == Via::Preemption {
            // A gang's promises all go with its first member.
            self.drop_promise(slot, group, start.node).or(self.jobs[slot].gang().map(drop))?;
        } else if self.holds_reservation(slot, group) {
            self.drop_reservation(leaf);
        } else {
            self.sync_usage(slot);
            return Some(());
        }
        self.sync_job(slot);
        Some(())
    }

    pub(crate) fn add_run(&mut self, slot: JobSlot, group: u16, index: u32, mut run: Run) {
        let job = &self.jobs[slot];
        let (request, member) = (job.group(group).request, job.member);
        let (ends_by, no_borrow) =
            (job.spec.end_time(group, run.started), job.spec.terms().no_borrow);
        let (queue, priority, started) = (job.spec.queue, job.spec.priority, run.started);
        let role = match job.gang() {
            _ if job.group(group).leader => Role::Leader,
            Some(_) => Role::Member,
            None => Role::Single,
        };
        if ends_by != Time::MAX {
            let task = TaskId { job: job.id, group, index, attempt: run.tries.attempts };
            self.set_timers(slot, task, &run);
        }
        self.change_node(run.node, |node| {
            node.used += &request;
            let resident = Resident {
                job: slot,
                group,
                index,
                queue,
                priority,
                stopping: false,
                shielded: run.shielded,
                no_borrow,
                role,
                started,
                ends_by,
            };
            run.place = node.residents.insert(resident) as u32;
        });
        self.count_marks(slot, group, run.node, 1);
        if role == Role::Leader {
            self.count_leader(member, |used| *used += &request);
        }
        let progress = self.jobs[slot].progress_mut(group);
        progress.runs.insert(index, run, progress.counts.pending);
        self.book(member, |account| {
            account.used.resources += &request;
            account.running_tasks += 1;
        });
    }

    pub(super) fn set_timers(&mut self, slot: JobSlot, task: TaskId, run: &Run) {
        let spec = &self.jobs[slot].spec;
        let ends_by = spec.end_time(task.group, run.started);
        if ends_by == Time::MAX || run.stop.is_some() {
            return;
        }
        self.timers.insert((ends_by, Timer::TimeLimit(task)));
        if let Some(at) = spec.warning_time(task.group, run.started).filter(|_| !run.warned) {
            self.timers.insert((at, Timer::Warning(task)));
        }
    }

    #[inline]
    pub(super) fn clear_timers(&mut self, slot: JobSlot, task: TaskId, run: &Run) {
        let spec = &self.jobs[slot].spec;
        let ends_by = spec.end_time(task.group, run.started);
        if ends_by == Time::MAX {
            return;
        }
        self.timers.remove(&(ends_by, Timer::TimeLimit(task)));
        if let Some(at) = spec.warning_time(task.group, run.started) {
            self.timers.remove(&(at, Timer::Warning(task)));
        }
    }

    pub(super) fn apply_warning(&mut self, task: TaskId) -> Option<()> {
        let job = &mut self.jobs[*self.slots.get(&task.job)?];
        let run = job.progress.get_mut(usize::from(task.group))?.runs.get_mut(task.index)?;
        run.warned = true;
        self.timers
            .remove(&(job.spec.warning_time(task.group, run.started)?, Timer::Warning(task)));
        Some(())
    }

    pub(crate) fn apply_stop(&mut self, task: TaskId, cause: &StopCause) -> Option<()> {
        let slot = *self.slots.get(&task.job)?;
        let stop = match cause {
            StopCause::Cancelled => Stop::Cancelled,
            StopCause::TimeLimit(_) => Stop::TimeLimit,
            &StopCause::Gang { failed, .. } => Stop::Regrouped { failed },
            StopCause::Preempted(reclaim) => {
                self.jobs[slot].mishaps_mut().preempted = Some((**reclaim).clone());
                let reclaimed =
                    &mut self.jobs[*self.slots.get(&reclaim.for_job)?].mishaps_mut().reclaimed;
                *reclaimed = Some((
                    reclaimed.as_ref().map_or(1, |(count, _)| count + 1),
                    (**reclaim).clone(),
                ));
                Stop::Preempted
            }
        };
        self.mark_stopping(slot, task, stop)?;
        if self.count_leaving(slot, 1) {
            self.sync_job(slot);
        }
        Some(())
    }

    /// For a task that is told to stop (1), or no longer is. Returns whether it is of a gang.
    #[inline]
    pub(super) fn count_leaving(&mut self, slot: JobSlot, more: i32) -> bool {
        let job = &mut self.jobs[slot];
        job.gang()
            .map(|_| job.restrain(|it| it.leaving = it.leaving.saturating_add_signed(more)))
            .is_some()
    }

    pub(crate) fn mark_stopping(&mut self, slot: JobSlot, task: TaskId, stop: Stop) -> Option<()> {
        let job = &mut self.jobs[slot];
        let runs = &mut job.progress.get_mut(usize::from(task.group))?.runs;
        let run = runs.get_mut(task.index).filter(|run| run.stop.is_none())?;
        run.stop = Some(stop);
        let (run, request, member) = (*run, job.group(task.group).request, job.member);
        self.clear_timers(slot, task, &run);
        self.change_node(run.node, |node| {
            node.residents[run.place as usize].stopping = true;
            *node.leaving += &request;
        });
        self.refresh_outage(run.node);
        self.book(member, |account| *account.leaving += &request);
        Some(())
    }

    pub(crate) fn apply_end(&mut self, end: &TaskEnd) -> Option<()> {
        let slot = *self.slots.get(&end.task.job)?;
        let mut tries = self.remove_run(slot, end.task)?.tries;
        let job = &mut self.jobs[slot];
        let member = job.member;
        let progress = job.progress_mut(end.task.group);
        progress.counts.running -= 1;
        progress.counts.ran_ms = progress.counts.ran_ms.saturating_add(end.ran);
        tries.refusals = if matches!(end.fate, Fate::Deferred { .. }) {
            tries.refusals.saturating_add(1)
        } else {
            0
        };
        match end.fate {
            Fate::Succeeded => progress.counts.succeeded += 1,
            Fate::Failed => progress.counts.failed += 1,
            Fate::Cancelled | Fate::TimedOut => progress.counts.killed += 1,
            Fate::Evicted => {
                progress.counts.killed += 1;
                progress.counts.preempted = progress.counts.preempted.saturating_add(1);
            }
            Fate::Retried => tries.failures += 1,
            Fate::Preempted => {
                progress.counts.preempted = progress.counts.preempted.saturating_add(1)
            }
            Fate::Deferred { .. } => {}
        }
        match end.fate {
            Fate::Succeeded => {}
            Fate::Failed | Fate::Cancelled | Fate::TimedOut | Fate::Evicted => {
                let (group, first) = (end.task.group, job.position(end.task.task())?);
                let (fate, exit) = (end.fate, Some(end.exit.clone()));
                job.note_unsuccessful(Stretch { group, first, count: 1, fate, exit });
                job.mishaps_mut()
                    .failure
                    .get_or_insert_with(|| (end.task, end.exit.clone(), end.fate));
                self.drop_groups_after_failures(slot);
            }
            Fate::Retried | Fate::Preempted | Fate::Deferred { .. } => {
                progress.requeued.insert(end.task.index, tries);
                progress.counts.pending += 1;
                self.accounts[member].pending_tasks += 1;
            }
        }
        match (end.fate, &end.exit) {
            (Fate::Deferred { until }, Exit::Refused(message)) => {
                self.set_backoff(slot, Some(Backoff { until, message: message.to_string() }));
            }
            (Fate::Succeeded, _) => self.sync_usage(slot),
            _ => self.sync_job(slot),
        }
        Some(())
    }

    fn remove_run(&mut self, slot: JobSlot, task: TaskId) -> Option<Run> {
        let job = &mut self.jobs[slot];
        let run = job.progress.get_mut(usize::from(task.group))?.runs.remove(task.index)?;
        let (request, member) = (job.group(task.group).request, job.member);
        if job.group(task.group).leader {
            self.count_leader(member, |used| *used -= &request);
        }
        self.clear_timers(slot, task, &run);
        self.count_marks(slot, task.group, run.node, -1);
        if self.node(run.node).outage.is_some() {
            self.take_back_gpus(run.node, task);
        }
        if run.stop.is_some() {
            self.count_leaving(slot, -1);
            *self.nodes[run.node.index()].leaving -= &request;
            self.book(member, |account| *account.leaving -= &request);
        }
        self.change_node(run.node, |node| {
            node.used -= &request;
            node.residents.remove(run.place as usize);
        });
        self.book(member, |account| {
            account.used.resources -= &request;
            account.running_tasks -= 1;
        });
        Some(run)
    }
}
