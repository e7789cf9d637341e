//! The clients that jobs are attached to. Such a job starts only with its client's input or
//! terminal, and is abandoned when that client is gone.

use allot_runner::Attachment;
use allot_scheduler::JobId;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::oneshot;

/// For a client to come back after a restart of the daemon.
const PATIENCE: Duration = Duration::from_secs(10);

/// A client names itself to both sockets, in either order, and again to the next daemon.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ticket {
    pub uid: u32,
    pub number: u32,
}

struct Link {
    attachment: Arc<Attachment>,
    started: Option<oneshot::Sender<()>>,
}

struct Job {
    ticket: Ticket,
    has_started: bool,
}

#[derive(Default)]
pub struct Clients {
    links: HashMap<Ticket, Link>,
    jobs: HashMap<JobId, Job>,
    /// When a job is abandoned if it has no client by then, earliest first.
    checks: VecDeque<(Instant, JobId)>,
}

impl Clients {
    pub fn expect(&mut self, job: JobId, ticket: Ticket) {
        self.jobs.insert(job, Job { ticket, has_started: false });
        if !self.links.contains_key(&ticket) {
            self.checks.push_back((Instant::now() + PATIENCE, job));
        }
    }

    pub fn arrive(&mut self, ticket: Ticket, attachment: Attachment, started: oneshot::Sender<()>) {
        self.links.insert(ticket, Link { attachment: attachment.into(), started: Some(started) });
        let running = self.jobs.iter().find(|(_, job)| job.ticket == ticket && job.has_started);
        if let Some((&job, _)) = running {
            self.start(job);
        }
    }

    pub fn leave(&mut self, ticket: Ticket) {
        self.links.remove(&ticket);
        for (&job, _) in self.jobs.iter().filter(|(_, job)| job.ticket == ticket) {
            self.checks.push_front((Instant::now(), job));
        }
    }

    pub fn is_awaited(&self, job: JobId) -> bool {
        self.jobs.get(&job).is_some_and(|job| !self.links.contains_key(&job.ticket))
    }

    /// Tells the job's client, if it has one, and gives that client's files.
    pub fn start(&mut self, job: JobId) -> Option<Arc<Attachment>> {
        let job = self.jobs.get_mut(&job)?;
        job.has_started = true;
        let link = self.links.get_mut(&job.ticket)?;
        link.started.take().map(|started| started.send(()));
        Some(link.attachment.clone())
    }

    pub fn forget(&mut self, job: JobId) {
        self.jobs.remove(&job).map(|job| self.links.remove(&job.ticket));
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.checks.front().map(|&(at, _)| at)
    }

    pub fn next_abandoned(&mut self) -> Option<JobId> {
        while let Some((_, job)) = self.checks.pop_front_if(|(at, _)| *at <= Instant::now()) {
            if self.is_awaited(job) {
                return Some(job);
            }
        }
        None
    }
}
