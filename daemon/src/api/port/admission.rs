//! Bounds the requests that are in hand, and the memory of replies that are yet to be read.

use crate::api::error::{Error, Reply};
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::http::{StatusCode, Uri};
use axum::middleware::Next;
use axum::response::Response;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const WORKING: usize = 8;
/// How long a request waits to become one of those.
const PATIENCE: Duration = Duration::from_secs(10);
const UNREAD_BYTES: u32 = 128 << 20;
/// A reply of this size is never refused.
const SMALL_BYTES: u64 = 64 << 10;

#[derive(Clone)]
pub struct Limits {
    working: Arc<Semaphore>,
    /// Streams, long polls and reports, which would otherwise keep all other requests out.
    lingering: Arc<Semaphore>,
    unread: Arc<Semaphore>,
}

/// A request's place on the port. A handler whose work goes on after it has returned must keep it.
#[derive(Clone)]
pub struct Slot {
    _held: Arc<OwnedSemaphorePermit>,
}

/// A client that hangs up may leave work queued for the reading threads. Its slot then queues behind
/// that, so that hanging up again and again cannot pile work up.
struct InHand(Option<Slot>);

impl Drop for InHand {
    fn drop(&mut self) {
        if let Some(slot) = self.0.take() {
            tokio::task::spawn_blocking(move || drop(slot));
        }
    }
}

/// Bytes that count against the limit until the last of them is written.
struct Unread {
    bytes: Bytes,
    _counted: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Unread {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

fn busy(with: &str) -> Error {
    Error::new(StatusCode::SERVICE_UNAVAILABLE, format!("the port has too many {with}"))
}

fn lingers(uri: &Uri) -> bool {
    let keys = serde_urlencoded::from_str::<Vec<(String, String)>>(uri.query().unwrap_or_default());
    matches!(uri.path(), "/api/v1/history" | "/api/v1/changes" | "/api/v1/report")
        || keys.is_ok_and(|keys| keys.iter().any(|(key, _)| key == "wait_ms"))
}

impl Limits {
    pub fn new(lingering: usize) -> Self {
        let [working, lingering, unread] =
            [WORKING, lingering, UNREAD_BYTES as usize].map(|most| Arc::new(Semaphore::new(most)));
        Self { working, lingering, unread }
    }

    async fn slot(&self, uri: &Uri) -> Reply<Slot> {
        let held = if lingers(uri) {
            self.lingering
                .clone()
                .try_acquire_owned()
                .map_err(|_| busy("streams and long polls"))?
        } else {
            let turn = tokio::time::timeout(PATIENCE, self.working.clone().acquire_owned()).await;
            turn.ok().and_then(Result::ok).ok_or_else(|| busy("requests"))?
        };
        Ok(Slot { _held: Arc::new(held) })
    }

    async fn count_unread(&self, response: Response) -> Reply<Response> {
        let Some(size) = response.body().size_hint().exact().filter(|&size| size > SMALL_BYTES)
        else {
            return Ok(response);
        };
        let counted =
            self.unread.clone().try_acquire_many_owned(size.min(UNREAD_BYTES.into()) as u32);
        let _counted = counted.map_err(|_| busy("large replies that are not being read"))?;
        let (head, body) = response.into_parts();
        let bytes = axum::body::to_bytes(body, usize::MAX).await.map_err(anyhow::Error::from)?;
        Ok(Response::from_parts(head, Body::from(Bytes::from_owner(Unread { bytes, _counted }))))
    }
}

pub async fn admit(
    State(limits): State<Limits>,
    mut request: Request,
    next: Next,
) -> Reply<Response> {
    let slot = limits.slot(&request.uri().clone()).await?;
    request.extensions_mut().insert(slot.clone());
    let mut in_hand = InHand(Some(slot));
    let response = next.run(request).await;
    in_hand.0 = None;
    limits.count_unread(response).await
}
