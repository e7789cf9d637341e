//! One connection to a runner, and how to get one.

use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncReadExt, Interest};
use tokio::process::{Child, Command};

use crate::protocol::{Greeting, Inbox, Outbox, SOCKET, Socket, VERSION};

const PATIENCE: Duration = Duration::from_secs(30);
const RETRY_PAUSE: Duration = Duration::from_millis(20);

pub struct Link {
    /// Registered for reading alone, or the daemon would be woken whenever the runner reads.
    socket: AsyncFd<UnixStream>,
    pub inbox: Inbox,
    pub outbox: Outbox,
}

impl Link {
    /// Waits for more bytes in the inbox, sending meanwhile. False once the runner is gone.
    pub async fn receive(&mut self) -> io::Result<bool> {
        loop {
            self.outbox.send(&self.socket);
            let mut ready = tokio::select! {
                biased;
                ready = self.socket.readable() => ready?,
                () = writable(self.socket.get_ref()), if !self.outbox.is_empty() => continue,
            };
            match self.inbox.receive(&self.socket) {
                Socket::Drained => ready.clear_ready(),
                Socket::MayHaveMore => return Ok(true),
                Socket::Closed => return Ok(false),
            }
        }
    }

    pub fn try_flush(&mut self) {
        self.outbox.send(&self.socket);
    }

    /// Cannot deadlock, because the runner reads however much it has left to write.
    pub async fn flush(&mut self) {
        self.try_flush();
        while !self.outbox.is_empty() {
            writable(self.socket.get_ref()).await;
            self.try_flush();
        }
    }

    async fn next<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        loop {
            if let Some(message) = self.inbox.pop()? {
                return Ok(message);
            }
            if !self.receive().await? {
                return Err(ErrorKind::ConnectionReset.into());
            }
        }
    }
}

#[allow(unsafe_code)]
fn register(socket: UnixStream, interest: Interest) -> io::Result<AsyncFd<UnixStream>> {
    // SAFETY: the stream owns its descriptor, and is never swapped for another.
    Ok(unsafe { AsyncFd::register_with_interest(socket, interest) }?)
}

async fn writable(socket: &UnixStream) {
    match socket.try_clone().and_then(|copy| register(copy, Interest::WRITABLE)) {
        Ok(copy) => drop(copy.writable().await),
        // Out of descriptors.
        Err(_) => tokio::time::sleep(RETRY_PAUSE).await,
    }
}

/// Finds the folder's runner, or starts one.
pub struct Dialer {
    dir: PathBuf,
    command: Command,
    /// Kept so that a runner which we started is reaped.
    child: Option<Child>,
}

impl Dialer {
    pub fn new(dir: PathBuf, command: std::process::Command) -> Self {
        let mut command = Command::from(command);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        Self { dir, command, child: None }
    }

    pub async fn dial(&mut self) -> io::Result<(Link, Greeting)> {
        let outcome = tokio::time::timeout(PATIENCE, self.keep_trying()).await;
        outcome.unwrap_or_else(|_| Err(ErrorKind::TimedOut.into())).map_err(|error| {
            let message = format!("cannot reach the runner in {}: {error}", self.dir.display());
            io::Error::new(error.kind(), message)
        })
    }

    async fn keep_trying(&mut self) -> io::Result<(Link, Greeting)> {
        use ErrorKind::{ConnectionRefused, ConnectionReset, NotFound};

        DirBuilder::new().recursive(true).mode(0o700).create(&self.dir)?;
        let mut pause = Duration::ZERO;
        loop {
            match self.greet().await {
                Err(e) if matches!(e.kind(), NotFound | ConnectionRefused | ConnectionReset) => {}
                outcome => return outcome,
            }
            // A runner on its way out holds the folder for a moment after it stops listening.
            if !std::mem::replace(&mut pause, RETRY_PAUSE).is_zero() {
                tokio::time::sleep(pause).await;
            }
            self.spawn().await?;
        }
    }

    async fn greet(&self) -> io::Result<(Link, Greeting)> {
        // A socket's address holds only 108 bytes, so it goes through a descriptor of the folder.
        let dir = File::open(&self.dir)?;
        let address = format!("/proc/self/fd/{}/{SOCKET}", dir.as_raw_fd());
        let socket = tokio::net::UnixStream::connect(address).await?.into_std()?;
        let socket = register(socket, Interest::READABLE)?;
        let mut link = Link { socket, inbox: Inbox::default(), outbox: Outbox::default() };
        let version: u32 = link.next().await?;
        if version != VERSION {
            return Err(io::Error::other(format!(
                "it speaks protocol {version} and this daemon {VERSION}; \
                 it will leave when its tasks have ended"
            )));
        }
        let greeting = link.next().await?;
        Ok((link, greeting))
    }

    /// A runner closes its standard error once it listens, or writes there why it cannot.
    async fn spawn(&mut self) -> io::Result<()> {
        let child = self.child.insert(self.command.spawn()?);
        let mut complaint = Vec::new();
        if let Some(mut stderr) = child.stderr.take() {
            stderr.read_to_end(&mut complaint).await?;
        }
        if complaint.is_empty() || self.greet().await.is_ok() {
            return Ok(());
        }
        Err(io::Error::other(String::from_utf8_lossy(&complaint).trim()))
    }
}
