//! Reads what users write: quantities, the configuration, job files, workloads and traces.

pub mod config;
mod error;
pub mod job;
pub mod nodes;
mod source;
pub mod units;
pub mod workload;
mod yaml;
pub mod yarn;

pub use error::Error;
