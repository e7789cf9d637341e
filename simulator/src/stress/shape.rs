//! The clusters and jobs that are measured.

use allot_scheduler::{
    Amounts, Group, Identity, Max, Millis, Name, NodeSpec, Policy, Ppm, QueuePolicy, Submission,
    UNIT,
};

const GIB: u64 = 1 << 30;
pub(super) const NODE_CPUS: u64 = 32;
const NODE_MEMORY: u64 = 128 * GIB;
const MEMORY_STEP: u64 = 64 << 20;
const TIME_LIMITS: [Millis; 2] = [600_000, 7_200_000];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub name: &'static str,
    /// Each has 32 CPUs and 128 GiB.
    pub nodes: u32,
    /// How many children each queue has, level by level. All have the same weight.
    pub fanout: &'static [u32],
    /// How many are live at any time. Each has a random leaf and user.
    pub jobs: u32,
    pub tasks_per_job: u32,
    pub users: u32,
    pub sizes: Sizes,
    /// How many tasks end on a node before its room is offered again.
    pub ends_per_offer: usize,
    pub preemption: bool,
    /// Whether each queue has a max of twice its capacity, and each user a cap of half of it.
    pub limits: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sizes {
    /// One CPU and 1 GiB.
    Uniform,
    /// 1, 2, 4 or 8 CPUs, with 2 or 4 GiB for each. One job in four has a time limit.
    Mixed,
    /// The same, with memory in any multiple of 64 MiB up to that: over 900 requests in all.
    Varied,
}

impl Shape {
    /// A large cluster with every rule at work: reservations, backfill and preemption.
    pub const MIXED: Self = Self {
        name: "mixed sizes",
        nodes: 10_000,
        fanout: &[10, 10, 10],
        jobs: 100_000,
        tasks_per_job: 10,
        users: 50,
        sizes: Sizes::Mixed,
        ends_per_offer: 8,
        preemption: true,
        limits: false,
    };

    /// The shapes on which YARN's scheduler is measured too.
    pub const UNIFORM: [Self; 5] = [
        Self::uniform("few large jobs", 500, &[2], (20, 1_000_000), 1),
        Self::uniform("very many small jobs", 1_000, &[10], (20_000, 4), 1),
        Self::uniform("a deep tree", 1_000, &[4, 4, 4, 4], (2_000, 100), 1),
        Self::uniform("many users", 1_000, &[10], (5_000, 100), 2_000),
        Self::uniform("a large cluster", 10_000, &[10, 10, 10], (100_000, 10), 50),
    ];

    const fn uniform(
        name: &'static str,
        nodes: u32,
        fanout: &'static [u32],
        (jobs, tasks_per_job): (u32, u32),
        users: u32,
    ) -> Self {
        let (sizes, preemption) = (Sizes::Uniform, false);
        Self { name, nodes, fanout, jobs, tasks_per_job, users, sizes, preemption, ..Self::MIXED }
    }

    pub(super) fn policy(&self) -> Policy {
        let (mut queues, mut level) = (vec![], vec!["root".to_owned()]);
        let mut cpus = u64::from(self.nodes) * NODE_CPUS * UNIT;
        for (depth, &children) in self.fanout.iter().enumerate() {
            let below = |parent: String| (0..children).map(move |at| format!("{parent}.q{at}"));
            level = level.into_iter().flat_map(below).collect();
            let leaf = depth + 1 == self.fanout.len();
            let mut like = QueuePolicy { leaf, ..QueuePolicy::new("") };
            if self.limits {
                cpus /= u64::from(children);
                like.max = Max::Amounts([(Name::const_new("cpu"), 2 * cpus)].into_iter().collect());
                like.user_limit_factor = Some(Ppm(Ppm::ONE.0 / 2));
            }
            queues
                .extend(level.iter().map(|path| QueuePolicy { path: path.into(), ..like.clone() }));
        }
        let mut policy = Policy::with_queues(queues);
        policy.preemption.enabled = self.preemption;
        policy
    }

    pub(super) fn node_specs(&self) -> Vec<NodeSpec> {
        let node = |at| NodeSpec {
            name: format!("n{at}").into(),
            resources: amounts(NODE_CPUS, NODE_MEMORY),
            ..NodeSpec::default()
        };
        (0..self.nodes).map(node).collect()
    }
}

pub(super) fn amounts(cpus: u64, memory: u64) -> Amounts {
    [(Name::const_new("cpu"), cpus * UNIT), (Name::const_new("memory"), memory)].into()
}

/// An endless supply of a shape's jobs, the same in every run.
pub(super) struct Jobs {
    shape: Shape,
    pub leaves: Vec<Name>,
    users: Vec<Name>,
    rng: fastrand::Rng,
}

impl Jobs {
    pub fn new(shape: &Shape, policy: &Policy) -> Self {
        let leaves = policy.queues.iter().filter(|queue| queue.leaf);
        Self {
            shape: *shape,
            leaves: leaves.map(|queue| queue.path.clone()).collect(),
            users: (0..shape.users).map(|at| format!("u{at}").into()).collect(),
            rng: fastrand::Rng::with_seed(1),
        }
    }

    pub fn draw(&mut self) -> Submission {
        let rng = &mut self.rng;
        let (request, time_limit) = match self.shape.sizes {
            Sizes::Uniform => (amounts(1, GIB), None),
            Sizes::Mixed | Sizes::Varied => {
                let cpus = 1 << rng.u64(0..4);
                let limit = TIME_LIMITS.get(rng.usize(..4 * TIME_LIMITS.len())).copied();
                let mut memory = (cpus * GIB) << rng.u64(1..=2);
                if self.shape.sizes == Sizes::Varied {
                    memory = rng.u64(1..=memory / MEMORY_STEP) * MEMORY_STEP;
                }
                (amounts(cpus, memory), limit)
            }
        };
        Submission {
            name: Name::const_new("job"),
            who: Identity {
                user: rng.choice(&self.users).cloned().unwrap_or_default(),
                groups: vec![],
            },
            queue: rng.choice(&self.leaves).cloned(),
            groups: [Group { time_limit, ..Group::new(self.shape.tasks_per_job, request) }].into(),
            ..Submission::default()
        }
    }
}
