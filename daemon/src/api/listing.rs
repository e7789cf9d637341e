//! Goes through the jobs, live and finished, newest first.

use crate::journal::{JobFilter, Listed, Reader};
use crate::view::Words;
use allot_scheduler::{JobStatus, Scheduler};
use anyhow::Result;

/// Jobs are fetched from the journal this many at a time.
const BATCH: u32 = 500;

pub fn is_within(path: &str, above: &str) -> bool {
    path.strip_prefix(above).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Calls `visit` with each job that passes the filter, until it returns false. The filter's limit
/// says only how many are likely to be wanted.
pub fn each_job(
    scheduler: &Scheduler,
    reader: &Reader,
    mut filter: JobFilter,
    mut visit: impl FnMut(&JobStatus, Words) -> Result<bool>,
) -> Result<()> {
    let words = Words::live(scheduler);
    // The journal may have moved on since the scheduler was copied.
    let before = filter.before.unwrap_or(u64::MAX).min(scheduler.last_job() + 1);
    (filter.before, filter.limit) = (Some(before), filter.limit.clamp(16, BATCH));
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
        if rows.len() < filter.limit as usize {
            return Ok(());
        }
        filter.limit = BATCH;
    }
}
