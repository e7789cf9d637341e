//! The socket to the daemon.

use allot_kubernetes::protocol::{Notice, decode, encode};
use anyhow::Result;
use serde::de::DeserializeOwned;
use std::cell::{Cell, RefCell};
use std::os::fd::AsFd;
use std::rc::Rc;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::OwnedReadHalf;
use tokio::sync::Notify;

/// After one write the next waits this long, so that in a burst the daemon wakes once for many pods.
const GATHERING: Duration = Duration::from_millis(10);

pub struct Inbox {
    socket: OwnedReadHalf,
    bytes: Vec<u8>,
    taken: usize,
}

#[derive(Clone, Default)]
pub struct Outbox(Rc<Unsent>);

#[derive(Default)]
struct Unsent {
    bytes: RefCell<Vec<u8>>,
    closed: Cell<bool>,
    changed: Notify,
}

/// The future sends what is put in the outbox, until that is closed or the daemon has gone.
pub fn connect() -> Result<(Inbox, Outbox, impl Future<Output = ()>)> {
    let socket =
        std::os::unix::net::UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    socket.local_addr()?;
    socket.set_nonblocking(true)?;
    let (reading, mut writing) = UnixStream::from_std(socket)?.into_split();
    let outbox = Outbox::default();
    let unsent = outbox.0.clone();
    let sending = async move {
        loop {
            unsent.changed.notified().await;
            let last = unsent.closed.get();
            if writing.write_all(&unsent.bytes.take()).await.is_err() || last {
                return;
            }
            tokio::time::sleep(GATHERING).await;
        }
    };
    Ok((Inbox { socket: reading, bytes: Vec::new(), taken: 0 }, outbox, sending))
}

impl Inbox {
    /// `None` once the daemon has gone.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        loop {
            let mut rest = &self.bytes[self.taken..];
            if let Some(message) = decode(&mut rest)? {
                self.taken = self.bytes.len() - rest.len();
                return Ok(Some(message));
            }
            self.bytes.drain(..std::mem::take(&mut self.taken));
            self.bytes.reserve(1 << 16);
            if self.socket.read_buf(&mut self.bytes).await.unwrap_or(0) == 0 {
                return Ok(None);
            }
        }
    }
}

impl Outbox {
    pub fn send(&self, notice: &Notice) {
        encode(notice, &mut self.0.bytes.borrow_mut());
        self.0.changed.notify_one();
    }

    pub fn close(&self) {
        self.0.closed.set(true);
        self.0.changed.notify_one();
    }
}
