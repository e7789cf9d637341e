//! What an unprivileged user of a root daemon cannot do to another. Only root can be them, so for
//! anyone else these tests say so and pass.

mod files;
mod floods;
mod routes;

use crate::harness::*;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

/// Numbers that no account has.
const OWNER: u32 = 3_000_001;
const OTHER: u32 = 3_000_002;

/// A daemon, and the command lines of the two.
fn with_users(config: &str) -> Option<(Rig, Client, Client)> {
    let rig = is_root().then(|| Rig::new(config))?;
    let [owner, other] = [OWNER, OTHER].map(|id| rig.as_user(id, id));
    Some((rig, owner, other))
}

/// The kernel takes the ids of the thread that connects.
fn connect_as(rig: &Rig, id: u32, socket: &str) -> UnixStream {
    let path = rig.path("state").join(socket);
    let connect = move || {
        rustix::thread::set_thread_gid(rustix::thread::Gid::from_raw(id)).unwrap();
        rustix::thread::set_thread_uid(rustix::thread::Uid::from_raw(id)).unwrap();
        UnixStream::connect(path).unwrap()
    };
    std::thread::spawn(connect).join().unwrap()
}

/// `request` is a method and a path. The daemon hangs up after its reply.
fn send_as(rig: &Rig, id: u32, request: &str, body: &str) -> UnixStream {
    let mut stream = connect_as(rig, id, "allot.sock");
    let head = format!("Content-Type: application/json\r\nContent-Length: {}", body.len());
    stream.write_all(format!("{request} HTTP/1.0\r\n{head}\r\n\r\n{body}").as_bytes()).ok();
    stream
}

/// `None` if the daemon hung up. It may read on past the line.
fn status(stream: &UnixStream) -> Option<u16> {
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line).ok()?;
    line.split(' ').nth(1)?.parse().ok()
}
