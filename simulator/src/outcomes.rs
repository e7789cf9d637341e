//! What became of each job of a run. There may be millions, so their statuses are kept encoded, in a
//! tenth of the space.

use allot_scheduler::{JobId, JobState, JobStatus, QueueId, Refusal, Scheduler, Submission, Time};

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome<'a> {
    Accepted(Box<JobStatus>),
    Rejected(&'a Rejection),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rejection {
    pub submission: Submission,
    pub at: Time,
    pub refusal: Refusal,
}

/// The part of a status that can be read without decoding it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Brief {
    pub queue: QueueId,
    pub state: JobState,
    pub started: Option<Time>,
    pub finished: Option<Time>,
}

enum Entry {
    Live(JobId),
    /// With where its status begins.
    Stored(Brief, usize),
    Rejected(Box<Rejection>),
}

/// In the order of submission.
#[derive(Default)]
pub struct Outcomes {
    entries: Vec<Entry>,
    statuses: Vec<u8>,
}

impl Outcomes {
    pub(crate) fn push(&mut self, submitted: Result<JobId, Box<Rejection>>) {
        self.entries.push(submitted.map_or_else(Entry::Rejected, Entry::Live));
    }

    pub(crate) fn store(&mut self, position: usize, status: &JobStatus) {
        let JobStatus { state, started, finished, .. } = *status;
        let brief = Brief { queue: status.spec.queue, state, started, finished };
        self.entries[position] = Entry::Stored(brief, self.statuses.len());
        self.statuses = postcard::to_extend(status, std::mem::take(&mut self.statuses))
            .expect("a status can be encoded");
    }

    /// Stores the jobs that are still live, as they stand.
    pub(crate) fn close(&mut self, scheduler: &Scheduler) {
        for position in 0..self.entries.len() {
            if let Entry::Live(job) = self.entries[position]
                && let Some(status) = scheduler.job(job)
            {
                self.store(position, &status);
            }
        }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// `None` for a job that was rejected.
    pub fn brief(&self, position: usize) -> Option<Brief> {
        match self.entries.get(position)? {
            Entry::Stored(brief, _) => Some(*brief),
            Entry::Live(_) | Entry::Rejected(_) => None,
        }
    }

    pub fn briefs(&self) -> impl Iterator<Item = Option<Brief>> {
        (0..self.len()).map(|position| self.brief(position))
    }

    pub fn rejections(&self) -> impl Iterator<Item = &Rejection> {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::Rejected(rejection) => Some(&**rejection),
            _ => None,
        })
    }

    pub fn get(&self, position: usize) -> Option<Outcome<'_>> {
        match self.entries.get(position)? {
            Entry::Live(_) => None,
            Entry::Stored(_, at) => {
                postcard::from_bytes(&self.statuses[*at..]).ok().map(Outcome::Accepted)
            }
            Entry::Rejected(rejection) => Some(Outcome::Rejected(rejection)),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Outcome<'_>> {
        (0..self.len()).filter_map(|position| self.get(position))
    }
}
