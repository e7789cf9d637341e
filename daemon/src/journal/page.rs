//! How events are stored. Each commit adds a small row. Once enough have gathered they are replaced
//! by one compressed row, a page, which lists the keys of its events. That list is the index by job,
//! and costs a commit nothing.

use super::{Seq, blob};
use allot_scheduler::{Event, JobId, Release, Resources, StopCause, Time};
use anyhow::Result;

const PAGE_EVENTS: u64 = 4096;
const PAGE_BYTES: usize = 1 << 20;

pub struct Recorded {
    pub seq: Seq,
    pub time: Time,
    pub event: Event,
}

/// What events can be looked up by.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(u64);

impl Key {
    pub fn job(job: JobId) -> Self {
        Self(job.0 << 1)
    }

    /// For the verdicts on a request, which name no job. Requests may share a key.
    pub fn request(request: &Resources) -> Self {
        let mix = |mixed: u64, (at, amount): (allot_scheduler::Resource, u64)| {
            mixed.wrapping_mul(31).wrapping_add(amount << at.0)
        };
        Self((request.present().fold(0, mix) % 1_000_003) << 1 | 1)
    }
}

/// The job that an event is about, and another that it bears on.
pub fn jobs_of(event: &Event) -> [Option<JobId>; 2] {
    match event {
        Event::TaskStarted(start) => [Some(start.task.job), None],
        Event::TaskEnded(end) => [Some(end.task.job), None],
        Event::TaskStopping { task, cause: StopCause::Preempted(reclaim), .. } => {
            [Some(task.job), Some(reclaim.for_job)]
        }
        Event::TaskStopping { task, .. }
        | Event::StopRefused { task, .. }
        | Event::TaskWarned { task, .. }
        | Event::TaskEntered { task, .. } => [Some(task.job), None],
        Event::JobFinished(status) => [Some(status.id), None],
        Event::Reserved { job, ahead_of: other, .. }
        | Event::GaveWay { job, to: other, .. }
        | Event::Unreserved {
            job,
            cause: Release::GaveWay(other) | Release::Outranked(other),
            ..
        } => [Some(*job), Some(*other)],
        Event::JobSubmitted { job, .. }
        | Event::PriorityChanged { job, .. }
        | Event::JobCancelled { job, .. }
        | Event::BackoffEnded { job, .. }
        | Event::JobUpdated { job, .. }
        | Event::JobHeld { job, .. }
        | Event::GroupResized { job, .. }
        | Event::ShieldLifted { job, .. }
        | Event::JobReleased { job, .. }
        | Event::DependencyMet { job, .. }
        | Event::TaskCancelled { job, .. }
        | Event::Unreserved { job, .. }
        | Event::Promised { job, .. }
        | Event::PromiseBroken { job, .. } => [Some(*job), None],
        Event::Configured(_)
        | Event::NodesChanged { .. }
        | Event::ResourcesNamed { .. }
        | Event::ClockStepped { .. }
        | Event::QueueCreated { .. }
        | Event::QueueRemoved { .. }
        | Event::JobRejected { .. }
        | Event::Drained(_)
        | Event::DrainNeared { .. }
        | Event::DrainBegan { .. }
        | Event::Resumed { .. }
        | Event::Waiting { .. } => [None, None],
    }
}

/// Events that are not yet in a page.
#[derive(Default)]
pub struct OpenPage {
    pub first_seq: Seq,
    pub count: u64,
    pub last_time: Time,
    /// The names of the resources, which may differ from page to page.
    pub resources: String,
    pub data: Vec<u8>,
    /// How many of the events, and of their bytes, are in small rows.
    pub written: (u64, usize),
    keys: Vec<Key>,
}

impl OpenPage {
    pub fn new(first_seq: Seq, resources: String) -> Self {
        Self { first_seq, resources, ..Self::default() }
    }

    pub fn last_seq(&self) -> Seq {
        self.first_seq + self.count - 1
    }

    pub fn is_full(&self) -> bool {
        self.count >= PAGE_EVENTS || self.data.len() >= PAGE_BYTES
    }

    pub fn push(&mut self, time: Time, event: &Event) {
        self.data = postcard::to_extend(&(time, event), std::mem::take(&mut self.data))
            .expect("events can be encoded");
        (self.count, self.last_time) = (self.count + 1, time);
        self.keys.extend(jobs_of(event).into_iter().flatten().map(Key::job));
        if let Event::Waiting { check, .. } = event {
            self.keys.push(Key::request(&check.demand.request));
        }
    }

    /// Its keys, as the steps between them in rising order, and its compressed events.
    pub fn seal(&mut self) -> Result<(Vec<u8>, Vec<u8>)> {
        self.keys.sort_unstable();
        self.keys.dedup();
        let steps: Vec<_> = self
            .keys
            .iter()
            .scan(0, |last, key| Some(key.0 - std::mem::replace(last, key.0)))
            .collect();
        Ok((blob::encode(&steps)?, blob::compress(&self.data)))
    }
}

pub fn has_any(stored_keys: &[u8], wanted: &[Key]) -> Result<bool> {
    let steps: Vec<u64> = blob::decode(stored_keys)?;
    let mut keys = steps.into_iter().scan(0u64, |key, step| {
        *key = key.wrapping_add(step);
        Some(Key(*key))
    });
    Ok(keys.any(|key| wanted.contains(&key)))
}

pub fn decode(first_seq: Seq, mut data: &[u8], into: &mut Vec<Recorded>) -> Result<()> {
    for seq in first_seq.. {
        if data.is_empty() {
            break;
        }
        let ((time, event), rest) = postcard::take_from_bytes(data)?;
        into.push(Recorded { seq, time, event });
        data = rest;
    }
    Ok(())
}
