//! One pod, and how far it has come.

use super::Adapter;
use super::interests::Interest;
use crate::facts::{Asks, Pod};
use allot_formats::config::UserFrom;
use allot_scheduler::{Identity, JobId, Name, TaskId};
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

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Unsent,
    Volumes,
    Binding,
    Bound,
    Evicting,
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
