//! What the scheduler keeps.

mod account;
mod agenda;
mod arena;
mod class;
mod gate;
mod groups;
mod interner;
mod job;
mod marks;
mod muster;
mod node;
mod outage;
mod prefetch;
mod queue;
mod rare;
mod runs;
mod sum;

pub(crate) use account::*;
pub(crate) use agenda::*;
pub(crate) use arena::*;
pub(crate) use class::*;
pub(crate) use gate::*;
pub(crate) use groups::*;
pub(crate) use interner::*;
pub(crate) use job::*;
pub(crate) use marks::*;
pub(crate) use muster::*;
pub(crate) use node::*;
pub(crate) use outage::*;
pub(crate) use prefetch::*;
pub(crate) use queue::*;
pub(crate) use rare::*;
pub(crate) use runs::*;
pub(crate) use sum::*;
