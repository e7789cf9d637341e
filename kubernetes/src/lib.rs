//! Keeps allot's scheduler in step with a Kubernetes cluster. Like the scheduler, it does no I/O.
//!
//! ```text
//! API server ─► objects ─► facts ─► Notice ─► Adapter ─► Scheduler
//!     ▲            the client process           │ the daemon
//!     └─────────────── Order ◄──────────────────┘
//! ```

mod adapter;
pub mod facts;
pub mod objects;
pub mod protocol;

pub use adapter::{Adapter, Call, PodStatus, Wording, user_of};

/// The labels and annotations that allot reads and writes on pods.
pub mod keys {
    pub const JOB: &str = "allot/job";
    pub const QUEUE: &str = "allot/queue";
    pub const USER: &str = "allot/user";
    pub const LEADER: &str = "allot/leader";
    pub const GANG: &str = "allot/gang";
    /// Written with the bind.
    pub const TASK: &str = "allot/task";
}
