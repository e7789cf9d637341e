//! `jobs` and `show`.

use super::client::Client;
use super::print::{self, short_queue};
use super::selector::Selector;
use crate::api::details::{PrivateView, UsageView};
use crate::api::wire::{JobsQuery, Text};
use crate::view::{GroupView, JobView, ReasonView};
use allot_formats::units::{Amount, Elapsed};
use allot_scheduler::Time;
use anyhow::Result;
use serde_json::value::RawValue;
use std::ffi::OsString;

const LIVE_ROWS: usize = 200;
const FINISHED_ROWS: usize = 20;

#[derive(clap::Args)]
pub struct JobsArgs {
    #[arg(short, long)]
    queue: Option<String>,
    #[arg(short, long)]
    user: Option<String>,
    /// pending, running, succeeded, failed, killed, live or finished
    #[arg(long)]
    state: Option<String>,
    /// A part of the name, or an id
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// Show every job; without it, the table has the latest 200 live and 20 finished ones
    #[arg(short, long)]
    all: bool,
}

pub async fn list(client: &mut Client, args: JobsArgs, json: bool) -> Result<()> {
    let query = JobsQuery {
        user: args.user,
        queue: args.queue,
        state: args.state,
        search: args.search,
        ..JobsQuery::default()
    };
    if json {
        return print::json(&client.jobs::<Box<RawValue>>(query, usize::MAX).await?.0);
    }
    let parts = match (args.all, &query.state) {
        (true, state) => vec![(state.clone(), usize::MAX)],
        (false, Some(state)) => vec![(Some(state.clone()), LIVE_ROWS)],
        (false, None) => {
            vec![(Some("live".into()), LIVE_ROWS), (Some("finished".into()), FINISHED_ROWS)]
        }
    };
    let (mut jobs, mut cut) = (Vec::<JobView>::new(), false);
    for (state, most) in parts {
        let (found, more) = client.jobs(JobsQuery { state, ..query.clone() }, most).await?;
        jobs.extend(found);
        cut |= more;
    }
    // One that finished between the two questions has come twice.
    jobs.sort_by_key(|job| (job.id, job.finished.is_none()));
    jobs.dedup_by_key(|job| job.id);
    if jobs.is_empty() {
        print::message(match query {
            JobsQuery { user: None, queue: None, state: None, search: None, .. } => {
                "no jobs; try `allot run -- echo hello`"
            }
            _ => "no job matches",
        });
        return Ok(());
    }
    table(&jobs, crate::clock::now())?;
    if cut {
        print::message("these are the latest; --all shows every job");
    }
    Ok(())
}

/// The code, and where it binds.
fn brief(reason: &ReasonView) -> String {
    let (code, facts) = (reason.code.as_str(), &reason.facts);
    match (facts.jobs.first(), &facts.queue, &facts.resource) {
        (Some(job), ..) => format!("{code} (job {job})"),
        (_, Some(queue), _) => format!("{code} ({})", short_queue(queue)),
        (_, _, Some(resource)) => format!("{code} ({resource})"),
        _ => code.into(),
    }
}

fn tasks(job: &JobView) -> String {
    let done = job.tasks() - job.running - job.pending;
    match (job.tasks(), job.running) {
        (..=1, _) => job.tasks().to_string(),
        (all, 0) => format!("{done}/{all}"),
        (all, running) => format!("{done}+{running}/{all}"),
    }
}

/// An array takes one row. Its tasks are given as done + running / all.
pub fn table(jobs: &[JobView], now: Time) -> Result<()> {
    let header = ["ID", "NAME", "USER", "QUEUE", "STATE", "TASKS", "WAITED", "RAN", "REASON"];
    let row = |job: &JobView| {
        let span = |millis: u64| {
            Elapsed(if millis < 1000 { millis } else { millis / 1000 * 1000 }).to_string()
        };
        let until =
            |moment: Option<crate::view::Moment>| moment.map_or(now, |moment| moment.millis());
        vec![
            job.id.map_or("-".into(), |id| id.to_string()),
            job.name.to_string(),
            job.user.to_string(),
            short_queue(&job.queue).into(),
            job.state.to_string(),
            tasks(job),
            job.id.map_or("-".into(), |_| {
                span(until(job.started.or(job.finished)).saturating_sub(job.submitted.millis()))
            }),
            job.started.map_or("-".into(), |started| {
                span(until(job.finished).saturating_sub(started.millis()))
            }),
            job.reason.as_ref().map(brief).or(job.cause.clone()).unwrap_or_default(),
        ]
    };
    print::table(&header, jobs.iter().map(row))
}

fn text(text: &Text) -> String {
    OsString::from(text.clone()).to_string_lossy().into_owned()
}

fn group(group: &GroupView) -> String {
    let limit = group.array_limit.map(|limit| format!("%{limit}")).unwrap_or_default();
    let mut line =
        format!("{} [{}{limit}]: {}", group.kind, group.array, print::amounts(&group.resources));
    line.extend(
        group
            .time_limit_seconds
            .map(|seconds| format!(", for at most {}", Elapsed((seconds * 1000.0) as u64))),
    );
    line.extend(group.leader.then_some(", the leader"));
    line.extend((group.retries > 0).then(|| format!(", retries: {}", group.retries)));
    line.extend(group.selector.iter().map(|(key, value)| format!(", on {key}={value}")));
    line
}

type Row = (&'static str, Option<String>);

fn usage_rows(job: &JobView, usage: &UsageView) -> [Row; 2] {
    let asked = |resource| match job.groups.iter().map(|it| it.resources.get(resource)).max() {
        Some(most @ 1..) => Amount(resource, most).to_string(),
        _ => "none".into(),
    };
    let memory = |bytes| format!("{} (asked: {})", Amount("memory", bytes), asked("memory"));
    let cpu = |seconds: f64| {
        format!("{} (asked: {} cpu)", Elapsed((seconds * 1000.0) as u64), asked("cpu"))
    };
    [("peak memory", usage.peak_memory.map(memory)), ("cpu time", usage.cpu_seconds.map(cpu))]
}

fn private_rows(private: PrivateView) -> [Row; 5] {
    let [out, err] = private.logs.map_or([private.output, None], |logs| logs.map(Some));
    let later = |seconds: u64| format!("{} after the job ends", Elapsed(seconds * 1000));
    let expires = private.output_expires.map(|time| print::local_time(time, "%F %T"));
    [
        (
            "script",
            private.script.map(|it| format!("as submitted, {} lines", text(&it).lines().count())),
        ),
        ("folder", Some(text(&private.folder)).filter(|folder| !folder.is_empty())),
        ("output", out.or(private.output_file.as_ref().map(text))),
        ("errors", err),
        ("output expires", expires.or(private.output_kept_seconds.map(later))),
    ]
}

pub async fn show(client: &mut Client, job: Selector, json: bool) -> Result<()> {
    let target = client.select_one(job).await?;
    let (id, job): (_, JobView) = (target.job, client.get(&format!("jobs/{target}")).await?);
    let usage: UsageView = client.get(&format!("jobs/{id}/usage")).await?;
    // Anyone may see the rest.
    let private: Option<PrivateView> = client.get(&format!("jobs/{id}/private")).await.ok();
    if json {
        #[derive(serde::Serialize)]
        struct Whole {
            #[serde(flatten)]
            job: JobView,
            #[serde(flatten)]
            usage: UsageView,
            #[serde(flatten)]
            private: Option<PrivateView>,
        }
        return print::json(&Whole { job, usage, private });
    }
    let counts = [
        (job.running, "running"),
        (job.pending, "pending"),
        (job.succeeded, "succeeded"),
        (job.failed, "failed"),
        (job.killed, "killed"),
        (job.preempted, "preempted"),
    ];
    let counts: Vec<_> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, state)| format!("{count} {state}"))
        .collect();
    let mut rows = vec![
        (if job.task.is_some() { "task" } else { "job" }, Some(format!("{target} ({})", job.name))),
        ("user", Some(job.user.to_string())),
        ("queue", Some(job.queue.to_string())),
        ("state", Some(job.state.to_string())),
        ("cause", job.cause.clone()),
        (
            "reason",
            job.reason
                .as_ref()
                .map(|reason| format!("{}: {}", reason.code.as_str(), reason.message)),
        ),
        ("priority", Some(job.priority.to_string())),
        (
            "after",
            (!job.after.is_empty())
                .then(|| job.after.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")),
        ),
        ("terms", job.terms.as_ref().map(|terms| terms.flags())),
        ("tasks", job.task.is_none().then(|| counts.join(", "))),
        ("attempt", job.task.and_then(|task| task.attempt).map(|attempt| attempt.to_string())),
        ("submitted", Some(print::moment(job.submitted))),
        ("started", job.started.map(print::moment)),
        ("finished", job.finished.map(print::moment)),
        (
            "waited",
            (!job.waited.is_empty() && job.task.is_none()).then(|| print::waited(&job.waited)),
        ),
    ];
    let is_shown =
        |&(at, _): &(usize, _)| job.task.is_none_or(|task| usize::from(task.group) == at);
    for (at, each) in job.groups.iter().enumerate().filter(is_shown) {
        let command = private.as_ref().and_then(|private| private.commands.get(at));
        let quoted = |command: &Vec<Text>| shell_words::join(command.iter().map(text));
        rows.extend([("group", Some(group(each))), ("command", command.map(quoted))]);
        rows.push(("unsuccessful", each.unsuccessful.clone().filter(|_| job.tasks() > 1)));
    }
    if job.task.is_none() {
        rows.extend(usage_rows(&job, &usage));
    }
    rows.push(("lost", usage.lost_output()));
    rows.extend(private.into_iter().flat_map(private_rows));
    print::table(&[], rows.into_iter().filter_map(|(key, value)| Some(vec![key.into(), value?])))
}
