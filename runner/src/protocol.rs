//! The messages between daemon and runner: postcard, each behind its length.
//!
//! The runner opens with [`VERSION`] and a [`Greeting`], and then sends [`crate::Report`]s.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use rustix::io::Errno;
use rustix::net::RecvFlags;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Adopted, Attachment, Enforcement, Output, Program, RunId, descriptors};

pub const VERSION: u32 = 2;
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
    /// Runs a guest in the run that it names. The caller's socket precedes the start's files.
    Visit(Start<'a>),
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
    pub devices: Option<Cow<'a, [u32]>>,
    /// How many files of an attachment have come with it, or before it.
    pub files: usize,
    pub is_terminal: bool,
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
    attachments: VecDeque<Arc<Attachment>>,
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

    /// For the message that is pushed next. Its files arrive no later than it does.
    pub fn attach(&mut self, attachment: Arc<Attachment>) {
        self.attachments.push_back(attachment);
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Sends what the socket takes without waiting. What a dead peer cannot take is dropped: the
    /// reading side notices that, after the peer's last words.
    pub fn send(&mut self, socket: impl AsFd) {
        while self.sent < self.bytes.len() {
            let next = self.attachments.front().into_iter().flat_map(|next| &next.files);
            let files: Vec<_> = next.map(AsFd::as_fd).collect();
            let end = if self.attachments.len() > 1 { self.sent + 1 } else { self.bytes.len() };
            match descriptors::send(&socket, &self.bytes[self.sent..end], &files) {
                Ok(count) => {
                    self.sent += count;
                    self.attachments.pop_front();
                }
                Err(Errno::PIPE | Errno::CONNRESET) => break,
                Err(_) => return,
            }
        }
        self.sent = 0;
        self.attachments.clear();
        self.bytes.clear();
        self.bytes.shrink_to(KEPT_CAPACITY);
    }
}

/// Bytes that were received and not yet decoded.
#[derive(Default)]
pub struct Inbox {
    bytes: Vec<u8>,
    taken: usize,
    files: VecDeque<OwnedFd>,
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
        let start = self.bytes.len();
        self.bytes.extend_from_slice(&[0; READ_SIZE]);
        let room = &mut self.bytes[start..];
        let received = descriptors::receive(socket, room, &mut self.files, RecvFlags::DONTWAIT);
        self.bytes.truncate(start + received.unwrap_or(0));
        match received {
            Err(Errno::AGAIN) => Socket::Drained,
            Ok(0) | Err(_) => Socket::Closed,
            Ok(_) => Socket::MayHaveMore,
        }
    }

    pub fn take_files(&mut self, count: usize) -> io::Result<Vec<OwnedFd>> {
        let next = |_| self.files.pop_front().ok_or(io::ErrorKind::InvalidData.into());
        (0..count).map(next).collect()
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
