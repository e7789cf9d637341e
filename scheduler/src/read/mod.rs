//! Answers questions. Nothing here changes the state.

mod audit;
mod checkpoint;
mod fork;
mod reasons;
mod status;
mod tenants;

pub use checkpoint::Checkpoint;
pub use reasons::Reasons;
pub use tenants::Tenant;
