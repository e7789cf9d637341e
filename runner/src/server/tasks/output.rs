//! A task has ended only when its relay has written all its output.

use std::time::{Duration, Instant};

use super::Tasks;
use crate::RunId;
use crate::server::spawn::FINISH;

/// No signal tells of the end of a relay that an earlier runner started.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

impl Tasks {
    /// For a task that has no process left. True once its output is in the files.
    pub(super) fn flush_output(&mut self, run: RunId, now: Instant) -> bool {
        let relay = self.live.get(&run).and_then(|task| task.record.relay);
        let Some(relay) = relay.filter(|relay| relay.is_alive()) else { return true };
        relay.signal(&[FINISH]);
        if !self.relays.contains(&relay.pid) {
            self.sweep_by(now + POLL_INTERVAL);
        }
        false
    }
}
