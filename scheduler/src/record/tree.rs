//! Makes the tree of queues follow the policy.

use crate::index::Mask;
use crate::state::*;
use crate::*;
use std::sync::Arc;

impl QueuePolicy {
    pub(crate) fn limits_queue(&self) -> bool {
        self.max != Max::Percent(Ppm::ONE) || self.max_running_jobs.is_some()
    }

    pub(crate) fn limits_users(&self) -> bool {
        self.leaf && (self.caps_users() || self.max_running_jobs_per_user.is_some())
    }

    pub(crate) fn caps_users(&self) -> bool {
        self.user_limit_factor.is_some() || !self.user_limit.is_empty()
    }

    /// What classes and gates are built on. Other settings change without touching any job.
    fn structure(&self) -> [bool; 5] {
        let job_limits =
            [self.max_running_jobs.is_some(), self.max_running_jobs_per_user.is_some()];
        [
            self.limits_queue(),
            self.limits_users(),
            job_limits[0],
            job_limits[1],
            self.ordering == Ordering::Fair,
        ]
    }

    pub(crate) fn instance(&self, path: &str) -> Arc<Self> {
        Arc::new(Self { path: path.into(), leaf: true, template: None, ..self.clone() })
    }

    /// With no guarantee left, a cap that is a multiple of it would strand the queue's jobs.
    fn draining(&self) -> Arc<Self> {
        let capacity = Capacity::Percent(Ppm::ZERO);
        Arc::new(Self { capacity, user_limit_factor: None, template: None, ..self.clone() })
    }
}

impl Scheduler {
    pub(crate) fn apply_policy(&mut self, policy: Arc<Policy>) {
        let configured: Vec<_> = policy
            .queues
            .iter()
            .map(|queue| (self.names.queue(&queue.path, queue.leaf), queue.clone()))
            .collect();
        let mut fates: Map<_, _> = configured
            .iter()
            .map(|(id, policy)| (*id, (policy.clone(), Origin::Configured)))
            .collect();
        let old = self.queues.get(ROOT).map_or(Vec::new(), |_| self.subtree(ROOT));
        let mut reshaped = Vec::new();
        for &id in &old {
            if let Some(fate) = self.fate_if_unconfigured(id, &fates) {
                fates.entry(id).or_insert(fate);
            }
            if fates
                .get(&id)
                .is_some_and(|(new, _)| new.structure() != self.queues[id].policy.structure())
            {
                reshaped.push(id);
            }
        }

        let unseated = self.seated_below(&reshaped);
        let verdicts = if unseated.is_empty() { Vec::new() } else { self.verdicts() };
        unseated.iter().for_each(|&slot| self.unseat_job(slot));

        for &id in old.iter().rev().filter(|id| !fates.contains_key(id)) {
            self.remove_queue(id);
        }
        for (id, policy) in &configured {
            if self.queues.get(*id).is_none() {
                self.add_queue(*id, policy.clone(), Origin::Configured);
            }
        }
        let positions: Map<_, _> =
            configured.iter().enumerate().map(|(at, (id, _))| (*id, at)).collect();
        for (id, (policy, origin)) in fates {
            let queue = &mut self.queues[id];
            queue
                .children
                .sort_by_key(|child| (positions.get(child).copied().unwrap_or(usize::MAX), *child));
            if queue.policy != policy {
                (queue.fair, queue.min_user_share) =
                    (policy.ordering == Ordering::Fair, policy.min_user_share);
                queue.policy = policy;
                self.agenda.refit.push(id);
            }
            if origin != self.queues[id].origin {
                self.set_idle(id, false);
                self.queues[id].origin = origin;
            }
        }
        self.policy = policy;
        self.follow_full_size();
        self.share_out();

        unseated.iter().for_each(|&slot| self.sync_job(slot));
        self.restore_verdicts(&verdicts);
        self.agenda.ripe.extend(std::mem::take(&mut self.agenda.stalled));
        self.agenda.backfill_scopes.push(Scope::Queue(ROOT, Mask::MAX));
    }

    /// Gives a leaf the limit at which leaders, and tasks that may not borrow, are checked.
    pub(super) fn guard(&mut self, leaf: QueueId) {
        let unlimited = self.accounts[self.queues[leaf].account].limit.is_none();
        let unseated = if unlimited { self.seated_below(&[leaf]) } else { Vec::new() };
        let verdicts = self.verdicts();
        unseated.iter().for_each(|&slot| self.unseat_job(slot));
        self.queues[leaf].guarded = true;
        self.share_out();
        unseated.iter().for_each(|&slot| self.sync_job(slot));
        self.restore_verdicts(&verdicts);
    }

    fn fate_if_unconfigured(
        &self,
        id: QueueId,
        fates: &Map<QueueId, (Arc<QueuePolicy>, Origin)>,
    ) -> Option<(Arc<QueuePolicy>, Origin)> {
        let queue = &self.queues[id];
        let template = queue.parent.and_then(|parent| fates.get(&parent)?.0.template.as_ref());
        let busy = self.accounts[queue.account].live_jobs() > 0;
        match (template, queue.origin) {
            (Some(template), Origin::OnDemand { .. }) => {
                Some((template.instance(&queue.policy.path), queue.origin))
            }
            (Some(template), _) if busy && queue.leaf => {
                Some((template.instance(&queue.policy.path), Origin::OnDemand { idle_since: None }))
            }
            _ => busy.then(|| (queue.policy.draining(), Origin::Draining)),
        }
    }

    /// The jobs with ready tasks at or below these queues.
    fn seated_below(&self, queues: &[QueueId]) -> Vec<JobSlot> {
        let mut leaves: Vec<_> = queues
            .iter()
            .flat_map(|&id| self.subtree(id))
            .filter(|&id| self.queues[id].leaf)
            .collect();
        leaves.sort_unstable();
        leaves.dedup();
        let classes = leaves.iter().flat_map(|&leaf| self.classes_of(leaf));
        let mut slots: Vec<_> =
            classes.flat_map(|class| class.waiting(Rank(0)).map(|(_, slot)| slot)).collect();
        slots.sort_unstable();
        slots.dedup();
        slots
    }

    pub(crate) fn classes_of(&self, leaf: QueueId) -> impl Iterator<Item = &Class> {
        let members = self.accounts[self.queues[leaf].account].line.iter();
        members
            .flat_map(|member| self.accounts[AccountId(member.id)].line.iter())
            .map(|class| &self.classes[ClassId(class.id)])
    }

    pub(crate) fn add_queue(&mut self, id: QueueId, policy: Arc<QueuePolicy>, origin: Origin) {
        let parent = policy.parent_path().and_then(|path| self.names.find_queue(path, false));
        let account = Account::new(
            parent.map(|parent| self.queues[parent].account),
            Level { queue: id, user: None },
        );
        let namesakes = self.queues_by_name.entry(policy.name().into()).or_default();
        namesakes.insert(namesakes.partition_point(|&other| other < id), id);
        self.queues.insert(id, Queue::new(self.accounts.insert(account), parent, policy, origin));
        self.agenda.refit.push(id);
        if let Some(parent) = parent {
            // Configured queues come first, and the rest in the order of their ids.
            let later = |&&child: &&QueueId| {
                origin != Origin::Configured
                    && self.queues[child].origin != Origin::Configured
                    && child > id
            };
            let children = &self.queues[parent].children;
            let at = children.len() - children.iter().rev().take_while(later).count();
            self.queues[parent].children.insert(at, id);
        }
        if let Origin::OnDemand { idle_since: Some(since) } = origin {
            self.timers.insert((since + IDLE_LIFETIME, Timer::Idle(id)));
        }
    }

    fn remove_queue(&mut self, id: QueueId) {
        self.set_idle(id, false);
        let Some(queue) = self.queues.remove(id) else { return };
        self.accounts.remove(queue.account);
        if let Some(namesakes) = self.queues_by_name.get_mut(queue.policy.name()) {
            namesakes.retain(|&other| other != id);
        }
        if let Some(parent) = queue.parent {
            self.queues[parent].children.retain(|&child| child != id);
        }
    }

    pub(crate) fn apply_create_queue(&mut self, path: &str) -> Option<()> {
        let parent = self.names.find_queue(path.rsplit_once('.')?.0, false)?;
        let policy = self.queues.get(parent)?.policy.template.as_ref()?.instance(path);
        let id = self.names.queue(path, true);
        self.queues.get(id).is_none().then_some(())?;
        self.add_queue(id, policy, Origin::OnDemand { idle_since: Some(self.now) });
        self.share_out();
        Some(())
    }

    pub(crate) fn apply_remove_queue(&mut self, id: QueueId) -> Option<()> {
        self.queues
            .get(id)
            .filter(|queue| queue.members.is_empty() && queue.children.is_empty() && id != ROOT)?;
        self.remove_queue(id);
        self.share_out();
        Some(())
    }

    /// Starts or stops the countdown of a leaf that was made on demand.
    pub(crate) fn set_idle(&mut self, id: QueueId, idle: bool) {
        let Origin::OnDemand { idle_since } = &mut self.queues[id].origin else { return };
        if let Some(since) = std::mem::replace(idle_since, idle.then_some(self.now)) {
            self.timers.remove(&(since + IDLE_LIFETIME, Timer::Idle(id)));
        }
        if idle {
            self.timers.insert((self.now + IDLE_LIFETIME, Timer::Idle(id)));
        }
    }
}
