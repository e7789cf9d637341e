//! Drives the scheduler in virtual time, and keeps the accounts of a period.

pub mod accounts;
mod aftermath;
mod cluster;
pub mod history;
mod outcomes;
mod simulation;
pub mod stress;

pub use aftermath::{Aftermath, Starts, Victim};
pub use outcomes::{Brief, Outcome, Outcomes, Rejection};
pub use simulation::{Simulation, simulate};
