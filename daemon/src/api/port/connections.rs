//! Bounds how many connections there are, and how long a silent one lasts.

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use socket2::{SockRef, TcpKeepalive};
use std::io::{self, Read, Write};
use std::sync::Arc;
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

/// How long a client may take to send a request's head, stay idle, or leave a reply unread.
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_HEAD_BYTES: usize = 64 << 10;

pub async fn accept(listener: TcpListener, routes: Router, most: usize) {
    let places = Arc::new(Semaphore::new(most));
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Descriptors or memory may be short for a while.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let Ok(place) = places.clone().try_acquire_owned() else {
            turn_away(stream).ok();
            continue;
        };
        let routes = routes.clone();
        tokio::spawn(async move {
            converse(stream, routes).await.ok();
            drop(place);
        });
    }
}

async fn converse(stream: TcpStream, routes: Router) -> anyhow::Result<()> {
    stream.set_nodelay(true)?;
    // The kernel ends a connection whose other end has stopped reading, or has vanished.
    let socket = SockRef::from(&stream);
    socket.set_tcp_user_timeout(Some(PATIENCE))?;
    socket
        .set_tcp_keepalive(&TcpKeepalive::new().with_time(PATIENCE).with_interval(PATIENCE / 4))?;
    Ok(http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(PATIENCE)
        .max_buf_size(MAX_HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes))
        .await?)
}

/// Nothing here waits for the client.
fn turn_away(stream: TcpStream) -> io::Result<()> {
    let (mut stream, body) =
        (stream.into_std()?, r#"{"error":"the port has too many connections"}"#);
    let reply = format!(
        "HTTP/1.1 503 Service Unavailable\r\ncontent-type: application/json\r\nretry-after: 1\r\n\
         connection: close\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(reply.as_bytes())?;
    // Closing with a request unread would reset the connection, and the reply might be lost.
    stream.read(&mut [0; 4096]).map(drop)
}
