//! Looks a job up among the live ones, and then in the journal.

use super::error::{Error, Reply};
use crate::engine::Engine;
use crate::view::{JobView, Target, Words};
use allot_scheduler::{JobId, JobStatus, Name, Task};

/// A job that is live, or finished and still retained.
pub struct Found {
    pub status: JobStatus,
    /// For a finished job, the names that its resources had.
    resources: Option<Vec<Name>>,
}

pub fn find(engine: &Engine, job: JobId) -> Reply<Found> {
    if let Some(status) = engine.scheduler.job(job) {
        return Ok(Found { status, resources: None });
    }
    let finished = engine.journal.finished(job)?;
    let finished = finished.ok_or_else(|| Error::no_job(job, engine.scheduler.last_job()))?;
    Ok(Found { status: finished.status, resources: Some(finished.resources) })
}

pub fn find_target(engine: &Engine, target: Target) -> Reply<(Found, Option<Task>)> {
    let found = find(engine, target.job)?;
    let task = target.resolve(&found.status.spec).map_err(Error::refused)?;
    Ok((found, task))
}

impl Found {
    pub fn words<'a>(&'a self, engine: &'a Engine) -> Words<'a> {
        let words = Words::live(&engine.scheduler);
        self.resources.as_ref().map_or(words, |resources| words.with_resources(resources))
    }

    pub fn view(&self, engine: &Engine) -> JobView {
        JobView::new(&self.status, self.words(engine))
    }

    /// The job with all that `show` gives, or one task of it.
    pub fn describe(&self, engine: &Engine, task: Option<Task>) -> JobView {
        match task {
            Some(task) => self.view(engine).narrowed(&self.status, task, self.words(engine)),
            None => self.view(engine).with_unsuccessful(&self.status),
        }
    }
}
