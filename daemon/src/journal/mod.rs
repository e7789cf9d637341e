//! The journal: events, checkpoints, a summary of each finished job, and what jobs keep private.

mod backup;
mod blob;
mod cluster;
mod damage;
mod housekeeper;
mod jobs;
mod log;
mod mark;
mod page;
mod period;
mod reader;
mod retention;
mod saving;
mod schema;
mod syncer;
mod timeline;
mod writer;

pub use backup::{back_up, restore};
pub use blob::Damaged;
pub use housekeeper::{Chore, Housekeeper};
pub use jobs::{Ids, JobFilter, Listed, Private, Stored};
pub use log::LogLength;
pub use page::{Key, Recorded, jobs_of};
pub use reader::{Forgotten, Reader};
pub use retention::Bounds;
pub use saving::{SAVED, Saver};
pub use syncer::{Callback, Syncer};
pub use timeline::timeline;
pub use writer::Writer;

/// An event's number. The first is 1.
pub type Seq = u64;
