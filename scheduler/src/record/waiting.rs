//! Seats a job's ready groups in their classes.

use crate::index::ShapeId;
use crate::state::*;
use crate::*;

impl Scheduler {
    /// To be called after any change to a job.
    pub(crate) fn sync_job(&mut self, slot: JobSlot) {
        let job = &self.jobs[slot];
        let queue = &self.queues[job.spec.queue];
        let opens_job = queue.counts_jobs && job.started.is_none();
        let usage = if queue.fair {
            let used = job.used();
            self.dominant(|at| used[at], &self.total)
        } else {
            0
        };
        let member = job.member;
        for group in job.groups() {
            let job = &self.jobs[slot];
            let (tasks, rank) =
                (job.ready_tasks(group), Rank::new(usage, job.spec.priority, job.id, group));
            self.sync_seat(slot, group, rank, tasks, opens_job);
        }
        self.set_meter(slot, self.meter_for(slot));
        self.refresh_path(member);
    }

    /// The same, after a task has started in free room or has succeeded. Most often the job then
    /// waits just as it did, with as many tasks or with one fewer.
    pub(crate) fn sync_usage(&mut self, slot: JobSlot) {
        let job = &mut self.jobs[slot];
        let (member, fair) = (job.member, self.queues[job.spec.queue].fair);
        match &mut job.progress[..] {
            [Progress { seat: None, counts: TaskCounts { pending: 0, .. }, .. }] => {}
            [Progress { seat: Some(seat), counts, promised, apart: None, .. }]
                if !fair
                    && !seat.opens_job
                    && counts.pending > 0
                    && promised.is_empty()
                    && job.spec.groups[0].max_running.is_none() =>
            {
                let before = std::mem::replace(&mut seat.tasks, counts.pending);
                let (class, more) = (seat.class, i64::from(seat.tasks) - i64::from(before));
                self.count_ready(slot, 0, class, more);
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
        let job = &mut self.jobs[slot];
        let overruns = self.outages.overruns(job.group(group).time_limit);
        match &mut job.progress_mut(group).seat {
            Some(seat) if tasks > 0 && (seat.opens_job, seat.overruns) == (opens_job, overruns) => {
                let old = std::mem::replace(seat, Seat { rank, tasks, ..*seat });
                self.count_ready(slot, group, old.class, i64::from(tasks) - i64::from(old.tasks));
                if rank != old.rank {
                    self.change_class(old.class, |class| {
                        class.insert((rank, slot));
                        class.remove(old.rank)
                    });
                }
            }
            _ => {
                self.leave_class(slot, group);
                if tasks > 0 {
                    self.join_class(slot, group, rank, tasks, opens_job);
                }
            }
        }
        self.drop_promises_past(slot, group, tasks);
    }

    fn join_class(&mut self, slot: JobSlot, group: u16, rank: Rank, tasks: u32, opens_job: bool) {
        let job = &self.jobs[slot];
        let (spec, progress, leaf) = (job.group(group), job.progress(group), job.spec.queue);
        let (member, kind, time_limit) = (job.member, progress.kind, spec.time_limit);
        let (no_borrow, overruns) = (job.spec.terms().no_borrow, self.outages.overruns(time_limit));
        let demand = Demand {
            request: spec.request,
            opens_job,
            no_borrow,
            overruns,
            selector: spec.selector.clone(),
        };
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
        self.count_ready(slot, group, id, tasks.into());
        let seat =
            Seat { rank, class: id, gate: self.classes[id].gate, tasks, opens_job, overruns };
        self.jobs[slot].progress_mut(group).seat = Some(seat);
        self.note_tried(id);
    }

    /// Counts this many more ready tasks of the group, or fewer.
    fn count_ready(&mut self, slot: JobSlot, group: u16, class: ClassId, more: i64) {
        if more != 0 {
            let (job, tasks) = (&self.jobs[slot], &mut self.classes[class].tasks);
            *tasks = tasks.wrapping_add_signed(more);
            self.queues[job.spec.queue].asked.add(&job.group(group).request, more);
        }
    }

    pub(crate) fn note_tried(&mut self, id: ClassId) {
        if !std::mem::replace(&mut self.classes[id].on_agenda, true) {
            self.agenda.classes.push(id);
        }
    }

    fn shape_of(&mut self, demand: Demand) -> ShapeId {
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
        self.count_ready(slot, group, seat.class, -i64::from(seat.tasks));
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
