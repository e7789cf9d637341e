//! How long the scheduler and the cluster take. Every operation is counted, and under load only some
//! are timed, since reading the clock twice costs a tenth of a quick placement.

use allot_scheduler::Time;
use anyhow::Result;
use metrics::{Histogram, describe_histogram, histogram, with_local_recorder};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

const BUCKETS: [f64; 13] =
    [1e-6, 3e-6, 1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0];
/// In each second this many operations of a kind are timed, and then one in `THINNING`.
const ALL_TIMED: u64 = 1_000;
const THINNING: u64 = 64;

/// One kind of operation. Only the engine's thread records, so no count needs a locked instruction.
pub struct Timing {
    histogram: Histogram,
    count: AtomicU64,
    timed: AtomicU64,
    nanos: AtomicU64,
    longest: AtomicU64,
    second: AtomicU64,
    count_before_second: AtomicU64,
}

/// Since the daemon started. The mean and the longest are of the operations that were timed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Latency {
    pub count: u64,
    pub mean_seconds: f64,
    pub longest_seconds: f64,
}

fn add(total: &AtomicU64, more: u64) {
    total.store(total.load(Relaxed) + more, Relaxed);
}

impl Timing {
    fn new(histogram: Histogram) -> Self {
        let [count, timed, nanos, longest, second, count_before_second] = Default::default();
        Self { histogram, count, timed, nanos, longest, second, count_before_second }
    }

    fn is_due(&self, now: Time) -> bool {
        let count = self.count.load(Relaxed);
        if self.second.load(Relaxed) != now / 1000 {
            self.second.store(now / 1000, Relaxed);
            self.count_before_second.store(count, Relaxed);
        }
        count - self.count_before_second.load(Relaxed) < ALL_TIMED || count.is_multiple_of(THINNING)
    }

    /// The time, if the next operation is to be timed.
    pub fn begin(&self, now: Time) -> Option<Instant> {
        self.is_due(now).then(Instant::now)
    }

    /// Counts an operation. One that is begun and not ended leaves no trace.
    pub fn end(&self, began: Option<Instant>) {
        self.count(began.map(|began| began.elapsed()));
    }

    /// Counts an operation that was timed elsewhere.
    pub fn record(&self, now: Time, took: Duration) {
        self.count(self.is_due(now).then_some(took));
    }

    fn count(&self, took: Option<Duration>) {
        add(&self.count, 1);
        if let Some(took) = took {
            self.histogram.record(took);
            add(&self.timed, 1);
            add(&self.nanos, took.as_nanos() as u64);
            self.longest.fetch_max(took.as_nanos() as u64, Relaxed);
        }
    }

    fn latency(&self) -> Latency {
        let seconds = |nanos: &AtomicU64| nanos.load(Relaxed) as f64 / 1e9;
        Latency {
            count: self.count.load(Relaxed),
            mean_seconds: seconds(&self.nanos) / self.timed.load(Relaxed).max(1) as f64,
            longest_seconds: seconds(&self.longest),
        }
    }
}

/// One value for each kind of operation.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Operations<T> {
    /// A search that found a placement.
    pub allocate: T,
    /// From a placement to the cluster taking it.
    pub commit_success: T,
    /// From a placement to the cluster refusing it.
    pub commit_failure: T,
    /// Handling the ends of tasks that the cluster reported together.
    pub node_update: T,
}

#[derive(Clone)]
pub struct Timings(Arc<Operations<Timing>>, PrometheusHandle);

impl std::ops::Deref for Timings {
    type Target = Operations<Timing>;
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Timings {
    pub fn new() -> Result<Self> {
        let recorder = PrometheusBuilder::new().set_buckets(&BUCKETS)?.build_recorder();
        let operations = with_local_recorder(&recorder, || {
            describe_histogram!("allot_allocate_seconds", "One search that found a placement.");
            describe_histogram!(
                "allot_commit_seconds",
                "From a placement to the cluster taking or refusing it."
            );
            describe_histogram!("allot_node_update_seconds", "Handling one report of ended tasks.");
            let commit = |result| histogram!("allot_commit_seconds", "result" => result);
            Operations {
                allocate: Timing::new(histogram!("allot_allocate_seconds")),
                commit_success: Timing::new(commit("success")),
                commit_failure: Timing::new(commit("failure")),
                node_update: Timing::new(histogram!("allot_node_update_seconds")),
            }
        });
        Ok(Self(Arc::new(operations), recorder.handle()))
    }

    pub fn summary(&self) -> Operations<Latency> {
        Operations {
            allocate: self.allocate.latency(),
            commit_success: self.commit_success.latency(),
            commit_failure: self.commit_failure.latency(),
            node_update: self.node_update.latency(),
        }
    }

    /// Folds the samples into their buckets; they would pile up if nobody scraped.
    pub fn upkeep(&self) {
        self.1.run_upkeep();
    }

    pub fn render(&self) -> String {
        self.1.render()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn under_load_all_are_counted_and_few_are_timed() {
        let timings = Timings::new().unwrap();
        for now in [5_000; 7_400].into_iter().chain([6_000; 10]) {
            timings.allocate.record(now, Duration::from_millis(2));
        }
        let Latency { count, mean_seconds, .. } = timings.summary().allocate;
        assert_eq!((count, mean_seconds), (7_410, 0.002));
        assert!(timings.render().contains("allot_allocate_seconds_count 1110\n"));
    }
}
