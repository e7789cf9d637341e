//! A cluster that runs nothing. A task takes as long as its command says, in real time.
//!
//! It keeps no record of its own: a task's start is in the journal, and its end follows from that.

mod command;

use super::{Cluster, Report};
use crate::clock::now;
use crate::journal::Stored;
use allot_formats::config::Config;
use allot_runner::Enforcement;
use allot_scheduler::{Exit, JobId, Millis, Resources, RunningTask, TaskId, Time};
use anyhow::{Context, Result};
use command::Outcome;
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::pin::Pin;
use std::time::Duration;

/// Requests wait while the engine takes a batch of ends and fills their room.
const ENDS_PER_TURN: usize = 256;
const SIGTERM: i32 = 15;
const LONGEST_SLEEP: Millis = 3_600_000;

#[derive(Default)]
pub struct SimulatedCluster {
    default_duration: Millis,
    /// For each group.
    outcomes: HashMap<JobId, Vec<Outcome>>,
    /// When the tasks started that the last daemon left running.
    resumed: HashMap<TaskId, Time>,
    /// With each task's status.
    ends: BTreeMap<Time, VecDeque<(TaskId, u8)>>,
    planned: usize,
    /// Tasks in `ends` that have been stopped.
    stopped: HashSet<TaskId>,
    ready: Vec<Report>,
}

impl SimulatedCluster {
    pub fn new(config: &Config, running: impl Iterator<Item = RunningTask>) -> Self {
        let resumed = running.map(|running| (running.task, running.started)).collect();
        let mut cluster = Self { resumed, ..Self::default() };
        cluster.reconfigure(config);
        cluster
    }

    fn outcome(&mut self, task: TaskId, job: &dyn Fn() -> Result<Stored>) -> Result<Outcome> {
        let groups = match self.outcomes.entry(task.job) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let read = |words: &Vec<_>| command::outcome(words, self.default_duration);
                new.insert(job()?.private.commands.iter().map(read).collect())
            }
        };
        groups.get(usize::from(task.group)).copied().context("the job has no command")
    }

    fn take_due(&mut self, into: &mut Vec<Report>) {
        let (time, mut room) = (now(), ENDS_PER_TURN);
        while let Some(mut due) = self.ends.first_entry().filter(|at| room > 0 && *at.key() <= time)
        {
            let taken = room.min(due.get().len());
            (room, self.planned) = (room - taken, self.planned - taken);
            for (task, status) in due.get_mut().drain(..taken) {
                if self.stopped.is_empty() || !self.stopped.remove(&task) {
                    into.push(Report::Ended(task, Exit::Code(status.into()), Default::default()));
                }
            }
            if due.get().is_empty() {
                due.remove();
            }
        }
    }

    /// They might otherwise stay for years.
    fn drop_stopped(&mut self) {
        let stopped = std::mem::take(&mut self.stopped);
        self.ends.retain(|_, tasks| {
            tasks.retain(|(task, _)| !stopped.contains(task));
            !tasks.is_empty()
        });
        self.planned = self.ends.values().map(VecDeque::len).sum();
    }
}

impl Cluster for SimulatedCluster {
    fn start(&mut self, task: TaskId, _: &Resources, job: &dyn Fn() -> Result<Stored>) {
        let resumed = if self.resumed.is_empty() { None } else { self.resumed.remove(&task) };
        match self.outcome(task, job) {
            Ok(Outcome { duration, status }) => {
                let end = resumed.unwrap_or_else(now).saturating_add(duration);
                self.ends.entry(end).or_default().push_back((task, status));
                self.planned += 1;
                if resumed.is_none() {
                    self.ready.push(Report::Accepted(Duration::ZERO));
                }
            }
            Err(error) => {
                self.ready.push(Report::Ended(
                    task,
                    Exit::Refused(format!("{error:#}").into()),
                    Default::default(),
                ));
            }
        }
    }

    fn stop(&mut self, task: TaskId, _: Millis) {
        self.ready.push(Report::Ended(task, Exit::Signal(SIGTERM), Default::default()));
        self.stopped.insert(task);
        if self.stopped.len() > self.planned / 2 {
            self.drop_stopped();
        }
    }

    fn signal(&mut self, _: TaskId, _: i32) {}

    fn acknowledge(&mut self, _: &[TaskId]) {}

    fn forget(&mut self, job: JobId) {
        self.outcomes.remove(&job);
    }

    fn flush(&mut self) {}

    fn reports<'a>(
        &'a mut self,
        into: &'a mut Vec<Report>,
    ) -> Pin<Box<dyn Future<Output = ()> + 'a>> {
        Box::pin(async move {
            // Ends may be due without a pause, and the runtime must still get its turns.
            tokio::task::coop::consume_budget().await;
            into.append(&mut self.ready);
            self.take_due(into);
            while into.is_empty() {
                let Some((next, _)) = self.ends.first_key_value() else {
                    return std::future::pending().await;
                };
                let left = next.saturating_sub(now()).min(LONGEST_SLEEP);
                tokio::time::sleep(Duration::from_millis(left)).await;
                self.take_due(into);
            }
        })
    }

    fn reconfigure(&mut self, config: &Config) {
        self.default_duration = config.simulated.as_ref().map_or(0, |cluster| cluster.duration);
    }

    fn enforcement(&self) -> Enforcement {
        Enforcement::none("it is simulated, and runs nothing")
    }
}
