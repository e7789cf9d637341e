use crate::index::View;
use crate::state::*;
use crate::*;

impl Scheduler {
    /// Every change to a node's room goes through here, so that the indexes follow.
    #[inline]
    pub(crate) fn change_node(&mut self, id: NodeId, change: impl FnOnce(&mut Node)) {
        let node = &mut self.nodes[id.index()];
        let open = node.open;
        let held = node.has_holds().then(|| (View::Yielded.of(node), View::Held.of(node)));
        change(node);
        node.open = node.unused();
        self.outages.stirred |= node.outage.is_some();
        if node.has_holds() {
            node.open = node.unpromised().less(&node.hold);
            note(&mut self.agenda.ripe, id);
            if !std::mem::replace(&mut node.awaits_backfill, true) {
                self.agenda.backfill_nodes.push(id);
            }
        }
        let involves_holds = held.is_some() || node.has_holds();
        self.rooms.open.changed(id, &open, &self.nodes, &self.shapes);
        if involves_holds {
            let (yielded, held) = held.unwrap_or_default();
            self.rooms.yielded.changed(id, &yielded, &self.nodes, &self.shapes);
            self.rooms.held.changed(id, &held, &self.nodes, &self.shapes);
        }
    }

    pub(crate) fn apply_nodes(&mut self, present: &[NodeSpec], gone: &[NodeId]) -> Option<()> {
        let names = self.resource_names_with(present.iter().flat_map(|spec| &spec.resources));
        let old_names = std::mem::replace(&mut self.names.names.resources, names.ok()?);
        let old_total = self.total;
        let (mut relabelled, mut resized) = (false, !gone.is_empty());
        for spec in present {
            let id = self.names.node(&spec.name);
            let node = grown_to(&mut self.nodes, id);
            relabelled |= node.labels != spec.labels;
            node.labels.clone_from(&spec.labels);
            self.marks.give(id, &spec.marks);
            let resolve = |amounts| {
                self.names()
                    .resolve(amounts, Resources::ZERO)
                    .min(&Resources::from_fn(|_| MAX_AMOUNT))
            };
            let (total, unavailable) = (resolve(&spec.resources), resolve(&spec.unavailable));
            resized |= !self.node(id).present || self.node(id).total != total;
            self.resize_node(id, true, total, resolve(&spec.foreign));
            if self.node(id).outage.is_some() || !unavailable.is_zero() {
                self.change_outage(id, |outage| outage.unavailable = unavailable.min(&total));
            }
        }
        for &id in gone {
            self.nodes.get(id.index())?;
            self.marks.give(id, &[]);
            self.resize_node(id, false, Resources::ZERO, Resources::ZERO);
        }
        if relabelled || resized {
            self.doubt_neighbours();
        }
        if relabelled {
            let selective =
                self.shapes.demands.iter().filter(|(_, demand)| demand.selector.is_some());
            selective.for_each(|(shape, _)| self.rooms.doubt(shape));
        }
        self.rooms.total.catch_up(&self.nodes);
        // A user's cap binds only in what some node offers, even where no capacity has moved.
        if Resource::all().any(|at| (old_total[at] == 0) != (self.total[at] == 0)) {
            self.agenda.refit = self.subtree(ROOT);
        }
        if self.total != old_total || self.names().resources != old_names {
            self.share_out();
            self.rank_fair_jobs();
        }
        Some(())
    }

    /// What percentages refer to.
    fn whole(&self) -> Resources {
        self.names().resolve(&self.policy.full_size, self.offered.capped())
    }

    /// After the policy or the names of the resources have changed. It must be shared out afterwards.
    pub(super) fn follow_full_size(&mut self) {
        let whole = self.whole();
        if std::mem::replace(&mut self.total, whole) != whole {
            self.agenda.refit = self.subtree(ROOT);
            self.rank_fair_jobs();
        }
    }

    /// A fair queue measures a job's usage against the whole cluster.
    fn rank_fair_jobs(&mut self) {
        let fair = self.queues.iter().filter(|(_, queue)| queue.leaf && queue.fair);
        let classes = fair.flat_map(|(leaf, _)| self.classes_of(leaf));
        let running = classes.flat_map(|class| class.waiting(Rank::new(1, i32::MAX, JobId(0), 0)));
        for slot in running.map(|(_, slot)| slot).collect::<Vec<_>>() {
            self.sync_job(slot);
        }
    }

    pub(crate) fn resize_node(
        &mut self,
        id: NodeId,
        present: bool,
        total: Resources,
        foreign: Resources,
    ) {
        let before = self.node(id).usable();
        self.offered.add(&self.node(id).total.clone(), -1);
        self.offered.add(&total, 1);
        self.total = self.whole();
        self.change_node(id, |node| {
            node.used -= &node.foreign;
            node.used += &foreign;
            (node.present, node.total, node.foreign) = (present, total, foreign);
        });
        self.rooms.total.changed(id, &before, &self.nodes, &self.shapes);
    }

    /// The names of the resources, with a place found for each of `wanted`.
    pub(crate) fn resource_names_with<'a>(
        &self,
        wanted: impl Iterator<Item = &'a (Name, u64)> + Clone,
    ) -> Result<Vec<Name>, TooManyResources> {
        let mut names = self.names().resources.clone();
        for (name, _) in wanted.clone() {
            if names.contains(name) {
                continue;
            }
            if names.len() < DIMENSIONS {
                names.push(name.clone());
                continue;
            }
            let unwanted =
                |at: &Resource| wanted.clone().all(|(other, _)| *other != names[usize::from(at.0)]);
            let spare = Resource::all().skip(3).filter(unwanted).find(|&at| !self.mentions(at));
            names[usize::from(spare.ok_or_else(|| TooManyResources { name: name.clone() })?.0)] =
                name.clone();
        }
        Ok(names)
    }

    fn mentions(&self, resource: Resource) -> bool {
        self.total[resource] > 0
            || self
                .jobs
                .iter()
                .any(|(_, job)| job.spec.groups.iter().any(|group| group.request[resource] > 0))
    }
}
