//! Drives the scheduler in virtual time.

mod cluster;
mod simulation;

pub use simulation::{Outcome, Simulation, simulate};
