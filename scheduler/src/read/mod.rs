//! Answers questions. Nothing here changes the state.

mod audit;
mod checkpoint;
mod reasons;
mod status;

pub use checkpoint::Checkpoint;
pub use reasons::Reasons;
