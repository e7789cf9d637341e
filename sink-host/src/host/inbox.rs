//! What a host reads from the daemon.

use std::io::BufReader;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::de::DeserializeOwned;

use crate::protocol;

pub struct Inbox<'a>(BufReader<&'a UnixStream>);

impl<'a> Inbox<'a> {
    pub fn new(socket: &'a UnixStream) -> Self {
        Self(BufReader::new(socket))
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        protocol::receive(&mut self.0)
    }

    pub fn has_input_within(&self, timeout: Duration) -> Result<bool> {
        Ok(!self.0.buffer().is_empty() || self.is_ready(PollFlags::IN, timeout)?)
    }

    /// Whether the daemon has ended the stream, however much of it is still unread.
    pub fn is_closed(&self) -> Result<bool> {
        self.is_ready(PollFlags::RDHUP, Duration::ZERO)
    }

    fn is_ready(&self, flags: PollFlags, timeout: Duration) -> Result<bool> {
        let timeout = Timespec::try_from(timeout)?;
        let mut socket = [PollFd::new(self.0.get_ref(), flags)];
        Ok(rustix::io::retry_on_intr(|| poll(&mut socket, Some(&timeout)))? > 0)
    }
}
