//! A daemon in a temporary folder, clients for it, and ways to wait and to assert.

mod check;
mod client;
mod gate;
mod gpus;
mod http;
mod process;
mod rig;
mod screen;

pub use check::{assert_consecutive, assert_contains, assert_has, has, items, of_type, wait_until};
pub use client::Client;
pub use process::{Process, send_signal};
pub use rig::{Rig, is_root, left_out};
pub use rustix::process::Signal;
pub use screen::Screen;
pub use serde_json::{Value, json};

/// A task that runs until it is ended.
pub const FOREVER: &str = "exec sleep 1000";
pub const ONE_CPU: &str = "resources: {cpu: 1}\n";
pub const FOUR_CPUS: &str = "resources: {cpu: 4}\n";
pub const TWO_QUEUES: &str =
    "resources: {cpu: 4}\nqueues:\n  a: {capacity: 50%}\n  b: {capacity: 50%}\n";
