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
    /// Whether the first leaf fills the cluster with tasks that never end. The other jobs then come in
    /// waves, just before each round of preemption, which takes back all that they need.
    pub borrower: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sizes {
    /// One CPU and 1 GiB.
    Uniform,
    /// 1, 2, 4 or 8 CPUs, with 2 or 4 GiB for each. One job in four has a time limit.
    Mixed,
    /// The same, with memory in any multiple of 64 MiB up to that: over 900 requests in all.
    Varied,
    /// Like `Mixed`, and one job in ten asks for 1, 2 or 4 GPUs. Every second node has 8.
    WithGpus,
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
        borrower: false,
    };

    pub const LARGE: Self =
        Self::uniform("a large cluster", 10_000, &[10, 10, 10], (100_000, 10), 50);

    /// The shapes on which YARN's scheduler is measured too.
    pub const BESIDE_YARN: [Self; 7] = [
        Self::uniform("few large jobs", 500, &[2], (20, 1_000_000), 1),
        Self::uniform("very many small jobs", 1_000, &[10], (20_000, 4), 1),
        Self::uniform("a deep tree", 1_000, &[4, 4, 4, 4], (2_000, 100), 1),
        Self::uniform("many users", 1_000, &[10], (5_000, 100), 2_000),
        Self::LARGE,
        Self {
            preemption: true,
            borrower: true,
            ends_per_offer: NODE_CPUS as usize,
            ..Self::uniform("steady preemption", 1_000, &[10], (80, 100), 1)
        },
        Self {
            sizes: Sizes::WithGpus,
            ends_per_offer: 2,
            ..Self::uniform("GPUs and reservations", 1_000, &[10, 10], (5_000, 20), 50)
        },
    ];

    /// For a shape with 1,000 leaves: ten times its nodes, leaves and jobs.
    pub const fn tenfold(self, name: &'static str) -> Self {
        Self { name, nodes: self.nodes * 10, fanout: &[10; 4], jobs: self.jobs * 10, ..self }
    }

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

    pub fn policy(&self) -> Policy {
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
        if self.borrower {
            let preemption = &mut policy.preemption;
            (preemption.max_per_round, preemption.termination_factor) = (Ppm::ONE, Ppm::ONE);
        }
        policy
    }

    pub fn node_specs(&self) -> Vec<NodeSpec> {
        let node = |at| {
            let mut resources = amounts(NODE_CPUS, NODE_MEMORY);
            resources.extend((self.sizes == Sizes::WithGpus && at % 2 == 0).then(|| gpus(8)));
            NodeSpec { name: format!("n{at}").into(), resources, ..NodeSpec::default() }
        };
        (0..self.nodes).map(node).collect()
    }
}

pub(super) fn amounts(cpus: u64, memory: u64) -> Amounts {
    [(Name::const_new("cpu"), cpus * UNIT), (Name::const_new("memory"), memory)].into()
}

fn gpus(count: u64) -> (Name, u64) {
    (Name::const_new("gpu"), count * UNIT)
}

/// An endless supply of a shape's jobs, the same in every run.
pub struct Jobs {
    shape: Shape,
    pub(super) leaves: Vec<Name>,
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

    /// The borrower's jobs, where the shape has one. They come first.
    pub fn endless(&mut self) -> Vec<Submission> {
        let tasks = if self.shape.borrower { self.shape.nodes * NODE_CPUS as u32 } else { 0 };
        let count = tasks / self.shape.tasks_per_job;
        let job = |_| Submission { queue: self.leaves.first().cloned(), ..self.draw() };
        (0..count).map(job).collect()
    }

    pub fn draw(&mut self) -> Submission {
        let rng = &mut self.rng;
        let (request, time_limit) = match self.shape.sizes {
            Sizes::Uniform => (amounts(1, GIB), None),
            Sizes::Mixed | Sizes::Varied | Sizes::WithGpus => {
                let cpus = 1 << rng.u64(0..4);
                let limit = TIME_LIMITS.get(rng.usize(..4 * TIME_LIMITS.len())).copied();
                let mut memory = (cpus * GIB) << rng.u64(1..=2);
                if self.shape.sizes == Sizes::Varied {
                    memory = rng.u64(1..=memory / MEMORY_STEP) * MEMORY_STEP;
                }
                let mut request = amounts(cpus, memory);
                if self.shape.sizes == Sizes::WithGpus && rng.u32(..10) == 0 {
                    request.push(gpus(1 << rng.u64(0..3)));
                }
                (request, limit)
            }
        };
        Submission {
            name: Name::const_new("job"),
            who: Identity {
                user: rng.choice(&self.users).cloned().unwrap_or_default(),
                groups: vec![],
            },
            queue: rng.choice(&self.leaves[self.shape.borrower.into()..]).cloned(),
            groups: [Group { time_limit, ..Group::new(self.shape.tasks_per_job, request) }].into(),
            ..Submission::default()
        }
    }
}
