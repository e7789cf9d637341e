//! What few jobs ask for, and changes to a job that has been accepted.

use crate::{Amounts, Gang, JobId, JobSpec, Millis, Name, Submission};
use serde::{Deserialize, Serialize};
use std::num::NonZeroU32;
use std::sync::Arc;

/// One task of a job, in whichever attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Task {
    pub group: u16,
    pub index: u32,
}

impl crate::TaskId {
    pub fn task(&self) -> Task {
        Task { group: self.group, index: self.index }
    }
}

/// A dependency other than on the success of a whole job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Awaited {
    pub job: JobId,
    pub task: Option<Task>,
    /// Whether any end will do.
    pub any_end: bool,
}

/// A signal that each task is sent some time before its time limit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Warning {
    pub signal: i32,
    pub before: Millis,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    /// A task that is preempted, or whose machine goes down, ends for good.
    pub no_requeue: bool,
    /// Its tasks start only within the queue's capacity, and are never preempted.
    pub no_borrow: bool,
    /// From SIGTERM to SIGKILL, at every stop.
    pub grace: Option<Millis>,
    pub warning: Option<Warning>,
    pub awaits: Vec<Awaited>,
    pub gang: Option<Gang>,
}

static USUAL: Terms = Terms {
    no_requeue: false,
    no_borrow: false,
    grace: None,
    warning: None,
    awaits: Vec::new(),
    gang: None,
};

impl Terms {
    /// As a job keeps them, in which the usual ones take no space.
    pub fn unusual(self) -> Option<Arc<Self>> {
        (self != USUAL).then(|| Arc::new(self))
    }
}

impl Submission {
    pub fn terms(&self) -> &Terms {
        self.terms.as_deref().unwrap_or(&USUAL)
    }
}

impl JobSpec {
    #[inline]
    pub fn terms(&self) -> &Terms {
        self.terms.as_deref().unwrap_or(&USUAL)
    }
}

/// Whatever is left out stays as it is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Update {
    /// The one group that is changed, or all.
    pub group: Option<u16>,
    /// Each takes the place of what was asked of that resource.
    pub request: Amounts,
    /// `Some(None)` is the longest that the queue allows.
    pub time_limit: Option<Option<Millis>>,
    pub max_running: Option<Option<NonZeroU32>>,
    pub queue: Option<Name>,
}
