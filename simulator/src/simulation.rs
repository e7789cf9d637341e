//! Feeds a workload to the scheduler, one input at a time.

use crate::cluster::Cluster;
use crate::{Outcomes, Rejection};
use allot_formats::workload::{Action, Job, Jobs, Maintenance};
use allot_scheduler::{
    Drain, Event, JobId, JobState, Millis, NodeId, NodeSpec, Policy, Scheduler, Submission, Time,
    TooManyResources,
};
use std::collections::BTreeSet;
use std::sync::Arc;

pub struct Simulation {
    pub scheduler: Scheduler,
    /// In the workload's order, without the jobs that have yet to be submitted.
    pub jobs: Outcomes,
}

/// Runs a workload to its end, or up to and including the time `until`. `observe` is called after
/// each input, with the events that it led to.
///
/// At one instant, tasks end first, all together. Then comes what has fallen due, then each
/// drain and its end, then each submission, and last each change to a job.
pub fn simulate(
    policy: Arc<Policy>,
    nodes: Vec<NodeSpec>,
    jobs: &Jobs,
    drains: &[Maintenance],
    until: Option<Millis>,
    mut observe: impl FnMut(&Scheduler, &[(Time, Event)]),
) -> Result<Simulation, TooManyResources> {
    let mut driver = Driver {
        scheduler: Scheduler::new(),
        cluster: Cluster::default(),
        jobs,
        drains,
        outcomes: Outcomes::default(),
        ids: Vec::new(),
        positions: Vec::new(),
        changes: BTreeSet::new(),
        events: Vec::new(),
    };
    for (position, drain) in drains.iter().enumerate() {
        driver.changes.insert((drain.at, Input::Drain(position)));
        driver.changes.extend(drain.until.map(|time| (time, Input::Resume(position))));
    }
    driver.scheduler.configure(0, policy);
    driver.scheduler.update_nodes(0, nodes, &[])?;
    loop {
        driver.place();
        observe(&driver.scheduler, &driver.events);
        driver.act_on_events();
        let next = match until {
            Some(until) => driver.next_input().filter(|&(time, _)| time <= until),
            None => driver.next_input().filter(|_| driver.has_work()),
        };
        let Some((now, input)) = next else { break };
        driver.give(now, input);
    }
    let Driver { mut scheduler, mut outcomes, .. } = driver;
    scheduler.advance(until.unwrap_or(0));
    outcomes.close(&scheduler);
    Ok(Simulation { scheduler, jobs: outcomes })
}

/// In the order that they take at one instant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Input {
    TaskEnds,
    Tick,
    Drain(usize),
    Resume(usize),
    Submission,
    Change(JobId, Change),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    /// The position among the job's changes.
    Listed(usize),
    Cancel,
}

struct Driver<'a> {
    scheduler: Scheduler,
    cluster: Cluster,
    jobs: &'a Jobs,
    drains: &'a [Maintenance],
    outcomes: Outcomes,
    /// For each job submitted so far.
    ids: Vec<JobId>,
    /// Where each accepted job stands in the workload.
    positions: Vec<usize>,
    changes: BTreeSet<(Time, Input)>,
    events: Vec<(Time, Event)>,
}

/// No job has this id.
pub(crate) const REJECTED: JobId = JobId(0);
const ADMINISTRATOR: &str = "the workload";

/// With the ids that the jobs which its terms await have been given here.
pub(crate) fn renumbered(mut submission: Submission, id_of: impl Fn(JobId) -> JobId) -> Submission {
    for terms in submission.terms.iter_mut().filter(|terms| !terms.awaits.is_empty()) {
        Arc::make_mut(terms).awaits.iter_mut().for_each(|awaited| awaited.job = id_of(awaited.job));
    }
    submission
}

fn position_of(positions: &[usize], job: JobId) -> Option<usize> {
    positions.get((job.0 as usize).checked_sub(1)?).copied()
}

impl Driver<'_> {
    fn has_work(&self) -> bool {
        self.scheduler.live_jobs() > 0 || self.ids.len() < self.jobs.len()
    }

    fn next_input(&self) -> Option<(Time, Input)> {
        let inputs = [
            self.cluster.next_end().map(|time| (time, Input::TaskEnds)),
            self.scheduler.next_deadline().map(|time| (time, Input::Tick)),
            self.jobs.time(self.ids.len()).map(|time| (time, Input::Submission)),
            self.changes.first().copied(),
        ];
        inputs.into_iter().flatten().min()
    }

    fn give(&mut self, now: Time, input: Input) {
        if !matches!(input, Input::TaskEnds | Input::Tick | Input::Submission) {
            self.changes.remove(&(now, input));
        }
        match input {
            Input::TaskEnds => {
                let ends: Vec<_> = std::iter::from_fn(|| self.cluster.ended(now)).collect();
                self.scheduler.tasks_ended(now, &ends);
            }
            Input::Tick => self.scheduler.tick(now),
            Input::Submission => self.submit(now),
            Input::Drain(position) => {
                let Maintenance { node, gpu, from: planned, .. } = self.drains[position];
                let (node, reason, by) =
                    (NodeId(node as u32), "maintenance".into(), ADMINISTRATOR.into());
                self.scheduler.drain(now, Drain { node, gpu, planned, reason, by, holder: None });
            }
            Input::Resume(position) => {
                let Maintenance { node, gpu, .. } = self.drains[position];
                self.scheduler.resume(now, NodeId(node as u32), gpu, ADMINISTRATOR);
            }
            Input::Change(id, change) => self.change(now, id, change),
        }
    }

    /// What is refused changes nothing, as it would for the job's user.
    fn change(&mut self, now: Time, id: JobId, change: Change) {
        let job = self.jobs.job(self.positions[id.0 as usize - 1]);
        let (scheduler, who) = (&mut self.scheduler, &job.submission.who);
        let Change::Listed(at) = change else {
            scheduler.cancel(now, id, &who.user);
            return;
        };
        match &job.changes[at].action {
            Action::Priority(priority) => {
                scheduler.set_priority(now, id, *priority, &who.user);
            }
            Action::Hold(task) => drop(scheduler.hold(now, id, *task, &who.user)),
            Action::Release(task) => drop(scheduler.release(now, id, *task, &who.user)),
            Action::Cancel(task) => drop(scheduler.cancel_task(now, id, *task, &who.user)),
            Action::Update(update) => drop(scheduler.update(now, id, update, who)),
        }
    }

    fn submit(&mut self, now: Time) {
        let position = self.ids.len();
        let Job { submission, after, cancel_at, changes, .. } =
            self.jobs.job(position).into_owned();
        let id_at = |before: usize| *self.ids.get(before).unwrap_or(&REJECTED);
        let with_ids = |mut submission: Submission| {
            submission.after = after.iter().copied().map(id_at).collect();
            renumbered(submission, |job| id_at(job.0 as usize))
        };
        let succeeded = |id| {
            let brief = self.outcomes.brief(position_of(&self.positions, id)?)?;
            Some(brief.state == JobState::Succeeded)
        };
        let submitted =
            self.scheduler.submit(now, with_ids(submission), succeeded).map_err(|refusal| {
                let submission = with_ids(self.jobs.job(position).into_owned().submission);
                Box::new(Rejection { submission, at: now, refusal })
            });
        if let Ok(id) = submitted {
            self.positions.push(position);
            let listed =
                changes.iter().enumerate().map(|(at, change)| (change.at, Change::Listed(at)));
            for (time, change) in listed.chain(cancel_at.map(|time| (time, Change::Cancel))) {
                self.changes.insert((time, Input::Change(id, change)));
            }
        }
        self.ids.push(*submitted.as_ref().unwrap_or(&REJECTED));
        self.outcomes.push(submitted);
    }

    /// Starts all that may start.
    fn place(&mut self) {
        while self.scheduler.next_placement().is_some() {}
        self.events.extend(self.scheduler.drain_events());
    }

    fn act_on_events(&mut self) {
        let position = |job: JobId| self.positions[job.0 as usize - 1];
        let run = |job, group: u16| self.jobs.run(position(job), group);
        for (now, event) in self.events.drain(..) {
            match event {
                Event::TaskStarted(start) => {
                    self.cluster.start(now, start.task, &run(start.task.job, start.task.group));
                }
                Event::TaskStopping { task, cause, grace, .. } => {
                    self.cluster.stop(now, task, &run(task.job, task.group), &cause, grace);
                }
                Event::JobFinished(status) => {
                    self.outcomes.store(position(status.id), &status);
                }
                _ => {}
            }
        }
    }
}
