use super::Api;
use super::caller::{Caller, Peer};
use super::error::{Error, Reply};
use super::terms::{NewTerms, accepted};
use super::wire::{Accepted, MAX_SCRIPT_BYTES, NewGroup, NewJob};
use crate::cluster::pattern::Pattern;
use crate::engine::{Engine, admit};
use crate::journal::Private;
use crate::view::{JobView, Words};
use allot_formats::units::{parse_amount, parse_limited_array, parse_resource_name};
use allot_scheduler::{Amounts, Group, Name, Refusal, Scheduler, Submission, UNIT};
use anyhow::{Context, Result, ensure};
use axum::extract::{ConnectInfo, State};
use axum::{Extension, Json};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

/// For whatever is recorded with a job and shown in listings.
const MAX_NAME_BYTES: usize = 256;
const MAX_LIST_LENGTH: usize = 10_000;
/// Each group that runs has a copy of the environment.
const MAX_ENVIRONMENT_BYTES: usize = 64 << 20;

pub(super) fn refused(refusal: &Refusal, scheduler: &Scheduler) -> Error {
    Error::refused(format!("the job was rejected: {}", Words::live(scheduler).refusal(refusal)))
}

pub async fn submit(
    State(api): State<Api>,
    Extension(caller): Extension<Arc<Caller>>,
    ConnectInfo(peer): ConnectInfo<Peer>,
    Json(mut job): Json<NewJob>,
) -> Reply<Json<Accepted>> {
    let (terms, is_terminal) = (std::mem::take(&mut job.terms), job.is_terminal);
    let (mut submission, mut private) = read(job, &caller).map_err(Error::refused)?;
    private.limits = peer.limits().map_err(Error::refused)?;
    let ended = terms.look_up(&api).await?;
    let submit = move |engine: &mut Engine| -> Reply<_> {
        engine.require_journal()?;
        refuse_on_kubernetes(engine)?;
        if is_terminal && engine.cluster.local().is_none() {
            return Err(Error::refused(
                "--pty needs a real machine; a simulated cluster runs nothing",
            ));
        }
        // A client's input cannot be given to a task a second time.
        let no_requeue = terms.no_requeue || private.client.is_some();
        submission.terms = NewTerms { no_requeue, ..terms }.resolve(engine, &ended)?;
        let id = engine
            .submit(submission, private)?
            .map_err(|refusal| refused(&refusal, &engine.scheduler))?;
        Ok(accepted(engine, id))
    };
    Ok(Json(api.daemon.engine.change(submit).await??))
}

/// Gives the job to a copy of the real scheduler.
pub async fn dry_run(
    State(api): State<Api>,
    Extension(caller): Extension<Arc<Caller>>,
    Json(mut job): Json<NewJob>,
) -> Reply<Json<JobView>> {
    let terms = std::mem::take(&mut job.terms);
    let (mut submission, _) = read(job, &caller).map_err(Error::refused)?;
    let ended = terms.look_up(&api).await?;
    let prepare = move |engine: &mut Engine| -> Reply<_> {
        refuse_on_kubernetes(engine)?;
        submission.terms = terms.resolve(engine, &ended)?;
        Ok((engine.scheduler.fork(), engine.outcomes(&submission), submission))
    };
    let (mut copy, outcomes, submission) = api.daemon.engine.ask(prepare).await??;
    let id =
        admit(&mut copy, submission, &outcomes?).map_err(|refusal| refused(&refusal, &copy))?;
    while copy.next_placement().is_some() {}
    let status = copy.job(id).ok_or_else(|| {
        Error::refused("the job would be killed at once: a job that it comes after did not succeed")
    })?;
    Ok(Json(JobView { id: None, ..JobView::new(&status, Words::live(&copy)) }))
}

fn short(what: &str, name: Name) -> Result<Name> {
    ensure!(
        (1..=MAX_NAME_BYTES).contains(&name.len()),
        "{what} must have from 1 to {MAX_NAME_BYTES} bytes"
    );
    Ok(name)
}

fn read(job: NewJob, caller: &Caller) -> Result<(Submission, Private)> {
    ensure!(
        job.after.len() <= MAX_LIST_LENGTH,
        "a job may come after at most {MAX_LIST_LENGTH} others"
    );
    let commands: Vec<Vec<OsString>> = job
        .groups
        .iter()
        .map(|group| group.command.iter().cloned().map(Into::into).collect())
        .collect();
    ensure!(
        commands.iter().all(|command| command.first().is_some_and(|program| !program.is_empty())),
        "the command is empty"
    );
    let program = Path::new(
        commands.first().and_then(|command| command.first()).context("a job needs a command")?,
    );
    let name = job.name.unwrap_or_else(|| {
        program
            .file_name()
            .unwrap_or(program.as_os_str())
            .to_string_lossy()
            .chars()
            .take(64)
            .collect()
    });
    let submission = Submission {
        name: short("a job's name", name)?,
        who: caller.who.clone(),
        queue: job.queue.map(|queue| short("a queue's name", queue)).transpose()?,
        priority: job.priority,
        after: job.after,
        terms: None,
        groups: job.groups.into_iter().map(read_group).collect::<Result<_>>()?,
    };
    let pattern = |text| Pattern::parse(&OsString::from(text), &submission.name, &caller.who.user);
    let script = job.script.map(OsString::from);
    ensure!(
        script.as_ref().is_none_or(|script| script.len() <= MAX_SCRIPT_BYTES),
        "a script may have at most {MAX_SCRIPT_BYTES} bytes"
    );
    let private = Private {
        uid: caller.uid,
        gid: caller.gid,
        umask: job.umask.unwrap_or(0o077) & 0o777,
        folder: job.folder.into(),
        commands,
        keeps_output: !job.no_output && job.output.is_none(),
        output: job.output.map(pattern).transpose()?,
        client: job.client,
        limits: Default::default(),
        script,
        environment: job
            .environment
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
    };
    let parts: usize = submission.groups.iter().map(|group| group.indexes.0.len()).sum();
    ensure!(parts <= MAX_LIST_LENGTH, "a job's arrays may have at most {MAX_LIST_LENGTH} parts");
    let size = |variable: &(OsString, OsString)| {
        size_of_val(variable) + variable.0.len() + variable.1.len()
    };
    let environment: usize = private.environment.iter().map(size).sum();
    ensure!(
        environment * submission.groups.len() <= MAX_ENVIRONMENT_BYTES,
        "counted once for each group, the environment may have at most {MAX_ENVIRONMENT_BYTES} bytes"
    );
    ensure!(Path::new(&private.folder).is_absolute(), "the folder must be an absolute path");
    Ok((submission, private))
}

pub(super) fn read_request(resources: &BTreeMap<Name, String>) -> Result<Amounts> {
    let mut request = Amounts::new();
    for (name, amount) in resources {
        let name = parse_resource_name(name)?;
        let amount = parse_amount(&name, amount).with_context(|| name.clone())?;
        ensure!(
            name != "gpu" || amount.is_multiple_of(UNIT),
            "a task is given whole GPUs, so gpu must be a whole number"
        );
        // Every process needs one, and it bounds how many tasks can start at once.
        ensure!(name != "cpu" || amount > 0, "a task must ask for some CPU, if only 0.001");
        // It would escape the queue's default, and with it every limit.
        ensure!(name != "memory" || amount > 0, "memory must be more than zero, or left out");
        request.push((name, amount));
    }
    Ok(request)
}

fn read_group(group: NewGroup) -> Result<Group<Amounts>> {
    ensure!(group.time_limit_ms != Some(0), "a time limit must be more than zero");
    ensure!(
        group.after.len().max(group.selector.len()) <= MAX_LIST_LENGTH,
        "a list may have at most {MAX_LIST_LENGTH} items"
    );
    group
        .selector
        .iter()
        .try_for_each(|(key, value)| short("a label", format!("{key}={value}").into()).map(drop))?;
    let defaults = Group::new(1, read_request(&group.resources)?);
    let (indexes, max_running) =
        group.array.map_or(Ok((defaults.indexes, None)), |array| parse_limited_array(&array))?;
    Ok(Group {
        time_limit: group.time_limit_ms,
        indexes,
        kind: group.kind.map_or(Ok(defaults.kind), |kind| short("a kind", kind))?,
        retries: group.retries,
        max_running,
        after: group.after.into(),
        selector: (!group.selector.is_empty()).then(|| Arc::new(group.selector.into())),
        leader: group.leader,
        request: defaults.request,
    })
}

/// A pod's command and requests are in its spec.
pub(super) fn refuse_on_kubernetes(engine: &Engine) -> Reply<()> {
    let Some(settings) = &engine.config.kubernetes else { return Ok(()) };
    let name = &settings.scheduler_name;
    Err(Error::refused(format!("the work here is pods; make one with `schedulerName: {name}`")))
}
