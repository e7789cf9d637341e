//! `allot why`.

use super::client::{Client, with_query};
use super::print;
use super::selector::Selector;
use super::times::moment;
use crate::api::pods::PodWhy;
use crate::api::why::WhyQuery;
use crate::view::{JobView, PlaceWhy, Target, WhyView};
use allot_formats::units::{Elapsed, parse_duration};
use allot_scheduler::{Code, Millis, Time};
use anyhow::{Context, Result, bail, ensure};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

#[derive(clap::Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("subject").required(true).args(["job", "queue", "node"]))]
pub struct WhyArgs {
    /// An id, one of its tasks (7.3), `last`, or NAMESPACE/POD
    #[arg(value_parser = subject)]
    job: Option<Subject>,
    /// Why this queue is under its capacity
    #[arg(short, long)]
    queue: Option<String>,
    /// Why this node is idle
    #[arg(long)]
    node: Option<String>,
    /// As it stood at a time (2027-01-31 14:00), so long ago (2h), or so long into the job (+35s)
    #[arg(long, value_name = "TIME", value_parser = when)]
    at: Option<When>,
    /// Only the reasons and the time waited, which is much quicker
    #[arg(long, requires = "job")]
    brief: bool,
    /// Add when it waited on what
    #[arg(long, requires = "job")]
    timeline: bool,
}

#[derive(Clone)]
enum Subject {
    Job(Selector),
    /// As a part of a path.
    Pod(String),
}

fn subject(text: &str) -> Result<Subject, &'static str> {
    let Some((namespace, pod)) = text.split_once('/') else {
        return text.parse().map(Subject::Job);
    };
    let [namespace, pod] = [namespace, pod].map(|part| utf8_percent_encode(part, NON_ALPHANUMERIC));
    Ok(Subject::Pod(format!("pods/{namespace}/{pod}/why")))
}

#[derive(Clone, Copy)]
enum When {
    At(Time),
    AfterSubmission(Millis),
}

fn when(text: &str) -> Result<When> {
    Ok(match text.strip_prefix('+') {
        Some(after) => When::AfterSubmission(parse_duration(after)?),
        None => When::At(moment(text)?),
    })
}

pub async fn why(client: &mut Client, args: WhyArgs, json: bool) -> Result<()> {
    let target = match args.job {
        Some(Subject::Job(job)) => Some(client.select_one(job).await?),
        Some(Subject::Pod(path)) if args.at.is_some() => {
            let PodWhy { pod, job, .. } = client.get(&format!("{path}?brief=true")).await?;
            let job =
                job.with_context(|| format!("pod {pod} is in no job, so it has no history"))?;
            Some(Target { job: job.id, task: None })
        }
        Some(Subject::Pod(path)) => {
            let query = WhyQuery { at_ms: None, brief: args.brief, timeline: args.timeline };
            return print_pod(client.get(&with_query(&path, &query)?).await?, json);
        }
        None => None,
    };
    let job = target.map(|target| target.job);
    if let Some(target) = target.filter(|target| target.task.is_some()) {
        ensure!(
            args.at.is_none(),
            "--at takes a whole job, since waits are kept for a job and not for each task; `allot history --job {target}` has this task's past"
        );
        let task: JobView = client.get(&format!("jobs/{target}")).await?;
        if !waits_with_its_job(&task) {
            return print_task(client, target, task, json).await;
        }
        if !json {
            print::line(format!("Task {target} waits its turn in its array."))?;
        }
    }
    let at_ms = match (args.at, job) {
        (None, _) => None,
        (Some(When::At(time)), _) => Some(time),
        (Some(When::AfterSubmission(after)), Some(id)) => {
            let job: JobView = client.get(&format!("jobs/{id}")).await?;
            Some(job.submitted.millis().saturating_add(after))
        }
        (Some(When::AfterSubmission(_)), None) => {
            bail!("a time with + counts from a job's submission, so it needs a job")
        }
    };
    let query = WhyQuery { at_ms, brief: args.brief, timeline: args.timeline };
    if let Some(id) = job {
        let why: WhyView = client.get(&with_query(&format!("jobs/{id}/why"), &query)?).await?;
        return if json { print::json(&why) } else { print_job(&why, at_ms.is_some()) };
    }
    let kind = if args.queue.is_some() { "queues" } else { "nodes" };
    let name = args.queue.or(args.node).unwrap_or_default();
    let path = format!("{kind}/{}/why", utf8_percent_encode(&name, NON_ALPHANUMERIC));
    let why: PlaceWhy = client.get(&with_query(&path, &query)?).await?;
    if json {
        return print::json(&why);
    }
    let heading = at_ms.map(|_| format!("At {}:", print::moment(why.at)));
    heading.into_iter().chain(why.notes).try_for_each(print::line)
}

fn waits_with_its_job(task: &JobView) -> bool {
    task.reason.as_ref().is_some_and(|reason| reason.code != Code::Held)
}

/// For a task that runs, has ended or is held. The time waited stays its job's.
async fn print_task(client: &mut Client, target: Target, task: JobView, json: bool) -> Result<()> {
    let JobView { name, state, running, pending, reason, cause, .. } = task;
    if json {
        let path = with_query(
            &format!("jobs/{}/why", target.job),
            &WhyQuery { brief: true, ..WhyQuery::default() },
        )?;
        let job: WhyView = client.get(&path).await?;
        return print::json(&WhyView {
            state,
            running,
            pending,
            reason,
            cause,
            also: Vec::new(),
            ..job
        });
    }
    let task = format!("Task {target} ({name})");
    print::line(match (reason, running, cause) {
        (Some(_), ..) => format!("{task} waits on held, until `allot release`."),
        (None, 1.., _) => format!("{task} is running."),
        (None, _, Some(cause)) => format!("{task} has finished as {state}: {cause}."),
        (None, _, None) => format!("{task} has {state}."),
    })
}

fn print_pod(why: PodWhy, json: bool) -> Result<()> {
    if json {
        // Scripts find these where they do for a job.
        let mut answer = serde_json::to_value(&why)?;
        for key in ["waited", "remedies"] {
            answer[key] = answer["job"].get(key).cloned().unwrap_or(serde_json::json!([]));
        }
        return print::json(&answer);
    }
    let of_job = why.job.as_ref().and_then(|job| Some((job.id, &job.reason.as_ref()?.message)));
    print::line(match (&why.reason, of_job) {
        (Some(own), Some((job, message))) if own.message == *message => {
            format!("Pod {} is in job {job}.", why.pod)
        }
        (Some(reason), _) => {
            format!("Pod {} waits on {}: {}.", why.pod, reason.code, reason.message)
        }
        (None, _) => format!("Pod {} does not wait: {}.", why.pod, why.message),
    })?;
    why.job.map_or(Ok(()), |job| print_job(&job, false))
}

fn print_job(why: &WhyView, in_the_past: bool) -> Result<()> {
    let mut lines = Vec::from_iter(in_the_past.then(|| format!("At {}:", print::moment(why.at))));
    let job = format!("Job {} ({})", why.id, why.name);
    lines.push(match (&why.reason, why.running, &why.cause) {
        (Some(reason), 0, _) => {
            format!("{job} waits on {}: {}.", reason.code.as_str(), reason.message)
        }
        (Some(reason), running, _) => format!(
            "{job} has {running} running and {} waiting on {}: {}.",
            why.pending,
            reason.code.as_str(),
            reason.message
        ),
        (None, 1.., _) => format!("{job} is running, and none of its tasks waits."),
        (None, _, Some(cause)) => format!("{job} has finished as {}: {cause}.", why.state),
        (None, _, None) => format!("{job} has {}.", why.state),
    });
    lines.extend(
        why.also.iter().map(|also| format!("Also {}: {}.", also.code.as_str(), also.message)),
    );
    lines.extend(why.notes.iter().cloned());
    lines.extend(why.ahead.as_ref().map(|ahead| ahead.message.clone()));
    lines.extend(match (why.waited.is_empty(), why.reason.is_some()) {
        (true, true) => None,
        (true, false) => Some("It did not have to wait.".into()),
        (false, true) => Some(format!("It has waited {}.", print::waited(&why.waited))),
        (false, false) => Some(format!("It waited {}.", print::waited(&why.waited))),
    });
    lines.extend(why.timeline.iter().flatten().map(|stretch| {
        let length = Elapsed(stretch.to.millis() - stretch.from.millis());
        format!("  {}  {length} on {}", print::moment(stretch.from), stretch.code.as_str())
    }));
    lines.extend(why.estimate.as_ref().map(|estimate| estimate.message.clone()));
    lines.extend(match why.remedies.len() {
        0 => None,
        1 => Some("To start it now:".into()),
        _ => Some("To start it now, do any one of these:".into()),
    });
    lines.extend(why.remedies.iter().map(|remedy| match &remedy.command {
        Some(command) => format!("  - {}: {command}", remedy.message),
        None => format!("  - {}", remedy.message),
    }));
    lines.into_iter().try_for_each(print::line)
}
