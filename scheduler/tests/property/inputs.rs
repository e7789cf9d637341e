//! Random policies, nodes, jobs and exits. Names come from short lists, so that they meet again.

use crate::dice::{Dice, Feature};
use allot_scheduler::*;
use std::sync::Arc;

pub const USERS: [&str; 3] = ["u1", "u2", "u3"];
pub const NODES: [&str; 4] = ["n1", "n2", "n3", "n4"];
const PARTS: [&str; 3] = ["a", "b", "c"];
const GIB: u64 = 1 << 30;

fn percent(part: u64) -> Ppm {
    Ppm(part * 10_000)
}

fn amounts(named: &[(&str, u64)]) -> Amounts {
    named
        .iter()
        .filter(|(name, amount)| *amount > 0 || *name == "cpu")
        .map(|&(name, amount)| (name.into(), amount))
        .collect()
}

impl Dice {
    pub fn policy(&mut self) -> Policy {
        let mut queues = vec![];
        self.add_children("root", &mut queues);
        let mut policy = Policy::with_queues(queues);
        Arc::make_mut(&mut policy.queues[0]).max_running_jobs = self.job_limit(12);
        policy.preemption = Preemption {
            enabled: self.uses(Feature::Preemption) && !self.one_in(8),
            observe_only: self.one_in(16),
            interval: self.pick(&[1_000, 3_000]),
            grace: self.pick(&[0, 2_000, 15_000]),
            ..Default::default()
        };
        if self.at_times(Feature::SlowPreemption, 3) {
            policy.preemption.dead_zone = percent(self.pick(&[0, 10, 50]));
            policy.preemption.max_per_round = percent(self.pick(&[10, 100]));
            policy.preemption.termination_factor = percent(self.pick(&[20, 100]));
        }
        policy.backfill =
            Backfill { enabled: !self.one_in(5), blind_window: self.pick(&[0, 10_000]) };
        policy
    }

    /// The same tree, with one queue's settings drawn again.
    pub fn edited(&mut self, policy: &Policy) -> Policy {
        let mut policy = policy.clone();
        let at = self.between(1..=policy.queues.len() as u64 - 1) as usize;
        let QueuePolicy { path, leaf, template, .. } = (*policy.queues[at]).clone();
        policy.queues[at] = Arc::new(QueuePolicy { leaf, template, ..self.queue(&path) });
        policy
    }

    fn add_children(&mut self, parent: &str, queues: &mut Vec<QueuePolicy>) {
        let certain = self.pick(&PARTS);
        for part in PARTS {
            if part != certain && self.one_in(4) {
                continue;
            }
            let path = format!("{parent}.{part}");
            let children = path.len() < "root.a.a.a".len() && self.at_times(Feature::Parents, 3);
            let template =
                self.at_times(Feature::Templates, 4).then(|| Arc::new(self.queue("template")));
            let leaf = !children && template.is_none();
            queues.push(QueuePolicy { leaf, template, ..self.queue(&path) });
            if children {
                self.add_children(&path, queues);
            }
        }
    }

    fn job_limit(&mut self, one_in: u64) -> Option<u32> {
        self.at_times(Feature::JobLimits, one_in).then(|| self.pick(&[0, 1, 1, 2, 2, 3, 3, 5]))
    }

    fn queue(&mut self, path: &str) -> QueuePolicy {
        let mut queue = QueuePolicy::new(path);
        queue.capacity = match self.between(0..=5) {
            0 => Capacity::Percent(percent(self.pick(&[0, 1, 10, 25, 33]))),
            1 => Capacity::Amounts(amounts(&[("cpu", self.between(1..=6) * UNIT)])),
            _ => Capacity::Weight(Ppm(self.between(1..=3) * Ppm::ONE.0)),
        };
        if self.at_times(Feature::Maxes, 3) {
            queue.max = match self.one_in(3) {
                true => Max::Amounts(amounts(&[("cpu", self.between(2..=12) * UNIT)])),
                false => Max::Percent(percent(self.pick(&[30, 50, 75]))),
            };
        }
        queue.max_running_jobs = self.job_limit(4);
        queue.max_running_jobs_per_user = self.job_limit(4);
        queue.max_pending_jobs = self.job_limit(12);
        queue.max_pending_jobs_per_user = self.job_limit(12);
        queue.user_limit_factor =
            self.at_times(Feature::UserCaps, 2).then(|| percent(self.pick(&[50, 100, 200])));
        if self.at_times(Feature::UserCaps, 4) {
            queue.user_limit = amounts(&[("cpu", self.between(2..=6) * UNIT)]);
        }
        queue.user_preemption = self.at_times(Feature::UserPreemption, 2);
        queue.defaults_per_gpu.memory = self.at_times(Feature::Memory, 4).then_some(GIB);
        if self.uses(Feature::Shares) {
            queue.ordering = self.pick(&[Ordering::Fifo, Ordering::Fair]);
            queue.min_user_share = percent(self.pick(&[0, 50, 100]));
            queue
                .user_weights
                .insert(self.pick(&USERS).into(), percent(self.pick(&[50, 100, 200])));
        }
        if self.uses(Feature::Leaders) {
            queue.leader_share = percent(self.pick(&[0, 25, 50, 100]));
        }
        queue.priority = self.priority();
        queue.max_time = self.at_times(Feature::TimeLimits, 8).then_some(20_000);
        queue.preemptible = !self.one_in(8);
        queue.stopped = self.one_in(30);
        queue
    }

    pub fn priority(&mut self) -> i32 {
        if self.at_times(Feature::Priorities, 2) {
            self.pick(&[i32::MIN, -1, 1, 2, i32::MAX])
        } else {
            0
        }
    }

    fn labels(&mut self, one_in: u64) -> Option<Labels> {
        self.at_times(Feature::Labels, one_in)
            .then(|| [("disk".into(), self.pick(&["ssd", "hdd"]).into())].into())
    }

    pub fn node(&mut self, name: &str) -> NodeSpec {
        let resources = amounts(&[
            ("cpu", self.pick(&[4, 8, 8, 12]) * UNIT),
            ("memory", self.pick(&[8, 16]) * GIB),
            ("gpu", self.pick(&[0, 2, 4]) * UNIT),
            ("licence", self.pick(&[0, 3]) * UNIT),
        ]);
        let foreign =
            if self.at_times(Feature::NodeChanges, 5) { self.between(1..=5) * UNIT } else { 0 };
        let labels = self.labels(1).unwrap_or_default();
        let unavailable = amounts(&[("gpu", u64::from(self.at_times(Feature::Drains, 4)) * UNIT)]);
        NodeSpec {
            name: name.into(),
            resources,
            foreign: amounts(&[("cpu", foreign)]),
            unavailable,
            labels,
            marks: Vec::new(),
        }
    }

    fn request(&mut self) -> Amounts {
        let mut ask = |feature, one_in, most, unit| {
            if self.at_times(feature, one_in) { self.between(1..=most) * unit } else { 0 }
        };
        let (memory, gpu, licence) = (
            ask(Feature::Memory, 2, 8, GIB),
            ask(Feature::Gpus, 3, 3, UNIT),
            ask(Feature::Gpus, 12, 2, UNIT),
        );
        let shaved = ask(Feature::ManyShapes, 1, 500, 1);
        let cpu = (self.pick(&[0, 1, 1, 1, 1, 1, 2, 2, 2, 3, 4, 4, 6, 8, 13]) * UNIT)
            .saturating_sub(shaved);
        amounts(&[("cpu", cpu), ("memory", memory), ("gpu", gpu), ("licence", licence)])
    }

    pub fn group(&mut self, position: u64) -> Group<Amounts> {
        let mut group = Group::new(self.pick(&[1, 1, 1, 2, 3, 6, 12]), self.request());
        group.indexes.0[0].step = self.pick(&[1, 3]);
        group.time_limit = self
            .at_times(Feature::TimeLimits, 2)
            .then(|| self.pick(&[1_000, 5_000, 20_000, 60_000]));
        group.max_running = self.array_limit();
        group.retries = self.pick(&[0, 0, 2]);
        group.selector = self.labels(4).map(|labels| Arc::new(labels.into()));
        group.kind = self.pick(&["task", "task", "map"]).into();
        group.leader = self.at_times(Feature::Leaders, 3);
        if position > 0 && self.one_in(2) {
            group.after.push(self.between(0..=position - 1) as u16);
        }
        group
    }

    pub fn submission(&mut self, scheduler: &Scheduler) -> Submission {
        let policies = scheduler.policy().queues.iter();
        let targets: Vec<_> =
            policies.filter(|queue| queue.leaf || queue.template.is_some()).collect();
        let target = self.pick(&targets);
        let queue = match target.leaf {
            true => target.path.clone(),
            false => format!("{}.{}", target.path, self.pick(&PARTS)).into(),
        };
        let groups = if self.at_times(Feature::Groups, 3) { self.between(2..=4) } else { 1 };
        let mut after = vec![];
        while self.at_times(Feature::Dependencies, 5) {
            after.push(JobId(scheduler.last_job().saturating_sub(self.between(0..=5))));
        }
        let groups: smallvec::SmallVec<_> =
            (0..groups).map(|position| self.group(position)).collect();
        let timed = groups.iter().all(|group: &Group<Amounts>| group.time_limit.is_some());
        let terms = Terms { gang: self.gang(&groups), ..self.terms(scheduler, timed) };
        Submission {
            name: "job".into(),
            who: Identity { user: self.pick(&USERS).into(), groups: vec![] },
            queue: Some(queue),
            priority: self.priority(),
            after,
            groups,
            terms: terms.unusual(),
        }
    }

    pub fn exit(&mut self) -> Exit {
        if !self.at_times(Feature::Failures, 3) {
            return Exit::Code(0);
        }
        let refused = Exit::Refused("quota".into());
        self.pick(&[Exit::Code(1), refused.clone(), refused, Exit::StatusLost, Exit::MachineDown])
    }
}
