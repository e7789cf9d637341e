//! The child process that talks to the API server.

use allot_kubernetes::protocol::{Notice, Setup, decode, encode};
use anyhow::{Context, Result};
use serde::Serialize;
use std::io::ErrorKind;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use tokio::net::UnixStream;

const PROGRAM: &str = "allot-kubernetes";

/// Once this is dropped the process sees its socket close, gives up the Lease and exits.
pub struct Client {
    process: Child,
    socket: UnixStream,
    unread: Vec<u8>,
    unsent: Vec<u8>,
}

pub fn program() -> Result<PathBuf> {
    let beside = std::env::current_exe()?.with_file_name(PROGRAM);
    let packaged = beside.with_file_name("../lib/allot").join(PROGRAM);
    [&beside, &packaged].into_iter().find(|path| path.exists()).cloned().with_context(|| {
        let path = beside.display();
        format!(
            "`cluster: kubernetes` needs {path}; `cargo build` and `cargo install` put it there"
        )
    })
}

impl Client {
    pub fn start(setup: &Setup) -> Result<Self> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let socket = UnixStream::from_std(ours)?;
        let mut command = Command::new(program()?);
        // In a group of its own, it outlives a Ctrl-C for long enough to give up the Lease.
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).process_group(0);
        let process = command.spawn().with_context(|| format!("cannot start {PROGRAM}"))?;
        let mut client = Self { process, socket, unread: Vec::new(), unsent: Vec::new() };
        client.send(setup);
        Ok(client)
    }

    pub fn send(&mut self, message: &impl Serialize) {
        encode(message, &mut self.unsent);
    }

    /// Sends what it can until something has been read. Nothing is lost if the future is dropped.
    pub async fn exchange(&mut self, mut take: impl FnMut(Notice)) -> Result<()> {
        loop {
            tokio::select! {
                biased;
                ready = self.socket.writable(), if !self.unsent.is_empty() => {
                    match ready.and_then(|()| self.socket.try_write(&self.unsent)) {
                        Ok(sent) => drop(self.unsent.drain(..sent)),
                        Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                        // It has gone, and what it said last may tell why.
                        Err(_) => self.unsent.clear(),
                    }
                }
                ready = self.socket.readable() => {
                    self.unread.reserve(1 << 17);
                    match ready.and_then(|()| self.socket.try_read_buf(&mut self.unread)) {
                        Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                        Ok(1..) => break,
                        _ => anyhow::bail!("{PROGRAM} has exited"),
                    }
                }
            }
        }
        let mut rest = &self.unread[..];
        while let Some(notice) = decode(&mut rest).context("it is of another version")? {
            take(notice);
        }
        self.unread.drain(..self.unread.len() - rest.len());
        Ok(())
    }

    /// Returns once it can send no more requests.
    pub fn kill(mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}
