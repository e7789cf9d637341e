//! Serves the sockets. Each user but the daemon's own gets a lane: threads, limits and a share of
//! the engine's time. So whatever a user sends, be it a flood or a descriptor that takes minutes to
//! close, holds up that user alone.

use super::admission::{self, Limits};
use super::caller::Peer;
use super::error::Error;
use super::{Api, attach, socket_routes};
use anyhow::Result;
use axum::extract::{ConnectInfo, Request};
use axum::http::StatusCode;
use axum::serve::Listener;
use axum::{Router, middleware};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, geteuid, getrlimit};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::{UnixListener, UnixStream};
use tokio::runtime::{self, Handle};
use tokio::sync::oneshot;

const MAX_CONNECTIONS: usize = 1_024;
/// What a user gets while the others together have a quarter of the descriptors.
const FEW_CONNECTIONS: usize = 8;
/// So many connections past the limit are told why they are refused, and have this long to ask.
const REFUSALS: (usize, Duration) = (4, Duration::from_secs(5));
const TOO_MANY: &str = "you have too many connections to the daemon";
const MAX_STREAMS: usize = 32;
const MAX_HEAD_BYTES: usize = 64 << 10;
const READING_THREADS: usize = 2;
/// Idle lanes are ended only once there are so many.
const KEPT_LANES: usize = 8;

#[derive(Clone, Copy)]
enum Socket {
    Api,
    Attach,
}

struct Lane {
    runtime: Handle,
    api: Api,
    routes: Router,
    /// Each connection holds a clone.
    open: Arc<()>,
    /// Its thread ends when this is dropped.
    _running: Option<oneshot::Sender<()>>,
}

struct Lanes {
    own: Lane,
    others: HashMap<u32, Lane>,
}

pub async fn serve(api: Api, mut requests: UnixListener, mut attachments: UnixListener) {
    let (runtime, routes) = (Handle::current(), socket_routes(api.clone()));
    let own = Lane { runtime, api, routes, open: Arc::default(), _running: None };
    let mut lanes = Lanes { own, others: HashMap::new() };
    loop {
        let (socket, stream) = tokio::select! {
            (stream, _) = Listener::accept(&mut requests) => (Socket::Api, stream),
            (stream, _) = Listener::accept(&mut attachments) => (Socket::Attach, stream),
        };
        let peer = Peer::of(&stream);
        let Ok(stream) = stream.into_std() else { continue };
        match lanes.choose(&peer) {
            Some((lane, has_room)) => lane.take(socket, stream, peer, has_room),
            None => hang_up(stream).await,
        }
    }
}

/// Closing a socket also closes the descriptors that were sent into it, which may block.
async fn hang_up(stream: std::os::unix::net::UnixStream) {
    let (begins, has_begun) = oneshot::channel::<()>();
    std::thread::Builder::new().spawn(move || drop((begins, stream))).ok();
    has_begun.await.ok();
}

impl Lanes {
    /// Where a connection is served, or else refused. There is none for one far past the limit.
    fn choose(&mut self, peer: &Peer) -> Option<(&Lane, bool)> {
        let files = getrlimit(Resource::Nofile).current.map_or(usize::MAX, |most| most as usize);
        let (lane, most) = match peer.uid()? {
            uid if uid == geteuid().as_raw() => (&self.own, files / 2),
            uid => {
                // A connection may bring three descriptors, or have the journal opened.
                let usual = MAX_CONNECTIONS.min(files / 16);
                let is_crowded =
                    self.others.values().map(Lane::connections).sum::<usize>() >= files / 4;
                (
                    self.of_other(uid, usual)?,
                    if is_crowded { FEW_CONNECTIONS.min(usual) } else { usual },
                )
            }
        };
        (lane.connections() < most + REFUSALS.0).then_some((lane, lane.connections() < most))
    }

    fn of_other(&mut self, uid: u32, connections: usize) -> Option<&Lane> {
        if !self.others.contains_key(&uid) {
            if self.others.len() >= KEPT_LANES {
                self.others.retain(|_, lane| lane.runtime.metrics().num_alive_tasks() > 0);
            }
            let lane = Lane::start(&self.own.api, uid, MAX_STREAMS.min(connections / 2));
            let lane = lane.inspect_err(|error| tracing::warn!("cannot serve user {uid}: {error}"));
            self.others.insert(uid, lane.ok()?);
        }
        self.others.get(&uid)
    }
}

impl Lane {
    fn start(api: &Api, uid: u32, streams: usize) -> Result<Self> {
        let api = Api { reports: Arc::default(), ..api.clone() };
        let admit = middleware::from_fn_with_state(Limits::of_user(streams), admission::admit);
        let routes = socket_routes(api.clone()).layer(admit);
        let ((running, ended), (tell, told)) = (oneshot::channel(), std::sync::mpsc::channel());
        let run = move || {
            let mut builder = runtime::Builder::new_current_thread();
            let runtime = builder.max_blocking_threads(READING_THREADS).enable_all().build();
            tell.send(runtime.as_ref().map(|it| it.handle().clone()).map_err(ToString::to_string))
                .ok();
            crate::engine::Handle::pace_this_thread();
            runtime.map(|runtime| runtime.block_on(ended))
        };
        std::thread::Builder::new().name(format!("user-{uid}")).spawn(run)?;
        let runtime = told.recv()?.map_err(anyhow::Error::msg)?;
        Ok(Self { runtime, api, routes, open: Arc::default(), _running: Some(running) })
    }

    fn connections(&self) -> usize {
        Arc::strong_count(&self.open) - 1
    }

    fn take(
        &self,
        socket: Socket,
        stream: std::os::unix::net::UnixStream,
        peer: Peer,
        has_room: bool,
    ) {
        let (api, routes, counted) = (self.api.clone(), self.routes.clone(), self.open.clone());
        self.runtime.spawn(async move {
            let _counted = counted;
            let Ok(stream) = UnixStream::from_std(stream) else { return };
            match socket {
                _ if !has_room => {
                    drop(tokio::time::timeout(REFUSALS.1, refuse(socket, stream, peer)).await)
                }
                Socket::Api => converse(stream, peer, routes).await,
                Socket::Attach => attach::serve(api, stream).await,
            }
        });
    }
}

async fn refuse(socket: Socket, stream: UnixStream, peer: Peer) {
    let refusal = async || {
        let error = Error::new(StatusCode::SERVICE_UNAVAILABLE, TOO_MANY);
        ([("connection", "close"), ("retry-after", "1")], error)
    };
    match socket {
        Socket::Api => converse(stream, peer, Router::new().fallback(refusal)).await,
        Socket::Attach => attach::refuse(stream, TOO_MANY).await,
    }
}

pub async fn converse(stream: UnixStream, peer: Peer, routes: Router) {
    let routes = TowerToHyperService::new(routes);
    let answer = service_fn(|mut request: Request<_>| {
        request.extensions_mut().insert(ConnectInfo(peer.clone()));
        routes.call(request)
    });
    let mut server = http1::Builder::new();
    server.max_buf_size(MAX_HEAD_BYTES).serve_connection(TokioIo::new(stream), answer).await.ok();
}
