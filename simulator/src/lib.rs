//! Drives the scheduler in virtual time, and keeps the accounts of a period.

pub mod accounts;
mod cluster;
pub mod history;
mod simulation;
pub mod stress;

pub use simulation::{Outcome, Rejection, Simulation, simulate};
