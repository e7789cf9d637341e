//! The wording of holds, updates and drains.

use super::Words;
use allot_formats::units::Elapsed;
use allot_scheduler::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt::{Display, from_fn};

pub fn target(job: JobId, task: Option<Task>) -> impl Display {
    super::Target::of(job, task).noun()
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct DrainView {
    pub node: Name,
    /// Null for the whole node.
    pub gpu: Option<u32>,
    /// When it begins, while it is only planned.
    pub planned: Option<jiff::Timestamp>,
    pub reason: String,
    pub by: Name,
    pub message: String,
}

impl DrainView {
    pub fn new(drain: &Drain, words: Words) -> Self {
        Self {
            node: words.names.node(drain.node).into(),
            gpu: drain.gpu,
            planned: drain.planned.map(super::timestamp),
            reason: drain.reason.clone(),
            by: drain.by.clone(),
            message: words.drain(drain).to_string(),
        }
    }
}

pub fn signal_name(signal: i32) -> String {
    signal_hook::low_level::signal_name(signal)
        .map_or_else(|| format!("signal {signal}"), Into::into)
}

fn or_none(value: Option<impl Display>) -> String {
    value.map_or_else(|| "none".into(), |value| value.to_string())
}

impl<'a> Words<'a> {
    /// "n1", "gpu 3 of n1".
    pub fn device(self, node: NodeId, gpu: Option<u32>) -> impl Display {
        from_fn(move |f| {
            gpu.map_or(Ok(()), |gpu| write!(f, "gpu {gpu} of "))?;
            f.write_str(self.names.node(node))
        })
    }

    pub fn drain(self, drain: &'a Drain) -> impl Display {
        from_fn(move |f| {
            write!(f, "{} ", self.device(drain.node, drain.gpu))?;
            match drain.planned {
                Some(time) => write!(f, "is to be drained at {}", self.time(time))?,
                None => f.write_str("is drained")?,
            }
            write!(f, " by {} ({})", drain.by, drain.reason)
        })
    }

    /// Each thing that differs, as "time limit from 1h to 2h".
    pub fn changes(self, from: &JobSpec, to: &JobSpec) -> Vec<String> {
        let queue = |spec: &JobSpec| self.names.queue(spec.queue).to_owned();
        let mut all = vec![("queue".to_owned(), queue(from), queue(to))];
        for (old, new) in from.groups.iter().zip(&to.groups) {
            let whose =
                if to.groups.len() > 1 { format!("{} group's ", new.kind) } else { String::new() };
            let settings = |group: &Group| {
                [
                    ("request", self.request(&group.request).to_string()),
                    ("time limit", or_none(group.time_limit.map(Elapsed))),
                    ("array limit", or_none(group.max_running)),
                ]
            };
            let pairs = settings(old).into_iter().zip(settings(new));
            all.extend(pairs.map(|((what, old), (_, new))| (format!("{whose}{what}"), old, new)));
        }
        all.retain(|(_, old, new)| old != new);
        all.into_iter().map(|(what, old, new)| format!("{what} from {old} to {new}")).collect()
    }

    pub fn obstacle(self, obstacle: &'a Obstacle) -> impl Display {
        from_fn(move |f| match obstacle {
            Obstacle::Finished => f.write_str("it has finished"),
            Obstacle::Cancelled => f.write_str("it has been cancelled"),
            Obstacle::NoSuchGroup => f.write_str("it has no such group"),
            Obstacle::Running(tasks) => write!(
                f,
                "it has {} running, and a request or a queue can change only while none does",
                super::counted(*tasks, "task")
            ),
            Obstacle::AlreadyRan(ran) => write!(
                f,
                "a task has run for {} already, and a time limit counts from its start",
                Elapsed(*ran)
            ),
            Obstacle::PlannedDrain(time) => {
                write!(f, "it would run into the drain that is planned for {}", self.time(*time))
            }
            Obstacle::Mapped(queue) => write!(f, "a mapping sends it to {queue}"),
            Obstacle::JobLimit(queue) => {
                write!(f, "it has started, and {queue} is running as many jobs as it may")
            }
            Obstacle::TaskNotWaiting => f.write_str("only a task that waits can be held"),
            Obstacle::JobHeld => f.write_str("its whole job is held; release the job"),
        })
    }
}
