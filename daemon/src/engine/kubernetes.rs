//! A cluster that brings its own nodes and jobs.

use super::Engine;
use std::time::Duration;

impl Engine {
    pub(super) fn take_news(&mut self) {
        let Some(cluster) = self.cluster.kubernetes() else { return };
        // The adapter must first hear of every start, and those wait for the journal.
        if self.journal_error.is_some() {
            return cluster.put_off();
        }
        let commits = cluster.inform(&mut self.scheduler);
        self.paused = !cluster.adapter.is_ready();
        for (succeeded, took) in commits {
            let timing =
                if succeeded { &self.timings.commit_success } else { &self.timings.commit_failure };
            timing.record(self.scheduler.now(), Duration::from_millis(took));
        }
    }
}
