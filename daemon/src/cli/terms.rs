//! The flags of `submit` and `run` that set a job's terms.

use super::client::Client;
use super::selector::Selector;
use crate::api::terms::NewTerms;
use crate::view::Target;
use allot_formats::units::{exact_warning, parse_duration, parse_warning};
use allot_scheduler::{Group, JobId, Millis, Submission, Warning};
use anyhow::Result;
use std::num::NonZeroU32;

#[derive(clap::Args)]
pub struct TermsArgs {
    /// Start once this job, or this task (7.3), has succeeded; may be repeated
    #[arg(long, value_name = "JOB", value_delimiter = ',')]
    after: Vec<Selector>,
    /// Start once this job or task has ended, in whatever way; may be repeated
    #[arg(long, value_name = "JOB", value_delimiter = ',')]
    after_any: Vec<Selector>,
    /// End a task for good if it is preempted or the machine goes down
    #[arg(long)]
    no_requeue: bool,
    /// Wait for room within the queue's capacity, and never be preempted
    #[arg(long)]
    no_borrow: bool,
    /// Start all tasks together or not at all; with --gang=N, at least N of them
    #[arg(long, value_name = "N", require_equals = true)]
    gang: Option<Option<NonZeroU32>>,
    /// From SIGTERM to SIGKILL whenever a task is stopped, up to the queue's max_grace
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    grace: Option<Millis>,
    /// Send this signal so long before the time limit, such as USR1@5m
    #[arg(long, value_name = "SIGNAL@TIME", value_parser = parse_warning)]
    signal: Option<Warning>,
}

impl TermsArgs {
    /// The jobs that must succeed first, and the rest. The flags add to a job file's, or override them.
    /// `tasks` is how many the job may run at once.
    pub async fn over(
        self,
        file: &Submission,
        tasks: u32,
        client: &mut Client,
    ) -> Result<(Vec<JobId>, NewTerms)> {
        let (base, after) = (file.terms(), client.select(&self.after).await?);
        let (jobs, after_tasks): (Vec<Target>, _) =
            after.into_iter().partition(|target| target.task.is_none());
        let mut after_any = client.select(&self.after_any).await?;
        after_any.extend(base.awaits.iter().map(|awaited| Target::from(awaited.job)));
        let in_file: u32 = file.groups.iter().map(Group::most_at_once).sum();
        let gang = match self.gang {
            Some(minimum) => Some(minimum.map_or(tasks, NonZeroU32::get)),
            None => {
                base.gang.map(|gang| if gang.minimum == in_file { tasks } else { gang.minimum })
            }
        };
        let terms = NewTerms {
            gang,
            no_requeue: self.no_requeue || base.no_requeue,
            no_borrow: self.no_borrow || base.no_borrow,
            grace_ms: self.grace.or(base.grace),
            signal: self.signal.or(base.warning).map(exact_warning),
            after_tasks,
            after_any,
        };
        Ok((
            file.after.iter().copied().chain(jobs.iter().map(|target| target.job)).collect(),
            terms,
        ))
    }
}
