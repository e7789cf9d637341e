//! Takes the inputs back out of the events that they led to.

use super::Instant;
use super::attempts::Attempts;
use super::inputs::{Change, Input};
use crate::accounts::{Ledger, Statement};
use allot_scheduler::*;
use foldhash::{HashMap, HashSet};

/// After a restart, the ends that were missed and the configuration are one turn, within this time.
const LONGEST_TURN: Millis = 20;

/// When a timer was seen to ring, which is a moment after it was due.
#[derive(Clone, Copy)]
pub(super) struct Tick {
    pub at: Instant,
    /// Whether a round of preemption did something in it.
    pub round: bool,
}

/// What a daemon was given in one period.
pub struct Recording {
    /// The state when it began.
    pub start: Scheduler,
    pub until: Time,
    /// Submissions that were refused, of which the journal keeps too little to try them again.
    pub rejected: u64,
    pub(super) inputs: Vec<(Instant, Input)>,
    pub(super) ticks: Vec<Tick>,
    pub(super) attempts: Attempts,
    /// How long each attempt that has no end had been running.
    pub(super) unended: HashMap<TaskId, Millis>,
    /// When those of them were told to stop that were.
    pub(super) stopped: HashMap<TaskId, Time>,
    /// Jobs that others came after, and that did not succeed.
    pub(super) failed: HashSet<JobId>,
    pub(super) most_nodes: usize,
}

pub struct Recorder {
    recording: Recording,
    replay: Replay,
    ledger: Option<Ledger>,
    statement: Option<Statement>,
    turn: Instant,
    /// Whether the turn has had ends, nodes and policies alone, and so may take more of them.
    turn_is_open: bool,
    /// The job that the last event submitted.
    newcomer: Option<JobId>,
    /// The period's jobs that have yet to finish.
    live: HashSet<JobId>,
}

impl Recorder {
    /// The period is from the replay's time to just before `until`.
    pub fn new(replay: Replay, until: Time) -> Self {
        let start = replay.clone().finish();
        Self {
            ledger: Some(Ledger::open(&start)),
            statement: None,
            turn: Instant::first_at(start.now()),
            turn_is_open: false,
            newcomer: None,
            live: start.job_ids().into_iter().collect(),
            recording: Recording {
                until,
                rejected: 0,
                inputs: Vec::new(),
                ticks: Vec::new(),
                attempts: Attempts::default(),
                unended: HashMap::default(),
                stopped: HashMap::default(),
                failed: HashSet::default(),
                most_nodes: start.nodes().len(),
                start,
            },
            replay,
        }
    }

    /// Events after the period are wanted while they may tell how long one of its tasks takes.
    pub fn wants_more(&self) -> bool {
        self.ledger.is_some() || !self.live.is_empty()
    }

    pub fn push(&mut self, time: Time, event: &Event) -> Result<(), Inconsistent> {
        if time >= self.recording.until {
            self.close_period(self.recording.until);
        }
        self.replay.apply(time, event)?;
        match event {
            Event::TaskEnded(end) if self.live.contains(&end.task.job) => {
                let (ended, stopped) =
                    (self.join_turn(time), self.recording.stopped.remove(&end.task));
                self.recording.attempts.push(end, ended, stopped);
            }
            Event::TaskStopping { task, .. } => drop(self.recording.stopped.insert(*task, time)),
            Event::StopRefused { task, .. } => drop(self.recording.stopped.remove(task)),
            Event::JobFinished(status) => drop(self.live.remove(&status.id)),
            _ => {}
        }
        if let Some(ledger) = &mut self.ledger {
            ledger.record(self.replay.state(), [event]);
            self.take_input(time, event);
        }
        Ok(())
    }

    fn take_input(&mut self, time: Time, event: &Event) {
        let newcomer = self.newcomer.take();
        let Some(input) = Input::behind(event, self.replay.state()) else {
            return self.take_consequence(time, event);
        };
        let instant = match input {
            Input::Submit(job, _) => {
                self.live.insert(job);
                self.newcomer = Some(job);
                self.new_turn(time)
            }
            // A job that is submitted on hold must not be placed in between.
            Input::Change { job, change: Change::Hold(None), .. }
                if newcomer == Some(job) && time - self.turn.time <= LONGEST_TURN =>
            {
                Instant { time, ..self.turn }
            }
            Input::Configure(_) | Input::Grow(_) | Input::NameResources(_) => self.join_turn(time),
            Input::UpdateNodes(..) => {
                // Nodes are counted only until it is known that there are several.
                if self.recording.most_nodes <= 1 {
                    self.recording.most_nodes = self.replay.state().nodes().len();
                }
                self.join_turn(time)
            }
            _ => self.new_turn(time),
        };
        self.recording.inputs.push((instant, input));
    }

    fn take_consequence(&mut self, time: Time, event: &Event) {
        match event {
            Event::JobRejected { .. } => self.recording.rejected += 1,
            Event::JobCancelled { cause: Cancellation::Dependency(before), .. } => {
                self.recording.failed.insert(*before);
            }
            Event::TaskStopping {
                cause: StopCause::Cancelled | StopCause::Gang { .. }, ..
            }
            | Event::JobCancelled { cause: Cancellation::Gang, .. }
            | Event::TaskEnded(_)
            | Event::JobFinished(_)
            | Event::DependencyMet { .. }
            | Event::QueueRemoved { .. } => {}
            Event::TaskStopping { cause: StopCause::Preempted(_), .. } | Event::Promised { .. } => {
                self.take_tick(time, true)
            }
            Event::TaskStopping { .. }
            | Event::TaskWarned { .. }
            | Event::DrainBegan { .. }
            | Event::DrainNeared { .. }
            | Event::BackoffEnded { .. } => self.take_tick(time, false),
            _ => self.turn_is_open = false,
        }
    }

    fn take_tick(&mut self, time: Time, round: bool) {
        match self.recording.ticks.last_mut() {
            Some(tick) if tick.at == (Instant { time, ..self.turn }) => tick.round |= round,
            _ => {
                let at = self.new_turn(time);
                self.recording.ticks.push(Tick { at, round });
            }
        }
    }

    fn new_turn(&mut self, time: Time) -> Instant {
        (self.turn, self.turn_is_open) = (Instant { time, turn: self.turn.turn + 1 }, false);
        self.turn
    }

    /// If the daemon decided nothing since the input before, it is all one whether it tried.
    fn join_turn(&mut self, time: Time) -> Instant {
        if !self.turn_is_open || time - self.turn.time > LONGEST_TURN {
            self.new_turn(time);
        }
        self.turn_is_open = true;
        Instant { time, ..self.turn }
    }

    fn close_period(&mut self, end: Time) {
        if let Some(ledger) = self.ledger.take() {
            self.replay.advance(end);
            self.statement = Some(ledger.close(self.replay.state(), "root"));
        }
    }

    /// With the accounts of what really happened. Nothing more has happened up to `now`.
    pub fn finish(mut self, now: Time) -> (Recording, Statement) {
        self.recording.until = self.recording.until.min(now);
        self.close_period(self.recording.until);
        let running = self.live.iter().flat_map(|&job| self.replay.state().running_tasks(job));
        self.recording.unended =
            running.map(|run| (run.task, now.saturating_sub(run.started))).collect();
        self.recording.attempts.sort();
        (self.recording, self.statement.expect("the period has been closed"))
    }
}
