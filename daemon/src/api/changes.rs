//! Lets a client sleep until there is something new to ask about. It never involves the engine.

use super::Api;
use crate::journal::Seq;
use crate::view::Moment;
use axum::Json;
use axum::extract::{Query, State};
use schemars::JsonSchema;
use std::time::Duration;

const LONGEST_WAIT: Duration = Duration::from_secs(25);

#[derive(serde::Deserialize, JsonSchema)]
pub struct ChangesQuery {
    /// Holds the answer back while this is the last event.
    after_seq: Option<Seq>,
    /// For at most this long, and never beyond 25 seconds.
    wait_ms: Option<u64>,
}

#[derive(serde::Serialize, JsonSchema)]
pub struct Changes {
    /// The last event.
    seq: Seq,
    time: Moment,
}

pub async fn wait(State(api): State<Api>, Query(query): Query<ChangesQuery>) -> Json<Changes> {
    let mut synced = api.daemon.synced.clone();
    let patience = query.wait_ms.map_or(LONGEST_WAIT, Duration::from_millis).min(LONGEST_WAIT);
    let changed = synced.wait_for(|&seq| Some(seq) != query.after_seq);
    drop(tokio::time::timeout(patience, changed).await);
    let seq = *synced.borrow();
    Json(Changes { seq, time: Moment::at(crate::clock::now()) })
}
