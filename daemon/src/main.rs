//! The one binary: the daemon, its command line, and the helper processes that the daemon starts.

mod api;
mod cli;
mod clock;
mod cluster;
mod console;
mod engine;
#[cfg(test)]
mod fuzz;
mod journal;
mod serve;
mod sinks;
mod state_dir;
mod timings;
mod view;

use std::process::ExitCode;

fn main() -> ExitCode {
    let mut args = std::env::args_os().skip(1);
    // The helpers must begin before anything opens a file or starts a thread.
    match (args.next(), args.next()) {
        (Some(role), Some(dir)) if role == cluster::RUNNER_ROLE => {
            status(allot_runner::serve(dir.as_ref()))
        }
        (Some(role), Some(dir)) if role == cli::KEEPER_ROLE => status(cli::keep(dir.into())),
        (Some(role), _) if role == sinks::HOST_ROLE => sinks::host_main(),
        _ => cli::main(),
    }
}

fn status(outcome: Result<(), impl std::fmt::Display>) -> ExitCode {
    outcome
        .inspect_err(|error| eprintln!("{error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
