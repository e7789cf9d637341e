//! Tasks that run and that the journal does not know, as after a restore. Their room would be given
//! out twice and their jobs' ids again, so they end before anything is decided.

use super::task_of;
use allot_runner::{Adopted, Client, Report};
use allot_scheduler::TaskId;
use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::time::Duration;

const GRACE: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_secs(60);

/// Moves them, and whatever else ends meanwhile, to `found.ended`.
pub async fn end(runner: &mut Client, found: &mut Adopted, known: &BTreeSet<TaskId>) -> Result<()> {
    let is_stray = |task: &allot_runner::Running| !known.contains(&task_of(task.run));
    for stray in found.running.iter().filter(|task| is_stray(task)) {
        let (job, pid) = (stray.run.job, stray.main.pid);
        tracing::warn!("ending process {pid} of job {job}, a task that the journal does not know");
        runner.stop(stray.run, GRACE);
    }
    let mut reports = Vec::new();
    while found.running.iter().any(is_stray) {
        let heard = tokio::time::timeout(PATIENCE, runner.reports(&mut reports)).await;
        heard.context("a task that the journal does not know cannot be ended")??;
        for report in reports.drain(..) {
            if let Report::Ended(run, exit, usage) = report {
                found.running.retain(|task| task.run != run);
                found.ended.push((run, exit, usage));
            }
        }
    }
    Ok(())
}
