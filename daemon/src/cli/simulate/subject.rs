//! What is simulated, and one run of it.

use super::progress::Progress;
use super::setup::Setup;
use crate::journal::Saver;
use crate::state_dir::StateDir;
use crate::view::Moment;
use crate::view::report::{ReportView, SpreadView};
use allot_formats::workload::Workload;
use allot_scheduler::{Event, Millis, Name, Scheduler, Time};
use allot_simulator::accounts::{Ledger, QueueStatement, Spread, Statement};
use allot_simulator::history::{Recording, Trial};
use allot_simulator::{Brief, Simulation, simulate};
use anyhow::{Context, Result, ensure};
use std::collections::{BTreeMap, HashMap};
use std::iter::successors;
use std::path::PathBuf;

pub enum Subject {
    Workload(PathBuf, Workload),
    /// With the accounts of what really happened.
    History(Box<(Recording, Statement)>),
}

pub struct Run {
    pub name: Option<String>,
    pub simulation: Simulation,
    pub report: ReportView,
    /// Tasks that ran, of which the history has no whole run.
    pub guessed: u64,
}

/// The waits of a queue's jobs where they were recorded.
#[derive(serde::Serialize)]
pub struct RecordedWaits {
    pub path: Name,
    pub jobs: u64,
    pub wait_seconds: SpreadView,
}

pub fn virtual_moment(time: Time) -> Moment {
    Moment::Virtual(time as f64 / 1000.0)
}

impl Subject {
    /// What is left out, by cause.
    pub fn skipped(&self) -> BTreeMap<String, u64> {
        match self {
            Self::Workload(_, workload) => {
                workload.skipped.iter().map(|(cause, &rows)| (cause.to_string(), rows)).collect()
            }
            Self::History(history) => {
                let rejected = Some(history.0.rejected).filter(|&count| count > 0);
                rejected.map(|count| ("refused when submitted".into(), count)).into_iter().collect()
            }
        }
    }

    /// Refuses a configuration that cannot be run, before any time is spent on another.
    pub fn check(&self, setup: &Setup) -> Result<()> {
        match self {
            Self::Workload(path, workload) => {
                let own = setup.nodes();
                let nodes = if workload.nodes.is_empty() { &own } else { &workload.nodes };
                ensure!(
                    !nodes.is_empty(),
                    "{}: nodes: give some here, or give `resources` in the configuration",
                    path.display()
                );
                let offered = nodes.iter().flat_map(|node| &node.resources);
                setup.check_resources(offered.map(|(name, _)| name.as_str()))
            }
            Self::History(history) => {
                setup.check_resources(history.1.names.resources.iter().map(Name::as_str))
            }
        }
    }

    pub fn run(&self, setup: &Setup, until: Option<Millis>, save: Option<StateDir>) -> Result<Run> {
        let start = match self {
            Self::Workload(..) => None,
            Self::History(history) => Some(&history.0.start),
        };
        let mut saver = Ok(save.map(|folder| Saver::create(folder, start)).transpose()?);
        let mut progress = Progress::new(setup.name.as_deref(), self.jobs());
        let mut ledger = None;
        let observe = |state: &Scheduler, events: &[(Time, Event)]| {
            let ledger = ledger.get_or_insert_with(|| Ledger::open(start.unwrap_or(state)));
            ledger.record(state, events.iter().map(|(_, event)| event));
            progress.note(state);
            if let Ok(Some(open)) = &mut saver
                && let Err(error) = open.record(state, events)
            {
                saver = Err(error);
            }
        };
        let policy = setup.config.policy.clone();
        let (simulation, guessed) = match self {
            Self::Workload(_, workload) => {
                let nodes =
                    if workload.nodes.is_empty() { setup.nodes() } else { workload.nodes.clone() };
                (simulate(policy, nodes, &workload.jobs, &workload.drains, until, observe)?, 0)
            }
            Self::History(history) => {
                let trial = Trial {
                    policy: setup.name.is_some().then_some(policy),
                    resources: setup.config.resources.clone(),
                    nodes: setup.config.simulated.as_ref().map(|cluster| cluster.specs()),
                };
                let until = until.map(|length| history.0.start.now() + length);
                history.0.replay(&trial, until, observe)?
            }
        };
        let finish =
            |saver: Option<Saver>| saver.map_or(Ok(()), |it| it.finish(&simulation.scheduler));
        saver.and_then(finish).context("cannot save the run")?;
        let ledger = ledger.unwrap_or_else(|| Ledger::open(&simulation.scheduler));
        let report = ReportView::new(&ledger.close(&simulation.scheduler, "root"), virtual_moment);
        Ok(Run { name: setup.name.clone(), simulation, report, guessed })
    }

    /// The highest id that a job will have, at most.
    fn jobs(&self) -> u64 {
        match self {
            Self::Workload(_, workload) => workload.jobs.len() as u64,
            Self::History(history) => {
                history.0.start.last_job() + history.1.queues[0].figures.jobs.submitted
            }
        }
    }

    /// For a trace, of the jobs that started in this run, by the queues that they had in it.
    pub fn recorded_waits(&self, run: &Run) -> Vec<RecordedWaits> {
        let entry = |path: &str, jobs, wait: Option<Spread>| {
            Some(RecordedWaits {
                path: path.into(),
                jobs,
                wait_seconds: SpreadView::of_millis(wait?),
            })
        };
        let workload = match self {
            Self::Workload(_, workload) => workload,
            Self::History(history) => {
                let Statement { names, queues, .. } = &history.1;
                let of = |queue: &QueueStatement| {
                    entry(names.queue(queue.id), queue.figures.jobs.started, queue.figures.wait)
                };
                return queues.iter().filter_map(of).collect();
            }
        };
        let names = run.simulation.scheduler.names();
        let mut waits = HashMap::<&str, Vec<f64>>::new();
        let mut by_leaf = BTreeMap::<_, Vec<_>>::new();
        for (position, brief) in run.simulation.jobs.briefs().enumerate() {
            if let Some(Brief { queue, started: Some(_), .. }) = brief
                && let Some(wait) = workload.jobs.recorded_wait(position)
            {
                by_leaf.entry(queue).or_default().push(wait as f64);
            }
        }
        for (leaf, values) in by_leaf {
            let paths = successors(Some(names.queue(leaf)), |path| Some(path.rsplit_once('.')?.0));
            paths.for_each(|path| waits.entry(path).or_default().extend(&values));
        }
        let of = |path: &str| {
            let mut values = waits.remove(path)?;
            entry(path, values.len() as u64, Spread::of(&mut values))
        };
        run.report.queues.iter().map(|queue| queue.path.as_str()).filter_map(of).collect()
    }
}
