//! Structures that find things quickly. All can be rebuilt from the recorded state.

mod fit_tree;
mod line;
mod room;
mod shapes;
mod sight;

pub(crate) use line::*;
pub(crate) use room::*;
pub(crate) use shapes::*;
pub(crate) use sight::*;
