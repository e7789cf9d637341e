//! Answers questions. Nothing here changes the state.

mod audit;
mod checkpoint;
mod fork;
mod reasons;
mod status;

pub use checkpoint::Checkpoint;
pub use reasons::Reasons;
