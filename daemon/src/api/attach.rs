//! The second socket, over which a client hands its input or its terminal to a task.
//!
//! The client sends a [`Hello`] behind its length, with the files. No data passes the daemon.

use super::Api;
use super::caller::{Caller, Peer};
use super::found::find_target;
use super::wire::Text;
use crate::cluster::{Ticket, Visit};
use crate::engine::Engine;
use crate::view::Target;
use allot_runner::{Attachment, Exit, descriptors};
use allot_scheduler::TaskId;
use anyhow::{Result, bail, ensure};
use rustix::net::{RecvFlags, Shutdown};
use serde::{Deserialize, Serialize};
use std::os::fd::OwnedFd;
use std::time::Duration;
use tokio::io::Interest;
use tokio::net::UnixStream;
use tokio::sync::oneshot;

const HELLO_PATIENCE: Duration = Duration::from_secs(10);
const MAX_HELLO_BYTES: usize = 256 << 10;
const PSEUDO_TERMINAL_MAJOR: u32 = 136;

#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub is_terminal: bool,
    pub purpose: Purpose,
}

#[derive(Serialize, Deserialize)]
pub enum Purpose {
    /// For the job that is submitted with this ticket. One byte comes back when it starts, and
    /// hanging up cancels it.
    Run { ticket: u32 },
    /// The command's [`Exit`] comes back, and hanging up ends it.
    Exec { target: Target, command: Vec<Text>, terminal_type: Option<String> },
}

/// Only pipes and pseudo-terminals, which can hold up neither the engine nor the runner.
fn check(files: Vec<OwnedFd>, is_terminal: bool) -> Result<Attachment> {
    let is_pseudo_terminal = |file: &OwnedFd| {
        rustix::fs::fstat(file).is_ok_and(|stat| {
            rustix::fs::FileType::from_raw_mode(stat.st_mode).is_char_device()
                && rustix::fs::major(stat.st_rdev) == PSEUDO_TERMINAL_MAJOR
        })
    };
    let is_harmless = match is_terminal {
        true => matches!(&files[..], [only] if is_pseudo_terminal(only)),
        false => files.iter().all(|file| rustix::pipe::fcntl_getpipe_size(file).is_ok()),
    };
    ensure!(is_harmless, "a task takes pipes, or one pseudo-terminal");
    Ok(Attachment { files, is_terminal })
}

pub(super) async fn serve(api: Api, socket: UnixStream) {
    if let Err(error) = converse(&api, &socket).await {
        Exit::Refused(format!("{error:#}")).send(&socket);
    }
}

pub(super) async fn refuse(socket: UnixStream, why: &str) {
    hear(&socket).await.ok();
    Exit::Refused(why.into()).send(&socket);
}

async fn receive(socket: &UnixStream, bytes: &mut [u8], files: &mut Vec<OwnedFd>) -> Result<usize> {
    let once = || Ok(descriptors::receive(socket, bytes, files, RecvFlags::DONTWAIT)?);
    Ok(socket.async_io(Interest::READABLE, once).await?)
}

async fn hear(socket: &UnixStream) -> Result<(Purpose, Attachment)> {
    let (mut message, mut files, mut piece) = (Vec::new(), Vec::new(), [0; 4096]);
    loop {
        let count = receive(socket, &mut piece, &mut files).await?;
        message.extend(&piece[..count]);
        ensure!(count > 0 && (1..=3).contains(&files.len()), "expected from one to three files");
        let Some((length, body)) = message.split_first_chunk() else { continue };
        let length = u32::from_be_bytes(*length) as usize;
        ensure!(length <= MAX_HELLO_BYTES, "the command may have at most {MAX_HELLO_BYTES} bytes");
        if body.len() >= length {
            let Hello { is_terminal, purpose } = serde_json::from_slice(body)?;
            return Ok((purpose, check(files, is_terminal)?));
        }
    }
}

async fn converse(api: &Api, socket: &UnixStream) -> Result<()> {
    let (purpose, attachment) = tokio::time::timeout(HELLO_PATIENCE, hear(socket)).await??;
    let caller = api.accounts.caller(Peer::of(socket)).await?;
    match purpose {
        Purpose::Run { ticket } => {
            accompany(api, socket, Ticket { uid: caller.uid, number: ticket }, attachment).await;
            Ok(())
        }
        Purpose::Exec { target, command, terminal_type } => {
            rustix::net::shutdown(socket, Shutdown::Read)?;
            // Files that are still in the socket would be closed by the runner, unchecked.
            let more = receive(socket, &mut [0], &mut Vec::new()).await?;
            ensure!(more == 0, "nothing may follow the command");
            let answers = rustix::io::fcntl_dupfd_cloexec(socket, 0)?;
            let command = command.into_iter().map(Into::into).collect();
            let visit = move |engine: &mut Engine| {
                let task = host(engine, &caller, target)?;
                engine.visit(task, Visit { command, terminal_type, attachment }, answers)
            };
            api.daemon.engine.ask(visit).await?
        }
    }
}

async fn accompany(api: &Api, socket: &UnixStream, ticket: Ticket, attachment: Attachment) {
    let (started, has_started) = oneshot::channel();
    api.daemon.engine.tell(move |engine| {
        if let Some(local) = engine.cluster.local() {
            local.arrive(ticket, attachment, started);
        }
    });
    let announce = async {
        if has_started.await.is_ok() {
            descriptors::send(socket, &[0], &[]).ok();
        }
        std::future::pending().await
    };
    let (mut byte, mut files) = ([0], Vec::new());
    tokio::select! { _ = receive(socket, &mut byte, &mut files) => {}, () = announce => {} }
    api.daemon.engine.tell(move |engine| {
        engine.cluster.local().into_iter().for_each(|local| local.clients.leave(ticket));
    });
}

/// An administrator may not either, since the command would run as the job's user.
fn host(engine: &Engine, caller: &Caller, target: Target) -> Result<TaskId> {
    let (found, wanted) = find_target(engine, target)?;
    let (job, user) = (target.job, found.status.spec.user);
    ensure!(
        engine.journal.stored(job)?.is_some_and(|stored| stored.private.uid == caller.uid),
        "permission denied: job {job} belongs to {user}, who alone may run commands in it"
    );
    let running = engine.scheduler.running_tasks(job).into_iter().map(|running| running.task);
    let tasks: Vec<_> = running.filter(|task| wanted.is_none_or(|it| it == task.task())).collect();
    match &tasks[..] {
        [task] => Ok(*task),
        [] => bail!("{} is not running", target.noun()),
        [task, ..] => bail!(
            "job {job} has {} running tasks; name one, such as {}",
            tasks.len(),
            Target::of(job, Some(task.task()))
        ),
    }
}
