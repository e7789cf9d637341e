//! The books of drains, and of what nodes report as unavailable.

use crate::state::*;
use crate::*;

impl Scheduler {
    /// Adds, changes or removes the drain of one node or GPU.
    pub(super) fn change_drain(
        &mut self,
        id: NodeId,
        gpu: Option<u32>,
        change: impl FnOnce(Option<Drain>) -> Option<Drain>,
    ) -> Option<()> {
        self.nodes.get(id.index())?;
        self.change_outage(id, |Outage { drains, .. }| {
            let found = drains.binary_search_by_key(&gpu, |drain| drain.gpu);
            if let Some(new) = change(found.ok().map(|at| drains.remove(at))) {
                drains.insert(found.unwrap_or_else(|at| at), new);
            }
        });
        self.outages.as_of = self.now;
        self.follow_plans();
        Some(())
    }

    /// For a change to what is out. One to a drain's time needs [`Self::follow_plans`] afterwards.
    pub(crate) fn change_outage(&mut self, id: NodeId, change: impl FnOnce(&mut Outage)) {
        let node = &mut self.nodes[id.index()];
        let before = node.usable();
        let open = || Box::new(Outage { closed_at: u16::MAX, ..Outage::default() });
        change(node.outage.get_or_insert_with(open));
        self.refresh_outage(id);
        let over =
            |outage: &mut Box<Outage>| outage.drains.is_empty() && outage.unavailable.is_zero();
        match self.nodes[id.index()].outage.take_if(over) {
            Some(_) => self.outages.nodes.remove(&id),
            None => self.outages.nodes.insert(id),
        };
        self.rooms.total.changed(id, &before, &self.nodes, &self.shapes);
        self.rooms.total.catch_up(&self.nodes);
    }

    /// Works out again what the node's outage takes from its room.
    pub(super) fn refresh_outage(&mut self, id: NodeId) {
        let Some(outage) = &self.node(id).outage else { return };
        let holders = || outage.of_gpus().iter().filter_map(|drain| drain.holder);
        let stopping = |task: &TaskId| self.run(*task).is_some_and(|run| run.stop.is_some());
        let withheld = outage.out().less(&gpus(holders().count() as u64 * UNIT));
        let lingering = holders().filter(stopping).count() as u64 * UNIT;
        self.change_node(id, |node| {
            let Some(outage) = &mut node.outage else { return };
            node.used -= &std::mem::replace(&mut outage.withheld, withheld);
            node.used += &withheld;
            node.leaving[Resource::GPU] += std::mem::replace(&mut outage.lingering, lingering);
            node.leaving[Resource::GPU] -= lingering;
        });
    }

    /// Gives a task that starts the GPUs that are planned to drain after it has ended.
    pub(super) fn lend_gpus(&mut self, start: &TaskStart, ends_by: Time) {
        let Some(outage) = &mut self.nodes[start.node.index()].outage else { return };
        let lent = outage.drains.iter_mut().filter(|drain| drain.lends_until(ends_by));
        for drain in lent.take((start.request[Resource::GPU] / UNIT) as usize) {
            drain.holder = Some(start.task);
        }
        self.refresh_outage(start.node);
    }

    /// For a task that has ended, before its room is freed.
    pub(super) fn take_back_gpus(&mut self, id: NodeId, task: TaskId) {
        let Some(outage) = &mut self.nodes[id.index()].outage else { return };
        for drain in &mut outage.drains {
            drain.holder.take_if(|holder| *holder == task);
        }
        self.refresh_outage(id);
    }

    /// Numbers the planned times anew, which bears on every node with a drain and every waiting task.
    pub(crate) fn follow_plans(&mut self) {
        let of_nodes = self.drains().filter(|drain| drain.gpu.is_none());
        let mut planned: Vec<_> = of_nodes.filter_map(|drain| drain.planned).collect();
        planned.sort_unstable();
        planned.dedup();
        let any_gpu_planned = self.drains().any(|drain| drain.gpu.and(drain.planned).is_some());
        (self.outages.planned, self.outages.any_gpu_planned) = (planned, any_gpu_planned);
        for id in &self.outages.nodes {
            let Some(outage) = &mut self.nodes[id.index()].outage else { continue };
            let up_to = |at| self.outages.planned.partition_point(|&other| other <= at);
            let closed_at = outage.of_node().map(|drain| drain.planned.map_or(0, up_to));
            outage.closed_at =
                closed_at.and_then(|count| count.try_into().ok()).unwrap_or(u16::MAX);
        }
        self.shapes.demands.iter().for_each(|(shape, _)| self.rooms.doubt(shape));
        self.agenda.backfill_scopes.push(Scope::Queue(ROOT, crate::index::Mask::MAX));
        self.reseat_overrunners();
    }

    pub(super) fn apply_drain_neared(&mut self) {
        self.outages.as_of = self.now;
        self.reseat_overrunners();
    }

    fn reseat_overrunners(&mut self) {
        let stale = self.classes.iter().map(|(_, class)| class).filter(|class| {
            self.shapes.demands[class.key.shape].overruns
                != self.outages.overruns(class.key.time_limit)
        });
        let seated = stale.flat_map(|class| class.waiting(Rank(0)).map(|(_, slot)| slot));
        let mut slots: Vec<_> = seated.collect();
        slots.sort_unstable_by_key(|&slot| self.jobs[slot].id);
        slots.into_iter().for_each(|slot| self.sync_job(slot));
        self.plan_look_at_drains();
    }

    /// The first time at which a waiting task comes to overrun a planned time, and that time.
    pub(crate) fn first_overrun(&self) -> Option<(Time, Time)> {
        self.classes
            .iter()
            .filter_map(|(_, class)| self.outages.next_overrun(class.key.time_limit))
            .min()
    }

    pub(crate) fn plan_look_at_drains(&mut self) {
        self.outages.due = self.drains().filter_map(|drain| drain.planned).min();
        self.outages.look_by(self.first_overrun().map(|(time, _)| time));
    }
}
