//! Gives a recording's inputs to a scheduler.

use super::Instant;
use super::growth::{Growth, Numbering};
use super::inputs::{Input, amounts};
use super::recorder::{Recording, Tick};
use crate::cluster::any_attempt;
use crate::simulation::{REJECTED, renumbered};
use crate::{Outcomes, Rejection, Simulation};
use allot_scheduler::*;
use foldhash::HashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

/// A timer that is due waits for its recorded ring, if that came no later than this.
const MOST_LATE: Millis = 500;

/// What to try in place of what was in force.
#[derive(Default)]
pub struct Trial {
    /// For the whole period. Without one, the recorded reloads are followed.
    pub policy: Option<Arc<Policy>>,
    /// They replace those of the node, where the history has only one.
    pub resources: Amounts,
    /// In place of all the recorded ones.
    pub nodes: Option<Vec<NodeSpec>>,
}

struct Driver<'a> {
    recording: &'a Recording,
    trial: &'a Trial,
    scheduler: Scheduler,
    inputs: &'a [(Instant, Input)],
    ticks: &'a [Tick],
    ends: BTreeMap<(Instant, TaskId), Exit>,
    end_times: HashMap<TaskId, Instant>,
    /// How many attempts of each task that was queued again have run to their own end.
    whole_runs: HashMap<TaskId, usize>,
    /// By recorded id. The ids differ once a job has been rejected.
    ids: HashMap<JobId, JobId>,
    /// By the id here: the recorded one, and the place among the outcomes. A job that only
    /// continues another has none, so that two runs' outcomes pair up.
    origins: HashMap<JobId, (JobId, Option<usize>)>,
    numbering: Numbering,
    outcomes: Outcomes,
    guesses: u64,
}

impl Recording {
    /// Runs to the end of the period, or up to `until`. `observe` is as for [`crate::simulate`].
    /// Also returns how many tasks ran whose length the history does not give.
    pub fn replay(
        &self,
        trial: &Trial,
        until: Option<Time>,
        mut observe: impl FnMut(&Scheduler, &[(Time, Event)]),
    ) -> Result<(Simulation, u64), TooManyResources> {
        let until = until.unwrap_or(Time::MAX).min(self.until);
        let mut driver = Driver::new(self, trial)?;
        let mut events = Vec::new();
        loop {
            while driver.scheduler.next_placement().is_some() {}
            events.clear();
            events.extend(driver.scheduler.drain_events());
            events.iter().for_each(|(now, event)| driver.act_on(*now, event));
            observe(&driver.scheduler, &events);
            let Some(first) = driver.next_input().filter(|next| next.time <= until) else { break };
            driver.give(first)?;
            while let Some(next) = driver
                .next_input()
                .filter(|next| next.shares_turn_with(first) && next.time <= until)
            {
                driver.give(next)?;
            }
        }
        let Driver { mut scheduler, mut outcomes, guesses, .. } = driver;
        scheduler.advance(until);
        outcomes.close(&scheduler);
        Ok((Simulation { scheduler, jobs: outcomes }, guesses))
    }
}

/// The journal does not say which groups a user was in, and these jobs were all let in once.
fn open_to_all(policy: &Policy) -> Arc<Policy> {
    fn open(queue: &Arc<QueuePolicy>) -> Arc<QueuePolicy> {
        let template = queue.template.as_ref().map(open);
        Arc::new(QueuePolicy { submit: None, template, ..QueuePolicy::clone(queue) })
    }
    Arc::new(Policy { queues: policy.queues.iter().map(open).collect(), ..policy.clone() })
}

impl<'a> Driver<'a> {
    fn new(recording: &'a Recording, trial: &'a Trial) -> Result<Self, TooManyResources> {
        let start = &recording.start;
        let mut driver = Self {
            recording,
            trial,
            scheduler: start.clone(),
            inputs: &recording.inputs,
            ticks: &recording.ticks,
            ends: BTreeMap::new(),
            end_times: HashMap::default(),
            whole_runs: HashMap::default(),
            ids: HashMap::default(),
            origins: HashMap::default(),
            numbering: Numbering::default(),
            outcomes: Outcomes::default(),
            guesses: 0,
        };
        for job in start.job_ids() {
            driver.enter(job, Ok(job));
            for RunningTask { task, started, stopping, .. } in start.running_tasks(job) {
                match stopping {
                    true => driver.end_at(task, recording.attempts.recorded_end(task)),
                    false => driver.start(task, started),
                }
            }
        }
        if let Some(nodes) = &trial.nodes {
            let names = start.nodes().into_iter().map(|node| start.names().node(node.id).into());
            let kept: foldhash::HashSet<_> = nodes.iter().map(|node| &node.name).collect();
            let gone: Vec<Name> = names.filter(|name| !kept.contains(name)).collect();
            driver.scheduler.update_nodes(start.now(), nodes.clone(), &gone)?;
        } else if let ([node], false) = (&start.nodes()[..], trial.resources.is_empty()) {
            let spec = NodeSpec {
                name: start.names().node(node.id).into(),
                resources: amounts(&node.total, start.names()),
                foreign: amounts(&node.foreign, start.names()),
                unavailable: amounts(&node.unavailable, start.names()),
                labels: node.labels.clone(),
                ..NodeSpec::default()
            };
            driver.update_nodes(start.now(), vec![spec], &[])?;
        }
        let policy = open_to_all(trial.policy.as_ref().unwrap_or(start.policy()));
        if policy != *start.policy() {
            driver.scheduler.configure(start.now(), policy);
        }
        Ok(driver)
    }

    fn next_tick(&self) -> Option<Instant> {
        let due = self.scheduler.next_deadline()?.max(self.scheduler.now());
        let recorded = self.ticks[self.ticks.partition_point(|tick| tick.at.time < due)..].first();
        // A round that did nothing left no trace, and is not the ring of some other timer.
        let is_round = self.scheduler.next_round().is_some_and(|round| round <= due);
        let late_by = |tick: &Tick| if is_round && !tick.round { 0 } else { MOST_LATE };
        let recorded = recorded.filter(|tick| tick.at.time - due <= late_by(tick));
        Some(recorded.map_or(Instant::last_at(due), |tick| tick.at))
    }

    fn next_end(&self) -> Option<Instant> {
        self.ends.first_key_value().map(|(&(instant, _), _)| instant)
    }

    fn next_input(&self) -> Option<Instant> {
        let recorded = self.inputs.first().map(|&(instant, _)| instant);
        [self.next_end(), recorded, self.next_tick()].into_iter().flatten().min()
    }

    fn give(&mut self, instant: Instant) -> Result<(), TooManyResources> {
        let now = instant.time;
        if self.next_end() == Some(instant)
            && let Some(((_, task), exit)) = self.ends.pop_first()
        {
            self.end_times.remove(&task);
            self.scheduler.task_ended(now, task, exit);
        } else if let [(next, input), rest @ ..] = self.inputs
            && *next == instant
        {
            self.inputs = rest;
            self.give_recorded(now, input)?;
        } else {
            self.ticks = &self.ticks[self.ticks.partition_point(|tick| tick.at <= instant)..];
            self.scheduler.tick(now);
        }
        Ok(())
    }

    fn give_recorded(&mut self, now: Time, input: &Input) -> Result<(), TooManyResources> {
        match input {
            Input::Submit(job, submission) => {
                let submitted = self.submit(now, submission);
                self.enter(*job, submitted);
            }
            Input::Grow(growth) => self.grow(now, growth),
            Input::NameResources(names) => self.scheduler.name_resources(now, names)?,
            Input::Change { job, by, change } => {
                let job = self.id_of(*job);
                change.make(&mut self.scheduler, now, job, by, &self.numbering);
            }
            Input::Drain(_) | Input::Resume(..) if self.trial.nodes.is_some() => {}
            Input::Drain(drain) => {
                let holder = drain.holder.map(|task| TaskId { job: self.id_of(task.job), ..task });
                self.scheduler.drain(now, Drain { holder, ..(**drain).clone() });
            }
            Input::Resume(node, gpu, by) => {
                self.scheduler.resume(now, *node, *gpu, by);
            }
            Input::Configure(_) if self.trial.policy.is_some() => {}
            Input::Configure(policy) => self.scheduler.configure(now, open_to_all(policy)),
            Input::UpdateNodes(..) if self.trial.nodes.is_some() => {}
            Input::UpdateNodes(present, gone) => self.update_nodes(now, present.clone(), gone)?,
        }
        Ok(())
    }

    fn update_nodes(
        &mut self,
        now: Time,
        mut present: Vec<NodeSpec>,
        gone: &[Name],
    ) -> Result<(), TooManyResources> {
        if let ([node], ..=1) = (&mut present[..], self.recording.most_nodes) {
            let tried = &self.trial.resources;
            node.resources.retain(|(name, _)| tried.iter().all(|(other, _)| other != name));
            node.resources.extend(tried.iter().cloned());
        }
        self.scheduler.update_nodes(now, present, gone)
    }

    /// A job that finished before the period keeps its id.
    fn id_of(&self, recorded: JobId) -> JobId {
        self.ids.get(&recorded).copied().unwrap_or(recorded)
    }

    fn enter(&mut self, recorded: JobId, submitted: Result<JobId, Box<Rejection>>) {
        self.ids.insert(recorded, *submitted.as_ref().unwrap_or(&REJECTED));
        if let Ok(id) = submitted {
            self.origins.insert(id, (recorded, Some(self.outcomes.len())));
        }
        self.outcomes.push(submitted);
    }

    fn submit(&mut self, now: Time, submission: &Submission) -> Result<JobId, Box<Rejection>> {
        let after = submission.after.iter().map(|&before| self.id_of(before)).collect();
        let submission = Submission { after, ..submission.clone() };
        let mut submission = renumbered(submission, |job| self.id_of(job));
        // A queue may have been moved or removed: then its last part is tried, and then no name.
        let last_part =
            submission.queue.as_ref().and_then(|path| path.rsplit('.').next()).map(Name::from);
        for next in [last_part, None] {
            use Refusal::{AmbiguousQueue, NotALeaf, UnknownQueue};
            match self.scheduler.queue_for(&submission) {
                Err(UnknownQueue { .. } | NotALeaf { .. } | AmbiguousQueue { .. }) => {
                    submission.queue = next
                }
                _ => break,
            }
        }
        let succeeded = |job: JobId| match self.origins.get(&job) {
            Some(&(_, place)) => Some(self.outcomes.brief(place?)?.state == JobState::Succeeded),
            None => (job != REJECTED).then(|| !self.recording.failed.contains(&job)),
        };
        let submitted = self.scheduler.submit(now, submission.clone(), succeeded);
        submitted.map_err(|refusal| Box::new(Rejection { submission, at: now, refusal }))
    }

    fn grow(&mut self, now: Time, growth: &Growth) {
        let Growth { job, submission, .. } = growth;
        let added =
            self.scheduler.add_tasks(now, self.id_of(*job), &submission.who, &submission.groups[0]);
        if added.is_err() {
            let Ok(id) = self.submit(now, submission) else { return };
            self.ids.insert(*job, id);
            self.origins.insert(id, (*job, None));
        }
        self.numbering.note(growth, self.id_of(*job), added.unwrap_or(0), &self.scheduler);
    }

    fn as_recorded(&self, task: TaskId) -> TaskId {
        let Task { group, index } = self.numbering.recorded(task.job, task.task());
        TaskId { job: self.origins[&task.job].0, group, index, ..task }
    }

    fn start(&mut self, task: TaskId, started: Time) {
        let (recording, recorded) = (self.recording, self.as_recorded(task));
        let whole_runs = self.whole_runs.get(&any_attempt(task)).copied().unwrap_or(0);
        let seen = recording.unended.get(&recorded).copied();
        let plan = recording.attempts.plan(recorded, started, whole_runs, seen);
        self.guesses += u64::from(plan.guessed && task.attempt == 1);
        self.end_at(task, plan.end);
    }

    /// An end that is planned already stands if it is earlier.
    fn end_at(&mut self, task: TaskId, end: Option<(Instant, Exit)>) {
        let Some((instant, exit)) = end else { return };
        let instant = instant.max(Instant::first_at(self.scheduler.now()));
        if self.end_times.get(&task).is_none_or(|planned| instant < *planned) {
            if let Some(planned) = self.end_times.insert(task, instant) {
                self.ends.remove(&(planned, task));
            }
            self.ends.insert((instant, task), exit);
        }
    }

    fn act_on(&mut self, now: Time, event: &Event) {
        match event {
            Event::TaskStarted(start) => self.start(start.task, now),
            Event::TaskStopping { task, grace, .. } => {
                let recorded = self.as_recorded(*task);
                if self.recording.stopped.get(&recorded) != Some(&now) {
                    self.end_at(*task, Some(self.recording.attempts.stop(recorded, now, *grace)));
                }
            }
            Event::TaskEnded(end)
                if super::attempts::is_whole(end) && end.fate != Fate::Succeeded =>
            {
                *self.whole_runs.entry(any_attempt(end.task)).or_default() += 1;
            }
            Event::JobFinished(status) => {
                self.origins[&status.id].1.inspect(|&place| self.outcomes.store(place, status));
            }
            _ => {}
        }
    }
}
