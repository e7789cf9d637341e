//! Answers questions. Nothing here changes the state.

mod audit;
mod audit_teams;
mod checkpoint;
mod fork;
mod presence;
mod reasons;
mod status;
mod survey;
mod tenants;

pub use checkpoint::Checkpoint;
pub use presence::Presence;
pub use reasons::Reasons;
pub use survey::Survey;
pub use tenants::Tenant;
