//! Changes to live jobs, and drains.

use super::Engine;
use crate::clock::now;
use allot_scheduler::{Drain, Name, NodeId, Scheduler, Time};

impl Engine {
    /// Gives the scheduler one input, and records what follows from it.
    pub fn input<T>(&mut self, input: impl FnOnce(&mut Scheduler, Time) -> T) -> T {
        let answer = input(&mut self.scheduler, now());
        self.decide(None);
        answer
    }

    pub fn drain(
        &mut self,
        node: NodeId,
        gpu: Option<u32>,
        planned: Option<Time>,
        reason: String,
        by: Name,
    ) {
        // Tasks that have just been placed must have their GPUs before the cluster is asked.
        self.commit();
        let holder = gpu.and_then(|gpu| self.cluster.local()?.gpus.holder(gpu));
        self.input(|scheduler, now| {
            scheduler.drain(now, Drain { node, gpu, planned, reason, by, holder })
        });
    }
}
