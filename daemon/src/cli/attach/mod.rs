//! Gives a task this process's input, or a terminal. The data goes straight between the two.

mod input;
mod terminal;

pub use input::{Input, copy};
pub use terminal::{Terminal, is_raw};

use crate::api::attach::{Hello, Purpose};
use crate::state_dir::{ATTACH_SOCKET, StateDir};
use anyhow::{Context, Result};
use std::hash::BuildHasher;
use std::io::{Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};
use std::time::Duration;

const REDIAL_PAUSE: Duration = Duration::from_millis(100);

/// This process's end of what a task is attached to.
pub trait Source: Send + Sync + 'static {
    const IS_TERMINAL: bool;

    /// The task's end.
    fn file(&self) -> std::io::Result<OwnedFd>;

    /// The task has started, so input is now meant for it.
    fn begin(self: &Arc<Self>);

    /// The task has ended.
    fn finish(&self);
}

/// Finishes its source when dropped.
pub struct Attached<S: Source>(pub Arc<S>);

impl<S: Source> Drop for Attached<S> {
    fn drop(&mut self) {
        self.0.finish();
    }
}

pub fn greet(state_dir: &StateDir, hello: &Hello, files: &[BorrowedFd]) -> Result<UnixStream> {
    let mut socket = state_dir.with_socket(ATTACH_SOCKET, |path| UnixStream::connect(path))?;
    let body = serde_json::to_vec(hello)?;
    let message = [&(body.len() as u32).to_be_bytes(), &body[..]].concat();
    let sent = allot_runner::descriptors::send(&socket, &message, files)?;
    socket.write_all(&message[sent..])?;
    Ok(socket)
}

impl<S: Source> Attached<S> {
    /// Returns the ticket to submit a job with; from then on that job ends if this process does.
    /// The source is not begun until the sender is dropped, so that messages come before it.
    pub fn offer(&self, state_dir: &StateDir) -> Result<(u32, mpsc::Sender<()>)> {
        let ticket = std::hash::RandomState::new().hash_one(()) as u32;
        let hello = Hello { is_terminal: S::IS_TERMINAL, purpose: Purpose::Run { ticket } };
        let (source, state_dir) = (self.0.clone(), state_dir.clone());
        let dial = move || greet(&state_dir, &hello, &[source.file()?.as_fd()]);
        let mut link = dial().context("cannot hand the daemon this process's input")?;
        let mut waiting = Some(self.0.clone());
        let (hold, held) = mpsc::channel();
        // A thread, so that it returns to a restarted daemon also while the output is blocked.
        std::thread::Builder::new().spawn(move || {
            held.recv().ok();
            loop {
                let mut answer = [0; 256];
                while link.read(&mut answer).is_ok_and(|count| count == 1) {
                    waiting.take().inspect(Source::begin);
                }
                std::thread::sleep(REDIAL_PAUSE);
                link = dial().unwrap_or(link);
            }
        })?;
        Ok((ticket, hold))
    }
}
