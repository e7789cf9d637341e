//! allot's scheduling rules, as a pure state machine. [`Scheduler`] says how to drive it.
//!
//! | module | holds |
//! | --- | --- |
//! | `model` | inputs, events and reasons |
//! | `state`, `index` | what is kept, and what finds things in it quickly |
//! | `check`, `neighbours` | each rule that can make a task or a gang wait, once |
//! | `decide`, `preemption` | turn inputs into events |
//! | `record` | applies events, the only way that recorded state changes |
//! | `read` | answers questions, makes checkpoints and audits the books |
//! | `explain` | finds remedies, estimates and what is ahead, on a copy of the state |

mod check;
mod decide;
mod explain;
mod index;
mod model;
mod neighbours;
mod preemption;
mod read;
mod record;
mod scheduler;
mod state;

pub use explain::*;
pub use model::*;
pub use preemption::{Borrower, Guarantee, QueueLoad, QueueShare, Recourse, Share, ideal_shares};
pub use read::{Checkpoint, Presence, Reasons, Survey, Tenant};
pub use record::{Inconsistent, Replay};
pub use scheduler::Scheduler;

/// Seeded alike in every process, so that nothing depends on chance.
type Map<K, V> = std::collections::HashMap<K, V, foldhash::fast::FixedState>;
type Set<T> = std::collections::HashSet<T, foldhash::fast::FixedState>;
