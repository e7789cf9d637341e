//! One host process, from its start to its end, as the daemon sees it.

use std::process::Stdio;
use std::time::Duration;

use allot_plugin_api::log::Level;
use allot_plugin_api::{Gap, logging};
use anyhow::{Context, Result, anyhow, bail};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::process::{Child, ChildStderr, Command};
use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, timeout};

use super::sink::{Plan, Sink};
use super::{Shared, snapshots};
use crate::SinkState;
use crate::launcher::{Code, Plugin};
use crate::protocol::{self, Input, Order, Report, Run};

/// A host hears of new events at most this often, however often the journal syncs.
const WAKE_INTERVAL: Duration = Duration::from_millis(25);
const STOP_TIMEOUT: Duration = Duration::from_millis(1500);
const EXIT_TIMEOUT: Duration = Duration::from_millis(250);
const MAX_LOG_LINE: u64 = 8 * 1024;

pub struct Session<'a> {
    pub shared: &'a Shared,
    pub sink: &'a Sink,
    pub plan: &'a Plan,
    pub plugin: &'a Plugin,
}

/// How far a host has been told to get, or has got.
#[derive(Clone, Copy, Default)]
struct Progress {
    seq: u64,
    inputs: u64,
}

impl Session<'_> {
    /// Succeeds where the plan became outdated; any other end of the host is a failure.
    pub async fn run(
        &self,
        first_input: Option<Input>,
        queued: &mut mpsc::Receiver<Input>,
    ) -> Result<()> {
        let (mut child, socket) = self.spawn().context("cannot start its host")?;
        let (reader, writer) = socket.into_split();
        let asked = watch::Sender::new(Progress::default());
        let done = watch::Sender::new(None);
        // Once set it holds, even if a second reload brings the old plan back.
        let stopping = watch::Sender::new(false);
        let feed = async {
            // A host that cannot be written to is ending, and its reports say why.
            let _ = self.feed(writer, first_input, queued, &asked, stopping.subscribe()).await;
            std::future::pending().await
        };
        let stop = async {
            tokio::select! {
                never = snapshots::supply(self.shared, self.sink) => match never {},
                () = self.sink.outdated(self.plan) => stopping.send_replace(true),
            };
            sleep(STOP_TIMEOUT).await;
        };
        let outcome = tokio::select! {
            reports = self.read_reports(reader, &done) => reports.and(Err(end_of(&mut child).await)),
            () = self.stalled(&asked, &done) => {
                Err(anyhow!("it made no progress for {:?}", self.plan.entry.stall_timeout))
            }
            () = stop => Ok(()),
            () = feed => Ok(()),
        };
        // A host stuck in the kernel may not die at once, and must not hold up a shutdown.
        let _ = timeout(EXIT_TIMEOUT, child.kill()).await;
        if *stopping.borrow() { Ok(()) } else { outcome }
    }

    fn spawn(&self) -> Result<(Child, UnixStream)> {
        let (command, socket) = self.shared.launcher.command(&self.sink.name, &self.plugin.code)?;
        socket.set_nonblocking(true)?;
        let socket = UnixStream::from_std(socket)?;
        let mut child = Command::from(command).stderr(Stdio::piped()).kill_on_drop(true).spawn()?;
        if let Some(output) = child.stderr.take() {
            tokio::spawn(pass_on_log(self.sink.name.clone(), output));
        }
        self.sink.update(|status| (status.state, status.pid) = (SinkState::Starting, child.id()));
        Ok((child, socket))
    }

    /// On `stopping`, sends what is left and ends the stream, which stops the host.
    async fn feed(
        &self,
        mut writer: OwnedWriteHalf,
        mut next: Option<Input>,
        queued: &mut mpsc::Receiver<Input>,
        asked: &watch::Sender<Progress>,
        mut stopping: watch::Receiver<bool>,
    ) -> Result<()> {
        let mut synced = self.shared.synced.subscribe();
        let wants_events = self.plugin.wants.events;
        let mut told = *synced.borrow_and_update();
        asked.send_modify(|asked| asked.seq = if wants_events { told } else { 0 });
        writer.write_all(&protocol::encode(&self.order(told))?).await?;
        loop {
            let is_stopping = *stopping.borrow_and_update();
            let latest = *synced.borrow_and_update();
            let news = (wants_events && latest > told).then_some(Input::Synced(latest));
            told = latest;
            for input in news.into_iter().chain(next.take()) {
                asked.send_modify(|asked| {
                    asked.inputs += 1;
                    asked.seq = if wants_events { told } else { 0 };
                });
                writer.write_all(&protocol::encode(&input)?).await?;
            }
            if is_stopping {
                next = queued.try_recv().ok();
                if next.is_none() {
                    return Ok(());
                }
                continue;
            }
            let more_events = async {
                sleep(WAKE_INTERVAL).await;
                synced.changed().await
            };
            tokio::select! {
                _ = stopping.changed() => {}
                input = queued.recv() => next = input,
                _ = more_events, if wants_events => {}
            }
        }
    }

    fn order(&self, synced: u64) -> Order {
        Order::Run(Run {
            sink: self.sink.name.clone(),
            built_in: match &self.plugin.code {
                Code::BuiltIn(built_in) => Some(built_in.name.to_owned()),
                Code::Library(_) => None,
            },
            state_dir: self.shared.state_dir.clone(),
            settings: self.plan.entry.settings.clone(),
            stall_timeout: self.plan.entry.stall_timeout,
            synced,
        })
    }

    /// Returns when the host has gone, with the error that it reported if there is one.
    async fn read_reports(
        &self,
        reader: OwnedReadHalf,
        done: &watch::Sender<Option<Progress>>,
    ) -> Result<()> {
        let mut lines = BufReader::new(reader).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            match serde_json::from_str(&line).context("its host sent a damaged report")? {
                Report::Flushed { cursor, inputs } => {
                    self.sink.update(|status| {
                        (status.state, status.cursor) = (SinkState::Running, cursor);
                    });
                    done.send_replace(Some(Progress { seq: cursor, inputs }));
                }
                Report::Missed(Gap { first, last }) => {
                    let sink = &self.sink.name;
                    tracing::warn!(sink, "retention removed events {first} to {last} unread");
                    self.sink.update(|status| {
                        status.gaps += 1;
                        status.missed += last - first + 1;
                    });
                }
                Report::Failed(error) => bail!(error),
                Report::Probed(_) => bail!("its host answered a probe that was not sent"),
            }
        }
        Ok(())
    }

    /// Ends when the host has had work and has not reported for too long. An idle host has no timer.
    async fn stalled(
        &self,
        asked: &watch::Sender<Progress>,
        done: &watch::Sender<Option<Progress>>,
    ) {
        let (mut asked, mut done) = (asked.subscribe(), done.subscribe());
        loop {
            let reported = *done.borrow_and_update();
            let has_work = |asked: &Progress| {
                reported.is_none_or(|done| done.seq < asked.seq || done.inputs < asked.inputs)
            };
            let overdue = async {
                let _ = asked.wait_for(has_work).await;
                sleep(self.plan.entry.stall_timeout).await;
            };
            tokio::select! {
                biased;
                _ = done.changed() => {}
                () = overdue => return,
            }
        }
    }
}

async fn end_of(child: &mut Child) -> anyhow::Error {
    match timeout(EXIT_TIMEOUT, child.wait()).await {
        Ok(Ok(exit)) => anyhow!("its host ended ({exit})"),
        _ => anyhow!("its host closed the socket"),
    }
}

async fn pass_on_log(sink: String, output: ChildStderr) {
    let (mut output, mut line) = (BufReader::new(output), Vec::new());
    while let Ok(1..) = (&mut output).take(MAX_LOG_LINE).read_until(b'\n', &mut line).await {
        let text = String::from_utf8_lossy(&line).trim_end().replace(char::is_control, " ");
        match logging::split_level(&text) {
            (_, "") => {}
            (Level::Error, text) => tracing::error!(sink, "{text}"),
            (Level::Warn, text) => tracing::warn!(sink, "{text}"),
            (Level::Info, text) => tracing::info!(sink, "{text}"),
            (Level::Debug | Level::Trace, text) => tracing::debug!(sink, "{text}"),
        }
        line.clear();
    }
}
