//! Snapshots as metrics.

use std::collections::BTreeMap;

use allot_plugin_api::{Amounts, QueueState, Result, Snapshot};
use jiff::Timestamp;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::metrics::v1::metric::Data;
use opentelemetry_proto::tonic::metrics::v1::number_data_point::Value;
use opentelemetry_proto::tonic::metrics::v1::{
    AggregationTemporality, Gauge, Metric, NumberDataPoint, ResourceMetrics, ScopeMetrics, Sum,
};
use opentelemetry_proto::tonic::resource::v1::Resource;

use crate::attributes::{attributes, nanoseconds, scope};

#[derive(Default)]
pub struct Metrics {
    /// When the counters began is not known, which OTLP expresses by starting at the first point.
    start_time: Option<u64>,
}

impl Metrics {
    pub fn request(
        &mut self,
        resource: &Resource,
        snapshot: &Snapshot,
    ) -> Result<ExportMetricsServiceRequest> {
        let time = nanoseconds(snapshot.time.parse::<Timestamp>()?.as_millisecond());
        let start_time = *self.start_time.get_or_insert(time);
        let mut points = Points { time, start_time, by_metric: BTreeMap::new() };
        for metric in &snapshot.metrics {
            let labels = metric.labels.iter().map(|(key, value)| (key.as_str(), value.as_str()));
            points.add(&metric.name, metric.kind == "counter", labels, metric.value);
        }
        for queue in &snapshot.queues {
            points.add_queue(queue);
        }
        let metrics = points.by_metric.into_iter().map(metric).collect();
        let all = ResourceMetrics {
            resource: Some(resource.clone()),
            scope_metrics: vec![ScopeMetrics {
                scope: scope(),
                metrics,
                ..ScopeMetrics::default()
            }],
            ..ResourceMetrics::default()
        };
        Ok(ExportMetricsServiceRequest { resource_metrics: vec![all] })
    }
}

/// A metric's name, and whether it is a counter.
type Identity<'a> = (&'a str, bool);

struct Points<'a> {
    time: u64,
    start_time: u64,
    by_metric: BTreeMap<Identity<'a>, Vec<NumberDataPoint>>,
}

impl<'a> Points<'a> {
    fn add<'l>(
        &mut self,
        name: &'a str,
        is_counter: bool,
        labels: impl IntoIterator<Item = (&'l str, &'l str)>,
        value: f64,
    ) {
        self.by_metric.entry((name, is_counter)).or_default().push(NumberDataPoint {
            attributes: attributes(labels),
            start_time_unix_nano: if is_counter { self.start_time } else { 0 },
            time_unix_nano: self.time,
            value: Some(Value::AsDouble(value)),
            ..NumberDataPoint::default()
        });
    }

    fn add_queue(&mut self, queue: &QueueState) {
        let path = ("queue", queue.path.as_str());
        self.add_amounts("allot.queue.capacity", &[path], &queue.capacity);
        self.add_amounts("allot.queue.max", &[path], &queue.max);
        self.add_amounts("allot.queue.used", &[path], &queue.used);
        self.add_amounts("allot.queue.reserved", &[path], &queue.reserved);
        self.add_amounts("allot.queue.pending", &[path], &queue.pending);
        for (name, state, count) in [
            ("allot.queue.tasks", "running", queue.running_tasks),
            ("allot.queue.tasks", "pending", queue.pending_tasks),
            ("allot.queue.jobs", "running", queue.running_jobs),
            ("allot.queue.jobs", "pending", queue.pending_jobs),
        ] {
            self.add(name, false, [path, ("state", state)], count as f64);
        }
        for user in &queue.users {
            self.add_amounts("allot.user.used", &[path, ("user", &user.name)], &user.used);
        }
    }

    fn add_amounts(&mut self, name: &'a str, labels: &[(&str, &str)], amounts: &Amounts) {
        for (resource, &amount) in amounts {
            let labels = labels.iter().copied().chain([("resource", resource.as_str())]);
            self.add(name, false, labels, amount);
        }
    }
}

fn metric(((name, is_counter), data_points): (Identity<'_>, Vec<NumberDataPoint>)) -> Metric {
    let data = if is_counter {
        let aggregation_temporality = AggregationTemporality::Cumulative.into();
        Data::Sum(Sum { data_points, aggregation_temporality, is_monotonic: true })
    } else {
        Data::Gauge(Gauge { data_points })
    };
    Metric { name: name.into(), data: Some(data), ..Metric::default() }
}
