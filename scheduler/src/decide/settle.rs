//! Ends an input by recording the verdicts that it changed.

use crate::state::*;
use crate::*;

impl Scheduler {
    pub(crate) fn settle(&mut self) {
        while let Some(id) = self.agenda.limits.pop() {
            let Some(limit) = self.accounts.get_mut(id).and_then(|account| account.limit.as_mut())
            else {
                continue;
            };
            limit.on_agenda = false;
            for at in 0..limit.gates.len() {
                let Some(gate) = self.accounts[id].limit.as_ref().map(|limit| limit.gates[at])
                else {
                    break;
                };
                let key = self.gates.all[gate].key;
                self.record_verdict(
                    gate,
                    self.limit_verdict(
                        id,
                        &Load::of(&self.shapes.demands[key.shape]),
                        key.standing(),
                    ),
                );
            }
        }
        self.agenda.filling = None;
        self.settle_rooms();
        self.rooms.yielded.flipped.clear();
        // Whether a task would fit but for an outage is in none of the views.
        if std::mem::take(&mut self.outages.stirred) {
            self.rooms.open.flipped.extend(self.shapes.demands.iter().map(|(shape, _)| shape));
        }
        if self.agenda.decided {
            self.rooms.open.flipped.extend_from_slice(&self.shapes.gangs);
        }
        while let Some(shape) = self.rooms.next_flipped() {
            if let Some(&gate) = self.gates.ids.get(&GateKey { account: None, shape, holder: None })
            {
                let verdict = self.node_verdict(shape);
                self.record_verdict(gate, verdict);
            }
        }
        self.note_newcomers();
        self.tally_input();
        self.plan_round();
    }

    pub(crate) fn settle_rooms(&mut self) {
        for room in self.rooms.each() {
            room.settle(&self.nodes, &self.shapes);
        }
    }

    fn record_verdict(&mut self, id: GateId, verdict: Option<Code>) {
        let gate = &self.gates.all[id];
        if gate.verdict != verdict {
            let reason =
                verdict.and_then(|verdict| self.reason_at(gate.key, verdict)).map(Box::new);
            self.emit(Event::Waiting { check: Box::new(self.check_of(gate.key)), reason });
        }
    }

    /// A job that joins others behind a check needs no event of its own: its submission says why it waits.
    fn note_newcomers(&mut self) {
        while let Some((position, job)) = self.agenda.newcomers.pop() {
            let Some(&slot) = self.slots.get(&job) else { continue };
            let job = &self.jobs[slot];
            let code = job
                .meter
                .filter(|_| job.started.is_none())
                .and_then(|meter| self.gates.code(meter));
            if let Some((_, Event::JobSubmitted { waits, .. })) = self.events.get_mut(position) {
                *waits = code;
            }
            if code == Some(Code::JobLimit) {
                self.tally_held_back(slot);
            }
        }
    }

    /// A round follows only a change, so an idle scheduler has no deadline.
    fn plan_round(&mut self) {
        let preemption = &self.policy.preemption;
        let changed = std::mem::take(&mut self.agenda.decided);
        if !preemption.acts() || self.classes.is_empty() {
            self.round_due = None;
        } else if changed {
            let next = (self.now + 1).next_multiple_of(preemption.interval.max(1));
            self.round_due = Some(self.round_due.map_or(next, |due| due.min(next)));
        }
    }
}
