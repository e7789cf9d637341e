//! Files of lines that roll by size and by day, within a bounded total.

mod events;
mod rolled;
mod rolling;
mod settings;
mod tail;

pub use bytesize::ByteSize;
pub use events::{EventFile, Position};
pub use rolling::RollingFile;
pub use settings::{FileSettings, Limits, positive_size};
