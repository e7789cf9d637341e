//! The values that cross the scheduler's boundary. None of them holds a rule.

mod constraints;
mod counts;
mod drain;
mod endings;
mod event;
mod gang;
mod ids;
mod names;
mod policy;
mod reason;
mod refusal;
mod resources;
mod spec;
mod status;
mod terms;

pub use constraints::*;
pub use counts::*;
pub use drain::*;
pub use endings::*;
pub use event::*;
pub use gang::*;
pub use ids::*;
pub use names::*;
pub use policy::*;
pub use reason::*;
pub use refusal::*;
pub use resources::*;
pub use spec::*;
pub use status::*;
pub use terms::*;
