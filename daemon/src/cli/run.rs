//! `run`: submits a job, and stays with it.

use super::attach::{Attached, Input, Source, Terminal};
use super::client::Client;
use super::job_args::JobArgs;
use super::{control, output, print, submit};
use crate::api::wire::{NewJob, OutputQuery};
use allot_formats::units::parse_limited_array;
use anyhow::{Result, ensure};
use std::process::ExitCode;
use std::sync::Arc;
use tokio::signal::unix::{SignalKind, signal};

#[derive(clap::Args)]
pub struct RunArgs {
    /// Give it a terminal, as for a shell; its output is not kept
    #[arg(long, conflicts_with_all = ["output", "retries", "json"])]
    pty: bool,
    #[command(flatten)]
    job: JobArgs,
}

/// Each call waits for SIGINT or SIGTERM, and gives the status that a shell would.
pub fn interrupted() -> Result<impl AsyncFnMut() -> u8> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move || tokio::select! { _ = interrupt.recv() => 130, _ = terminate.recv() => 143 })
}

fn has_one_task(job: &NewJob) -> bool {
    let is_one =
        |array: &String| parse_limited_array(array).is_ok_and(|(indexes, _)| indexes.count() == 1);
    matches!(&job.groups[..], [only] if only.array.as_ref().is_none_or(is_one))
}

pub async fn run(client: &mut Client, args: RunArgs, json: bool) -> Result<ExitCode> {
    let mut job = submit::describe(client, args.job).await?;
    if args.pty {
        ensure!(has_one_task(&job), "--pty needs a job of one task");
        (job.no_output, job.is_terminal) = (true, true);
        return attend(client, job, Some(Terminal::open()?), json).await;
    }
    let mut input = if has_one_task(&job) { Input::open()? } else { None };
    if job.groups.iter().any(|group| group.retries > 0) && input.take().is_some() {
        ensure!(
            std::io::IsTerminal::is_terminal(&std::io::stdin()),
            "a retry could not read the same input again; have the command open its file, and add </dev/null"
        );
    }
    attend(client, job, input.map(Arc::new), json).await
}

async fn attend(
    client: &mut Client,
    mut job: NewJob,
    source: Option<Arc<impl Source>>,
    json: bool,
) -> Result<ExitCode> {
    let (mut signalled, attached) = (interrupted()?, source.map(Attached));
    let state_dir = client.state_dir.clone();
    let offer = attached.as_ref().map(|attached| attached.offer(&state_dir)).transpose()?;
    job.client = offer.as_ref().map(|&(ticket, _)| ticket);
    // Giving up on a daemon that is away would end the job.
    client.never_gives_up = attached.is_some();
    let id = submit::send(client, &job).await?.id;
    drop(offer);
    let cancel = async || {
        control::request_cancel(&mut Client::connect(Some(state_dir.clone())).await?, id).await
    };
    let mut following = std::pin::pin!(output::show(
        client,
        id.into(),
        OutputQuery { follow: true, task: None, direct: true },
        json
    ));
    let outcome =
        tokio::select! { job = &mut following => Ok(job), status = signalled() => Err(status) };
    drop(attached);
    let job = match outcome {
        Ok(job) => job,
        Err(status) => {
            let stop = async {
                if let Err(error) = cancel().await {
                    return print::message(format!("job {id} is not cancelled: {error:#}"));
                }
                print::message(format!("job {id} is cancelled"));
                following.await.ok();
            };
            // Its last words are still shown, unless the user insists.
            tokio::select! { () = stop => {}, _ = signalled() => {} }
            return Ok(ExitCode::from(status));
        }
    };
    if job.as_ref().is_err_and(|error| error.is::<print::Closed>()) {
        cancel().await?;
    }
    let job = job?;
    // A plain exit status speaks for itself.
    if let Some(cause) = job.cause.as_ref().filter(|cause| {
        Some(*cause) != job.exit_code.map(|code| format!("exit status {code}")).as_ref()
    }) {
        print::message(format!("job {id} {}: {cause}", job.state));
    }
    let failure = job.exit_code.filter(|&code| code != 0).map_or(1, |code| code as u8);
    Ok(ExitCode::from(if job.state == "succeeded" { 0 } else { failure }))
}
