//! Talks to the daemon over its socket, or its read-only port.

use crate::api::wire::{ErrorBody, JobsPage, JobsQuery};
use crate::state_dir::{SOCKET, StateDir};

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::{Method, Request, header};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

/// How long a waiting client gives a daemon to come back.
const RESTART_PATIENCE: Duration = Duration::from_secs(120);

pub struct Client {
    pub state_dir: StateDir,
    /// The read-only port, where that is used in place of the socket.
    port: Option<String>,
    pub never_gives_up: bool,
    connection: SendRequest<Full<Bytes>>,
}

async fn dial(state_dir: &StateDir) -> io::Result<SendRequest<Full<Bytes>>> {
    let stream =
        state_dir.with_socket(SOCKET, |path| std::os::unix::net::UnixStream::connect(path))?;
    stream.set_nonblocking(true)?;
    greet(tokio::net::UnixStream::from_std(stream)?).await
}

async fn dial_port(address: &str) -> io::Result<SendRequest<Full<Bytes>>> {
    greet(tokio::net::TcpStream::connect(address).await?).await
}

async fn greet(
    stream: impl tokio::io::AsyncRead + tokio::io::AsyncWrite + Send + Unpin + 'static,
) -> io::Result<SendRequest<Full<Bytes>>> {
    let (sender, connection) =
        http1::handshake(hyper_util::rt::TokioIo::new(stream)).await.map_err(io::Error::other)?;
    tokio::spawn(connection);
    Ok(sender)
}

/// A path with a query string.
pub fn with_query(path: &str, query: &impl Serialize) -> Result<String> {
    Ok(format!("{path}?{}", serde_urlencoded::to_string(query)?))
}

/// The next piece of a streamed reply.
pub async fn next_piece(body: &mut Incoming) -> Result<Option<Bytes>> {
    Ok(body.frame().await.transpose()?.map(|frame| frame.into_data().unwrap_or_default()))
}

impl Client {
    pub async fn over_port(url: &str) -> Result<Self> {
        let parsed = url.parse::<hyper::Uri>().ok();
        let plain = parsed.filter(|url| url.scheme_str().is_none_or(|scheme| scheme == "http"));
        let address =
            plain.and_then(|url| Some(format!("{}:{}", url.host()?, url.port_u16().unwrap_or(80))));
        let address = address
            .with_context(|| format!("{url:?} is not a URL such as http://localhost:8088"))?;
        let connection =
            dial_port(&address).await.with_context(|| format!("cannot reach {url}"))?;
        Ok(Self {
            state_dir: StateDir::system(),
            port: Some(address),
            never_gives_up: false,
            connection,
        })
    }

    pub async fn connect(given: Option<StateDir>) -> Result<Self> {
        if let Some(state_dir) = given.clone().filter(StateDir::is_saved) {
            let connection = greet(crate::serve::saved::connect(&state_dir)?).await?;
            return Ok(Self { state_dir, port: None, never_gives_up: false, connection });
        }
        let candidates: Vec<_> = given.map_or_else(
            || StateDir::own().into_iter().chain([StateDir::system()]).collect(),
            |given| vec![given],
        );
        for (at, state_dir) in candidates.iter().enumerate() {
            match dial(state_dir).await {
                // The home folder may be another user's, or none at all.
                Err(_) if at + 1 < candidates.len() => {}
                Ok(connection) => {
                    return Ok(Self {
                        state_dir: state_dir.clone(),
                        port: None,
                        never_gives_up: false,
                        connection,
                    });
                }
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::NotFound | ErrorKind::ConnectionRefused
                    ) => {}
                Err(error) => {
                    return Err(error).with_context(|| {
                        format!("cannot reach the daemon of {}", state_dir.path().display())
                    });
                }
            }
        }
        let mut tried: Vec<_> =
            candidates.iter().map(|state_dir| state_dir.path().display().to_string()).collect();
        tried.dedup();
        bail!(
            "no daemon is running on {}; start one with `allot serve`, or give --state-dir",
            tried.join(" or ")
        )
    }

    /// After a reply that was left unread.
    pub async fn reconnect(&mut self) -> Result<()> {
        self.connection = self.dial_again().await?;
        Ok(())
    }

    async fn dial_again(&self) -> io::Result<SendRequest<Full<Bytes>>> {
        match &self.port {
            Some(address) => dial_port(address).await,
            None => dial(&self.state_dir).await,
        }
    }

    /// Waits for the daemon to return if `error` says that it has gone, and fails with `error` otherwise.
    pub async fn ride_out(&mut self, error: anyhow::Error) -> Result<()> {
        if !error.is::<hyper::Error>() && !error.is::<Stopping>() {
            return Err(error);
        }
        if !super::attach::is_raw() {
            super::print::message("lost the daemon; waiting for it to return");
        }
        let began = Instant::now();
        while self.never_gives_up || began.elapsed() < RESTART_PATIENCE {
            tokio::time::sleep(Duration::from_millis(100)).await;
            if let Ok(connection) = self.dial_again().await {
                self.connection = connection;
                return Ok(());
            }
        }
        Err(error.context("the daemon did not return; the job goes on"))
    }

    async fn request(&mut self, method: Method, path: &str, body: Vec<u8>) -> Result<Incoming> {
        let request = Request::builder()
            .method(method)
            .uri(format!("/api/v1/{path}"))
            .header(header::HOST, self.port.as_deref().unwrap_or("localhost"));
        let request = request.header(header::CONTENT_TYPE, "application/json").body(body.into())?;
        self.connection.ready().await.context("the daemon hung up")?;
        let (head, body) =
            self.connection.send_request(request).await.context("the daemon hung up")?.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        let text = body.collect().await?.to_bytes();
        let message = serde_json::from_slice(&text).map_or_else(
            |_| format!("{}: {}", head.status, String::from_utf8_lossy(&text)),
            |body: ErrorBody| body.error,
        );
        if self.port.is_some() && message.starts_with("there is no route") {
            bail!("the port only reads, and shows no command or output; leave out --url");
        }
        Err(if message == crate::engine::STOPPING { Stopping.into() } else { anyhow!(message) })
    }

    pub async fn stream(&mut self, path: &str) -> Result<Incoming> {
        self.request(Method::GET, path, Vec::new()).await
    }

    pub async fn get<T: DeserializeOwned>(&mut self, path: &str) -> Result<T> {
        parse(self.stream(path).await?).await
    }

    pub async fn send<T: DeserializeOwned>(
        &mut self,
        method: Method,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T> {
        parse(self.request(method, path, serde_json::to_vec(body)?).await?).await
    }

    /// Oldest first: the latest `most` jobs that match, and whether there may be more.
    pub async fn jobs<T: DeserializeOwned>(
        &mut self,
        mut query: JobsQuery,
        most: usize,
    ) -> Result<(Vec<T>, bool)> {
        let mut jobs = Vec::new();
        loop {
            query.limit = u32::try_from(most - jobs.len()).ok();
            let page: JobsPage<T> = self.get(&with_query("jobs", &query)?).await?;
            jobs.extend(page.jobs);
            query.before = page.next;
            if query.before.is_none() || jobs.len() >= most {
                jobs.reverse();
                return Ok((jobs, query.before.is_some()));
            }
        }
    }
}

async fn parse<T: DeserializeOwned>(body: Incoming) -> Result<T> {
    serde_json::from_slice(&body.collect().await?.to_bytes())
        .context("the daemon's reply cannot be read; is it another version of allot?")
}

#[derive(Debug, thiserror::Error)]
#[error("{}", crate::engine::STOPPING)]
pub struct Stopping;
