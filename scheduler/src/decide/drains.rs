//! Takes nodes and GPUs out of service and back, now or at a planned time.

use super::place::Choice;
use crate::check::Standing;
use crate::index::Sight;
use crate::state::*;
use crate::*;

impl Scheduler {
    /// A planned time that has passed means now. Where a task has the GPU, name it as the `holder`:
    /// the cluster knows that, and the scheduler only counts. Returns whether the node is known.
    pub fn drain(&mut self, now: Time, mut drain: Drain) -> bool {
        self.advance(now);
        if self.nodes.get(drain.node.index()).is_none() {
            return false;
        }
        drain.planned.take_if(|at| *at <= self.now);
        drain.holder = drain.holder.filter(|&task| self.may_hold(task, &drain));
        self.emit(Event::Drained(Box::new(drain)));
        self.drop_hopeless_holds();
        true
    }

    /// Whether the task runs there, with a GPU that no other drain accounts for.
    fn may_hold(&self, task: TaskId, drain: &Drain) -> bool {
        let others = self.drains_of(drain.node).iter().filter(|other| other.gpu != drain.gpu);
        let known = others.filter(|other| other.holder == Some(task)).count() as u64;
        let asked = |spec: &JobSpec| spec.groups[usize::from(task.group)].request[Resource::GPU];
        drain.gpu.is_some()
            && self.run(task).is_some_and(|run| run.node == drain.node)
            && self.spec(task.job).is_some_and(|spec| asked(spec) / UNIT > known)
    }

    /// Ends the drain of that node or GPU, or calls it off. Returns whether there was one.
    pub fn resume(&mut self, now: Time, node: NodeId, gpu: Option<u32>, by: &str) -> bool {
        self.advance(now);
        let drained = self.drains_of(node).iter().any(|drain| drain.gpu == gpu);
        if drained {
            self.emit(Event::Resumed { node, gpu, by: by.into() });
            self.note_offer(node, Offer::Made);
            self.drop_hopeless_holds();
        }
        drained
    }

    /// Those in force and those planned, by node and then by GPU.
    pub fn drains(&self) -> impl Iterator<Item = &Drain> {
        self.outages.nodes.iter().flat_map(|&node| self.drains_of(node))
    }

    /// A GPU that is named here may be given to its `holder` alone.
    pub fn drains_of(&self, node: NodeId) -> &[Drain] {
        let outage = self.nodes.get(node.index()).and_then(|node| node.outage.as_ref());
        outage.map_or(&[], |outage| &outage.drains)
    }

    /// To be called before anything starts, since time may have passed without a tick.
    #[inline]
    pub(super) fn follow_drains(&mut self) {
        if self.outages.due.is_some_and(|due| due <= self.now) {
            self.follow_due_drains();
        }
    }

    #[cold]
    fn follow_due_drains(&mut self) {
        let due = self.drains().filter(|drain| drain.planned.is_some_and(|at| at <= self.now));
        for (node, gpu) in due.map(|drain| (drain.node, drain.gpu)).collect::<Vec<_>>() {
            self.emit(Event::DrainBegan { node, gpu });
        }
        if let Some((_, planned)) = self.first_overrun().filter(|&(time, _)| time <= self.now) {
            self.emit(Event::DrainNeared { planned });
        }
        self.plan_look_at_drains();
        self.drop_hopeless_holds();
    }

    /// A task that fits with GPUs which are planned to drain after it will have ended.
    pub(super) fn lending_choice(&mut self) -> Option<Choice> {
        if !self.outages.any_gpu_planned {
            return None;
        }
        let idle = self.drains().filter(|drain| drain.lends_until(self.now));
        let (mut nodes, times): (Vec<_>, Vec<_>) =
            idle.map(|drain| (drain.node, drain.planned)).unzip();
        nodes.dedup();
        let shortest = times.into_iter().flatten().max()? - self.now;
        let fitting = |&id: &NodeId| {
            self.shapes.mask_fitting(&(self.node(id).open + &self.node(id).withheld()))
        };
        let timed = nodes.iter().map(fitting).fold(0, |all, shapes| all | shapes);
        let choice = self.first_backfill(
            self.root(),
            &Sight { timed, shortest, ..Sight::NONE },
            |this, class| {
                nodes.iter().copied().find(|&id| this.may_borrow_gpus(class, this.node(id)))
            },
        )?;
        Some(Choice { via: Via::BeforeDrain, ..choice })
    }

    pub(crate) fn may_borrow_gpus(&self, class: ClassId, node: &Node) -> bool {
        let key = self.classes[class].key;
        let demand = &self.shapes.demands[key.shape];
        let (Some(outage), Some(limit)) = (&node.outage, key.time_limit) else { return false };
        let end = self.now.saturating_add(limit);
        let idle = outage.drains.iter().filter(|drain| drain.lends_until(end)).count() as u64;
        let lent = gpus(idle.min(demand.request[Resource::GPU] / UNIT) * UNIT);
        !lent.is_zero()
            && demand
                .request
                .fits_in(&(node.open + &lent).min(&(node.total + &lent).less(&node.used)))
            && node.matches(demand)
            && self.passes_limits(key.member, &Load::of(demand), Standing::Ordinary)
    }
}
