use crate::state::*;
use crate::*;

impl Scheduler {
    pub(crate) fn apply_start(&mut self, start: &TaskStart) -> Option<()> {
        let TaskId { job, group, index, .. } = start.task;
        let slot = *self.slots.get(&job)?;
        self.nodes.get(start.node.index())?;
        let job = &mut self.jobs[slot];
        let progress = job.progress.get_mut(usize::from(group))?;
        progress.counts.pending = progress.counts.pending.checked_sub(1)?;
        progress.counts.running += 1;
        let mut tries = progress.requeued.remove(&index).unwrap_or_else(|| {
            progress.begun += 1;
            Tries::default()
        });
        tries.attempts = start.task.attempt;
        let (member, leaf, first) = (job.member, job.spec.queue, job.started.is_none());
        if first {
            job.started = Some(self.now);
            self.book(member, |account| {
                (account.pending_jobs, account.used.jobs) =
                    (account.pending_jobs - 1, account.used.jobs + 1)
            });
        }
        self.accounts[member].pending_tasks -= 1;
        self.add_run(
            slot,
            group,
            index,
            Run { tries, node: start.node, started: self.now, stop: None, place: 0 },
        );
        // The task takes its room before its hold is lifted, so that the room is never on offer.
        if start.via == Via::Preemption {
            self.drop_promise(slot, group, start.node)?;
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
        let ends_by = job
            .group(group)
            .time_limit
            .map_or(Time::MAX, |limit| run.started.saturating_add(limit));
        let (queue, priority, started) = (job.spec.queue, job.spec.priority, run.started);
        if ends_by != Time::MAX {
            self.timers.insert((
                ends_by,
                Timer::TimeLimit(TaskId { job: job.id, group, index, attempt: run.tries.attempts }),
            ));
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
                started,
                ends_by,
            };
            run.place = node.residents.insert(resident) as u32;
        });
        let progress = self.jobs[slot].progress_mut(group);
        progress.runs.insert(index, run, progress.counts.pending);
        self.book(member, |account| {
            account.used.resources += &request;
            account.running_tasks += 1;
        });
    }

    pub(crate) fn apply_stop(&mut self, task: TaskId, cause: &StopCause) -> Option<()> {
        let slot = *self.slots.get(&task.job)?;
        let stop = match cause {
            StopCause::Cancelled => Stop::Cancelled,
            StopCause::TimeLimit(_) => Stop::TimeLimit,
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
        self.mark_stopping(slot, task, stop)
    }

    pub(crate) fn mark_stopping(&mut self, slot: JobSlot, task: TaskId, stop: Stop) -> Option<()> {
        let job = &mut self.jobs[slot];
        let runs = &mut job.progress.get_mut(usize::from(task.group))?.runs;
        let run = runs.get_mut(task.index).filter(|run| run.stop.is_none())?;
        run.stop = Some(stop);
        let node = run.node;
        let resident = &mut self.nodes[node.index()].residents[run.place as usize];
        resident.stopping = true;
        self.timers.remove(&(resident.ends_by, Timer::TimeLimit(task)));
        let (request, member) = (job.group(task.group).request, job.member);
        self.change_node(node, |node| node.leaving += &request);
        self.book(member, |account| account.leaving += &request);
        Some(())
    }

    pub(crate) fn apply_end(&mut self, end: &TaskEnd) -> Option<()> {
        let slot = *self.slots.get(&end.task.job)?;
        let mut tries = self.remove_run(slot, end.task)?.tries;
        let job = &mut self.jobs[slot];
        let member = job.member;
        let progress = job.progress_mut(end.task.group);
        progress.counts.running -= 1;
        tries.refusals = if matches!(end.fate, Fate::Deferred { .. }) {
            tries.refusals.saturating_add(1)
        } else {
            0
        };
        match end.fate {
            Fate::Succeeded => progress.counts.succeeded += 1,
            Fate::Failed => progress.counts.failed += 1,
            Fate::Cancelled | Fate::TimedOut => progress.counts.killed += 1,
            Fate::Retried => tries.failures += 1,
            Fate::Preempted => {
                progress.counts.preempted = progress.counts.preempted.saturating_add(1)
            }
            Fate::Deferred { .. } => {}
        }
        match end.fate {
            Fate::Succeeded => {}
            Fate::Failed | Fate::Cancelled | Fate::TimedOut => {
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
        let (spec, member) = (job.group(task.group), job.member);
        let request = spec.request;
        if let Some(limit) = spec.time_limit {
            self.timers.remove(&(run.started.saturating_add(limit), Timer::TimeLimit(task)));
        }
        if run.stop.is_some() {
            self.nodes[run.node.index()].leaving -= &request;
            self.book(member, |account| account.leaving -= &request);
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

    /// Groups come after earlier ones only, so one pass reaches all that can no longer run.
    fn drop_groups_after_failures(&mut self, slot: JobSlot) {
        for group in self.jobs[slot].groups() {
            let job = &self.jobs[slot];
            let spoiled = |&before: &u16| {
                job.progress(before).counts.failed + job.progress(before).counts.killed > 0
            };
            if job.group(group).after.iter().any(spoiled) {
                self.drop_pending(slot, group);
            }
        }
    }
}
