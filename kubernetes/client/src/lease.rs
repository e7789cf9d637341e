//! The Lease that keeps a second instance from binding. Expiry is timed on this machine's steady
//! clock, from when a change to the Lease was seen, so clocks need not agree.

use crate::api::{Api, Failure};
use crate::daemon::Outbox;
use allot_kubernetes::protocol::{Notice, Setup};
use anyhow::anyhow;
use http::Method;
use serde_json::{Value, json};
use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;
use tokio::time::{Instant, sleep, timeout, timeout_at};

/// The server gives a write up after this long, so a predecessor's have by then landed or failed.
pub const WRITE_TIMEOUT: Duration = Duration::from_secs(4);

/// Until when this instance may write to the cluster.
#[derive(Clone)]
pub struct Term(Rc<Cell<Instant>>);

impl Term {
    pub fn is_running(&self) -> bool {
        Instant::now() < self.0.get()
    }

    pub fn end(&self) {
        self.0.set(Instant::now());
    }
}

pub struct Lease {
    api: Api,
    collection: String,
    name: String,
    identity: String,
    duration: Duration,
    term: Term,
    /// The version last seen, and since when.
    seen: (Value, Instant),
}

enum Attempt {
    Taken { was_ours: bool },
    HeldBy(String),
}

impl Lease {
    pub fn new(api: Api, setup: &Setup) -> Self {
        let namespace = &setup.lease_namespace;
        Self {
            api,
            collection: format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases"),
            name: setup.scheduler_name.to_string(),
            identity: setup.identity.clone(),
            duration: Duration::from_millis(setup.lease_duration),
            term: Term(Rc::new(Cell::new(Instant::now()))),
            seen: (Value::Null, Instant::now()),
        }
    }

    pub fn term(&self) -> Term {
        self.term.clone()
    }

    fn path(&self) -> String {
        format!("{}/{}", self.collection, self.name)
    }

    fn pause(&self) -> Duration {
        self.duration / 8
    }

    pub async fn acquire(&mut self, outbox: &Outbox) {
        let mut settled = false;
        loop {
            let attempt = timeout(self.duration, self.attempt()).await;
            let trouble = match attempt.unwrap_or_else(|late| Err(Failure::of(late))) {
                Ok(Attempt::Taken { was_ours }) if !was_ours || settled => return,
                // It was not given up, so binds may be on their way.
                Ok(Attempt::Taken { .. }) => {
                    sleep(WRITE_TIMEOUT).await;
                    settled = true;
                    continue;
                }
                Ok(Attempt::HeldBy(other)) => format!("the Lease {} is held by {other}", self.name),
                Err(failure) => format!("cannot take the Lease {}: {}", self.name, failure.message),
            };
            outbox.send(&Notice::Trouble(trouble));
            sleep(self.pause()).await;
        }
    }

    /// Renews it for as long as that succeeds.
    pub async fn hold(&mut self) -> anyhow::Error {
        let mut cause = "no answer came".to_owned();
        loop {
            match timeout_at(self.term.0.get(), self.attempt()).await {
                Ok(Ok(Attempt::Taken { was_ours: true })) => sleep(self.pause()).await,
                Ok(Ok(_)) => return anyhow!("lost the Lease {} to another instance", self.name),
                Ok(Err(failure)) if self.term.is_running() => {
                    cause = failure.message;
                    sleep(self.pause() / 4).await;
                }
                _ => return anyhow!("could not renew the Lease {} in time: {cause}", self.name),
            }
        }
    }

    async fn attempt(&mut self) -> Result<Attempt, Failure> {
        let began = Instant::now();
        let (method, path, mut lease) = match self.api.get::<Value>(&self.path()).await {
            Ok(lease) => (Method::PUT, self.path(), lease),
            Err(failure) if failure.code == 404 => {
                (Method::POST, self.collection.clone(), json!({"metadata": {"name": self.name}}))
            }
            Err(failure) => return Err(failure),
        };
        if self.seen.0 != lease["metadata"]["resourceVersion"] {
            self.seen = (lease["metadata"]["resourceVersion"].clone(), Instant::now());
        }
        let spec = &mut lease["spec"];
        let holder = spec["holderIdentity"].as_str().unwrap_or_default();
        let lasts = Duration::from_secs(spec["leaseDurationSeconds"].as_u64().unwrap_or(0));
        let was_ours = holder == self.identity;
        if !was_ours
            && !holder.is_empty()
            && self.seen.1.elapsed() < lasts.max(lasts / 3 * 2 + WRITE_TIMEOUT)
        {
            return Ok(Attempt::HeldBy(holder.into()));
        }
        spec["renewTime"] = format!("{:.6}", jiff::Timestamp::now()).into();
        spec["leaseDurationSeconds"] = (self.duration.as_secs_f64().ceil() as u64).into();
        if !was_ours {
            spec["holderIdentity"] = self.identity.as_str().into();
            spec["acquireTime"] = spec["renewTime"].clone();
        }
        // Its version makes this fail if another has written in between.
        self.api.call::<Value>(method, &path, &lease).await?;
        // The last third is for requests that are still on their way.
        self.term.0.set(began + self.duration * 2 / 3);
        Ok(Attempt::Taken { was_ours })
    }

    /// Spares a successor the wait. If it fails, the Lease expires.
    pub async fn release(&self) {
        let release = async {
            let mut lease: Value = self.api.get(&self.path()).await?;
            if lease["spec"]["holderIdentity"] == self.identity {
                lease["spec"]["holderIdentity"] = Value::Null;
                self.api.call::<Value>(Method::PUT, &self.path(), &lease).await?;
            }
            Ok::<_, Failure>(())
        };
        timeout(self.pause(), release).await.ok();
    }
}
