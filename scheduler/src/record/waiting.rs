//! Seats a job's ready groups in their classes.

use crate::index::ShapeId;
use crate::state::*;
use crate::*;

impl Scheduler {
    /// To be called after any change to a job.
    pub(crate) fn sync_job(&mut self, slot: JobSlot) {
        if self.jobs[slot].held_by().is_some() && self.jobs[slot].totals().running == 0 {
            self.set_open(slot, false);
        }
        let job = &self.jobs[slot];
        let queue = &self.queues[job.spec.queue];
        let opens_job = queue.counts_jobs && !job.open;
        let usage = if queue.fair {
            let used = job.used();
            self.dominant(|at| used[at], &self.total)
        } else {
            0
        };
        let (member, muster) = (job.member, job.muster());
        if let Muster::Together(size) = muster {
            self.sync_gang_seat(slot, size, usage, opens_job);
        } else {
            for group in job.groups() {
                let job = &self.jobs[slot];
                let rank = Rank::new(usage, job.spec.priority, job.id, group);
                self.sync_seat(slot, group, rank, job.single_tasks(muster, group), opens_job);
            }
        }
        self.set_meter(slot, self.meter_for(slot));
        self.refresh_path(member);
    }

    /// The same, after a task has started in free room or has succeeded. Most often the job then
    /// waits just as it did, with as many tasks or with one fewer.
    pub(crate) fn sync_usage(&mut self, slot: JobSlot) {
        let job = &mut self.jobs[slot];
        let (member, fair, gang) = (job.member, self.queues[job.spec.queue].fair, job.gang());
        match &mut job.progress[..] {
            [Progress { seat: None, counts: TaskCounts { pending: 0, .. }, .. }]
                if job.meter.is_none() && job.restraints.is_none() => {}
            [Progress { seat: Some(seat), counts, promised, apart: None, .. }]
                if !fair
                    && gang.is_none()
                    && !seat.opens_job
                    && counts.pending > 0
                    && promised.is_empty()
                    && job.spec.groups[0].max_running.is_none() =>
            {
                let before = std::mem::replace(&mut seat.tasks, counts.pending);
                let (seat, more) = (*seat, i64::from(seat.tasks) - i64::from(before));
                self.count_ready(slot, 0, seat, more);
            }
            _ => return self.sync_job(slot),
        }
        self.refresh_usage(member);
    }

    /// Takes a job out of every class and gate, until the next [`Self::sync_job`].
    pub(crate) fn unseat_job(&mut self, slot: JobSlot) {
        for group in self.jobs[slot].groups() {
            self.leave_class(slot, group);
        }
        self.set_meter(slot, None);
        self.refresh_path(self.jobs[slot].member);
    }

    fn sync_seat(&mut self, slot: JobSlot, group: u16, rank: Rank, tasks: u32, opens_job: bool) {
        let job = &self.jobs[slot];
        let spec = job.group(group);
        let overruns = self.outages.overruns(spec.time_limit);
        let same =
            |seat: Seat| (seat.opens_job, seat.overruns, seat.gang) == (opens_job, overruns, false);
        if tasks == 0 {
            self.leave_class(slot, group);
        } else if job.progress(group).seat.is_some_and(same) {
            self.keep_seat(slot, group, rank, tasks);
        } else {
            let (no_borrow, leader, time_limit) =
                (job.spec.terms().no_borrow, spec.leader, spec.time_limit);
            let plain = Demand::plain(spec.request, spec.selector.clone());
            let demand = Demand { opens_job, no_borrow, leader, overruns, ..plain };
            self.leave_class(slot, group);
            self.join_class(slot, rank, tasks, demand, time_limit);
        }
        self.drop_promises_past(slot, group, tasks);
    }

    /// What the job's gang would wait with, if so many of its tasks must start together.
    pub(crate) fn company(&self, job: &Job, size: u32, opens_job: bool) -> Option<Company> {
        let mut company = Company::of(&job.spec.groups, size, |group| job.ready_tasks(group))?;
        let (demand, overruns) = (&mut company.demand, self.outages.overruns(company.time_limit));
        (demand.opens_job, demand.no_borrow, demand.overruns) =
            (opens_job, job.spec.terms().no_borrow, overruns);
        let parts = std::sync::Arc::make_mut(demand.gang.as_mut()?);
        parts.iter_mut().for_each(|part| part.demand.overruns = overruns);
        Some(company)
    }

    /// One seat stands for the gang, and the tasks beyond it wait behind that.
    #[cold]
    fn sync_gang_seat(&mut self, slot: JobSlot, size: u32, usage: u64, opens_job: bool) {
        let job = &self.jobs[slot];
        let Some(Company { group, time_limit, demand }) = self.company(job, size, opens_job) else {
            return;
        };
        let rank = Rank::new(usage, job.spec.priority, job.id, group);
        let same = |seat: Seat| {
            self.classes[seat.class].key.time_limit == time_limit
                && *self.demand_of(seat.class) == demand
        };
        if job.progress(group).seat.is_some_and(same) {
            return self.keep_seat(slot, group, rank, 1);
        }
        for group in job.groups() {
            self.leave_class(slot, group);
            self.drop_promises_past(slot, group, 0);
        }
        self.join_class(slot, rank, 1, demand, time_limit);
    }

    #[inline]
    fn keep_seat(&mut self, slot: JobSlot, group: u16, rank: Rank, tasks: u32) {
        let Some(seat) = &mut self.jobs[slot].progress_mut(group).seat else { return };
        let old = std::mem::replace(seat, Seat { rank, tasks, ..*seat });
        self.count_ready(slot, group, old, i64::from(tasks) - i64::from(old.tasks));
        if rank != old.rank {
            self.change_class(old.class, |class| {
                class.insert((rank, slot));
                class.remove(old.rank)
            });
        }
    }

    fn join_class(
        &mut self,
        slot: JobSlot,
        rank: Rank,
        tasks: u32,
        demand: Demand,
        time_limit: Option<Millis>,
    ) {
        let (job, group) = (&self.jobs[slot], rank.group());
        let (member, kind, leaf) = (job.member, job.progress(group).kind, job.spec.queue);
        let (opens_job, overruns, gang) =
            (demand.opens_job, demand.overruns, demand.gang.is_some());
        if self
            .reservation(leaf)
            .is_some_and(|held| self.jobs[held.job].spec.priority < job.spec.priority)
        {
            note(&mut self.agenda.reordered, leaf);
        }
        let key = ClassKey { member, shape: self.shape_of(demand), kind, time_limit };
        let id = match self.classes.find(&key) {
            Some(id) => {
                self.change_class(id, |class| {
                    class.insert((rank, slot));
                    true
                });
                id
            }
            None => self.add_class(key, (rank, slot)),
        };

        let seat =
            Seat { rank, class: id, gate: self.classes[id].gate, tasks, opens_job, gang, overruns };
        self.count_ready(slot, group, seat, tasks.into());
        self.jobs[slot].progress_mut(group).seat = Some(seat);
        self.note_tried(id);
    }

    /// Counts this many more ready tasks of the group, or fewer.
    fn count_ready(&mut self, slot: JobSlot, group: u16, seat: Seat, more: i64) {
        if more != 0 {
            let (job, class) = (&self.jobs[slot], &mut self.classes[seat.class]);
            class.tasks = class.tasks.wrapping_add_signed(more);
            let request = match seat.gang {
                true => &self.shapes.demands[class.key.shape].request,
                false => &job.group(group).request,
            };
            self.queues[job.spec.queue].asked.add(request, more);
        }
    }

    pub(crate) fn note_tried(&mut self, id: ClassId) {
        if !std::mem::replace(&mut self.classes[id].on_agenda, true) {
            self.agenda.classes.push(id);
        }
    }

    pub(crate) fn shape_of(&mut self, demand: Demand) -> ShapeId {
        self.shapes.ids.get(&demand).copied().unwrap_or_else(|| {
            let shape = self.shapes.insert(demand);
            self.rooms.doubt(shape);
            self.marks.watch(shape, &self.shapes.demands[shape]);
            shape
        })
    }

    fn add_class(&mut self, key: ClassKey, head: (Rank, JobSlot)) -> ClassId {
        let gate = self.acquire_gate(Some(key.member), key.shape, None);
        let class = Class::new(key, gate, head);
        let id = self.classes.insert(class);
        let member = &mut self.accounts[key.member];
        member.sight.widen(&self.classes[id].sight());
        member.line.replace(None, Some(self.classes[id].entry(id)));
        if key.time_limit.is_some() {
            self.agenda.backfill_scopes.push(Scope::Class(id));
            self.outages.look_by(self.outages.next_overrun(key.time_limit).map(|(time, _)| time));
        }
        id
    }

    fn leave_class(&mut self, slot: JobSlot, group: u16) {
        let job = &mut self.jobs[slot];
        let leaf = job.spec.queue;
        let Some(seat) = job.progress_mut(group).seat.take() else { return };
        if self.holds_reservation(slot, group) {
            self.drop_reservation(leaf);
        }
        for group in self.jobs[slot].groups().take_while(|_| seat.gang) {
            self.drop_promises_past(slot, group, 0);
        }
        self.count_ready(slot, group, seat, -i64::from(seat.tasks));
        self.change_class(seat.class, |class| class.remove(seat.rank));
    }

    /// Keeps a class in its place in its member's line, or ends it if `change` says that it is empty.
    fn change_class(&mut self, id: ClassId, change: impl FnOnce(&mut Class) -> bool) {
        let class = &mut self.classes[id];
        let (old, line) = (class.head.0, &mut self.accounts[class.key.member].line);
        if !change(class) {
            line.replace(Some(old.0), None);
            let class = self.classes.remove(id);
            self.release_gate(class.gate);
        } else if class.head.0 != old {
            line.replace(Some(old.0), Some(class.entry(id)));
        }
    }
}
