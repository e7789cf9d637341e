use super::client::Client;
use super::job_args::JobArgs;
use super::{files, print};
use crate::api::wire::{Accepted, NewGroup, NewJob, Text};
use crate::view::JobView;
use allot_formats::job::JobFile;
use allot_formats::units::{Array, exact_amount, parse_limited_array};
use allot_scheduler::{Amounts, Group, Name};
use anyhow::{Context, Result};
use hyper::Method;
use rustix::fs::Mode;

pub async fn submit(client: &mut Client, args: JobArgs, dry_run: bool, json: bool) -> Result<()> {
    let job = describe(client, args).await?;
    if !dry_run {
        let accepted = send(client, &job).await?;
        return if json { print::json(&accepted) } else { print::line(accepted.id) };
    }
    let job: JobView = client.send(Method::POST, "dry-run", &job).await?;
    if json {
        return print::json(&job);
    }
    let outcome = match (&job.reason, job.running) {
        (None, _) => "would start now".into(),
        (Some(reason), 0) => format!("would wait on {}: {}", reason.code.as_str(), reason.message),
        (Some(reason), running) => format!(
            "would start {running} of its tasks now; the rest would wait on {}: {}",
            reason.code.as_str(),
            reason.message
        ),
    };
    print::line(format!("In {}, the job {outcome}. Nothing was submitted.", job.queue))
}

pub async fn send(client: &mut Client, job: &NewJob) -> Result<Accepted> {
    let accepted: Accepted = client.send(Method::POST, "jobs", job).await?;
    accepted.note.iter().for_each(print::message);
    Ok(accepted)
}

/// The job that the flags, the job file and this process's surroundings describe.
pub async fn describe(client: &mut Client, args: JobArgs) -> Result<NewJob> {
    let file = args.file.as_deref().map(JobFile::load).transpose()?;
    let mut groups: Vec<_> = match &file {
        Some(file) => file
            .submission
            .groups
            .iter()
            .zip(&file.commands)
            .map(|(group, command)| from_file(group, command))
            .collect(),
        None => vec![from_file(&Group::new(1, Amounts::new()), &[])],
    };
    let asked = args.request.amounts()?;
    for group in &mut groups {
        group.command.extend(args.script.clone().map(|path| path.into_os_string().into()));
        group.command.extend(args.command.iter().cloned().map(Text::from));
        group.resources.extend(asked.clone());
        group.selector.extend(args.selector.iter().cloned());
        group.array = args.array.clone().or(group.array.take());
        group.time_limit_ms = args.time.or(group.time_limit_ms);
        group.retries = args.retries.unwrap_or(group.retries);
    }
    let base = file.map(|file| file.submission).unwrap_or_default();
    args.output.as_deref().map(files::check_output).transpose()?;
    let tasks = groups.iter().map(most_at_once).fold(0, u32::saturating_add);
    let (after, terms) = args.terms.over(&base, tasks, client).await?;
    // The umask can be read only by setting it.
    let umask = rustix::process::umask(Mode::empty());
    rustix::process::umask(umask);
    Ok(NewJob {
        name: args.name.or(Some(base.name).filter(|name| !name.is_empty())),
        queue: args.queue.or(base.queue),
        priority: args.priority.unwrap_or(base.priority),
        after,
        terms,
        groups,
        folder: std::env::current_dir()
            .context("cannot tell the current folder")?
            .into_os_string()
            .into(),
        environment: std::env::vars_os().map(|(name, value)| (name.into(), value.into())).collect(),
        umask: Some(umask.bits()),
        no_output: args.no_output,
        output: args.output.map(Into::into),
        script: args.script.as_deref().map(files::read_script).transpose()?.map(Into::into),
        client: None,
        is_terminal: false,
    })
}

/// The daemon says what is wrong with an array.
fn most_at_once(group: &NewGroup) -> u32 {
    let array = group.array.as_deref().and_then(|array| parse_limited_array(array).ok());
    array.map_or(1, |(indexes, max_running)| {
        Group { indexes, max_running, ..Group::new(1, Amounts::new()) }.most_at_once()
    })
}

fn as_text((name, amount): &(Name, u64)) -> (Name, String) {
    (name.clone(), exact_amount(name, *amount))
}

fn from_file(group: &Group<Amounts>, command: &[String]) -> NewGroup {
    NewGroup {
        command: command.iter().cloned().map(Text::Utf8).collect(),
        kind: Some(group.kind.clone()),
        array: Some(match group.max_running {
            Some(limit) => format!("{}%{limit}", Array(&group.indexes)),
            None => Array(&group.indexes).to_string(),
        }),
        resources: group.request.iter().map(as_text).collect(),
        time_limit_ms: group.time_limit,
        retries: group.retries,
        leader: group.leader,
        after: group.after.to_vec(),
        selector: group.selector.as_ref().map(|it| it.labels.clone()).unwrap_or_default(),
    }
}
