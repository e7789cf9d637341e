use crate::cli::report::Form;
use crate::cli::times::moment;
use allot_formats::units::parse_duration;
use allot_scheduler::{Mapping, Millis, Name, Time};
use anyhow::{Context, Result};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct SimulateArgs {
    /// [default: one queue, `default`; with --history, what was in force]
    #[arg(short, long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// A YAML workload, or a trace ending in .swf or .swf.gz
    #[arg(required_unless_present = "history")]
    pub workload: Option<PathBuf>,
    /// Run the daemon's own jobs again, in place of a workload
    #[arg(long, conflicts_with = "workload")]
    pub history: bool,
    /// Where that history begins: a time, or how long ago (7d) [default: a day before its end]
    #[arg(long, value_name = "TIME", value_parser = moment, conflicts_with = "workload")]
    pub since: Option<Time>,
    /// Where it ends [default: now]
    #[arg(long, value_name = "TIME", value_parser = moment, conflicts_with = "workload")]
    pub to: Option<Time>,
    /// Stop after this much virtual time
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub until: Option<Millis>,
    /// Run it under this configuration too, and say who gains and who loses
    #[arg(long, value_name = "FILE", conflicts_with = "csv")]
    pub compare: Option<PathBuf>,
    /// Send users' jobs to a queue, as in u7=batch or 'u1*=batch'; may be repeated
    #[arg(long, value_name = "USER=QUEUE", value_delimiter = ',', value_parser = pair)]
    pub map_user: Vec<(Name, Name)>,
    /// The same for a trace's groups, as in g3=research
    #[arg(long, value_name = "GROUP=QUEUE", value_delimiter = ',', value_parser = pair, conflicts_with = "history")]
    pub map_group: Vec<(Name, Name)>,
    /// Also write a report with charts, as one file for a browser
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Keep the run as a state folder, on which why, history and the rest work
    #[arg(long, value_name = "DIR")]
    pub save: Option<PathBuf>,
    #[command(flatten)]
    pub form: Form,
}

fn pair(text: &str) -> Result<(Name, Name)> {
    let (who, queue) = text.split_once('=').context("expected a name, `=` and a queue")?;
    Ok((who.trim().into(), queue.trim().into()))
}

impl SimulateArgs {
    /// They come before the configuration's own, and those for users first.
    pub fn mappings(&self) -> Vec<Mapping> {
        let rule = |user: Option<&Name>, group: Option<&Name>, queue: &Name| Mapping {
            user: user.cloned(),
            group: group.cloned(),
            job_name: None,
            queue: queue.clone(),
            overrides: true,
        };
        let users = self.map_user.iter().map(|(user, queue)| rule(Some(user), None, queue));
        users
            .chain(self.map_group.iter().map(|(group, queue)| rule(None, Some(group), queue)))
            .collect()
    }
}
