//! Requests about jobs.

use super::Engine;
use crate::clock::now;
use crate::cluster::Ticket;
use crate::journal::Private;
use allot_scheduler::{JobId, Refusal, Scheduler, Submission};
use anyhow::Result;
use std::collections::{BTreeSet, HashMap};
use tokio::sync::oneshot;

/// This machine will not grow, so a job that it could never run is refused.
pub fn admit(
    scheduler: &mut Scheduler,
    submission: Submission,
    outcomes: &HashMap<JobId, bool>,
) -> Result<JobId, Refusal> {
    scheduler
        .vet(&submission)
        .inspect_err(|refusal| scheduler.reject(now(), &submission, refusal.clone()))?;
    scheduler.submit(now(), submission, |job| outcomes.get(&job).copied())
}

impl Engine {
    /// Whether each job that it comes after succeeded, for those that have finished.
    pub fn outcomes(&self, submission: &Submission) -> Result<HashMap<JobId, bool>> {
        let awaited = submission.terms().awaits.iter().map(|awaited| awaited.job);
        let jobs: BTreeSet<_> = submission.after.iter().copied().chain(awaited).collect();
        let finished = jobs.into_iter().filter(|&job| self.scheduler.spec(job).is_none());
        let outcome = |job| Some(self.journal.succeeded(job).transpose()?.map(|it| (job, it)));
        finished.filter_map(outcome).collect()
    }

    pub fn submit(
        &mut self,
        submission: Submission,
        private: Private,
    ) -> Result<Result<JobId, Refusal>> {
        self.journal.require_room()?;
        self.check_allowance(private.uid)?;
        let outcomes = self.outcomes(&submission)?;
        let outcome = admit(&mut self.scheduler, submission, &outcomes);
        if let Ok(job) = outcome {
            self.charge(job, self.scheduler.now(), &private);
        }
        if let (Ok(job), Some(number)) = (&outcome, private.client) {
            self.expect_client(*job, Ticket { uid: private.uid, number });
        }
        self.decide(Some(private));
        Ok(outcome)
    }

    /// Resolves once the job is no longer live and that is durable.
    pub fn watch(&mut self, job: JobId) -> oneshot::Receiver<()> {
        let (watcher, finished) = oneshot::channel();
        if self.scheduler.spec(job).is_some() {
            let watchers = self.watchers.entry(job).or_default();
            watchers.retain(|watcher| !watcher.is_closed());
            watchers.push(watcher);
        } else {
            self.after_sync.push(Box::new(move || watcher.send(()).unwrap_or_default()));
        }
        finished
    }
}
