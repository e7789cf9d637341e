//! OTLP/HTTP with protobuf bodies.

use std::time::Duration;

use allot_plugin_api::Result;
use allot_plugin_api::anyhow::{Context, bail};
use prost::Message;
use ureq::Agent;
use ureq::http::StatusCode;

use crate::settings::{Endpoint, Headers};

/// Under the default `stall_timeout`, so that the error names the collector.
const TIMEOUT: Duration = Duration::from_secs(5);

pub struct Collector {
    agent: Agent,
    endpoint: Endpoint,
    headers: Headers,
}

pub enum Answer<R> {
    Accepted(R),
    /// The collector will never take this request, for what it holds or for its size.
    Rejected(String),
}

impl Collector {
    pub fn new(endpoint: Endpoint, headers: Headers) -> Self {
        // The headers may be secrets, so they go to the endpoint and nowhere else.
        let config = Agent::config_builder().max_redirects(0).proxy(None);
        let config = config.timeout_global(Some(TIMEOUT)).http_status_as_error(false);
        Self { agent: config.build().into(), endpoint, headers }
    }

    /// Fails where trying later may succeed, which includes a wrong token or path that gets fixed.
    pub fn export<R: Message + Default>(
        &self,
        signal: &str,
        message: &impl Message,
    ) -> Result<Answer<R>> {
        let url = format!("{}/v1/{signal}", self.endpoint.0);
        let mut request = self.agent.post(&url).content_type("application/x-protobuf");
        for (name, value) in &self.headers.0 {
            request = request.header(name, value);
        }
        let response = request.send(message.encode_to_vec());
        let mut response = response.with_context(|| format!("cannot reach {url}"))?;
        let body = response.body_mut().read_to_vec().unwrap_or_default();
        let status = response.status();
        // A TLS port also answers plain HTTP with 400, but only a collector does so in protobuf.
        let is_collector = response.body().mime_type() == Some("application/x-protobuf");
        if status.is_success() {
            return Ok(Answer::Accepted(R::decode(body.as_slice()).unwrap_or_default()));
        }
        let cause = format!("{url} answered {status}");
        match status {
            StatusCode::BAD_REQUEST if is_collector => Ok(Answer::Rejected(cause)),
            StatusCode::PAYLOAD_TOO_LARGE => Ok(Answer::Rejected(cause)),
            _ => bail!(cause),
        }
    }
}
