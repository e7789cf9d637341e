//! The verbs. Most have their flags beside their code.

use super::job_args::JobArgs;
use super::selector::{Selection, Selector};
use clap::{Parser, Subcommand};
use std::net::SocketAddr;
use std::path::PathBuf;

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
    Wait(Selection),
    /// List jobs, and why each waits
    Jobs(super::jobs::JobsArgs),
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
    Cancel(Selection),
    /// Change a job's priority; higher goes first
    Priority {
        job: Selector,
        #[arg(allow_negative_numbers = true, value_name = "N")]
        priority: i32,
    },
    /// Change a job's time limit or array limit, or a waiting job's request or queue
    Update(super::change::UpdateArgs),
    /// Keep jobs or single tasks from starting
    Hold(Selection),
    /// Let held jobs or tasks start
    Release(Selection),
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
    History(super::history::HistoryArgs),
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
