use super::pool::Pool;
use super::victims::cost;
use crate::*;

/// Why a task that is within its queue's capacity has not been given its room.
#[derive(Clone, Debug, PartialEq)]
pub struct Guarantee {
    /// The leaves above their capacity in something that the task asks for, the furthest first.
    pub borrowers: Vec<Borrower>,
    pub recourse: Recourse,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Borrower {
    pub queue: QueueId,
    pub resource: Resource,
    pub used: u64,
    pub capacity: u64,
}

/// What preemption will do about it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Recourse {
    Off,
    ObserveOnly,
    /// The borrowers are protected, or within the dead zone.
    Protected,
    /// Ending borrowed tasks would clear no node for it.
    NoNode,
    /// A coming round will end this many tasks.
    Due {
        victims: usize,
    },
}

impl Scheduler {
    /// `None` unless the job waits for room that its queue is guaranteed and others have borrowed.
    /// It looks at every running task, so it is for one job at a time.
    pub fn guarantee(&self, job: JobId) -> Option<Guarantee> {
        let slot = *self.slots.get(&job)?;
        let job = &self.jobs[slot];
        let code =
            self.gates.code(job.meter.filter(|meter| matches!(meter, state::Meter::Gate(_)))?)?;
        let (group, waiter) = job
            .groups()
            .find_map(|group| Some((group, self.waiter(slot, group)?)))
            .filter(|(_, waiter)| match code {
                Code::Drain | Code::Unavailable => self.rooms.total.witness(waiter.shape).is_some(),
                _ => code >= Code::QueueMax,
            })?;
        let request = &self.shapes.demands[waiter.shape].request;
        let borrower = |(id, queue): (QueueId, &state::Queue)| {
            let borrowed = self.borrowed(id);
            let asked = borrowed.present().filter(|&(at, _)| request[at] > 0 && queue.leaf);
            let (part, resource) =
                asked.map(|(at, amount)| (fraction(amount, self.total[at]), at.0)).max()?;
            let (resource, capacity) = (Resource(resource), queue.capacity[Resource(resource)]);
            Some((
                part,
                Borrower { queue: id, resource, used: capacity + borrowed[resource], capacity },
            ))
        };
        let mut borrowers: Vec<_> = self.queues.iter().filter_map(borrower).collect();
        borrowers.sort_by_key(|&(part, _)| std::cmp::Reverse(part));
        let borrowers: Vec<_> = borrowers.into_iter().map(|(_, borrower)| borrower).collect();
        let knobs = &self.policy.preemption;
        let recourse = if borrowers.is_empty() {
            return None;
        } else if !knobs.enabled {
            Recourse::Off
        } else if knobs.observe_only {
            Recourse::ObserveOnly
        } else if !borrowers.iter().any(|borrower| self.may_lose_tasks(borrower.queue)) {
            Recourse::Protected
        } else {
            let plans = Pool::new(self).and_then(|mut pool| pool.plans(self, &waiter, slot, group));
            plans.map_or(Recourse::NoNode, |plans| Recourse::Due {
                victims: plans.iter().map(|(_, plan)| cost(&plan.victims).1 as usize).sum(),
            })
        };
        Some(Guarantee { borrowers, recourse })
    }
}
