//! `wait`, `cancel` and `priority`.

use super::client::{Client, with_query};
use super::print;
use super::selector::Selector;
use crate::api::wire::{NewPriority, WaitQuery};
use crate::view::{JobView, Target};
use allot_scheduler::{JobId, Millis};
use anyhow::Result;
use hyper::Method;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::{Duration, Instant};

const REDRAW: Millis = 200;
const LONG_POLL: Millis = 60_000;
/// Most tasks exit at once on SIGTERM, and then `cancel` returns with the job gone.
const CANCEL_PATIENCE: Duration = Duration::from_secs(2);

pub async fn poll(client: &mut Client, id: Target, wait: Millis) -> Result<JobView> {
    client.get(&with_query(&format!("jobs/{id}"), &WaitQuery { wait_ms: Some(wait) })?).await
}

fn draw(bar: &mut Option<ProgressBar>, id: Target, job: &JobView) -> Result<()> {
    let style =
        ProgressStyle::with_template("{prefix} [{bar:30}] {pos}/{len} {elapsed} {wide_msg}")?
            .progress_chars("=> ");
    let new = || {
        ProgressBar::new(job.tasks().into())
            .with_style(style)
            .with_prefix(format!("job {id}"))
            .with_finish(ProgressFinish::AndClear)
    };
    let bar = bar.get_or_insert_with(new);
    let waits = job
        .reason
        .as_ref()
        .map(|reason| format!(", {} wait on {}", job.pending, reason.code.as_str()))
        .unwrap_or_default();
    bar.set_message(format!("{} running, {} failed{waits}", job.running, job.failed));
    bar.set_position((job.tasks() - job.running - job.pending).into());
    Ok(())
}

async fn wait_for(client: &mut Client, id: Target) -> Result<JobView> {
    let (at_terminal, mut bar) = (std::io::stderr().is_terminal(), None);
    loop {
        match poll(client, id, if at_terminal { REDRAW } else { LONG_POLL }).await {
            Ok(job) if job.is_over() => return Ok(job),
            Ok(job) if at_terminal && job.tasks() > 1 => draw(&mut bar, id, &job)?,
            Ok(_) => {}
            Err(error) => client.ride_out(error).await?,
        }
    }
}

pub async fn wait(client: &mut Client, selectors: &[Selector], json: bool) -> Result<ExitCode> {
    anyhow::ensure!(!client.state_dir.is_saved(), "time stands still in a saved simulation");
    let mut jobs = Vec::new();
    for id in client.select(selectors).await? {
        let job = wait_for(client, id).await?;
        if let Some(cause) = &job.cause {
            print::message(format!("{} {}: {cause}", id.noun(), job.state));
        }
        jobs.push(job);
    }
    if json {
        print::json(&jobs)?;
    }
    Ok(ExitCode::from(u8::from(jobs.iter().any(|job| job.state != "succeeded"))))
}

pub async fn request_cancel(client: &mut Client, id: JobId) -> Result<JobView> {
    client.send(Method::POST, &format!("jobs/{id}/cancel"), &()).await
}

/// One that refuses the verb does not keep it from the others.
pub async fn command_each(
    client: &mut Client,
    verb: &str,
    targets: Vec<Target>,
) -> (Vec<(Target, JobView)>, ExitCode) {
    let (mut jobs, mut status) = (Vec::new(), ExitCode::SUCCESS);
    for target in targets {
        match client.send(Method::POST, &format!("jobs/{target}/{verb}"), &()).await {
            Ok(job) => jobs.push((target, job)),
            Err(error) => {
                print::message(format!("{error:#}"));
                status = ExitCode::FAILURE;
            }
        }
    }
    (jobs, status)
}

pub async fn cancel(client: &mut Client, selectors: &[Selector], json: bool) -> Result<ExitCode> {
    let mut targets = client.select(selectors).await?;
    // Newest first, so that no waiting job starts in the room of one that has just been cancelled.
    targets.sort_unstable_by(|a, b| b.cmp(a));
    let (mut jobs, status) = command_each(client, "cancel", targets).await;
    let deadline = Instant::now() + CANCEL_PATIENCE;
    for (id, job) in jobs.iter_mut().rev() {
        if !job.is_over() {
            *job = poll(
                client,
                *id,
                deadline.saturating_duration_since(Instant::now()).as_millis() as Millis,
            )
            .await?;
        }
        match job.state.as_str() {
            "killed" => {}
            "running" => print::message(format!(
                "{} is cancelled, and is killed if it outlasts its grace",
                id.noun()
            )),
            state => print::message(format!("{} had already {state}", id.noun())),
        }
    }
    if json {
        print::json(&jobs.iter().rev().map(|(_, job)| job).collect::<Vec<_>>())?;
    }
    Ok(status)
}

pub async fn set_priority(
    client: &mut Client,
    job: Selector,
    priority: i32,
    json: bool,
) -> Result<()> {
    let id = client.select_one(job).await?;
    let job: JobView =
        client.send(Method::PUT, &format!("jobs/{id}/priority"), &NewPriority { priority }).await?;
    if json { print::json(&job) } else { Ok(()) }
}
