//! The one snapshot behind `allot queues`, the metrics and the sinks.

use super::Daemon;
use crate::view::{
    Kind, Metric, QueueView, Snapshot, Words, scheduler_metrics, sink_metrics, timestamp,
};
use allot_sink_host::SnapshotRequest;
use anyhow::Result;
use metrics::{Label, counter, gauge, with_local_recorder};
use metrics_exporter_prometheus::PrometheusBuilder;

impl Daemon {
    /// The engine only copies numbers; they are put into words here.
    pub async fn snapshot(&self, with_metrics: bool) -> Result<Snapshot> {
        let copy = self.engine.ask(move |engine| {
            let scheduler = &engine.scheduler;
            let snapshot = Snapshot {
                time: format!("{:.3}", timestamp(scheduler.now())),
                seq: engine.journal.last_seq(),
                live_jobs: scheduler.live_jobs(),
                queues: Vec::new(),
                reload_error: None,
                journal_error: engine.journal_error.clone(),
                metrics: Vec::new(),
            };
            (
                snapshot,
                scheduler.queues(),
                scheduler.names().clone(),
                *scheduler.total(),
                with_metrics.then(|| scheduler.counts()),
            )
        });
        let (mut snapshot, queues, names, total, counts) = copy.await?;
        let reloads = self.reloads.record();
        snapshot.queues = queues
            .iter()
            .map(|queue| QueueView::new(queue, &total, Words::recorded(&names)))
            .collect();
        if let Some(counts) = counts {
            snapshot.metrics = scheduler_metrics(&counts, &queues, &names);
            snapshot.metrics.extend(sink_metrics(&self.sinks.status()));
            snapshot.metrics.extend([
                Metric::new("allot_reloads_total", &[("result", "success")], reloads.succeeded),
                Metric::new("allot_reloads_total", &[("result", "failure")], reloads.failed),
                Metric::new("allot_last_reload_successful", &[], reloads.error.is_none().into()),
                Metric::new("allot_journal_writable", &[], snapshot.journal_error.is_none().into()),
                Metric::new("allot_log_lines_lost_total", &[], self.log.lines_lost()),
            ]);
            snapshot.metrics.extend(
                reloads
                    .error
                    .iter()
                    .map(|error| Metric::new("allot_reload_error", &[("error", error)], 1)),
            );
        }
        snapshot.reload_error = reloads.error;
        Ok(snapshot)
    }

    pub(super) async fn send_snapshot(&self, request: SnapshotRequest) -> Result<()> {
        let snapshot = self.snapshot(true).await?;
        request.reply(snapshot.seq, snapshot.live_jobs > 0, serde_json::to_string(&snapshot)?);
        Ok(())
    }

    /// In Prometheus's text format.
    pub async fn render_metrics(&self) -> Result<String> {
        let all = self.snapshot(true).await?.metrics;
        let render = move || {
            let recorder = PrometheusBuilder::new().build_recorder();
            with_local_recorder(&recorder, || {
                for Metric { name, kind, labels, value } in all {
                    let labels: Vec<_> = labels
                        .into_iter()
                        .map(|(key, value)| Label::new(key, value.to_string()))
                        .collect();
                    match kind {
                        Kind::Counter => counter!(name, labels).absolute(value),
                        Kind::Gauge => gauge!(name, labels).set(value as f64),
                    }
                }
            });
            recorder.handle().render()
        };
        Ok(tokio::task::spawn_blocking(render).await? + &self.timings.render())
    }
}
