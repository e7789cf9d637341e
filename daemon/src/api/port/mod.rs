//! The read-only TCP port. Anyone may reach it, so it has threads of its own and every client is
//! bounded: whatever they do, the socket and the engine go on.

mod connections;

use super::admission;
use super::error::Error;
use super::failures::uniform_errors;
use anyhow::Result;
use axum::Router;
use axum::extract::Request;
use axum::http::header;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use rustix::process::{Resource, getrlimit};
use std::net::{IpAddr, TcpListener};

const MAX_CONNECTIONS: u64 = 256;
/// All that is slow to read runs on these threads.
const READING_THREADS: usize = 2;

pub fn serve(routes: Router, listener: TcpListener) -> Result<()> {
    // The rest of the descriptors are for the socket's clients and the journal.
    let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let connections = MAX_CONNECTIONS.min(files / 4) as usize;
    let limits = admission::Limits::of_port(connections.div_ceil(4));
    let mut routes = routes.layer(middleware::from_fn_with_state(limits, admission::admit));
    if listener.local_addr()?.ip().is_loopback() {
        routes = routes.layer(middleware::from_fn(refuse_foreign_hosts));
    }
    let routes = routes.layer(middleware::from_fn(uniform_errors));
    let runtime = tokio::runtime::Builder::new_current_thread()
        .thread_name("port-read")
        .max_blocking_threads(READING_THREADS)
        .enable_all()
        .build()?;
    listener.set_nonblocking(true)?;
    let listener = {
        let _context = runtime.enter();
        tokio::net::TcpListener::from_std(listener)?
    };
    std::thread::Builder::new().name("port".into()).spawn(move || {
        crate::engine::Handle::pace_this_thread();
        runtime.block_on(connections::accept(listener, routes, connections))
    })?;
    Ok(())
}

/// Otherwise a web page could read the loopback port through a name that it points there.
async fn refuse_foreign_hosts(request: Request, next: Next) -> Response {
    let authority = request
        .headers()
        .get(header::HOST)
        .and_then(|host| axum::http::uri::Authority::try_from(host.as_bytes()).ok());
    let is_local = |host: &str| {
        host.eq_ignore_ascii_case("localhost")
            || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    };
    match authority.is_some_and(|authority| is_local(authority.host())) {
        true => next.run(request).await,
        false => Error::forbidden("this port answers only to localhost").into_response(),
    }
}
