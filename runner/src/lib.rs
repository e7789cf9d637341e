//! The runner: the small process that is the parent of all local tasks and outlives the daemon.
//!
//! The daemon holds a [`Client`], which starts a process that calls [`serve`]. A run goes through
//! [`Client::start`], [`Report::Ended`] and [`Client::acknowledge`]. From before its command can run
//! until it is acknowledged, the runner keeps it on disk and ignores a repeated start.

mod client;
pub mod machine;
mod protocol;
mod run;
mod server;

pub use client::Client;
pub use run::{Adopted, Enforcement, Exit, Launch, Output, Program, Report, RunId, Running};
pub use server::serve;
