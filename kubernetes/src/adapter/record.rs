//! One pod, and how far it has come.

use super::Adapter;
use super::interests::Interest;
use crate::facts::{Asks, Pod};
use allot_formats::config::UserFrom;
use allot_scheduler::{Identity, JobId, JobSpec, Name, Submission, TaskId};
use std::collections::hash_map::Entry;
use std::rc::Rc;

pub type PodId = usize;

pub struct Record {
    pub pod: Box<Pod>,
    pub stage: Stage,
    /// The job that it is in, or last was.
    pub job: Option<JobId>,
    /// Its place in any line.
    pub turn: u64,
    /// The node whose room it takes.
    pub site: Option<Name>,
    /// Those that it has itself, and those that pick it.
    pub interests: Vec<Rc<Interest>>,
    pub picked_by: Vec<Rc<Interest>>,
    pub gone: bool,
    /// It has come to name another queue.
    pub requeued: bool,
    /// A condition has been sent for this version of it.
    pub explained: bool,
}

#[derive(Clone)]
pub enum Stage {
    /// It is no task: not ours, finished, or about to be looked at.
    Idle,
    Parked(Rc<Obstacle>),
    Waiting {
        job: JobId,
        group: u16,
    },
    Placed {
        task: TaskId,
        step: Step,
    },
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Step {
    Unsent,
    Volumes,
    /// In a gang: its bind is being tried as a dry run, and that has passed.
    Rehearsing,
    Rehearsed,
    Binding,
    Bound,
    /// The same for its eviction.
    Asking,
    Evictable,
    Evicting,
}

impl Step {
    pub fn is_bound(self) -> bool {
        self >= Self::Bound
    }
}

/// What the pods of one job have in common. A gang is a job apart from the pods that are in none.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct JobKey {
    pub name: Name,
    pub user: Name,
    pub is_gang: bool,
}

impl JobKey {
    pub fn of(job: &Submission) -> Self {
        Self {
            name: job.name.clone(),
            user: job.who.user.clone(),
            is_gang: job.terms().gang.is_some(),
        }
    }
}

/// Why a pod is not given to the scheduler.
#[derive(PartialEq)]
pub struct Obstacle {
    pub code: &'static str,
    pub message: String,
    /// It may go with no change to the pod, its volumes or the configuration.
    pub passing: bool,
}

impl Obstacle {
    pub const GATED: &str = "gated";
    pub const UNSUPPORTED: &str = "unsupported";
    pub const VOLUME: &str = "volume";
    pub const GANG: &str = "gang";
    pub const REFUSED: &str = "refused";
    pub const TOO_LARGE: &str = "too_large";
    pub const CANCELLED: &str = "cancelled";

    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), passing: false }
    }

    pub fn passing(code: &'static str, message: impl Into<String>) -> Self {
        Self { passing: true, ..Self::new(code, message) }
    }

    pub fn cancelled(job: JobId) -> Self {
        Self::new(Self::CANCELLED, format!("it was cancelled in job {job}; delete the pod"))
    }

    pub fn is_final(&self) -> bool {
        self.code == Self::CANCELLED
    }
}

impl Record {
    pub fn new(pod: Box<Pod>, turn: u64) -> Self {
        Self {
            pod,
            stage: Stage::Idle,
            job: None,
            turn,
            site: None,
            interests: Vec::new(),
            picked_by: Vec::new(),
            gone: false,
            requeued: false,
            explained: false,
        }
    }

    pub fn holds_room(&self) -> bool {
        !self.gone && self.pod.ended.is_none()
    }

    /// Whether it will never need a node again.
    pub fn is_over(&self) -> bool {
        !self.holds_room() || self.pod.terminating
    }

    /// Whether it is ours and has yet to be given a node.
    pub fn is_unplaced(&self) -> bool {
        matches!(self.stage, Stage::Waiting { .. } | Stage::Parked(_))
    }
}

impl Adapter {
    /// The only way that a pod enters or leaves a line, the parked pods or a task.
    pub(super) fn set_stage(&mut self, id: PodId, stage: Stage) {
        let record = &mut self.pods[id];
        match std::mem::replace(&mut record.stage, stage) {
            Stage::Idle => {}
            Stage::Parked(_) => drop(self.parked.remove(&record.turn)),
            Stage::Placed { task, .. } => drop(self.tasks.remove(&task)),
            Stage::Waiting { job, group } => {
                let line = self.lines.entry((job, group)).or_default();
                line.remove(&record.turn);
                if line.is_empty() {
                    self.lines.remove(&(job, group));
                }
                self.touched.insert((job, group));
            }
        }
        match record.stage {
            Stage::Idle => {}
            Stage::Parked(_) => drop(self.parked.insert(record.turn, id)),
            Stage::Placed { task, .. } => {
                record.job = Some(task.job);
                self.tasks.insert(task, id);
            }
            Stage::Waiting { job, group } => {
                record.job = Some(job);
                self.lines.entry((job, group)).or_default().insert(record.turn, id);
            }
        }
    }

    pub(super) fn note_job(&mut self, key: JobKey, job: JobId) {
        self.jobs.entry(key.clone()).or_insert_with(|| Vec::with_capacity(1)).push(job);
        self.job_keys.insert(job, key);
    }

    pub(super) fn forget_job(&mut self, job: JobId) {
        let Some(key) = self.job_keys.remove(&job) else { return };
        if let Entry::Occupied(mut jobs) = self.jobs.entry(key) {
            jobs.get_mut().retain(|&other| other != job);
            if jobs.get().is_empty() {
                jobs.remove();
            }
        }
    }

    pub(super) fn next_turn(&mut self) -> u64 {
        self.turns += 1;
        self.turns
    }

    pub(super) fn line_length(&self, job: JobId, group: u16) -> u32 {
        self.lines.get(&(job, group)).map_or(0, |line| line.len() as u32)
    }

    /// A pod's one group is its namespace.
    pub(super) fn identity(&self, pod: &Pod, asks: &Asks) -> Identity {
        let namespace = &pod.id.namespace;
        let user = match (self.settings.user, &asks.user) {
            (UserFrom::Namespace, _) => namespace.clone(),
            (UserFrom::Annotation, Some(user)) => user.clone(),
            _ => [namespace, ":", &asks.service_account].into_iter().collect(),
        };
        Identity { user, groups: vec![namespace.clone()] }
    }
}

/// The user of a job of pods, with their one group, which begins the job's name.
pub fn user_of(job: &JobSpec) -> Identity {
    let namespace = job.name.split('/').next().map(Name::from);
    Identity { user: job.user.clone(), groups: namespace.into_iter().collect() }
}
