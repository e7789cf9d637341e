//! `reload`, and what it would do.

use super::admin::warn;
use super::client::Client;
use super::print;
use crate::api::wire::PreviewRequest;
use crate::serve::{Draft, Preview, ReloadOutcome};
use crate::view::effects::{Bounds, EffectsView, JobName, MovedQueue};
use crate::view::{Amounts, counted};
use allot_formats::config::Config;
use anyhow::Result;
use hyper::Method;
use std::path::PathBuf;

/// `--json` has more.
const ROWS: usize = 20;

#[derive(clap::Args)]
pub struct ReloadArgs {
    /// Say which guarantees would move, what would start and what be preempted, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// With --dry-run, a file to try in place of the daemon's own
    #[arg(requires = "dry_run")]
    draft: Option<PathBuf>,
}

pub async fn reload(client: &mut Client, args: ReloadArgs, json: bool) -> Result<()> {
    if !args.dry_run {
        let outcome: ReloadOutcome = client.send(Method::POST, "reload", &()).await?;
        return if json {
            print::json(&outcome)
        } else {
            changes(&outcome, "Reloaded, with these changes:")
        };
    }
    let read = |file: PathBuf| {
        Config::read_text(&file).map(|text| Draft { name: file.display().to_string(), text })
    };
    let request = PreviewRequest { draft: args.draft.map(read).transpose()? };
    let preview: Preview = client.send(Method::POST, "reload/dry-run", &request).await?;
    if json {
        return print::json(&preview);
    }
    changes(&preview.outcome, "A reload would change:")?;
    if preview.outcome.changes.is_empty() { Ok(()) } else { effects(&preview.effects) }
}

fn changes(outcome: &ReloadOutcome, heading: &str) -> Result<()> {
    warn(&outcome.warnings);
    print::line(if outcome.changes.is_empty() {
        "No changes: the file is already in force."
    } else {
        heading
    })?;
    outcome.changes.iter().try_for_each(|change| print::line(format!("  {change}")))
}

fn amounts(amounts: &Amounts) -> String {
    Some(print::amounts(amounts)).filter(|text| !text.is_empty()).unwrap_or("nothing".into())
}

/// A row for its capacity and one for its max, where they move.
fn queue_rows(queue: &MovedQueue) -> impl Iterator<Item = Vec<String>> {
    type Pick = fn(&Bounds) -> &Amounts;
    let bounds: [(_, Pick); 2] = [("capacity", |it| &it.capacity), ("max", |it| &it.max)];
    let stays = queue.before.is_some() && queue.after.is_some();
    bounds.into_iter().take(if stays { 2 } else { 1 }).filter_map(|(what, of)| {
        let [before, after] = [&queue.before, &queue.after].map(|bounds| bounds.as_ref().map(of));
        (before != after).then(|| {
            vec![
                print::short_queue(&queue.path).into(),
                what.into(),
                before.map_or("(new)".into(), amounts),
                after.map_or("(removed)".into(), amounts),
                amounts(&queue.used),
            ]
        })
    })
}

fn job_row<const N: usize>(job: &JobName, rest: [String; N]) -> Vec<String> {
    let queue = print::short_queue(&job.queue);
    [&job.job.to_string(), &*job.name, &job.user, queue]
        .map(String::from)
        .into_iter()
        .chain(rest)
        .collect()
}

/// `count` is how many rows there would be in all.
fn section(
    heading: &str,
    header: &[&str],
    rows: impl Iterator<Item = Vec<String>>,
    count: u64,
) -> Result<()> {
    print::raw("\n")?;
    print::line(heading)?;
    print::table(header, rows.take(ROWS))?;
    match count.saturating_sub(ROWS as u64) {
        0 => Ok(()),
        more => print::line(format!("and {more} more")),
    }
}

fn effects(effects: &EffectsView) -> Result<()> {
    let mut spared = Vec::new();
    let queues: Vec<_> = effects.queues.iter().flat_map(queue_rows).collect();
    match queues.len() as u64 {
        0 => spared.push("No guarantee would move."),
        count => {
            let header = ["QUEUE", "BOUND", "NOW", "THEN", "IN USE"];
            section("These guarantees and limits would move:", &header, queues.into_iter(), count)?;
        }
    }
    if effects.starts.is_empty() {
        spared.push("No task would start.");
    } else {
        let (tasks, jobs) =
            (counted(effects.tasks_started, "task"), counted(effects.jobs_started, "job"));
        let rows = effects.starts.iter().map(|start| {
            job_row(
                &start.job,
                [start.at_once, start.after_preemption].map(|count| count.to_string()),
            )
        });
        let header = ["ID", "NAME", "USER", "QUEUE", "AT ONCE", "AFTER PREEMPTION"];
        section(&format!("{tasks} of {jobs} would start:"), &header, rows, effects.jobs_started)?;
    }
    if effects.preempted.is_empty() {
        spared.push("No task would be preempted.");
    } else {
        let rows = effects.preempted.iter().map(|victim| {
            let ran = super::report::duration(victim.ran_seconds.as_f64().unwrap_or_default());
            job_row(&victim.job, [victim.task.to_string(), ran, victim.for_job.to_string()])
        });
        let heading = format!("{} would be preempted:", counted(effects.tasks_preempted, "task"));
        let header = ["ID", "NAME", "USER", "QUEUE", "TASK", "HAS RUN", "FOR JOB"];
        section(&heading, &header, rows, effects.tasks_preempted)?;
    }
    if !effects.stranded.is_empty() {
        let rows = effects.stranded.iter().map(|it| job_row(&it.job, [it.reason.message.clone()]));
        let heading =
            format!("{} could no longer start at all:", counted(effects.jobs_stranded, "job"));
        section(&heading, &["ID", "NAME", "USER", "QUEUE", "REASON"], rows, effects.jobs_stranded)?;
    }
    if spared.is_empty() { Ok(()) } else { print::raw(format!("\n{}\n", spared.join(" "))) }
}
