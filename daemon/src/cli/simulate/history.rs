//! Fetches a period of the daemon's past. The client replays it, so that it costs the daemon little.

use crate::api::recording::{Opening, RecordingQuery};
use crate::cli::client::{Client, next_piece, with_query};
use crate::cli::print;
use crate::view::Moment;
use allot_scheduler::{Event, Replay, Time};
use allot_simulator::accounts::Statement;
use allot_simulator::history::{Recorder, Recording};
use anyhow::{Context, Result, ensure};
use bytes::{Buf, BytesMut};
use hyper::body::Incoming;
use serde::de::DeserializeOwned;

const UNREADABLE: &str = "the daemon's history cannot be read; is it another version of allot?";

struct Frames {
    body: Incoming,
    buffer: BytesMut,
}

impl Frames {
    async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        loop {
            let length = self.buffer.first_chunk().map(|bytes| u32::from_be_bytes(*bytes) as usize);
            if let Some(length) = length.filter(|length| self.buffer.len() >= 4 + length) {
                self.buffer.advance(4);
                return postcard::from_bytes(&self.buffer.split_to(length))
                    .map(Some)
                    .context(UNREADABLE);
            }
            let Some(piece) = next_piece(&mut self.body).await.context("the history broke off")?
            else {
                ensure!(self.buffer.is_empty(), UNREADABLE);
                return Ok(None);
            };
            self.buffer.extend_from_slice(&piece);
        }
    }
}

pub async fn fetch(client: &mut Client, query: RecordingQuery) -> Result<(Recording, Statement)> {
    let body = client.stream(&with_query("recording", &query)?).await?;
    let mut frames = Frames { body, buffer: BytesMut::new() };
    let Opening { state, until, now } = frames.next().await?.context(UNREADABLE)?;
    let replay = Replay::from_checkpoint(state).context(UNREADABLE)?;
    let begins = replay.state().now();
    if query.since_ms.is_some_and(|since| since < begins) {
        let begins = print::moment(Moment::at(begins));
        print::message(format!("the history begins at {begins}"));
    }
    let mut recorder = Recorder::new(replay, until);
    while recorder.wants_more()
        && let Some(events) = frames.next::<Vec<(Time, Event)>>().await?
    {
        for (time, event) in &events {
            recorder.push(*time, event).context(UNREADABLE)?;
        }
    }
    Ok(recorder.finish(now))
}
