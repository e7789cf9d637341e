//! End-to-end tests: each drives the real binary, with a daemon and a state folder of its own.

mod admin;
mod demo;
mod harness;
mod history;
mod jobs;
mod listings;
mod metrics;
mod port;
mod port_limits;
mod preemption;
mod recovery;
mod reload;
mod report;
mod retention;
mod simulated;
mod sinks;
mod streaming;
mod systemd;
mod tasks;
mod terminal;
mod users;
mod watch;
mod what_if;
mod yarn;
