//! Readings of every queue over the last quarter of an hour. They are in memory, so that opening the
//! console replays no journal; a longer chart is drawn from a report.

use crate::clock::now;
use crate::engine::Engine;
use crate::serve::Daemon;
use crate::view::scale;
use allot_scheduler::{Millis, Name, QueueStatus, Resource, Resources, Time};
use anyhow::Result;
use axum::Json;
use axum::extract::Query;
use axum::routing::{MethodRouter, get};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

const KEPT: Millis = 15 * 60_000;
const LEAST_INTERVAL: Duration = Duration::from_secs(2);
/// Many queues are read less often, which bounds the memory and the engine's time.
const INTERVAL_PER_QUEUE: Duration = Duration::from_millis(20);

struct Reading {
    time: Time,
    resources: Vec<Name>,
    /// Each path with its usage and its capacity.
    queues: Vec<(Name, Resources, Resources)>,
}

#[derive(Default)]
struct Readings(VecDeque<Reading>);

#[derive(Deserialize)]
struct UsageQuery {
    /// A full path.
    queue: String,
    resource: String,
}

/// The `Usage` of `chart.js`: step `i` runs from `edges[i]` to `edges[i + 1]`, in seconds.
#[derive(Serialize)]
struct Usage {
    resource: String,
    edges: Vec<f64>,
    capacity: Vec<f64>,
    layers: Vec<Layer>,
}

#[derive(Serialize)]
struct Layer {
    name: String,
    values: Vec<f64>,
}

impl Reading {
    fn take(engine: &mut Engine) -> Self {
        let names = engine.scheduler.names();
        let read = |it: QueueStatus| (names.queue(it.id).into(), it.usage.used, it.capacity);
        let queues = engine.scheduler.queues().into_iter().map(read).collect();
        Self { time: now(), resources: names.resources.clone(), queues }
    }
}

impl Readings {
    fn push(&mut self, reading: Reading) {
        let oldest = reading.time.saturating_sub(KEPT);
        self.0.push_back(reading);
        while self.0.get(1).is_some_and(|next| next.time <= oldest) {
            self.0.pop_front();
        }
    }

    /// It has a layer for each child, or one for a leaf, and ends at the last reading.
    fn usage(&self, UsageQuery { queue, resource }: UsageQuery, now: Time) -> Usage {
        let steps = self.0.len().saturating_sub(1);
        let (mut capacity, mut own) = (vec![0.0; steps], vec![0.0; steps]);
        let (mut layers, mut places) = (Vec::new(), HashMap::new());
        for (step, reading) in self.0.iter().take(steps).enumerate() {
            let Some(at) = reading.resources.iter().position(|name| *name == resource) else {
                continue;
            };
            let amount = |all: &Resources| all[Resource(at as u8)] as f64 / scale(&resource) as f64;
            for (path, used, guaranteed) in &reading.queues {
                if *path == queue {
                    (capacity[step], own[step]) = (amount(guaranteed), amount(used));
                } else if let Some((_, name)) = path.rsplit_once('.').filter(|it| it.0 == queue) {
                    let place = *places.entry(name).or_insert_with(|| {
                        layers.push(Layer { name: name.into(), values: vec![0.0; steps] });
                        layers.len() - 1
                    });
                    layers[place].values[step] = amount(used);
                }
            }
        }
        if layers.is_empty() && own.iter().any(|&used| used > 0.0) {
            let name = queue.rsplit('.').next().unwrap_or_default().into();
            layers.push(Layer { name, values: own });
        }
        let edge = |reading: &Reading| reading.time.max(now.saturating_sub(KEPT)) as f64 / 1000.0;
        Usage { resource, edges: self.0.iter().map(edge).collect(), capacity, layers }
    }
}

/// An idle daemon takes no readings.
async fn keep_reading(daemon: Arc<Daemon>, readings: Arc<Mutex<Readings>>) -> Result<()> {
    let mut synced = daemon.synced.clone();
    loop {
        synced.mark_unchanged();
        let reading = daemon.engine.ask(Reading::take).await?;
        let interval = LEAST_INTERVAL.max(INTERVAL_PER_QUEUE * reading.queues.len() as u32);
        readings.lock().push(reading);
        tokio::time::sleep(interval).await;
        synced.changed().await?;
    }
}

pub fn route(daemon: Arc<Daemon>) -> MethodRouter {
    let readings = Arc::<Mutex<Readings>>::default();
    tokio::spawn(keep_reading(daemon, readings.clone()));
    get(async move |Query(query)| Json(readings.lock().usage(query, now())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_chart_has_the_last_quarter_of_an_hour_by_child() {
        let cpu = |units: u64| Resources::from_fn(|_| units * allot_scheduler::UNIT);
        let mut readings = Readings::default();
        for (seconds, queues) in [
            (0, &[("root", 9), ("root.gone", 9)][..]),
            (50, &[("root", 1), ("root.a", 1), ("root.a.x", 1)]),
            (600, &[("root", 5), ("root.a", 2), ("root.b", 3)]),
            (1000, &[("root", 0)]),
        ] {
            let queues =
                queues.iter().map(|&(path, used)| (path.into(), cpu(used), cpu(8))).collect();
            readings.push(Reading { time: seconds * 1000, resources: vec!["cpu".into()], queues });
        }
        let chart = |queue: &str| {
            json!(
                readings
                    .usage(UsageQuery { queue: queue.into(), resource: "cpu".into() }, 1_000_000)
            )
        };
        let b = json!({"name": "b", "values": [0.0, 3.0]});
        assert_eq!(chart("root")["edges"], json!([100.0, 600.0, 1000.0]));
        assert_eq!(chart("root")["layers"], json!([{"name": "a", "values": [1.0, 2.0]}, b]));
        assert_eq!(chart("root.b")["layers"], json!([b]));
        assert_eq!(chart("root.b")["capacity"], json!([0.0, 8.0]));
    }
}
