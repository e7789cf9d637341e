//! Goes through the jobs, live and finished, newest first.

use crate::journal::{JobFilter, Listed, Reader};
use crate::view::Words;
use allot_scheduler::{JobId, JobStatus, Scheduler};
use anyhow::Result;

/// Jobs are fetched from the journal this many at a time.
const BATCH: u32 = 500;

pub fn is_within(path: &str, above: &str) -> bool {
    path.strip_prefix(above).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Calls `visit` with each job that passes the filter, whose limit is ignored, until it returns false.
pub fn each_job(
    scheduler: &Scheduler,
    reader: &Reader,
    mut filter: JobFilter,
    mut visit: impl FnMut(&JobStatus, Words) -> Result<bool>,
) -> Result<()> {
    let words = Words::live(scheduler);
    // The journal may have moved on since the scheduler was copied.
    let before = filter.before.unwrap_or(u64::MAX).min(scheduler.last_job() + 1);
    if filter.finished == Some(false) {
        let passes = |&job: &JobId| {
            scheduler.spec(job).is_some_and(|spec| {
                let queue = words.names.queue(spec.queue);
                job.0 < before
                    && filter.user.as_deref().is_none_or(|user| spec.user == user)
                    && filter.queue.as_deref().is_none_or(|above| is_within(queue, above))
            })
        };
        let live = scheduler.job_ids().into_iter().rev().filter(passes);
        for status in live.filter_map(|job| scheduler.job(job)) {
            if !visit(&status, words)? {
                break;
            }
        }
        return Ok(());
    }
    (filter.before, filter.limit) = (Some(before), BATCH);
    loop {
        let rows = reader.list(&filter)?;
        for row in &rows {
            let (job, goes_on) = match row {
                Listed::Live(job) => {
                    (*job, scheduler.job(*job).map_or(Ok(true), |status| visit(&status, words))?)
                }
                Listed::Finished(job) => {
                    (job.status.id, visit(&job.status, words.with_resources(&job.resources))?)
                }
            };
            if !goes_on {
                return Ok(());
            }
            filter.before = Some(job.0);
        }
        if rows.len() < BATCH as usize {
            return Ok(());
        }
    }
}
