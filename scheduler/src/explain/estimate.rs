//! Runs a copy of the scheduler forward: nothing new arrives, and each task succeeds at its time limit.

use crate::state::*;
use crate::*;
use std::collections::BTreeSet;

/// It looks no further than this many events.
const MOST_EVENTS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Estimate {
    At(Time),
    /// It is too far back in line to say more.
    After(Time),
}

impl Scheduler {
    /// When a task of the job will next start. `None` where time limits do not say.
    pub fn estimate(&self, job: JobId) -> Option<Estimate> {
        self.jobs[*self.slots.get(&job)?].meter?;
        let mut future = self.fork();
        let grace = self.policy.preemption.grace;
        let residents = self.nodes.iter().flat_map(|node| &node.residents);
        let stopping = residents.filter(|(_, resident)| resident.stopping);
        let mut killed: BTreeSet<_> = stopping
            .filter_map(|(_, &Resident { job, group, index, .. })| {
                let job = &self.jobs[job];
                let task = job.id_of(group, index)?;
                Some((self.now + self.grace(job.id).unwrap_or(grace), task))
            })
            .collect();
        let mut events = 0;
        // As after any change, a round of preemption follows.
        (future.round_due, future.agenda.decided) = (None, true);
        while events < MOST_EVENTS {
            if future.starts(job) {
                return Some(Estimate::At(future.now));
            }
            for (time, event) in future.drain_events() {
                events += 1;
                if let Event::TaskStopping { task, grace: own, .. } = event {
                    killed.insert((time + own.unwrap_or(grace), task));
                }
            }
            future.slots.get(&job)?;
            let kill = killed.first().map(|&(time, _)| time);
            let next = future.next_deadline().into_iter().chain(kill).min()?;
            while let Some(&(_, task)) = killed.first().filter(|&&(time, _)| time <= next) {
                killed.pop_first();
                future.task_ended(next, task, Exit::Signal(9));
            }
            let due = future.timers.iter().take_while(|&&(time, _)| time <= next);
            let ends = due.filter_map(|&(_, timer)| match timer {
                Timer::TimeLimit(task) => Some((task, Exit::Code(0))),
                _ => None,
            });
            let ends: Vec<_> = ends.take(MOST_EVENTS + 1).collect();
            if ends.len() > MOST_EVENTS {
                return Some(Estimate::After(next));
            }
            future.tasks_ended(next, &ends);
            future.tick(next);
        }
        Some(Estimate::After(future.now))
    }
}
