//! Lists each kind, then follows it, and lists it again whenever that could have missed something.

use crate::api::{Api, Backoff, Failure};
use crate::daemon::Outbox;
use allot_kubernetes::objects::Object;
use allot_kubernetes::protocol::{Kind, Notice};
use allot_scheduler::Name;
use http::Method;
use http_body_util::BodyExt;
use kube::core::Request;
use kube::core::params::{ListParams, WatchParams};
use serde::Deserialize;
use serde_json::value::RawValue;
use std::time::{Duration, Instant};

const PAGE: u32 = 500;
/// How often a kind that the server does not have is looked for.
const ABSENT: Duration = Duration::from_secs(10);
/// A server that ends every watch at once is not asked more often than this.
const SHORTEST_WATCH: Duration = Duration::from_millis(100);

pub struct Watcher<'a> {
    pub api: Api,
    pub outbox: &'a Outbox,
    pub scheduler: &'a str,
}

#[derive(Deserialize)]
struct Page<T> {
    metadata: PageMetadata,
    items: Option<Vec<T>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PageMetadata {
    resource_version: Name,
    r#continue: Option<String>,
}

#[derive(Deserialize)]
struct Change<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Deserialize)]
struct Bookmark {
    metadata: PageMetadata,
}

impl Watcher<'_> {
    /// Never returns.
    pub async fn follow<T: Object>(&self) {
        let (mut backoff, mut absent) = (Backoff::default(), false);
        loop {
            let failure = match self.list::<T>().await {
                Ok(version) => {
                    backoff = Backoff::default();
                    self.watch::<T>(version).await
                }
                Err(failure) if failure.code == 404 && T::KIND == Kind::PodGroup => {
                    if !std::mem::replace(&mut absent, true) {
                        self.outbox.send(&Notice::Listing(T::KIND));
                        self.outbox.send(&Notice::Listed(T::KIND));
                    }
                    tokio::time::sleep(ABSENT).await;
                    continue;
                }
                Err(failure) => failure,
            };
            absent = false;
            self.outbox.send(&Notice::Listing(T::KIND));
            if failure.code != 410 {
                let cause = format!("cannot follow {}: {}", T::PATH, failure.message);
                self.outbox.send(&Notice::Trouble(cause));
            }
            backoff.after(&failure).await;
        }
    }

    /// Returns the version to watch from.
    async fn list<T: Object>(&self) -> Result<Name, Failure> {
        let mut wanted = ListParams::default().limit(PAGE);
        loop {
            let request = Request::new(T::PATH).list(&wanted).map_err(Failure::of)?;
            let page: Page<T> = self.api.get(&request.uri().to_string()).await?;
            if wanted.continue_token.is_none() {
                self.outbox.send(&Notice::Listing(T::KIND));
            }
            page.items.into_iter().flatten().for_each(|object| self.tell(object));
            wanted.continue_token = page.metadata.r#continue.filter(|token| !token.is_empty());
            if wanted.continue_token.is_none() {
                self.outbox.send(&Notice::Listed(T::KIND));
                return Ok(page.metadata.resource_version);
            }
        }
    }

    fn tell(&self, object: impl Object) {
        self.outbox.send(&Notice::Changed(object.metadata().key(), object.fact(self.scheduler)));
    }

    /// A watch that the server closes is taken up where it ended.
    async fn watch<T: Object>(&self, mut version: Name) -> Failure {
        loop {
            let began = Instant::now();
            if let Err(failure) = self.watch_once::<T>(&mut version).await {
                return failure;
            }
            tokio::time::sleep(SHORTEST_WATCH.saturating_sub(began.elapsed())).await;
        }
    }

    async fn watch_once<T: Object>(&self, version: &mut Name) -> Result<(), Failure> {
        let request = Request::new(T::PATH).watch(&WatchParams::default(), version);
        let path = request.map_err(Failure::of)?.uri().to_string();
        let mut body = self.api.send(Method::GET, &path, Vec::new()).await?;
        let mut unread = Vec::new();
        while let Some(frame) = body.frame().await {
            let Ok(piece) = frame.map_err(Failure::of)?.into_data() else { continue };
            unread.extend_from_slice(&piece);
            let Some(after_last) = piece.iter().rev().position(|&byte| byte == b'\n') else {
                continue;
            };
            let whole = unread.len() - after_last;
            for change in serde_json::Deserializer::from_slice(&unread[..whole]).into_iter() {
                *version = self.take::<T>(change.map_err(Failure::of)?)?;
            }
            unread.drain(..whole);
        }
        Ok(())
    }

    fn take<T: Object>(&self, change: Change) -> Result<Name, Failure> {
        let text = change.object.get();
        match change.r#type {
            "ERROR" => Err(serde_json::from_str(text).map_err(Failure::of)?),
            "BOOKMARK" => {
                let bookmark: Bookmark = serde_json::from_str(text).map_err(Failure::of)?;
                Ok(bookmark.metadata.resource_version)
            }
            kind => {
                let object: T = serde_json::from_str(text).map_err(Failure::of)?;
                let version = object.metadata().resource_version.clone();
                match kind {
                    "DELETED" => {
                        self.outbox.send(&Notice::Deleted(T::KIND, object.metadata().key()))
                    }
                    _ => self.tell(object),
                }
                Ok(version)
            }
        }
    }
}
