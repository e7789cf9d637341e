use crate::{
    Awaited, Drain, Hindrance, JobId, Name, NodeId, Part, Ppm, QueueId, Resource, Resources,
    Selector, Time, UserId,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The kinds of reason. Where several bind, the least is the reason and is charged the time.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Held,
    Dependency,
    Backoff,
    ArrayLimit,
    Gang,
    JobLimit,
    TooLarge,
    Drain,
    Unavailable,
    LeaderLimit,
    UserLimit,
    QueueMax,
    NoBorrow,
    Reserved,
    NoRoom,
}

impl Code {
    pub const ALL: [Self; 15] = [
        Self::Held,
        Self::Dependency,
        Self::Backoff,
        Self::ArrayLimit,
        Self::Gang,
        Self::JobLimit,
        Self::TooLarge,
        Self::Drain,
        Self::Unavailable,
        Self::LeaderLimit,
        Self::UserLimit,
        Self::QueueMax,
        Self::NoBorrow,
        Self::Reserved,
        Self::NoRoom,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Dependency => "dependency",
            Self::Backoff => "backoff",
            Self::ArrayLimit => "array_limit",
            Self::Gang => "gang",
            Self::JobLimit => "job_limit",
            Self::TooLarge => "too_large",
            Self::Drain => "drain",
            Self::Unavailable => "unavailable",
            Self::LeaderLimit => "leader_limit",
            Self::UserLimit => "user_limit",
            Self::QueueMax => "queue_max",
            Self::NoBorrow => "no_borrow",
            Self::Reserved => "reserved",
            Self::NoRoom => "no_room",
        }
    }
}

/// Where a limit lies: on a queue, or on one user in a leaf.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Level {
    pub queue: QueueId,
    pub user: Option<UserId>,
}

/// What starting one task, or one gang, takes. Tasks with the same demand pass and fail the same checks.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Demand {
    pub request: Resources,
    /// Whether it would be its job's first task, under a limit on running jobs.
    pub opens_job: bool,
    pub no_borrow: bool,
    pub leader: bool,
    /// How many of the times at which nodes are planned to drain it would run past.
    pub overruns: u16,
    pub selector: Selector,
    /// Where it is that of a gang, whose `request` is their sum and which matches no single node.
    pub gang: Option<std::sync::Arc<Vec<Part>>>,
}

impl Demand {
    pub(crate) fn neighbours(&self) -> &[std::sync::Arc<crate::Neighbours>] {
        self.selector.as_deref().map_or(&[], |constraints| &constraints.neighbours)
    }

    pub(crate) fn marks(&self) -> &[Name] {
        self.selector.as_deref().map_or(&[], |constraints| &constraints.marks)
    }

    #[inline]
    pub fn parts(&self) -> Option<&[Part]> {
        self.gang.as_deref().map(Vec::as_slice)
    }

    /// How many start with it.
    pub fn tasks(&self) -> u32 {
        self.parts().map_or(1, |parts| parts.iter().map(|part| part.tasks).sum())
    }

    /// With no more to it than a request and labels.
    pub fn plain(request: Resources, selector: Selector) -> Self {
        Self {
            request,
            opens_job: false,
            no_borrow: false,
            leader: false,
            overruns: 0,
            selector,
            gang: None,
        }
    }
}

/// The resource that a check found wanting. `used + asked` is more than `limit`, or would be with
/// what is held for others.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shortfall {
    pub resource: Resource,
    pub asked: u64,
    pub used: u64,
    pub limit: u64,
}

impl Shortfall {
    pub fn free(&self) -> u64 {
        self.limit.saturating_sub(self.used)
    }
}

/// What a reservation, or a preemption, is holding back.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Held {
    Room { node: NodeId, shortfall: Shortfall },
    Headroom { level: Level, shortfall: Shortfall },
    JobSlot { level: Level, running: u32, limit: u32 },
}

/// Why something waits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reason {
    /// The job is held, or else this many of its tasks are.
    OnHold {
        by: Option<Name>,
        tasks: u32,
    },
    /// These have not ended.
    AfterEnds {
        awaited: Vec<Awaited>,
    },
    /// As many tasks of its array run as may at once.
    ArrayLimit {
        running: u32,
        limit: u32,
    },
    /// It would fit but for this drain, which it would not end before if that is only planned.
    /// There is a shortfall where it is of GPUs.
    Drained {
        drain: Box<Drain>,
        shortfall: Option<Shortfall>,
    },
    /// It would fit but for this much that the node cannot give for now.
    Unavailable {
        node: NodeId,
        amount: u64,
        shortfall: Shortfall,
    },
    /// It may not borrow, and would take its queue past its capacity.
    NoBorrow {
        queue: QueueId,
        shortfall: Shortfall,
    },
    /// These jobs have not ended.
    AfterJobs {
        jobs: Vec<JobId>,
    },
    /// An earlier group of the same job has tasks left.
    AfterGroup {
        kind: Name,
        unfinished: u32,
    },
    /// The cluster refused to start a task, and is asked again later.
    Backoff {
        until: Time,
        message: String,
    },
    JobLimit {
        level: Level,
        running: u32,
        limit: u32,
    },
    /// No node would hold it even when empty. The shortfall is that of the closest.
    TooLarge {
        node: NodeId,
        shortfall: Shortfall,
    },
    /// There is no node at all, or none with these labels.
    NoNode {
        selector: Selector,
    },
    /// No node suits it: how many each cause rules out, the most first. It is `crowded` if some node
    /// would but for what runs there or nearby.
    Excluded {
        causes: Vec<(Name, u32)>,
        crowded: bool,
    },
    /// A user's cap where the level names a user, else a queue's max.
    Limit {
        level: Level,
        shortfall: Shortfall,
    },
    /// It would fit, but for what is held for this job.
    Reserved {
        job: JobId,
        held: Held,
    },
    /// No node has room. The shortfall is that of the closest.
    NoRoom {
        node: NodeId,
        shortfall: Shortfall,
    },
    /// Its gang has too few tasks so far.
    GangShort {
        present: u32,
        minimum: u32,
    },
    /// So many members of its gang have yet to stop.
    GangLeaving {
        tasks: u32,
    },
    /// The nodes hold only `fit` of the `tasks` that must start together.
    Gang {
        tasks: u32,
        fit: u32,
        hindrance: Hindrance,
    },
    /// Leaders have their share of a leaf's capacity, or of a user's cap.
    LeaderLimit {
        level: Level,
        share: Ppm,
        shortfall: Shortfall,
    },
    /// Tasks have been preempted for it, and have yet to end.
    Reclaiming {
        node: NodeId,
        tasks: u32,
    },
}

impl Reason {
    /// The queue or the user whose limit it is.
    pub fn level(&self) -> Option<Level> {
        match *self {
            Self::JobLimit { level, .. }
            | Self::Limit { level, .. }
            | Self::LeaderLimit { level, .. }
            | Self::Reserved {
                held: Held::Headroom { level, .. } | Held::JobSlot { level, .. },
                ..
            } => Some(level),
            Self::NoBorrow { queue, .. } => Some(Level { queue, user: None }),
            _ => None,
        }
    }

    pub fn node(&self) -> Option<NodeId> {
        match *self {
            Self::TooLarge { node, .. }
            | Self::NoRoom { node, .. }
            | Self::Reclaiming { node, .. }
            | Self::Unavailable { node, .. }
            | Self::Reserved { held: Held::Room { node, .. }, .. } => Some(node),
            Self::Drained { ref drain, .. }
            | Self::Gang { hindrance: Hindrance::Drain(ref drain), .. } => Some(drain.node),
            Self::Gang { hindrance: Hindrance::Unavailable(node), .. } => Some(node),
            _ => None,
        }
    }

    pub fn shortfall(&self) -> Option<Shortfall> {
        match *self {
            Self::TooLarge { shortfall, .. }
            | Self::NoRoom { shortfall, .. }
            | Self::Limit { shortfall, .. }
            | Self::LeaderLimit { shortfall, .. }
            | Self::Unavailable { shortfall, .. }
            | Self::NoBorrow { shortfall, .. }
            | Self::Reserved {
                held: Held::Room { shortfall, .. } | Held::Headroom { shortfall, .. },
                ..
            } => Some(shortfall),
            Self::Drained { shortfall, .. } => shortfall,
            _ => None,
        }
    }

    pub fn code(&self) -> Code {
        match self {
            Self::OnHold { .. } => Code::Held,
            Self::AfterEnds { .. } | Self::AfterJobs { .. } | Self::AfterGroup { .. } => {
                Code::Dependency
            }
            Self::ArrayLimit { .. } => Code::ArrayLimit,
            Self::Drained { .. } => Code::Drain,
            Self::Unavailable { .. } => Code::Unavailable,
            Self::NoBorrow { .. } => Code::NoBorrow,
            Self::Backoff { .. } => Code::Backoff,
            Self::JobLimit { .. } => Code::JobLimit,
            Self::Excluded { crowded: true, .. } => Code::NoRoom,
            Self::Excluded { .. } => Code::TooLarge,
            Self::TooLarge { .. } | Self::NoNode { .. } => Code::TooLarge,
            Self::Limit { level: Level { user: Some(_), .. }, .. } => Code::UserLimit,
            Self::Limit { .. } => Code::QueueMax,
            Self::Reserved { .. } => Code::Reserved,
            Self::LeaderLimit { .. } => Code::LeaderLimit,
            Self::GangShort { .. } | Self::GangLeaving { .. } => Code::Gang,
            Self::Gang { hindrance, .. } => match hindrance {
                Hindrance::Size(_) => Code::TooLarge,
                Hindrance::Drain(_) => Code::Drain,
                Hindrance::Unavailable(_) => Code::Unavailable,
                Hindrance::HeldFor(_) => Code::Reserved,
                Hindrance::Room(_) => Code::NoRoom,
            },
            Self::NoRoom { .. } | Self::Reclaiming { .. } => Code::NoRoom,
        }
    }
}
