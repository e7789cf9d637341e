use crate::{Code, Millis, Waited};

/// Users name kinds, so only this many are counted apart. The rest share the place after them.
pub const COUNTED_KINDS: usize = 256;

/// Exact counts of what this scheduler has decided. Replayed events add nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Counts {
    /// Offers of a node's free room on which a task was placed.
    pub offers_used: u64,
    /// Those on which none was placed though tasks wait.
    pub offers_wasted: u64,
    /// Those made while no task waits.
    pub offers_idle: u64,
    /// Wait classes tried, indexed by [`crate::KindId`] up to [`COUNTED_KINDS`].
    pub attempts: Vec<u64>,
    /// Indexed by [`crate::QueueId`]. All but the time over capacity are counted on leaves alone.
    pub queues: Vec<QueueCounts>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct QueueCounts {
    /// Indexed like [`Counts::attempts`]; a kind past the end has none.
    pub scheduled: Vec<u64>,
    pub scheduled_over_share: u64,
    pub scheduled_large: u64,
    /// Attempts that were refused, indexed by [`Code`].
    pub skips: [u64; Code::ALL.len()],
    /// Times that a user was passed over for being past their share.
    pub share_skips: u64,
    pub priority_changes: u64,
    pub activation_skips: u64,
    pub jobs_submitted: u64,
    pub jobs_started: u64,
    pub jobs_finished: Endings,
    pub tasks_finished: Endings,
    pub over_capacity: Millis,
    /// Tasks that were told to give their room back.
    pub preemptions: u64,
    /// How long the attempts that were preempted had run.
    pub preempted_run_time: Millis,
    /// By its jobs, live ones too.
    pub waited: Waited,
    pub wait_times: WaitTimes,
}

/// How long tasks waited, from their job's submission to their first start.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WaitTimes {
    /// The waits up to each bound and past the one before, and then the rest.
    pub counts: [u64; Self::BOUNDS.len() + 1],
    pub sum: Millis,
}

impl WaitTimes {
    pub const BOUNDS: [Millis; 7] =
        [1_000, 10_000, 60_000, 600_000, 3_600_000, 21_600_000, 86_400_000];

    pub(crate) fn add(&mut self, wait: Millis) {
        self.counts[Self::BOUNDS.iter().take_while(|&&bound| wait > bound).count()] += 1;
        self.sum = self.sum.wrapping_add(wait);
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Endings {
    pub succeeded: u64,
    pub failed: u64,
    pub killed: u64,
    pub preempted: u64,
}
