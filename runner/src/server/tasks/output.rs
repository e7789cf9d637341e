//! A task has ended only when its relay has written all its output, or has given up.

use std::time::{Duration, Instant};

use super::Tasks;
use crate::server::spawn::{FINISH, GIVE_UP};
use crate::{Exit, RunId};

/// No signal tells of the end of a relay that an earlier runner started.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

impl Tasks {
    /// For a task that has no process left. True once its relay has gone too.
    pub(super) fn flush_output(&mut self, run: RunId, now: Instant) -> bool {
        let Some(task) = self.live.get(&run) else { return true };
        let Some(relay) = task.record.relay else { return true };
        let is_our_child = self.relays.get(&relay.pid) == Some(&run);
        if !is_our_child && !relay.is_alive() {
            return true;
        }
        // A task that must make room waits for a full disk no longer than its grace.
        let is_overdue = self.endings.get(&run).is_some_and(|ending| ending.kill_at() <= now);
        relay.signal(&[if task.was_stopped && is_overdue { GIVE_UP } else { FINISH }]);
        if !is_our_child {
            self.sweep_by(now + POLL_INTERVAL);
        }
        false
    }

    /// Whether the child that was reaped is a relay.
    pub(super) fn relay_ended(&mut self, pid: i32, exit: &Exit) -> bool {
        let Some(run) = self.relays.remove(&pid) else { return false };
        if let Some(task) = self.live.get_mut(&run) {
            task.usage.cut_outputs = u64::from(*exit != Exit::Code(0));
        }
        true
    }
}
