//! What the engine does by the clock. While nothing happens, only the watchdog and an hourly look at
//! the retention wake it.

use super::{Engine, now};
use crate::journal::{Chore, Seq};
use allot_formats::config::{Config, Level};
use allot_scheduler::{Millis, Time};
use sd_notify::NotifyState;

/// How long a commit that nobody waits for may stay unsynced, and so unseen by sinks.
const SYNC_DELAY: Millis = 25;
const RETRY_DELAY: Millis = 1_000;
const STATUS_INTERVAL: Millis = 5_000;
const HOUR: Millis = 3_600_000;
/// A restart replays at most about this many events, or four for each live job if that is more.
const CHECKPOINT_EVENTS: u64 = 250_000;
/// A guess, for keeping the stretches between checkpoints small beside a small retention.
const BYTES_PER_EVENT: u64 = 200;

#[derive(Default)]
pub(super) struct Timers {
    sync: Option<Time>,
    retry: Option<Time>,
    status: Option<Time>,
    queue_state: Option<Time>,
    /// The next ping, and the time between pings.
    watchdog: Option<(Time, Millis)>,
    housekeeping: Time,
    checkpoint: (Seq, Time),
}

fn take_if_due(timer: &mut Option<Time>) -> bool {
    timer.take_if(|at| *at <= now()).is_some()
}

impl Timers {
    pub fn new(checkpoint: (Seq, Time)) -> Self {
        let watchdog = sd_notify::watchdog_enabled()
            .map(|limit| (0, (limit.as_millis() as Millis / 3).max(1)));
        let checkpoint = if checkpoint.0 == 0 { (0, now()) } else { checkpoint };
        Self { watchdog, checkpoint, status: Some(0), ..Self::default() }
    }

    pub fn reconfigured(&mut self, config: &Config, retention_changed: bool) {
        let records = config.log.preemption.unwrap_or(config.log.level) >= Level::DEBUG;
        let next = now() + config.policy.preemption.interval;
        self.queue_state = records.then(|| self.queue_state.map_or(next, |set| set.min(next)));
        if retention_changed {
            self.housekeeping = 0;
        }
    }

    pub fn wrote(&mut self) {
        self.sync.get_or_insert_with(|| now() + SYNC_DELAY);
        self.status.get_or_insert_with(|| now() + STATUS_INTERVAL);
    }

    pub fn sync_is_due(&self) -> bool {
        self.sync.is_some_and(|at| at <= now() || at > now() + SYNC_DELAY)
    }

    pub fn synced(&mut self) {
        self.sync = None;
    }

    pub fn back_off(&mut self, now: Time) {
        self.retry = Some(now + RETRY_DELAY);
    }

    pub fn is_backing_off(&mut self) -> bool {
        !take_if_due(&mut self.retry) && self.retry.is_some()
    }
}

impl Engine {
    pub(super) fn next_deadline(&self) -> Option<Time> {
        let Timers { sync, retry, status, queue_state, watchdog, housekeeping, .. } = self.timers;
        let journal = retry.unwrap_or(sync.map_or(housekeeping, |sync| sync.min(housekeeping)));
        [
            Some(journal),
            status,
            queue_state,
            watchdog.map(|(at, _)| at),
            self.scheduler.next_deadline(),
        ]
        .into_iter()
        .flatten()
        .min()
    }

    pub(super) fn run_due_timers(&mut self) {
        let time = now();
        if self.scheduler.next_deadline().is_some_and(|at| at <= time) {
            self.scheduler.tick(time);
            self.decide(None);
        }
        if let Some((at, interval)) = self.timers.watchdog.as_mut().filter(|(at, _)| *at <= time) {
            *at = time + *interval;
            sd_notify::notify(&[NotifyState::Watchdog]).ok();
        }
        if take_if_due(&mut self.timers.status) {
            self.timings.upkeep();
            let (running, pending) = self.scheduler.job_counts();
            sd_notify::notify(&[NotifyState::Status(&format!(
                "{running} jobs running, {pending} pending"
            ))])
            .ok();
        }
        if take_if_due(&mut self.timers.queue_state) {
            self.timers.queue_state = Some(time + self.config.policy.preemption.interval);
            self.sinks
                .record(allot_csv::QUEUE_STATE, &crate::view::queue_state(&self.scheduler, time));
        }
    }

    /// To be called when every event has been committed.
    pub(super) fn keep_house(&mut self) {
        let (time, seq, retention) = (now(), self.journal.committed(), &self.config.retention);
        let (events, age) =
            (seq - self.timers.checkpoint.0, time.saturating_sub(self.timers.checkpoint.1));
        let enough_events = CHECKPOINT_EVENTS
            .min(retention.max_size / 8 / BYTES_PER_EVENT)
            .max(4 * self.scheduler.live_jobs() as u64)
            .max(1_000);
        let routine = self.timers.housekeeping <= time;
        let checkpoint_due =
            events >= enough_events || routine && events > 0 && age >= retention.max_age / 30;
        if !routine && !checkpoint_due {
            return;
        }
        self.timers.housekeeping = time + (retention.max_age / 30).clamp(100, HOUR);
        let checkpoint = checkpoint_due.then(|| (seq, Box::new(self.scheduler.clone())));
        // A busy housekeeper skips this one, so that copies of the state never pile up.
        self.housekeeper.give(Chore { checkpoint, retention: retention.clone(), now: time });
        if checkpoint_due {
            self.timers.checkpoint = (seq, time);
            self.journal.end_page();
        }
    }
}
