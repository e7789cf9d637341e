use anyhow::Result;
use metrics::{Histogram, histogram, with_local_recorder};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};

const BUCKETS: [f64; 13] =
    [1e-6, 3e-6, 1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0];

/// The histograms of how long the scheduler and the cluster take.
#[derive(Clone)]
pub struct Timings {
    pub allocate: Histogram,
    pub commit_success: Histogram,
    pub commit_failure: Histogram,
    pub node_update: Histogram,
    exporter: PrometheusHandle,
}

impl Timings {
    pub fn new() -> Result<Self> {
        let recorder = PrometheusBuilder::new().set_buckets(&BUCKETS)?.build_recorder();
        Ok(with_local_recorder(&recorder, || Self {
            allocate: histogram!("allot_allocate_seconds"),
            commit_success: histogram!("allot_commit_seconds", "result" => "success"),
            commit_failure: histogram!("allot_commit_seconds", "result" => "failure"),
            node_update: histogram!("allot_node_update_seconds"),
            exporter: recorder.handle(),
        }))
    }

    /// Folds the samples into their buckets; they would pile up if nobody scraped.
    pub fn upkeep(&self) {
        self.exporter.run_upkeep();
    }

    pub fn render(&self) -> String {
        self.exporter.render()
    }
}
