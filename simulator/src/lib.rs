//! Drives the scheduler in virtual time.

mod cluster;
mod simulation;
pub mod stress;

pub use simulation::{Outcome, Simulation, simulate};
