//! Tables that set a run beside another, and beside what was recorded.

use super::compare::{Affected, Comparison, Standing};
use super::subject::RecordedWaits;
use crate::cli::print;
use crate::cli::report::{duration, lost, or_dash, percent, slowdown, wait_cells};
use crate::view::report::{FiguresView, ReportView};
use anyhow::Result;
use std::collections::{BTreeMap, HashSet};

/// Without `--users`, so many are shown: those whose mean wait changes most.
const USER_ROWS: usize = 6;

/// A run's name and its report.
pub type Column<'a> = (&'a str, &'a ReportView);

fn row(subject: String, run: &str, figures: &FiguresView) -> Vec<String> {
    let start = [subject, run.into(), figures.jobs.started.to_string()];
    let end = [slowdown(figures), percent(figures.utilisation), lost(figures)];
    start.into_iter().chain(wait_cells(figures.wait_seconds)).chain(end).collect()
}

/// The figures of each user in each run that has any.
fn users<'a>(runs: &[Column<'a>], all: bool) -> Vec<(&'a str, Vec<(&'a str, &'a FiguresView)>)> {
    let mut users = BTreeMap::<_, Vec<_>>::new();
    for &(run, report) in runs {
        for user in &report.users {
            users.entry(user.name.as_str()).or_default().push((run, &user.figures));
        }
    }
    let change = |runs: &[(&str, &FiguresView)]| {
        let mean = |at: usize| Some(runs.get(at)?.1.wait_seconds?.mean);
        (mean(0).unwrap_or(0.0) - mean(1).unwrap_or(0.0)).abs()
    };
    let mut users: Vec<_> =
        users.into_iter().filter(|(_, runs)| all || change(runs) > 0.0).collect();
    users.sort_by(|(_, a), (_, b)| change(b).total_cmp(&change(a)));
    users.truncate(if all { usize::MAX } else { USER_ROWS });
    users
}

pub fn waits(runs: &[Column], recorded: &[RecordedWaits], all_users: bool) -> Result<()> {
    let mut by_path = BTreeMap::<_, Vec<_>>::new();
    for (run, report) in runs {
        for queue in &report.queues {
            by_path.entry(&queue.path).or_default().push(row(String::new(), run, &queue.figures));
        }
    }
    for waits in recorded {
        let start = [String::new(), "recorded".into(), waits.jobs.to_string()];
        let row = start.into_iter().chain(wait_cells(Some(waits.wait_seconds)));
        by_path.entry(&waits.path).or_default().push(row.chain(["-"; 3].map(Into::into)).collect());
    }
    let mut seen = HashSet::new();
    let paths = runs.iter().flat_map(|(_, report)| &report.queues).map(|queue| &queue.path);
    let mut groups: Vec<(String, Vec<_>)> = paths
        .filter(|&path| seen.insert(path))
        .filter_map(|path| Some((print::short_queue(path).into(), by_path.remove(path)?)))
        .collect();
    // With one queue, the root's figures are the same.
    if groups.len() == 2 {
        groups.remove(0);
    }
    for (user, runs) in if runs.len() > 1 { users(runs, all_users) } else { Vec::new() } {
        let rows = runs.iter().map(|(run, figures)| row(String::new(), run, figures));
        groups.push((format!("user {user}"), rows.collect()));
    }
    let rows = groups.into_iter().flat_map(|(name, mut rows)| {
        rows[0][0] = name;
        rows
    });
    print::raw("\n")?;
    print::table(
        &[
            "QUEUE",
            "RUN",
            "STARTED",
            "MEDIAN WAIT",
            "P95",
            "WORST",
            "SLOWDOWN",
            "UTILISATION",
            "LOST",
        ],
        rows,
    )
}

fn job_row(job: &Affected) -> Vec<String> {
    let Affected { before, after, .. } = job;
    let wait = |standing: &Standing| match standing.wait_seconds {
        Some(seconds) => duration(seconds),
        None if standing.id.is_none() => "rejected".into(),
        None => "not started".into(),
    };
    let change = match job.change_seconds {
        Some(seconds) if seconds < 0.0 => format!("{} earlier", duration(-seconds)),
        Some(seconds) => format!("{} later", duration(seconds)),
        None => format!("{} -> {}", before.state, after.state),
    };
    let queue = if before.id.is_some() { &before.queue } else { &after.queue };
    vec![
        or_dash(before.id.map(|id| id.to_string())),
        job.name.to_string(),
        job.user.to_string(),
        print::short_queue(queue).into(),
        format!("{} -> {}", wait(before), wait(after)),
        change,
    ]
}

pub fn jobs(comparison: &Comparison, name: &str) -> Result<()> {
    let Comparison { earlier, later, unchanged, gain_most, lose_most, .. } = comparison;
    print::raw("\n")?;
    print::line(format!(
        "Jobs under {name}: {earlier} earlier, {later} later, {unchanged} unchanged."
    ))?;
    for (title, jobs) in [("GAIN MOST", gain_most), ("LOSE MOST", lose_most)] {
        if !jobs.is_empty() {
            print::raw("\n")?;
            let header = ["ID", title, "USER", "QUEUE", "WAIT", "FINISHES"];
            print::table(&header, jobs.iter().map(job_row))?;
        }
    }
    Ok(())
}
