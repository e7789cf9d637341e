use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;

/// Milliseconds since the driver's epoch: Unix time in the daemon, zero in a simulation.
pub type Time = u64;
/// A length of time.
pub type Millis = u64;
/// Short text, stored inline.
pub type Name = compact_str::CompactString;

/// A number that indexes a table.
pub trait Id: Copy {
    fn at(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! id {
    ($(#[$doc:meta])* $visibility:vis $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        $visibility struct $name(pub u32);

        impl $crate::Id for $name {
            fn at(index: usize) -> Self {
                Self(index as u32)
            }
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(crate) use id;

id!(
    /// A queue's path, as a parent or as a leaf. Like every interned name, it is never reused.
    pub QueueId
);
id!(pub UserId);
id!(pub NodeId);
id!(pub KindId);

/// Rises by one from 1.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct JobId(pub u64);

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One attempt at one task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TaskId {
    pub job: JobId,
    /// The position of the task's group in its job.
    pub group: u16,
    /// The task's index in its array.
    pub index: u32,
    /// 1 at first, and one more each time that the task is queued again.
    pub attempt: u32,
}
