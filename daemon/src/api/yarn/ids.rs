//! YARN's names for jobs and tasks.

use crate::api::error::{Error, Reply};
use crate::state_dir::StateDir;
use allot_scheduler::{JobId, TaskId, Time};

#[derive(Clone, Copy)]
pub struct Cluster {
    /// When the state folder was first used. Jobs outlive a restart, so their names must too.
    pub id: Time,
    pub started: Time,
}

impl Cluster {
    pub fn of(state_dir: &StateDir) -> Self {
        let (path, started) = (state_dir.path().join("cluster-id"), crate::clock::now());
        let stored = std::fs::read_to_string(&path).ok().and_then(|id| id.trim().parse().ok());
        if stored.is_none()
            && let Err(error) = std::fs::write(&path, format!("{started}\n"))
        {
            tracing::warn!("cannot write {}: {error}", path.display());
        }
        Self { id: stored.unwrap_or(started), started }
    }

    pub fn app(self, job: JobId) -> String {
        format!("application_{}_{:04}", self.id, job.0)
    }

    /// A job has one attempt, however often its tasks are tried.
    pub fn attempt(self, job: JobId) -> String {
        format!("appattempt_{}_{:04}_000001", self.id, job.0)
    }

    pub fn container(self, task: TaskId) -> String {
        let number = (u64::from(task.group) << 32 | u64::from(task.index)) + 1;
        format!("container_{}_{:04}_01_{number:06}", self.id, task.job.0)
    }

    /// `None` for an application of another cluster.
    pub fn job(self, app: &str) -> Reply<Option<JobId>> {
        let parse = || -> Option<(Time, u64)> {
            let (cluster, job) = app.strip_prefix("application_")?.split_once('_')?;
            cluster.parse().ok().zip(job.parse().ok())
        };
        let (cluster, job) =
            parse().ok_or_else(|| Error::malformed(format!("Invalid ApplicationId: {app}")))?;
        Ok((cluster == self.id).then_some(JobId(job)))
    }
}
