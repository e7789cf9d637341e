//! Streams a job's output as [`Frame`]s.

use super::Api;
use super::admission::Limits;
use super::caller::Caller;
use super::error::{Error, Reply};
use super::found::find;
use super::jobs::stored;
use super::output_watch;
use super::wire::{Frame, OutputQuery};
use crate::cluster::output::{OutputFile, Stream};
use crate::engine::Engine;
use crate::journal::Stored;
use crate::view::{JobView, Target};
use allot_scheduler::{JobId, Task, TaskId};
use anyhow::{Context, Result};
use axum::Extension;
use axum::body::Body;
use axum::extract::{Path, Query, State};
use bytes::Bytes;
use http_body_util::channel::{Channel, Sender};
use std::collections::BTreeMap;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::oneshot;

const CHUNK_BYTES: u64 = 256 << 10;
/// The job and its files are looked at often while they grow, and less often while they do not.
const PAUSES: (Duration, Duration) = (Duration::from_millis(5), Duration::from_millis(200));

/// So that a task which writes without a pause does not wake the daemon for each write.
const BATCH: Duration = Duration::from_millis(1);

struct Follower {
    api: Api,
    job: JobId,
    /// `None` where the job keeps no output.
    folder: Option<PathBuf>,
    uid: u32,
    /// An index, in whichever group.
    task: Option<u32>,
    /// The one task that is followed, up to its own end.
    only: Option<Task>,
    direct: bool,
    sent: BTreeMap<OutputFile, u64>,
    frames: Sender<Bytes, anyhow::Error>,
    /// The daemon's own user has none.
    limits: Option<Extension<Limits>>,
}

pub async fn stream(
    State(api): State<Api>,
    Extension(caller): Extension<Arc<Caller>>,
    limits: Option<Extension<Limits>>,
    Path(target): Path<Target>,
    Query(query): Query<OutputQuery>,
) -> Reply<Body> {
    let job = target.job;
    let open = move |engine: &mut Engine| {
        let (stored, spec) = (stored(engine, &caller, job)?, find(engine, job)?.status.spec);
        let has = |index| spec.groups.iter().any(|group| group.indexes.position(index).is_some());
        if let Some(index) = query.task.filter(|&index| !has(index)) {
            return Err(Error::refused(format!("job {job} has no task {index}")));
        }
        let only = target.resolve(&spec).map_err(Error::refused)?;
        Ok((stored, only, query.follow.then(|| engine.watch(job))))
    };
    let (Stored { private, submitted, .. }, only, finished) = api.daemon.engine.ask(open).await??;
    let folder = private.keeps_output.then(|| api.daemon.state_dir.output(job, submitted));
    let (frames, body) = Channel::new(4);
    let mut follower = Follower {
        api,
        job,
        folder,
        uid: private.uid,
        task: query.task,
        only,
        direct: query.direct,
        sent: BTreeMap::new(),
        frames,
        limits,
    };
    tokio::spawn(async move {
        if let Err(error) = follower.run(finished).await {
            follower.frames.abort(error);
        }
    });
    Ok(Body::new(body))
}

fn streams(&TaskId { group, index, .. }: &TaskId) -> [OutputFile; 2] {
    [Stream::Out, Stream::Err].map(|stream| OutputFile { group, index, stream })
}

impl Follower {
    async fn run(&mut self, finished: Option<oneshot::Receiver<()>>) -> Result<()> {
        if let Some(finished) = finished {
            self.follow(finished).await?;
        }
        let (job, _) = self.look().await?;
        for file in self.files()? {
            self.pump(file).await?;
        }
        self.send(Frame::Job(serde_json::to_vec(&job)?.into())).await
    }

    async fn follow(&mut self, mut finished: oneshot::Receiver<()>) -> Result<()> {
        let (mut pause, mut told, mut progress, mut was_running) =
            (PAUSES.0, None, None, Vec::new());
        loop {
            if let Some(outcome) = self.pause(pause, &was_running, &mut finished).await? {
                return outcome.context(crate::engine::STOPPING);
            }
            let (job, running) = self.look().await?;
            if self.only.is_some() && job.is_over() {
                return Ok(());
            }
            let reason = job.reason.as_ref().map(|reason| reason.code);
            if std::mem::replace(&mut told, reason) != reason {
                self.send(Frame::Job(serde_json::to_vec(&job)?.into())).await?;
            }
            let mut files: Vec<_> = running.iter().chain(&was_running).flat_map(streams).collect();
            // Tasks that came and went between two looks are found by their files.
            if progress.replace(job.pending) != Some(job.pending) {
                files
                    .extend(self.files()?.into_iter().filter(|file| !self.sent.contains_key(file)));
            }
            files.sort_unstable();
            files.dedup();
            let mut grew = false;
            for file in files {
                grew |= self.pump(file).await?;
            }
            // Even an empty piece shows whether the client is still there.
            self.frames.send_data(Bytes::new()).await?;
            (pause, was_running) =
                (if grew { PAUSES.0 } else { (pause * 2).min(PAUSES.1) }, running);
        }
    }

    /// Meanwhile a lone task's output is sent as it comes, without asking the engine.
    async fn pause<T>(
        &mut self,
        pause: Duration,
        running: &[TaskId],
        mut finished: impl Future<Output = T> + Unpin,
    ) -> Result<Option<T>> {
        let until = tokio::time::Instant::now() + pause;
        let lone = if let [task] = running { &streams(task)[..] } else { &[] };
        loop {
            let write =
                output_watch::next_write(self.folder.as_deref().filter(|_| !lone.is_empty()));
            for &file in lone {
                if self.pump(file).await? {
                    tokio::time::sleep(BATCH).await;
                }
            }
            tokio::select! {
                biased;
                outcome = &mut finished => return Ok(Some(outcome)),
                () = tokio::time::sleep_until(until) => return Ok(None),
                () = write => {}
            }
        }
    }

    async fn look(&self) -> Result<(JobView, Vec<TaskId>)> {
        let (job, only) = (self.job, self.only);
        let look = move |engine: &mut Engine| {
            let running = engine
                .scheduler
                .running_tasks(job)
                .into_iter()
                .map(|running| running.task)
                .collect();
            find(engine, job).ok().map(|found| {
                (
                    only.map_or_else(
                        || found.view(engine),
                        |task| found.describe(engine, Some(task)),
                    ),
                    running,
                )
            })
        };
        self.api.daemon.engine.ask(look).await?.context("the job is gone")
    }

    fn files(&self) -> std::io::Result<Vec<OutputFile>> {
        self.folder.as_deref().map_or(Ok(Vec::new()), OutputFile::list)
    }

    /// Sends what the file holds now and has not been sent. Returns whether there was any.
    async fn pump(&mut self, name: OutputFile) -> Result<bool> {
        let wanted = self.folder.as_deref().filter(|_| {
            self.task.is_none_or(|index| index == name.index)
                && self.only.is_none_or(|task| task.group == name.group && task.index == name.index)
        });
        let Some(file) = wanted.map_or(Ok(None), |folder| name.open(folder, self.uid))? else {
            return Ok(false);
        };
        let (start, end) = (self.sent.get(&name).copied().unwrap_or(0), file.metadata()?.len());
        let mut offset = start;
        if self.direct && end > start.max(CHUNK_BYTES) {
            let folder = wanted.and_then(|folder| folder.file_name()).unwrap_or_default();
            let stretch = [&(end - start).to_be_bytes(), folder.as_encoded_bytes()].concat();
            self.send(Frame::Stretch(name, stretch.into())).await?;
            offset = end;
        }
        while offset < end {
            let (most, mut length) = ((end - offset).min(CHUNK_BYTES), 0);
            let mut read = || {
                let mut chunk = vec![0; most as usize];
                length = file.read_at(&mut chunk, offset)?;
                chunk.truncate(length);
                Ok(Frame::Output(name, chunk.into()).encode())
            };
            let frame = match &self.limits {
                Some(limits) => limits.count_piece(most as u32, read).await?,
                None => read()?,
            };
            if length == 0 {
                break;
            }
            offset += length as u64;
            self.frames.send_data(frame).await?;
        }
        self.sent.insert(name, offset);
        Ok(offset > start)
    }

    async fn send(&mut self, frame: Frame) -> Result<()> {
        Ok(self.frames.send_data(frame.encode()).await?)
    }
}
