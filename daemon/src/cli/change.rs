//! `update`, `hold`, `release` and `retry`.

use super::client::Client;
use super::job_args::RequestArgs;
use super::selector::Selector;
use super::{control, print};
use crate::api::control::JobChange;
use crate::api::retry::Retry;
use crate::api::wire::Accepted;
use crate::view::JobView;
use allot_scheduler::Name;
use anyhow::{Result, ensure};
use hyper::Method;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct UpdateArgs {
    job: Selector,
    /// Each task's time limit, counted from its start: 8h, +30m for so much more, or none
    #[arg(long, value_name = "DURATION")]
    time: Option<String>,
    /// How many tasks of its array may run at once, or none
    #[arg(long, value_name = "N")]
    array_limit: Option<String>,
    /// Move it here, while no task of it runs
    #[arg(short, long)]
    queue: Option<Name>,
    #[command(flatten)]
    request: RequestArgs,
    /// Change only this group, given by its kind or its position
    #[arg(long, value_name = "KIND")]
    group: Option<Name>,
}

pub async fn update(client: &mut Client, args: UpdateArgs, json: bool) -> Result<()> {
    let UpdateArgs { job, time, array_limit, queue, request, group } = args;
    let change = JobChange { group: None, resources: request.amounts()?, time, array_limit, queue };
    ensure!(
        change != JobChange::default(),
        "say what to change, such as --time +1h, --gpu 2, -q QUEUE or --array-limit 8"
    );
    let path = format!("jobs/{}/update", client.select_one(job).await?);
    let job: JobView = client.send(Method::POST, &path, &JobChange { group, ..change }).await?;
    if json { print::json(&job) } else { Ok(()) }
}

/// `verb` is `hold` or `release`.
pub async fn restrain(
    client: &mut Client,
    verb: &str,
    selectors: &[Selector],
    json: bool,
) -> Result<ExitCode> {
    let targets = client.select(selectors).await?;
    let (jobs, status) = control::command_each(client, verb, targets).await;
    for (target, job) in jobs.iter().filter(|(_, job)| verb == "hold" && job.running > 0) {
        print::message(format!(
            "{} is held, but what runs goes on: {}",
            target.noun(),
            crate::view::counted(job.running, "task")
        ));
    }
    if json {
        print::json(&jobs.iter().map(|(_, job)| job).collect::<Vec<_>>())?;
    }
    Ok(status)
}

pub async fn retry(client: &mut Client, job: Selector, failed: bool, json: bool) -> Result<()> {
    let path = format!("jobs/{}/retry", client.select_one(job).await?);
    let accepted: Accepted = client.send(Method::POST, &path, &Retry { failed }).await?;
    accepted.note.iter().for_each(print::message);
    if json { print::json(&accepted) } else { print::line(accepted.id) }
}
