//! Makes and drops gates, and points each job's meter at the right one.

use crate::index::ShapeId;
use crate::state::*;
use crate::*;

impl Scheduler {
    /// The gate of the nearest limit at or above `from`, made along with those beyond it if need be.
    pub(crate) fn acquire_gate(
        &mut self,
        from: Option<AccountId>,
        shape: ShapeId,
        holder: Option<QueueId>,
    ) -> GateId {
        let account = from.and_then(|from| self.limited(from).next());
        let key = GateKey { account, shape, holder: account.and(holder) };
        if let Some(&id) = self.gates.ids.get(&key) {
            self.gates.all[id].users += 1;
            return id;
        }
        let next =
            account.map(|account| self.acquire_gate(self.accounts[account].parent, shape, holder));
        let id = self.gates.insert(key, next);
        if let Some(limit) = account.and_then(|account| self.accounts[account].limit.as_mut()) {
            limit.gates.push(id);
            limit.slack = false;
            limit.largest = limit.largest.max(&Load::of(&self.shapes.demands[shape]));
        }
        id
    }

    pub(crate) fn release_gate(&mut self, id: GateId) {
        self.gates.all[id].users -= 1;
        if self.gates.all[id].users > 0 {
            return;
        }
        let gate = self.gates.all.remove(id);
        self.gates.ids.remove(&gate.key);
        if let Some(limit) =
            gate.key.account.and_then(|account| self.accounts[account].limit.as_mut())
        {
            limit.gates.retain(|&other| other != id);
        }
        match gate.next {
            Some(next) => self.release_gate(next),
            None => {
                self.rooms.forget(gate.key.shape);
                self.marks.unwatch(gate.key.shape, &self.shapes.demands[gate.key.shape]);
                self.shapes.remove(gate.key.shape);
            }
        }
    }

    pub(super) fn meter_for(&self, slot: JobSlot) -> Option<Meter> {
        let job = &self.jobs[slot];
        if job.progress.iter().any(|progress| !progress.promised.is_empty()) {
            return Some(Meter::Fixed(Code::NoRoom));
        }
        if let Some(reservation) = self.reservation(job.spec.queue).filter(|held| held.job == slot)
        {
            return Some(Meter::Gate(reservation.gate));
        }
        if let Some(seat) = job.progress.iter().find_map(|progress| progress.seat) {
            return Some(Meter::Gate(seat.gate));
        }
        job.own_code().map(Meter::Fixed)
    }

    pub(super) fn set_meter(&mut self, slot: JobSlot, meter: Option<Meter>) {
        let job = &mut self.jobs[slot];
        let old = std::mem::replace(&mut job.meter, meter);
        if old == meter {
            return;
        }
        let read = |meter: Option<Meter>| {
            meter.map(|meter| self.gates.read(meter, self.now)).unwrap_or_default()
        };
        job.waits.set(job.waits.get().plus(read(old)).minus(read(meter)));
        if let Some(Meter::Gate(gate)) = meter {
            self.gates.all[gate].users += 1;
        }
        if let Some(Meter::Gate(gate)) = old {
            self.release_gate(gate);
        }
    }

    pub(crate) fn waited(&self, job: &Job) -> Waited {
        job.waits
            .get()
            .plus(job.meter.map(|meter| self.gates.read(meter, self.now)).unwrap_or_default())
            .waited()
    }

    /// How events and checkpoints name a gate.
    pub(crate) fn check_of(&self, key: GateKey) -> Check {
        let level = key.account.map(|account| self.accounts[account].level);
        Check { level, demand: self.shapes.demands[key.shape].clone(), holder: key.holder }
    }

    pub(crate) fn gate_of(&self, check: &Check) -> Option<GateId> {
        let account = match check.level {
            None => None,
            Some(Level { queue, user: None }) => Some(self.queues.get(queue)?.account),
            Some(Level { queue, user: Some(user) }) => {
                Some(*self.queues.get(queue)?.members.get(&user)?)
            }
        };
        let key =
            GateKey { account, shape: *self.shapes.ids.get(&check.demand)?, holder: check.holder };
        self.gates.ids.get(&key).copied()
    }

    pub(crate) fn verdicts(&self) -> Vec<(Check, Code)> {
        self.gates
            .all
            .iter()
            .filter_map(|(_, gate)| Some((self.check_of(gate.key), gate.verdict?)))
            .collect()
    }

    /// For gates that were taken down and made again.
    pub(crate) fn restore_verdicts(&mut self, verdicts: &[(Check, Code)]) {
        for (check, verdict) in verdicts {
            if let Some(gate) = self.gate_of(check) {
                self.gates.set_verdict(gate, Some(*verdict), self.now);
            }
        }
    }
}
