//! HTTP and JSON: all of it on the Unix socket, and what anyone may read on the TCP port.

pub mod attach;
mod caller;
mod changes;
pub mod control;
pub mod details;
pub mod drains;
mod error;
mod failures;
mod growth;
mod history;
mod jobs;
mod listing;
mod openapi;
mod output;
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
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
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
    serve_socket(api)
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

fn serve_socket(api: Api) -> Result<()> {
    tokio::spawn(attach::serve(api.clone(), bind(&api.daemon.state_dir, ATTACH_SOCKET)?));
    let listener = bind(&api.daemon.state_dir, SOCKET)?;
    let routes = socket_routes(api);
    tokio::spawn(
        axum::serve(listener, routes.into_make_service_with_connect_info::<caller::Peer>())
            .into_future(),
    );
    Ok(())
}

/// One connection, which is as if it had come through the socket.
pub fn serve_own_process(daemon: Arc<Daemon>) -> Result<tokio::net::UnixStream> {
    let (client, server) = tokio::net::UnixStream::pair()?;
    let peer = axum::extract::ConnectInfo(caller::Peer::of(&server));
    let routes = socket_routes(Api::new(daemon)).layer(axum::Extension(peer));
    let (server, routes) = (TokioIo::new(server), TowerToHyperService::new(routes));
    tokio::spawn(hyper::server::conn::http1::Builder::new().serve_connection(server, routes));
    Ok(client)
}
