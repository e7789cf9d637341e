use crate::state::*;
use crate::*;

impl Scheduler {
    pub(crate) fn queue_counts(&mut self, queue: QueueId) -> &mut QueueCounts {
        grown_to(&mut self.counts.queues, queue)
    }

    pub(crate) fn tally(&mut self, event: &Event) {
        match event {
            Event::TaskStarted(start) => {
                count_kind(&mut self.counts.attempts, start.kind);
                let counts = self.queue_counts(start.owner.queue);
                count_kind(&mut counts.scheduled, start.kind);
                counts.scheduled_over_share += u64::from(start.over_share);
                counts.scheduled_large += u64::from(start.large);
                if start.task.attempt == 1 {
                    counts.wait_times.add(start.waited);
                }
            }
            Event::TaskEnded(end) => {
                let counts = self.queue_counts(end.owner.queue);
                let ended = &mut counts.tasks_finished;
                match end.fate {
                    Fate::Succeeded => ended.succeeded += 1,
                    Fate::Failed | Fate::Retried => ended.failed += 1,
                    Fate::Cancelled | Fate::TimedOut => ended.killed += 1,
                    Fate::Preempted | Fate::Evicted => {
                        ended.preempted += 1;
                        counts.preempted_run_time += end.ran;
                    }
                    Fate::Deferred { .. } => {}
                }
            }
            Event::TaskStopping { owner, cause: StopCause::Preempted(_), .. } => {
                self.queue_counts(owner.queue).preemptions += 1
            }
            Event::JobFinished(status) => {
                charge(self.queue_counts(status.spec.queue), status.waited, u64::wrapping_add);
                let ended = &mut self.queue_counts(status.spec.queue).jobs_finished;
                match status.state {
                    JobState::Succeeded => ended.succeeded += 1,
                    JobState::Failed => ended.failed += 1,
                    _ => ended.killed += 1,
                }
            }
            // What it has waited so far stays with the queue that it waited in.
            Event::JobUpdated { job, from, to, .. } if from.queue != to.queue => {
                let waited = self.waited(&self.jobs[self.slots[job]]);
                charge(self.queue_counts(from.queue), waited, u64::wrapping_add);
                charge(self.queue_counts(to.queue), waited, u64::wrapping_sub);
            }
            Event::JobSubmitted { spec, .. } => self.queue_counts(spec.queue).jobs_submitted += 1,
            Event::PriorityChanged { owner, .. } => {
                self.queue_counts(owner.queue).priority_changes += 1
            }
            _ => {}
        }
    }

    /// Counts an attempt on this class that was refused.
    fn tally_skip(&mut self, class: ClassId, code: Code) {
        let key = self.classes[class].key;
        count_kind(&mut self.counts.attempts, key.kind);
        self.queue_counts(self.accounts[key.member].level.queue).skips[code as usize] += 1;
    }

    /// Counts, once, a job that a limit on running jobs has kept waiting.
    pub(crate) fn tally_held_back(&mut self, slot: JobSlot) {
        if !std::mem::replace(&mut self.jobs[slot].counted_as_held_back, true) {
            self.queue_counts(self.jobs[slot].spec.queue).activation_skips += 1;
        }
    }

    pub(crate) fn note_offer(&mut self, id: NodeId, offer: Offer) {
        let noted = &mut self.nodes[id.index()].offer;
        if *noted == Offer::None {
            self.agenda.offers.push(id);
        }
        if *noted != Offer::Taken {
            *noted = offer;
        }
    }

    /// Counts what the input that now ends has left waiting.
    pub(crate) fn tally_input(&mut self) {
        let mut refused = false;
        while let Some(id) = self.agenda.classes.pop() {
            let Some(class) = self.classes.get_mut(id) else { continue };
            let tried = std::mem::take(&mut class.on_agenda);
            if let Some(code) = self.gates.code(Meter::Gate(class.gate)).filter(|_| tried) {
                self.tally_skip(id, code);
                refused = true;
            }
        }
        // A new task that finds no room has had the room examined, though none was freed.
        self.counts.offers_wasted += u64::from(refused && self.agenda.offers.is_empty());
        for id in self.agenda.offers.drain(..) {
            match std::mem::take(&mut self.nodes[id.index()].offer) {
                Offer::Taken => self.counts.offers_used += 1,
                _ if self.classes.is_empty() => self.counts.offers_idle += 1,
                _ => self.counts.offers_wasted += 1,
            }
        }
    }

    /// Sets the counts to zero as of now.
    pub(crate) fn start_counting(&mut self) {
        let mut counts = Counts::default();
        self.charge_live_jobs(&mut counts, u64::wrapping_sub);
        self.counts = counts;
        for id in self.subtree(ROOT) {
            let queue = &mut self.queues[id];
            queue.over_since = queue.over_since.and(Some(self.now));
        }
    }

    fn charge_live_jobs(&self, counts: &mut Counts, how: fn(u64, u64) -> u64) {
        for (_, job) in self.jobs.iter() {
            charge(grown_to(&mut counts.queues, job.spec.queue), self.waited(job), how);
        }
    }

    /// As of now. It looks at every live job, which spares each input the upkeep of waiting times.
    pub fn counts(&self) -> Counts {
        let mut counts = self.counts.clone();
        for (id, queue) in self.queues.iter() {
            grown_to(&mut counts.queues, id).over_capacity +=
                queue.over_since.map_or(0, |since| self.now - since);
        }
        self.charge_live_jobs(&mut counts, u64::wrapping_add);
        counts
    }
}

#[inline]
fn charge(counts: &mut QueueCounts, waited: Waited, how: fn(u64, u64) -> u64) {
    counts.waited.0.iter_mut().zip(waited.0).for_each(|(sum, span)| *sum = how(*sum, span));
}

#[inline]
fn count_kind(counts: &mut Vec<u64>, kind: KindId) {
    *grown_to(counts, kind.min(KindId::at(COUNTED_KINDS))) += 1;
}
