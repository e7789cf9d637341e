//! The messages between daemon and runner: postcard, each behind its length.
//!
//! The runner opens with [`VERSION`] and a [`Greeting`], and then sends [`crate::Report`]s.

use std::borrow::Cow;
use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

use rustix::buffer::spare_capacity;
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Adopted, Enforcement, Output, Program, RunId};

pub const VERSION: u32 = 1;
pub const SOCKET: &str = "socket";

const READ_SIZE: usize = 16 * 1024;
/// A buffer that a burst has grown past this gives the rest back.
const KEPT_CAPACITY: usize = 4 * READ_SIZE;

#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub adopted: Adopted,
    pub enforcement: Enforcement,
}

#[derive(Serialize, Deserialize)]
pub enum Request<'a> {
    /// Fills a slot that later starts on this connection name.
    Define {
        slot: u8,
        program: Cow<'a, Program>,
    },
    Start(Start<'a>),
    Stop {
        run: RunId,
        grace: Duration,
    },
    Signal {
        run: RunId,
        signal: i32,
    },
    Acknowledge(Cow<'a, [RunId]>),
}

#[derive(Serialize, Deserialize)]
pub struct Start<'a> {
    pub run: RunId,
    pub slot: u8,
    pub env: Cow<'a, [(String, String)]>,
    pub output: Option<Cow<'a, Output>>,
    pub limits: Limits,
    pub gpus: Cow<'a, [u32]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub cpu_millis: u64,
    pub memory: Option<u64>,
}

/// Messages that the socket has not taken yet.
#[derive(Default)]
pub struct Outbox {
    bytes: Vec<u8>,
    sent: usize,
}

impl Outbox {
    pub fn push(&mut self, message: &impl Serialize) {
        let header = self.bytes.len();
        let body = header + size_of::<u32>();
        self.bytes.resize(body, 0);
        postcard::to_io(message, &mut self.bytes).expect("every message can be encoded");
        let length = (self.bytes.len() - body) as u32;
        self.bytes[header..body].copy_from_slice(&length.to_le_bytes());
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Sends what the socket takes without waiting. What a dead peer cannot take is dropped: the
    /// reading side notices that, after the peer's last words.
    pub fn send(&mut self, socket: impl AsFd) {
        while self.sent < self.bytes.len() {
            let flags = SendFlags::DONTWAIT | SendFlags::NOSIGNAL;
            match rustix::net::send(&socket, &self.bytes[self.sent..], flags) {
                Ok(count) => self.sent += count,
                Err(Errno::PIPE | Errno::CONNRESET) => break,
                Err(_) => return,
            }
        }
        self.sent = 0;
        self.bytes.clear();
        self.bytes.shrink_to(KEPT_CAPACITY);
    }
}

/// Bytes that were received and not yet decoded.
#[derive(Default)]
pub struct Inbox {
    bytes: Vec<u8>,
    taken: usize,
}

#[derive(PartialEq)]
pub enum Socket {
    Drained,
    MayHaveMore,
    Closed,
}

impl Inbox {
    /// Reads once, without waiting.
    pub fn receive(&mut self, socket: impl AsFd) -> Socket {
        self.bytes.drain(..std::mem::take(&mut self.taken));
        if self.bytes.is_empty() {
            self.bytes.shrink_to(KEPT_CAPACITY);
        }
        self.bytes.reserve(READ_SIZE);
        match rustix::net::recv(socket, spare_capacity(&mut self.bytes), RecvFlags::DONTWAIT) {
            Err(Errno::AGAIN) => Socket::Drained,
            Ok((0, _)) | Err(_) => Socket::Closed,
            Ok(_) => Socket::MayHaveMore,
        }
    }

    pub fn pop<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        let Some((header, rest)) = self.bytes[self.taken..].split_first_chunk() else {
            return Ok(None);
        };
        let Some(body) = rest.get(..u32::from_le_bytes(*header) as usize) else {
            return Ok(None);
        };
        self.taken += header.len() + body.len();
        postcard::from_bytes(body).map(Some).map_err(io::Error::other)
    }
}
