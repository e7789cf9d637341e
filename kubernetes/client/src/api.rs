//! Requests to the API server. `kube` finds the server, signs in and keeps the connections.

use anyhow::{Context, Result, anyhow};
use http::{Method, header};
use kube::client::Body;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::path::Path;
use std::time::Duration;

/// Longer than the server leaves a watch without a bookmark.
const SILENCE: Duration = Duration::from_secs(90);

#[derive(Clone)]
pub struct Api(kube::Client);

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Failure {
    /// The HTTP status, or 0 where no answer came.
    pub code: u16,
    pub message: String,
    #[serde(skip)]
    pub retry_after: Option<Duration>,
}

impl Failure {
    pub fn of(error: impl Into<anyhow::Error>) -> Self {
        Self { message: error.into().root_cause().to_string(), ..Self::default() }
    }

    /// Whether the request may have been carried out all the same.
    pub fn is_uncertain(&self) -> bool {
        self.code == 0 || self.code >= 500
    }
}

/// Pauses that grow while a failure lasts.
#[derive(Default)]
pub struct Backoff(u32);

impl Backoff {
    pub async fn after(&mut self, failure: &Failure) {
        let own = Duration::from_millis(100 << self.0.min(4));
        self.0 += 1;
        let asked = failure.retry_after.map(|asked| asked.min(Duration::from_secs(10)));
        tokio::time::sleep(asked.unwrap_or(own)).await;
    }
}

impl Api {
    pub async fn connect(kubeconfig: Option<&Path>) -> Result<Self> {
        let mut config = match kubeconfig {
            Some(path) => {
                let file = Kubeconfig::read_from(path).map_err(|error| anyhow!("{error}"))?;
                kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?
            }
            None => kube::Config::infer()
                .await
                .context("no cluster was found; set `kubernetes.kubeconfig`")?,
        };
        // A retry must first ask whether the Lease is still ours.
        config.default_retry = false;
        config.connect_timeout = Some(Duration::from_secs(5));
        config.read_timeout = Some(SILENCE);
        config.headers.push((header::USER_AGENT, header::HeaderValue::from_static("allot")));
        Ok(Self(config.try_into()?))
    }

    /// The body of a reply that says success.
    pub async fn send(&self, method: Method, path: &str, body: Vec<u8>) -> Result<Body, Failure> {
        let kind = match method {
            Method::PATCH => "application/strategic-merge-patch+json",
            _ => "application/json",
        };
        let request = http::Request::builder().method(method).uri(path);
        let request =
            request.header(header::CONTENT_TYPE, kind).body(body.into()).map_err(Failure::of)?;
        let (head, body) = self.0.send(request).await.map_err(Failure::of)?.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        let text = body.collect_bytes().await.map_err(Failure::of)?;
        let status = serde_json::from_slice::<Failure>(&text);
        let seconds = head.headers.get(header::RETRY_AFTER).and_then(|it| it.to_str().ok());
        Err(Failure {
            code: head.status.as_u16(),
            message: status.map_or_else(|_| head.status.to_string(), |status| status.message),
            retry_after: seconds.and_then(|it| it.parse().ok()).map(Duration::from_secs),
        })
    }

    pub async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<T, Failure> {
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let reply = self.send(method, path, body).await?;
        serde_json::from_slice(&reply.collect_bytes().await.map_err(Failure::of)?)
            .map_err(Failure::of)
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Failure> {
        self.call(Method::GET, path, &Value::Null).await
    }
}
