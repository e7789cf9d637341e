//! How the command line names jobs and tasks.

use super::client::Client;
use crate::api::wire::JobsQuery;
use crate::view::{JobView, Target, TaskName};

use anyhow::{Context, Result, ensure};
use std::str::FromStr;

#[derive(Clone, Copy)]
pub enum Selector {
    Id(Target),
    /// The user's latest job.
    Last(Option<TaskName>),
    /// The user's live jobs.
    All,
}

#[derive(clap::Args)]
pub struct Selection {
    /// Ids, tasks (7.3), `last` (your latest job) or `all` (your live jobs)
    #[arg(required = true, value_name = "JOB")]
    pub jobs: Vec<Selector>,
}

impl FromStr for Selector {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let selector = match (text.trim(), text.trim().strip_prefix("last.")) {
            ("last", _) => Some(Self::Last(None)),
            ("all", _) => Some(Self::All),
            (_, Some(task)) => task.parse().ok().map(|task| Self::Last(Some(task))),
            (id, None) => id.parse().ok().map(Self::Id),
        };
        selector.ok_or("expected a job's id, one of its tasks such as 7.3, `last` or `all`")
    }
}

impl Client {
    pub async fn select(&mut self, selectors: &[Selector]) -> Result<Vec<Target>> {
        let mut targets = Vec::new();
        for selector in selectors {
            let (state, most, task) = match *selector {
                Selector::Id(target) => {
                    targets.push(target);
                    continue;
                }
                Selector::Last(task) => (None, 1, task),
                Selector::All => (Some("live".into()), usize::MAX, None),
            };
            let query =
                JobsQuery { user: Some(self.get("whoami").await?), state, ..JobsQuery::default() };
            let (jobs, _) = self.jobs::<JobView>(query, most).await?;
            ensure!(most > 1 || !jobs.is_empty(), "you have no job yet");
            if jobs.is_empty() {
                super::print::message("you have no live job");
            }
            targets.extend(jobs.iter().filter_map(|job| job.id).map(|job| Target { job, task }));
        }
        Ok(targets)
    }

    pub async fn select_one(&mut self, selector: Selector) -> Result<Target> {
        ensure!(!matches!(selector, Selector::All), "this command takes one job, not `all`");
        self.select(&[selector]).await?.pop().context("there is no such job")
    }
}
