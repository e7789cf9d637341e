//! The one snapshot behind `allot queues`, the metrics and the sinks. The engine only forks its state.

use super::{Daemon, Health};
use crate::view::{
    Collect, Exposition, QueueView, Series, Snapshot, Words, daemon_metrics, scheduler_metrics,
    timestamp,
};
use allot_scheduler::Scheduler;
use allot_sink_host::SnapshotRequest;
use anyhow::Result;
use tokio::task::spawn_blocking;

fn collect<C: Collect + Default>(scheduler: &Scheduler, health: &Health) -> C {
    let mut out = C::default();
    scheduler_metrics(scheduler, &mut out);
    daemon_metrics(health, &mut out);
    out
}

impl Daemon {
    pub async fn snapshot(&self, with_metrics: bool) -> Result<Snapshot> {
        let health = self.health().await?;
        let (scheduler, seq) =
            self.engine.ask(|engine| (engine.scheduler.fork(), engine.journal.last_seq())).await?;
        let describe = move || {
            let view = |queue| QueueView::new(queue, scheduler.total(), Words::live(&scheduler));
            let metrics = with_metrics.then(|| collect::<Series>(&scheduler, &health).all);
            Snapshot {
                time: format!("{:.3}", timestamp(scheduler.now())),
                seq,
                live_jobs: scheduler.live_jobs(),
                queues: scheduler.queues().iter().map(view).collect(),
                reload_error: health.reloads.error,
                journal_error: health.journal.error,
                metrics: metrics.unwrap_or_default(),
            }
        };
        Ok(spawn_blocking(describe).await?)
    }

    pub(super) async fn send_snapshot(&self, request: SnapshotRequest) -> Result<()> {
        let snapshot = self.snapshot(true).await?;
        let send = move || {
            request.reply(snapshot.seq, snapshot.live_jobs > 0, serde_json::to_string(&snapshot)?);
            Ok(())
        };
        spawn_blocking(send).await?
    }

    /// In Prometheus's text format.
    pub async fn render_metrics(&self) -> Result<String> {
        let (health, timings) = (self.health().await?, self.timings.clone());
        let scheduler = self.engine.ask(|engine| engine.scheduler.fork()).await?;
        let render = move || collect::<Exposition>(&scheduler, &health).text + &timings.render();
        Ok(spawn_blocking(render).await?)
    }
}
