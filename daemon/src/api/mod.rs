//! HTTP and JSON: all of it on the Unix socket, and what anyone may read on the TCP port.

mod admission;
pub mod attach;
mod caller;
mod changes;
pub mod control;
pub mod details;
pub mod drains;
mod error;
mod failures;
mod found;
mod history;
mod jobs;
mod lanes;
mod listing;
mod openapi;
mod output;
mod output_watch;
pub mod pods;
mod port;
pub mod recording;
pub mod report;
pub mod retry;
mod routes;
mod status;
mod study;
mod submit;
mod tenants;
pub mod terms;
pub mod why;
pub mod wire;
mod yarn;

use crate::journal::Reader;
use crate::serve::Daemon;
use crate::state_dir::{ATTACH_SOCKET, SOCKET, StateDir, is_root};
use anyhow::{Context, Result};
use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

/// More than the kernel lets one command and its environment take.
const MAX_BODY_BYTES: usize = 8 << 20;

#[derive(Clone)]
struct Api {
    daemon: Arc<Daemon>,
    accounts: Arc<caller::Accounts>,
    cluster: yarn::Cluster,
    /// A report may keep a core busy for seconds, so those of one listener take turns.
    reports: Arc<tokio::sync::Mutex<()>>,
}

impl Api {
    fn new(daemon: Arc<Daemon>) -> Self {
        Self {
            cluster: yarn::Cluster::of(&daemon.state_dir),
            daemon,
            accounts: Arc::default(),
            reports: Arc::default(),
        }
    }

    /// Reads the journal on a thread that may block.
    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&mut Reader) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let journal = self.daemon.state_dir.journal();
        tokio::task::spawn_blocking(move || read(&mut Reader::open(&journal)?)).await?
    }
}

fn socket_routes(api: Api) -> Router {
    routes::on_socket(&api)
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state(api, caller::identify))
        .layer(middleware::from_fn(failures::uniform_errors))
}

pub fn serve(daemon: Arc<Daemon>, port: Option<std::net::TcpListener>) -> Result<()> {
    let api = Api::new(daemon);
    if let Some(port) = port {
        port::serve(routes::on_port(&Api { reports: Arc::default(), ..api.clone() }), port)?;
    }
    let attachments = bind(&api.daemon.state_dir, ATTACH_SOCKET)?;
    let requests = bind(&api.daemon.state_dir, SOCKET)?;
    tokio::spawn(lanes::serve(api, requests, attachments));
    Ok(())
}

fn bind(state_dir: &StateDir, name: &str) -> Result<tokio::net::UnixListener> {
    let path = state_dir.path().join(name);
    // The lock on the folder shows that whoever made this one has gone.
    std::fs::remove_file(&path).ok();
    let bound = state_dir.with_socket(name, |path| tokio::net::UnixListener::bind(path));
    let listener = bound.with_context(|| format!("cannot listen on {}", path.display()))?;
    std::fs::set_permissions(
        &path,
        PermissionsExt::from_mode(if is_root() { 0o666 } else { 0o600 }),
    )?;
    Ok(listener)
}

/// One connection, which is as if it had come through the socket.
pub fn serve_own_process(daemon: Arc<Daemon>) -> Result<tokio::net::UnixStream> {
    let (client, server) = tokio::net::UnixStream::pair()?;
    let peer = caller::Peer::of(&server);
    tokio::spawn(lanes::converse(server, peer, socket_routes(Api::new(daemon))));
    Ok(client)
}
