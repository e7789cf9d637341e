//! The runner: the small process that is the parent of all local tasks and outlives the daemon.
//!
//! The daemon holds a [`Client`], which starts a process that calls [`serve`]. A run goes through
//! [`Client::start`], [`Report::Ended`] and [`Client::acknowledge`]. From before its command can run
//! until it is acknowledged, the runner keeps it on disk and ignores a repeated start.

mod client;
pub mod descriptors;
#[cfg(test)]
mod fuzz;
mod limits;
pub mod machine;
mod protocol;
mod run;
mod server;

pub use client::Client;
pub use limits::ResourceLimits;
pub use run::{
    Adopted, Attachment, Enforcement, Exit, Launch, Output, Program, Report, RunId, Running, Usage,
};
pub use server::{Process, measure, public_cause, serve};
