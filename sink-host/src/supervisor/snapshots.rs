//! Asks the daemon for a sink's snapshots.

use std::convert::Infallible;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::sleep;

use super::Shared;
use super::sink::{Plan, Sink};
use crate::protocol::Input;

/// A sink's snapshot is due. Dropping the request skips that one.
pub struct SnapshotRequest(oneshot::Sender<Reply>);

struct Reply {
    seq: u64,
    has_live_jobs: bool,
    json: String,
}

impl SnapshotRequest {
    /// `seq` is the last event that the snapshot reflects.
    pub fn reply(self, seq: u64, has_live_jobs: bool, json: String) {
        let _ = self.0.send(Reply { seq, has_live_jobs, json });
    }
}

/// Follows the sink's interval as reloads change it.
pub async fn supply(shared: &Shared, sink: &Sink) -> Infallible {
    let interval_of = |plan: &Option<Plan>| plan.as_ref().and_then(Plan::snapshot_interval);
    let mut plans = sink.plan.subscribe();
    loop {
        let interval = interval_of(&plans.borrow());
        tokio::select! {
            Some(never) = async { Some(supply_every(interval?, shared, sink).await) } => match never {},
            _ = plans.wait_for(|plan| interval_of(plan) != interval) => {}
        }
    }
}

async fn supply_every(interval: Duration, shared: &Shared, sink: &Sink) -> Infallible {
    loop {
        sleep(interval).await;
        let (request, reply) = oneshot::channel();
        (shared.ask_for_snapshot)(SnapshotRequest(request));
        let Ok(Reply { seq, has_live_jobs, json }) = reply.await else { continue };
        sink.offer(Input::Snapshot(json));
        if !has_live_jobs {
            let _ = shared.synced.subscribe().wait_for(|&synced| synced > seq).await;
        }
    }
}
