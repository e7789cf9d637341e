use crate::{Amounts, Millis, Name};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// A proportion in millionths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ppm(pub u64);

impl Ppm {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1_000_000);

    /// This proportion of `amount`, rounded down.
    pub fn of(self, amount: u64) -> u64 {
        (u128::from(amount) * u128::from(self.0) / u128::from(Self::ONE.0)).min(1 << 62) as u64
    }
}

/// All that the configuration tells the scheduler, with inheritance already worked out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    /// `root` first, and each queue after its parent.
    pub queues: Vec<Arc<QueuePolicy>>,
    pub mappings: Vec<Mapping>,
    pub preemption: Preemption,
    pub backfill: Backfill,
    /// A task that asks for more bytes than this is counted as large.
    pub large_task_memory: u64,
    pub placement: Placement,
    /// What percentages refer to in each resource named here, in place of what the nodes have.
    pub full_size: Amounts,
}

impl Policy {
    /// The default settings, with `root` and then these queues.
    pub fn with_queues(queues: impl IntoIterator<Item = QueuePolicy>) -> Self {
        let root = QueuePolicy { leaf: false, ..QueuePolicy::new("root") };
        Self {
            queues: [root].into_iter().chain(queues).map(Arc::new).collect(),
            mappings: vec![],
            preemption: Preemption::default(),
            backfill: Backfill::default(),
            large_task_memory: 8 << 30,
            placement: Placement::Any,
            full_size: Amounts::new(),
        }
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self::with_queues([QueuePolicy::new("root.default")])
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueuePolicy {
    /// From `root`, with dots between the parts.
    pub path: Name,
    /// Only a leaf holds jobs, and only a parent holds queues.
    pub leaf: bool,
    pub capacity: Capacity,
    pub max: Max,
    /// Among siblings on the same side of their capacity, the higher goes first.
    pub priority: i32,
    /// A stopped leaf takes no new jobs, and runs those that it has.
    pub stopped: bool,
    /// These two count the jobs of the queue and of all queues below it.
    pub max_running_jobs: Option<u32>,
    pub max_pending_jobs: Option<u32>,
    /// Leaves below this parent are made on demand from this one, whose path is ignored.
    pub template: Option<Arc<QueuePolicy>>,

    // The rest is read on leaves alone.
    pub ordering: Ordering,
    pub min_user_share: Ppm,
    pub user_limit_factor: Option<Ppm>,
    /// A user's cap in each resource named here. Beside the factor, the lower holds.
    pub user_limit: Amounts,
    /// Whether a user under their share may preempt one who is over theirs.
    pub user_preemption: bool,
    /// Multiplies a user's share and cap. Above zero, and 1 for a user who is not listed.
    pub user_weights: BTreeMap<Name, Ppm>,
    pub max_running_jobs_per_user: Option<u32>,
    pub max_pending_jobs_per_user: Option<u32>,
    /// The part of the capacity, and of a user's cap, that leaders may take. [`Ppm::ONE`] is no limit.
    pub leader_share: Ppm,
    /// The most that one task may ask of each resource named here.
    pub max_task: Amounts,
    /// The longest time limit, which is also the limit of a task that gives none.
    pub max_time: Option<Millis>,
    /// The longest grace that a job may ask for.
    pub max_grace: Millis,
    pub defaults: Defaults,
    /// For each GPU that a task asks for. They come before `defaults`.
    pub defaults_per_gpu: Defaults,
    pub preemptible: bool,
    /// Who may submit, beside the administrators. `None` is everyone.
    pub submit: Option<Acl>,
    pub administer: Acl,
}

impl QueuePolicy {
    /// A leaf of weight 1 with no limits.
    pub fn new(path: &str) -> Self {
        Self {
            path: path.into(),
            leaf: true,
            capacity: Capacity::Weight(Ppm::ONE),
            max: Max::Percent(Ppm::ONE),
            priority: 0,
            stopped: false,
            max_running_jobs: None,
            max_pending_jobs: None,
            template: None,
            ordering: Ordering::Fifo,
            min_user_share: Ppm::ZERO,
            user_limit_factor: None,
            user_limit: Amounts::new(),
            user_preemption: false,
            user_weights: BTreeMap::new(),
            max_running_jobs_per_user: None,
            max_pending_jobs_per_user: None,
            leader_share: Ppm(500_000),
            max_task: Amounts::new(),
            max_time: None,
            max_grace: 300_000,
            defaults: Defaults::default(),
            defaults_per_gpu: Defaults::default(),
            preemptible: true,
            submit: None,
            administer: Acl::default(),
        }
    }

    pub fn parent_path(&self) -> Option<&str> {
        self.path.rsplit_once('.').map(|(parent, _)| parent)
    }

    /// The last part of the path.
    pub fn name(&self) -> &str {
        self.path.rsplit('.').next().unwrap_or_default()
    }
}

/// What a task is given where it asks nothing of the kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Defaults {
    pub cpu: Option<u64>,
    pub memory: Option<u64>,
    pub time: Option<Millis>,
}

/// What a queue is guaranteed. Where siblings' percentages and amounts come to more than their
/// parent has, all are scaled down in proportion.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Capacity {
    /// Of the parent's capacity; at most [`Ppm::ONE`].
    Percent(Ppm),
    /// A part of what the percentages and amounts of its siblings leave.
    Weight(Ppm),
    /// A resource that is not named follows the smallest proportion that is, zeros aside.
    Amounts(Amounts),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Max {
    /// Of the parent's max. [`Ppm::ONE`] is no limit.
    Percent(Ppm),
    /// A resource that is not named has no limit here.
    Amounts(Amounts),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ordering {
    /// Priority, then submission.
    Fifo,
    /// Least usage, then priority, then submission.
    Fair,
}

/// Who asks for something.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Identity {
    pub user: Name,
    /// The primary group first.
    pub groups: Vec<Name>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Acl {
    pub everyone: bool,
    pub users: BTreeSet<Name>,
    pub groups: BTreeSet<Name>,
}

impl Acl {
    pub fn admits(&self, who: &Identity) -> bool {
        self.everyone
            || self.users.contains(&who.user)
            || who.groups.iter().any(|group| self.groups.contains(group))
    }
}

/// Sends a job that names no queue to one. The first rule that matches, and whose queue exists or
/// can be made, wins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mapping {
    /// Each condition that is given must hold. `*` stands for any run of characters.
    pub user: Option<Name>,
    pub group: Option<Name>,
    pub job_name: Option<Name>,
    /// A queue's name, in which `{user}`, `{group}` (the one that matched, else the primary one)
    /// and `{name}` are filled in.
    pub queue: Name,
    /// Whether the rule also applies to a job that names a queue.
    pub overrides: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preemption {
    pub enabled: bool,
    pub observe_only: bool,
    /// Between rounds; above zero.
    pub interval: Millis,
    /// From a victim's SIGTERM to its SIGKILL.
    pub grace: Millis,
    /// A queue that is no further than this over its capacity is left alone.
    pub dead_zone: Ppm,
    /// The part of the cluster that one round may take.
    pub max_per_round: Ppm,
    /// The part of a queue's excess that one round takes.
    pub termination_factor: Ppm,
}

impl Preemption {
    /// Whether it ends any task.
    pub fn acts(&self) -> bool {
        self.enabled && !self.observe_only
    }
}

impl Default for Preemption {
    fn default() -> Self {
        Self {
            enabled: false,
            observe_only: false,
            interval: 3_000,
            grace: 15_000,
            dead_zone: Ppm::ZERO,
            max_per_round: Ppm::ONE,
            termination_factor: Ppm::ONE,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Backfill {
    pub enabled: bool,
    /// The longest time limit that may use reserved room while a task with no limit is in the way.
    pub blind_window: Millis,
}

impl Default for Backfill {
    fn default() -> Self {
        Self { enabled: true, blind_window: 3_600_000 }
    }
}

/// Which of the nodes that have room a task gets.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Placement {
    /// The one that is quickest to find.
    Any,
    Pack,
    Spread,
}
