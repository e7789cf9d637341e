//! The command line. Results go to standard output, and messages to standard error.

mod admin;
mod args;
mod attach;
mod backup;
mod change;
mod client;
mod control;
mod demo;
mod drain;
mod exec;
mod files;
mod history;
mod job_args;
mod jobs;
mod output;
mod print;
mod queues;
mod reference;
mod reload;
mod report;
mod run;
pub mod selector;
mod simulate;
mod submit;
mod terms;
mod times;
mod why;

pub use demo::{KEEPER_ROLE, keep};

use crate::serve;
use crate::state_dir::StateDir;
use anyhow::{Context, Result};
use args::{Args, Command, ConfigCommand};
use clap::Parser;
use client::Client;
use selector::Selection;
use std::process::ExitCode;

pub fn main() -> ExitCode {
    parse().and_then(run).unwrap_or_else(|error| {
        // A reader that has seen enough, such as `head`, is no fault.
        let closed = error.downcast_ref::<print::Closed>().is_some();
        if !closed {
            print::message(format!("{error:#}"));
        }
        if closed { ExitCode::from(141) } else { ExitCode::FAILURE }
    })
}

fn parse() -> Result<Args> {
    let args = Args::parse();
    match args.state_dir.as_ref().map(StateDir::at).filter(StateDir::is_saved) {
        // Again, since `2h` now means two hours before the run's end.
        Some(saved) => serve::saved::stop_clock(&saved).map(|()| Args::parse()),
        None => Ok(args),
    }
}

fn run(Args { state_dir, url, json, command }: Args) -> Result<ExitCode> {
    let state_dir = state_dir.map(StateDir::at);
    match command {
        Command::Serve { config, listen } => {
            serve::run(serve::Options { config, state_dir: or_own(state_dir)?, listen })?
        }
        Command::Backup { file } => backup::back_up(state_dir, &file, json)?,
        Command::Restore(args) => backup::restore(or_own(state_dir)?, args, json)?,
        Command::Demo => demo::run()?,
        Command::Completions { shell } => reference::completions(shell)?,
        Command::Man { folder } => reference::man_pages(&folder)?,
        Command::Config(ConfigCommand::Schema) => reference::schema()?,
        Command::Simulate(args) => simulate::run(args, state_dir, json)?,
        Command::Config(ConfigCommand::Check { file }) => admin::check(&file, json)?,
        Command::Config(ConfigCommand::Import { xml }) => admin::import(&xml, json)?,
        command => {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            return runtime.block_on(async {
                let mut client = match url {
                    Some(url) => Client::over_port(&url).await?,
                    None => Client::connect(state_dir).await?,
                };
                ask(&mut client, command, json).await
            });
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn or_own(state_dir: Option<StateDir>) -> Result<StateDir> {
    state_dir.or_else(StateDir::own).context("there is no home folder; give --state-dir")
}

/// The commands that need a daemon.
async fn ask(client: &mut Client, command: Command, json: bool) -> Result<ExitCode> {
    match command {
        Command::Run(job) => return run::run(client, job, json).await,
        Command::Exec(args) => return exec::exec(client, args).await,
        Command::Wait(Selection { jobs }) => return control::wait(client, &jobs, json).await,
        Command::Cancel(Selection { jobs }) => return control::cancel(client, &jobs, json).await,
        Command::Submit { job, dry_run } => submit::submit(client, job, dry_run, json).await,
        Command::Priority { job, priority } => {
            control::set_priority(client, job, priority, json).await
        }
        Command::Logs { job, follow, task } => output::logs(client, job, follow, task, json).await,
        Command::Jobs(filter) => jobs::list(client, filter, json).await,
        Command::Show { job } => jobs::show(client, job, json).await,
        Command::Why(args) => why::why(client, args, json).await,
        Command::History(filter) => history::print(client, filter, json).await,
        Command::Queues { users } => queues::queues(client, users, json).await,
        Command::Report(args) => report::report(client, args, json).await,
        Command::Hold(Selection { jobs }) => {
            return change::restrain(client, "hold", &jobs, json).await;
        }
        Command::Release(Selection { jobs }) => {
            return change::restrain(client, "release", &jobs, json).await;
        }
        Command::Update(args) => change::update(client, args, json).await,
        Command::Retry { job, failed } => change::retry(client, job, failed, json).await,
        Command::Drain(args) => drain::drain(client, args, json).await,
        Command::Resume(args) => drain::resume(client, args, json).await,
        Command::Nodes => queues::nodes(client, json).await,
        Command::Reload(args) => reload::reload(client, args, json).await,
        Command::Sinks => admin::sinks(client, json).await,
        Command::Config(ConfigCommand::Show) => admin::show(client, json).await,
        Command::Serve { .. }
        | Command::Simulate(_)
        | Command::Backup { .. }
        | Command::Restore(_)
        | Command::Demo
        | Command::Completions { .. }
        | Command::Man { .. }
        | Command::Config(_) => {
            unreachable!("these need no daemon")
        }
    }?;
    Ok(ExitCode::SUCCESS)
}
