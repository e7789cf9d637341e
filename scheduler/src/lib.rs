//! allot's scheduling rules, as a pure state machine.

mod model;

pub use model::*;
