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
mod output;
mod port;
pub mod recording;
pub mod report;
pub mod retry;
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
use axum::routing::{get, post};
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
}

impl Api {
    fn new(daemon: Arc<Daemon>) -> Self {
        Self { cluster: yarn::Cluster::of(&daemon.state_dir), daemon, accounts: Arc::default() }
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

fn public_routes() -> Router<Api> {
    Router::new()
        .route("/api/v1/jobs", get(jobs::list))
        .route("/api/v1/jobs/{job}", get(jobs::show))
        .route("/api/v1/jobs/{job}/why", get(why::job))
        .route("/api/v1/queues/{queue}/why", get(why::queue))
        .route("/api/v1/nodes/{node}/why", get(why::node))
        .route("/api/v1/queues", get(status::queues))
        .route("/api/v1/nodes", get(status::nodes))
        .route("/api/v1/nodes/{node}/tasks", get(tenants::list))
        .route("/api/v1/changes", get(changes::wait))
        .route("/api/v1/history", get(history::stream))
        .route("/api/v1/report", report::route())
        .route("/api/v1/health", get(status::health))
        .route("/metrics", get(status::metrics))
        .merge(yarn::routes())
}

fn socket_routes(api: Api) -> Router {
    public_routes()
        .route("/api/v1/jobs", post(submit::submit))
        .route("/api/v1/dry-run", post(submit::dry_run))
        .route("/api/v1/jobs/{job}/private", get(details::private))
        .route("/api/v1/jobs/{job}/usage", get(details::usage))
        .route("/api/v1/jobs/{job}/output", get(output::stream))
        .merge(control::routes())
        .route("/api/v1/jobs/{job}/retry", post(retry::retry))
        .route("/api/v1/drain", post(drains::drain))
        .route("/api/v1/resume", post(drains::resume))
        .route("/api/v1/config", get(status::config))
        .route("/api/v1/reload", post(status::reload))
        .route("/api/v1/recording", get(recording::stream))
        .route("/api/v1/sinks", get(status::sinks))
        .route("/api/v1/whoami", get(status::whoami))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state(api.clone(), caller::identify))
        .layer(middleware::from_fn(failures::uniform_errors))
        .with_state(api)
}

pub fn serve(daemon: Arc<Daemon>, port: Option<std::net::TcpListener>) -> Result<()> {
    let api = Api::new(daemon);
    if let Some(port) = port {
        let console = crate::console::routes(api.daemon.clone());
        port::serve(public_routes().with_state(api.clone()).merge(console), port)?;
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
