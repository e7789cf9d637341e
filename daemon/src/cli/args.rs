use allot_formats::units::{
    exact_amount, parse_amount, parse_duration, parse_limited_array, parse_resource_name,
};
use allot_scheduler::{Millis, Name, Time};
use anyhow::{Context, Result, ensure};
use clap::{Parser, Subcommand};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;

pub use super::selector::Selector;

/// Shares a machine between teams, and can say why any job waits.
#[derive(Parser)]
#[command(name = "allot", version, max_term_width = 100)]
pub struct Args {
    /// The daemon's state folder [default: your own daemon's, else the system's]
    #[arg(
        long,
        global = true,
        env = "ALLOT_STATE_DIR",
        value_name = "DIR",
        help_heading = "Common options",
        hide_env_values = true
    )]
    pub state_dir: Option<PathBuf>,
    /// Ask a daemon's read-only port instead, such as http://localhost:8088
    #[arg(long, global = true, help_heading = "Common options")]
    pub url: Option<String>,
    /// Print JSON
    #[arg(long, global = true, help_heading = "Common options")]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

// Only the flags of the verb that is called are built, which is a tenth of a submission's time.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run the daemon in the foreground
    Serve {
        /// [default: one queue, `default`, on this machine's detected resources]
        #[arg(short, long, value_name = "FILE")]
        config: Option<PathBuf>,
        /// The read-only port; port 0 takes any free one [default: 127.0.0.1:8088]
        #[arg(long, value_name = "ADDR")]
        listen: Option<SocketAddr>,
    },
    /// Submit a job, and print its id
    Submit {
        #[command(flatten)]
        job: JobArgs,
        /// Say whether it would start now, and submit nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Run a job with your input, stream its output and exit with its status; Ctrl-C cancels it
    Run(super::run::RunArgs),
    /// Run a command inside a running task of yours
    Exec(super::exec::ExecArgs),
    /// Wait for jobs to finish; exit 0 if all succeeded
    Wait {
        /// Ids, tasks (7.3), `last` (your latest job) or `all` (your live jobs)
        #[arg(required = true, value_name = "JOB")]
        jobs: Vec<Selector>,
    },
    /// List jobs, and why each waits
    Jobs(JobsArgs),
    /// Show one job
    Show { job: Selector },
    /// Say why a job waits or waited, why a queue is under its capacity, or why a node is idle
    Why(super::why::WhyArgs),
    /// Print a job's output
    Logs {
        job: Selector,
        /// Go on until the job has finished
        #[arg(short, long)]
        follow: bool,
        /// Only this task of an array
        #[arg(long, value_name = "INDEX")]
        task: Option<u32>,
    },
    /// Cancel jobs
    Cancel {
        /// Ids, tasks (7.3), `last` (your latest job) or `all` (your live jobs)
        #[arg(required = true, value_name = "JOB")]
        jobs: Vec<Selector>,
    },
    /// Change a job's priority; higher goes first
    Priority {
        job: Selector,
        #[arg(allow_negative_numbers = true, value_name = "N")]
        priority: i32,
    },
    /// Change a job's time limit or array limit, or a waiting job's request or queue
    Update(super::change::UpdateArgs),
    /// Keep jobs or single tasks from starting
    Hold {
        /// Ids, tasks (7.3), `last` (your latest job) or `all` (your live jobs)
        #[arg(required = true, value_name = "JOB")]
        jobs: Vec<Selector>,
    },
    /// Let held jobs or tasks start
    Release {
        /// Ids, tasks (7.3), `last` (your latest job) or `all` (your live jobs)
        #[arg(required = true, value_name = "JOB")]
        jobs: Vec<Selector>,
    },
    /// Submit a job or a task again, with its stored command and environment, and print the new id
    Retry {
        job: Selector,
        /// Only the tasks that did not succeed
        #[arg(long)]
        failed: bool,
    },
    /// Start nothing more on a node or a GPU, now or from a planned time
    Drain(super::drain::DrainArgs),
    /// End a drain, or call a planned one off
    Resume(super::drain::DeviceArgs),
    /// Show the queues: usage against capacity and max, and who borrows
    Queues {
        /// Add a row for each user
        #[arg(long)]
        users: bool,
    },
    /// Show the nodes, and whether requests are enforced
    Nodes,
    /// Print decisions with their reasons
    History(HistoryArgs),
    /// Report usage, waits and lost work over a period, by queue and user
    Report(super::report::ReportArgs),
    /// Check, show or import a configuration
    #[command(subcommand)]
    Config(ConfigCommand),
    /// Read the configuration again, and print what changed
    Reload(super::reload::ReloadArgs),
    /// List the sinks with their state and lag
    Sinks,
    /// Copy the journal to a new file and check it; the daemon may be running
    Backup { file: PathBuf },
    /// Put a backup in the journal's place
    Restore(super::backup::RestoreArgs),
    /// Run a workload, a trace or the daemon's own history in virtual time, and report on it
    Simulate(super::simulate::SimulateArgs),
    /// Watch two teams share a machine, in a temporary folder and with no set-up
    Demo,
    /// Print a shell's script for completing allot's commands
    Completions { shell: super::reference::Shell },
    /// Write a man page for each command into a folder
    Man { folder: PathBuf },
}

#[derive(Subcommand)]
pub enum ConfigCommand {
    /// Validate a file, as the daemon would
    Check { file: PathBuf },
    /// Print the configuration that is in force
    Show,
    /// Print allot's YAML for YARN's capacity-scheduler.xml
    Import { xml: PathBuf },
    /// Print the configuration's JSON Schema, for editors
    Schema,
}

#[derive(clap::Args)]
pub struct JobArgs {
    /// [default: the mapped queue, else `default`, else the only one]
    #[arg(short, long)]
    pub queue: Option<Name>,
    #[command(flatten)]
    pub request: RequestArgs,
    /// Higher goes first [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub priority: Option<i32>,
    /// A task for each index, which it sees as ALLOT_TASK_ID: 1-100, or 1,5,10-50:10; 1-100%4 runs 4 at once
    #[arg(long, value_name = "RANGE", value_parser = |text: &str| parse_limited_array(text).map(|_| text.to_owned()))]
    pub array: Option<String>,
    /// The time limit of each task, such as 2h
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub time: Option<Millis>,
    /// How often a task that fails is tried again [default: 0]
    #[arg(long, value_name = "N")]
    pub retries: Option<u32>,
    /// Run only on a node with this label; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    pub selector: Vec<(Name, Name)>,
    /// [default: the program's base name]
    #[arg(long)]
    pub name: Option<Name>,
    #[command(flatten)]
    pub terms: super::terms::TermsArgs,
    /// Discard the output
    #[arg(long)]
    pub no_output: bool,
    /// Append the output to this file, which allot never deletes; %j is the job, %a the task, %x the name
    #[arg(short, long, value_name = "PATTERN", conflicts_with = "no_output")]
    pub output: Option<OsString>,
    /// Run this script as it is now; CMD gives its arguments
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    pub script: Option<PathBuf>,
    /// A job file, which may have several groups; other flags override it
    #[arg(short, long, value_name = "FILE", conflicts_with = "command")]
    pub file: Option<PathBuf>,
    /// The program and its arguments, after `--`; no shell is involved
    #[arg(trailing_var_arg = true, required_unless_present_any = ["file", "script"], value_name = "CMD")]
    pub command: Vec<OsString>,
}

#[derive(clap::Args)]
pub struct RequestArgs {
    /// CPUs for each task, such as 4 or 0.5
    #[arg(long, value_name = "N", value_parser = |text: &str| parse_amount("cpu", text))]
    cpu: Option<u64>,
    /// Memory for each task, such as 4Gi
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| parse_amount("memory", text))]
    memory: Option<u64>,
    /// GPUs for each task
    #[arg(long, value_name = "N", value_parser = |text: &str| parse_amount("gpu", text))]
    gpu: Option<u64>,
    /// Any other resource; may be repeated
    #[arg(long, value_name = "NAME=N", value_parser = named_amount)]
    resource: Vec<(Name, u64)>,
}

impl RequestArgs {
    /// As the API takes them.
    pub fn amounts(self) -> Result<BTreeMap<Name, String>> {
        let usual = [("cpu", self.cpu), ("memory", self.memory), ("gpu", self.gpu)];
        let usual = usual.into_iter().filter_map(|(name, amount)| Some((name.into(), amount?)));
        let mut amounts = BTreeMap::new();
        for (name, amount) in usual.chain(self.resource) {
            let text = exact_amount(&name, amount);
            ensure!(amounts.insert(name.clone(), text).is_none(), "{name} is asked for twice");
        }
        Ok(amounts)
    }
}

#[derive(clap::Args)]
pub struct JobsArgs {
    #[arg(short, long)]
    pub queue: Option<String>,
    #[arg(short, long)]
    pub user: Option<String>,
    /// pending, running, succeeded, failed, killed, live or finished
    #[arg(long)]
    pub state: Option<String>,
    /// A part of the name, or an id
    #[arg(long, value_name = "TEXT")]
    pub search: Option<String>,
    /// Show every job; without it, the table has the latest 200 live and 20 finished ones
    #[arg(short, long)]
    pub all: bool,
}

#[derive(clap::Args)]
pub struct HistoryArgs {
    #[arg(long)]
    pub job: Option<Selector>,
    #[arg(short, long)]
    pub queue: Option<String>,
    #[arg(short, long)]
    pub user: Option<String>,
    /// A time (2027-01-31 14:00), or how long ago (2h)
    #[arg(long, value_name = "TIME", value_parser = moment)]
    pub since: Option<Time>,
    /// Only these types of event, such as job_finished,task_stopping
    #[arg(long = "type", value_name = "TYPES")]
    pub types: Option<String>,
    /// Only the latest N
    #[arg(short = 'n', long, value_name = "N")]
    pub last: Option<u32>,
    /// Go on printing; with --json, one event to a line
    #[arg(short, long)]
    pub follow: bool,
}

fn label(text: &str) -> Result<(Name, Name)> {
    let (key, value) = text.split_once('=').context("expected a name, `=` and a value")?;
    Ok((key.trim().into(), value.trim().into()))
}

fn named_amount(text: &str) -> Result<(Name, u64)> {
    let (name, amount) = label(text)?;
    let name = parse_resource_name(&name)?;
    let amount = parse_amount(&name, &amount)?;
    Ok((name, amount))
}

pub fn moment(text: &str) -> Result<Time> {
    if let Ok(ago) = parse_duration(text.trim_end_matches(" ago")) {
        return Ok(crate::engine::now().saturating_sub(ago));
    }
    let local = |_| {
        text.parse::<jiff::civil::DateTime>()?
            .to_zoned(jiff::tz::TimeZone::system())
            .map(|zoned| zoned.timestamp())
    };
    let time = text
        .parse::<jiff::Timestamp>()
        .or_else(local)
        .ok()
        .context("expected a time such as 2027-01-31 14:00, or a duration such as 2h")?;
    Ok(time.as_millisecond().max(0) as Time)
}
