//! Sends events as OpenTelemetry logs and snapshots as metrics, over OTLP/HTTP.

mod attributes;
mod collector;
mod logs;
mod metrics;
mod settings;

use std::time::Duration;

use allot_plugin_api::{Context, Event, Events, Result, Sink, Snapshot, Wants, export_sink, log};
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceResponse;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceResponse;
use opentelemetry_proto::tonic::resource::v1::Resource;

use collector::{Answer, Collector};
use metrics::Metrics;
use settings::Settings;

pub struct Otlp {
    collector: Collector,
    resource: Resource,
    metrics: Metrics,
    last_metrics_error: Option<String>,
}

impl Sink for Otlp {
    type Settings = Settings;

    fn wants() -> Wants {
        Wants::events().with_snapshots(Duration::from_secs(15))
    }

    fn open(settings: Settings, _: &Context) -> Result<Self> {
        Ok(Self {
            resource: attributes::resource(settings.resource),
            collector: Collector::new(settings.endpoint, settings.headers),
            metrics: Metrics::default(),
            last_metrics_error: None,
        })
    }

    /// An error leaves the cursor where it is, so the journal holds events through an outage.
    fn events(&mut self, events: Events<'_>) -> Result<()> {
        self.send_logs(&events.collect::<Vec<_>>())
    }

    /// The next snapshot replaces a lost one, and a collector without metrics still gets its logs.
    fn snapshot(&mut self, snapshot: &Snapshot) -> Result<()> {
        let error = self.send_metrics(snapshot).err().map(|error| format!("{error:#}"));
        if let Some(error) = error.as_ref().filter(|_| error != self.last_metrics_error) {
            log::warn!("metrics are not being sent: {error}");
        }
        self.last_metrics_error = error;
        Ok(())
    }
}

impl Otlp {
    fn send_logs(&self, events: &[Event<'_>]) -> Result<()> {
        let request = logs::request(&self.resource, events)?;
        match (self.collector.export::<ExportLogsServiceResponse>("logs", &request)?, events) {
            (Answer::Accepted(response), _) => {
                if let Some(part) = response.partial_success.filter(|p| p.rejected_log_records > 0)
                {
                    let (count, cause) = (part.rejected_log_records, part.error_message);
                    log::error!("the collector rejected {count} events: {cause}");
                }
            }
            // OTLP forbids sending it again, and it would hold up all that follow.
            (Answer::Rejected(cause), [event]) => {
                log::error!("event {} is lost: {cause}", event.seq)
            }
            (Answer::Rejected(_), _) => {
                for half in events.chunks(events.len().div_ceil(2).max(1)) {
                    self.send_logs(half)?;
                }
            }
        }
        Ok(())
    }

    fn send_metrics(&mut self, snapshot: &Snapshot) -> Result<()> {
        let request = self.metrics.request(&self.resource, snapshot)?;
        let cause = match self.collector.export("metrics", &request)? {
            Answer::Rejected(cause) => cause,
            Answer::Accepted(ExportMetricsServiceResponse { partial_success: Some(part) })
                if part.rejected_data_points > 0 =>
            {
                format!("the collector rejected some: {}", part.error_message)
            }
            Answer::Accepted(_) => return Ok(()),
        };
        allot_plugin_api::anyhow::bail!(cause)
    }
}

export_sink!(Otlp);
