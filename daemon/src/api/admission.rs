//! Bounds the requests that are in hand, and the memory of replies that are yet to be read.

use super::error::{Error, Reply};
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::Response;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const UNREAD_BYTES: u32 = 128 << 20;
/// A reply of this size is never refused.
const SMALL_BYTES: u64 = 64 << 10;

/// Of the port, or of one user on the socket.
#[derive(Clone)]
pub struct Limits {
    /// Begins a refusal.
    who_has: &'static str,
    working: Arc<Semaphore>,
    /// How long a request waits to become one of those.
    patience: Duration,
    /// Streams of events and reports, which would otherwise keep all other requests out.
    streams: Arc<Semaphore>,
    polls: Arc<Semaphore>,
    unread: Arc<Semaphore>,
}

/// A request's place. A handler whose work goes on after it has returned must keep it.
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

fn is_stream(uri: &Uri) -> bool {
    matches!(uri.path(), "/api/v1/history" | "/api/v1/recording" | "/api/v1/report")
}

fn is_poll(uri: &Uri) -> bool {
    let keys =
        || serde_urlencoded::from_str::<Vec<(String, String)>>(uri.query().unwrap_or_default());
    let is_job = uri.path().strip_prefix("/api/v1/jobs/").is_some_and(|job| !job.contains('/'));
    uri.path() == "/api/v1/changes"
        || is_job && keys().is_ok_and(|keys| keys.iter().any(|(key, _)| key == "wait_ms"))
}

fn places(most: usize) -> Arc<Semaphore> {
    Arc::new(Semaphore::new(most))
}

impl Limits {
    pub fn of_port(lingering: usize) -> Self {
        let lingering = places(lingering);
        Self {
            who_has: "the port has",
            working: places(8),
            patience: Duration::from_secs(10),
            streams: lingering.clone(),
            polls: lingering,
            unread: places(UNREAD_BYTES as usize),
        }
    }

    /// A user waits only for their own requests, and a long poll costs no more than its connection.
    pub fn of_user(streams: usize) -> Self {
        Self {
            who_has: "you have",
            working: places(16),
            patience: Duration::MAX,
            streams: places(streams),
            polls: places(Semaphore::MAX_PERMITS),
            unread: places(UNREAD_BYTES as usize),
        }
    }

    fn busy(&self, with: &str) -> Error {
        Error::new(StatusCode::SERVICE_UNAVAILABLE, format!("{} too many {with}", self.who_has))
    }

    async fn slot(&self, method: Method, uri: Uri) -> Reply<Slot> {
        let lingering = match method {
            Method::GET if is_stream(&uri) => Some(&self.streams),
            Method::GET if is_poll(&uri) => Some(&self.polls),
            _ => None,
        };
        let held = if let Some(places) = lingering {
            places.clone().try_acquire_owned().map_err(|_| self.busy("streams and long polls"))?
        } else {
            let turn = tokio::time::timeout(self.patience, self.working.clone().acquire_owned());
            turn.await.ok().and_then(Result::ok).ok_or_else(|| self.busy("requests"))?
        };
        Ok(Slot { _held: Arc::new(held) })
    }

    /// For a piece of a stream: it is made only once so many more bytes may lie unread.
    pub async fn count_piece(
        &self,
        most: u32,
        make: impl FnOnce() -> anyhow::Result<Bytes>,
    ) -> anyhow::Result<Bytes> {
        let _counted = self.unread.clone().acquire_many_owned(most).await?;
        Ok(Bytes::from_owner(Unread { bytes: make()?, _counted }))
    }

    async fn count_unread(&self, response: Response) -> Reply<Response> {
        let Some(size) = response.body().size_hint().exact().filter(|&size| size > SMALL_BYTES)
        else {
            return Ok(response);
        };
        let counted =
            self.unread.clone().try_acquire_many_owned(size.min(UNREAD_BYTES.into()) as u32);
        let _counted = counted.map_err(|_| self.busy("large replies that are not being read"))?;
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
    let slot = limits.slot(request.method().clone(), request.uri().clone()).await?;
    request.extensions_mut().insert(slot.clone());
    request.extensions_mut().insert(limits.clone());
    let mut in_hand = InHand(Some(slot));
    let response = next.run(request).await;
    in_hand.0 = None;
    limits.count_unread(response).await
}
