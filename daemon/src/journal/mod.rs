//! The journal: events, checkpoints, a summary of each finished job, and what jobs keep private.

mod cluster;
mod housekeeper;
mod jobs;
mod log;
mod page;
mod period;
mod reader;
mod retention;
mod saving;
mod schema;
mod syncer;
mod timeline;
mod writer;

pub use housekeeper::{Chore, Housekeeper};
pub use jobs::{Ids, JobFilter, Listed, Private, Stored};
pub use log::LogLength;
pub use page::{Key, Recorded, jobs_of};
pub use reader::{Forgotten, Reader};
pub use saving::{SAVED, Saver};
pub use syncer::{Callback, Syncer};
pub use timeline::timeline;
pub use writer::Writer;

/// An event's number. The first is 1.
pub type Seq = u64;
