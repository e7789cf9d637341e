//! What the engine does by the clock. While nothing happens, only the watchdog and an hourly look at
//! the retention wake it.

use super::Engine;
use crate::clock::now;
use crate::journal::{Bounds, Chore, LogLength, Seq};
use allot_formats::config::{Config, Level};
use allot_scheduler::Time;
use sd_notify::NotifyState;
use std::time::{Duration, Instant};

/// How long a commit that nobody waits for may stay unsynced, and so unseen by sinks.
const SYNC_DELAY: Duration = Duration::from_millis(25);
const RETRY_DELAY: Duration = Duration::from_secs(1);
const STATUS_INTERVAL: Duration = Duration::from_secs(5);
const HOUR: Duration = Duration::from_secs(3_600);
/// A restart replays at most about this many events, or four for each live job if that is more.
const CHECKPOINT_EVENTS: u64 = 250_000;
/// A guess, for keeping the stretches between checkpoints small beside a small retention.
const BYTES_PER_EVENT: u64 = 200;

/// It runs on the steady clock, so setting the time of day neither stalls nor hurries it.
#[derive(Clone, Copy, Default)]
pub(super) struct Timer(Option<Instant>);

impl Timer {
    /// Makes it ring after `delay` at the latest.
    fn within(&mut self, delay: Duration) {
        let at = Instant::now() + delay.min(HOUR);
        self.0 = Some(self.0.map_or(at, |set| set.min(at)));
    }

    /// Whether it was due, in which case it is now off.
    pub fn rings(&mut self) -> bool {
        self.0.take_if(|at| *at <= Instant::now()).is_some()
    }

    pub fn stop(&mut self) {
        self.0 = None;
    }
}

#[derive(Default)]
pub(super) struct Timers {
    pub sync: Timer,
    retry: Timer,
    status: Timer,
    queue_state: Timer,
    watchdog: Timer,
    watchdog_interval: Duration,
    housekeeping: Timer,
    checkpoint: (Seq, Time),
    log_length: LogLength,
}

impl Timers {
    pub fn new(checkpoint: (Seq, Time)) -> Self {
        let checkpoint = if checkpoint.0 == 0 { (0, now()) } else { checkpoint };
        let mut timers = Self { checkpoint, ..Self::default() };
        timers.status.within(Duration::ZERO);
        timers.housekeeping.within(Duration::ZERO);
        if let Some(limit) = sd_notify::watchdog_enabled() {
            timers.watchdog_interval = limit / 3;
            timers.watchdog.within(Duration::ZERO);
        }
        timers
    }

    pub fn reconfigured(&mut self, config: &Config, retention_changed: bool) {
        if config.log.preemption.unwrap_or(config.log.level) >= Level::DEBUG {
            self.queue_state.within(Duration::from_millis(config.policy.preemption.interval));
        } else {
            self.queue_state.stop();
        }
        if retention_changed {
            self.housekeeping.within(Duration::ZERO);
        }
    }

    pub fn wrote(&mut self) {
        self.sync.within(SYNC_DELAY);
        self.status.within(STATUS_INTERVAL);
    }

    pub fn back_off(&mut self) {
        self.retry.within(RETRY_DELAY);
    }

    pub fn is_backing_off(&mut self) -> bool {
        !self.retry.rings() && self.retry.0.is_some()
    }
}

impl Engine {
    pub(super) fn next_deadline(&self) -> Option<Instant> {
        let Timers { sync, retry, status, queue_state, watchdog, housekeeping, .. } = self.timers;
        // Nothing is synced or cleared away until the journal can be written.
        let journal = if retry.0.is_some() { [retry; 2] } else { [sync, housekeeping] };
        let mut rules = Timer::default();
        if let Some(deadline) = self.scheduler.next_deadline().filter(|_| !self.paused) {
            rules.within(Duration::from_millis(deadline.saturating_sub(now())));
        }
        journal
            .into_iter()
            .chain([status, queue_state, watchdog, rules])
            .filter_map(|timer| timer.0)
            .min()
    }

    pub(super) fn run_due_timers(&mut self) {
        self.follow_clock();
        let time = now();
        if !self.paused && self.scheduler.next_deadline().is_some_and(|at| at <= time) {
            self.scheduler.tick(time);
            self.decide(None);
        }
        if self.timers.watchdog.rings() {
            self.timers.watchdog.within(self.timers.watchdog_interval);
            sd_notify::notify(&[NotifyState::Watchdog]).ok();
        }
        if self.timers.status.rings() {
            self.timings.upkeep();
            let (running, pending) = self.scheduler.job_counts();
            let status =
                format!("{} running, {pending} pending", crate::view::counted(running, "job"));
            sd_notify::notify(&[NotifyState::Status(&status)]).ok();
        }
        if self.timers.queue_state.rings() {
            self.timers.reconfigured(&self.config, false);
            self.sinks
                .record(allot_csv::QUEUE_STATE, &crate::view::queue_state(&self.scheduler, time));
        }
    }

    /// To be called when every event has been committed.
    pub(super) fn keep_house(&mut self) {
        let (time, seq, retention) = (now(), self.journal.committed(), &self.config.retention);
        self.steps.save();
        self.timers.log_length.follow_load(&self.journal, time);
        let (events, age) =
            (seq - self.timers.checkpoint.0, time.saturating_sub(self.timers.checkpoint.1));
        let enough_events = CHECKPOINT_EVENTS
            .min(retention.max_size / 8 / BYTES_PER_EVENT)
            .max(4 * self.scheduler.live_jobs() as u64)
            .max(1_000);
        let routine = self.timers.housekeeping.rings();
        let checkpoint_due =
            events >= enough_events || routine && events > 0 && age >= retention.max_age / 30;
        if !routine && !checkpoint_due {
            return;
        }
        self.timers.housekeeping.within(Duration::from_millis((retention.max_age / 30).max(100)));
        let checkpoint = checkpoint_due.then(|| (seq, Box::new(self.scheduler.clone())));
        let (max_age, max_size) = (retention.max_age, retention.max_size);
        let horizon = self.steps.discount(time, max_age).saturating_sub(max_age);
        let chore = Chore { checkpoint, bounds: Bounds { horizon, max_size, now: time } };
        if checkpoint_due {
            self.timers.checkpoint = (seq, time);
            self.journal.end_page();
            self.write();
        }
        // A busy housekeeper skips this one, so that copies of the state never pile up.
        self.housekeeper.give(chore);
    }
}
