//! Hands a client the state at one moment and the events since, so that it can replay them itself.

use super::Api;
use super::admission::Slot;
use super::error::Reply;
use super::report::Period;
use super::study::blocking;
use crate::journal::{Reader, Seq};
use allot_scheduler::{Checkpoint, Time};
use anyhow::Result;
use axum::Extension;
use axum::body::Body;
use axum::extract::{Query, State};
use bytes::Bytes;
use http_body_util::channel::{Channel, Sender};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RecordingQuery {
    pub since_ms: Option<Time>,
    pub until_ms: Option<Time>,
}

/// The first frame. Each later one is a list of events with their times. They go on past the period,
/// for the sake of tasks that end after it.
#[derive(Serialize, Deserialize)]
pub struct Opening {
    pub state: Checkpoint,
    pub until: Time,
    pub now: Time,
}

/// A length of 32 bits, big-endian, and the value in the journal's encoding.
fn frame(value: &impl Serialize) -> Result<Bytes> {
    let mut frame = postcard::to_extend(value, vec![0; 4])?;
    let length = u32::try_from(frame.len() - 4)?;
    frame[..4].copy_from_slice(&length.to_be_bytes());
    Ok(frame.into())
}

struct Feed {
    reader: Reader,
    last: Seq,
    now: Time,
    _slot: Option<Extension<Slot>>,
}

impl Feed {
    fn next(&mut self) -> Result<Option<Bytes>> {
        let events = self.reader.read_on(&mut self.last)?.iter();
        let past = events.take_while(|recorded| recorded.time <= self.now);
        let events: Vec<_> = past.map(|recorded| (recorded.time, &recorded.event)).collect();
        (!events.is_empty()).then(|| frame(&events)).transpose()
    }

    async fn send(mut self, first: Bytes, frames: &mut Sender<Bytes, anyhow::Error>) -> Result<()> {
        let mut next = Ok(Some(first));
        while let Some(frame) = next? {
            frames.send_data(frame).await?;
            (next, self) = tokio::task::spawn_blocking(move || (self.next(), self)).await?;
        }
        Ok(())
    }
}

pub(super) async fn stream(
    State(api): State<Api>,
    slot: Option<Extension<Slot>>,
    Query(query): Query<RecordingQuery>,
) -> Reply<Body> {
    let period = Period::new(&api, query.since_ms, query.until_ms).await?;
    let journal = api.daemon.state_dir.journal();
    let open = move || -> Reply<_> {
        let mut reader = Reader::open(&journal)?;
        let (replay, last) = period.start(&mut reader)?;
        let Period { until, now, .. } = period;
        let first = frame(&Opening { state: replay.state().checkpoint(), until, now })?;
        Ok((Feed { reader, last, now, _slot: slot }, first))
    };
    let (feed, first) = blocking(open).await?;
    let (mut frames, body) = Channel::new(2);
    tokio::spawn(async move {
        if let Err(error) = feed.send(first, &mut frames).await {
            frames.abort(error);
        }
    });
    Ok(Body::new(body))
}
