//! What `show` adds to a job: what it has used, and for its owner its command and its output.

use super::Api;
use super::caller::Caller;
use super::error::Reply;
use super::found::find;
use super::jobs::stored;
use super::wire::Text;
use crate::cluster::output::{OutputFile, Stream};
use crate::engine::Engine;
use crate::journal::Stored;
use crate::view::{counted, timestamp};
use allot_scheduler::JobId;
use axum::extract::{Path, State};
use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// What only a job's owner and administrators may see.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PrivateView {
    /// One for each group.
    pub commands: Vec<Vec<Text>>,
    pub script: Option<Text>,
    pub folder: Text,
    /// The folder in which allot keeps the output.
    pub output: Option<String>,
    /// Standard output and error in that folder, for a job of one task.
    pub logs: Option<[String; 2]>,
    /// How long after the job's end they are kept, unless the retention runs out of room.
    pub output_kept_seconds: Option<u64>,
    pub output_expires: Option<jiff::Timestamp>,
    /// The file that the user named instead. An array's still has its `%a`.
    pub output_file: Option<Text>,
}

/// Of all the job's tasks so far. Null until one has been measured.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct UsageView {
    /// Of the task that took the most, in bytes.
    pub peak_memory: Option<u64>,
    pub cpu_seconds: Option<f64>,
    /// How many tasks lost the end of their output, which could not be written.
    pub cut_outputs: u64,
}

impl UsageView {
    pub fn lost_output(&self) -> Option<String> {
        let tasks = counted(self.cut_outputs, "task");
        (self.cut_outputs > 0).then(|| {
            format!("the output of {tasks} lacks its end: the disk was full, or the file could not be written")
        })
    }
}

pub(super) async fn private(
    State(api): State<Api>,
    Extension(caller): Extension<Arc<Caller>>,
    Path(job): Path<JobId>,
) -> Reply<Json<PrivateView>> {
    let look = move |engine: &mut Engine| -> Reply<_> {
        let stored = stored(engine, &caller, job)?;
        Ok((stored, find(engine, job)?.status, engine.config.retention.max_age))
    };
    let (Stored { private, submitted, .. }, status, kept) = api.daemon.engine.ask(look).await??;
    let (group, index) = match &status.spec.groups[..] {
        [only] => (Some(0), only.indexes.nth(0).filter(|_| only.indexes.count() == 1)),
        _ => (None, None),
    };
    let output = private.keeps_output.then(|| api.daemon.state_dir.output(job, submitted));
    let logs = output.as_ref().zip(index).map(|(folder, index)| {
        [Stream::Out, Stream::Err]
            .map(|stream| folder.join(OutputFile { group: 0, index, stream }.name()))
            .map(|file| file.display().to_string())
    });
    let (kept, folder) =
        (private.keeps_output.then_some(kept), std::path::Path::new(&private.folder));
    let words = |command: Vec<_>| command.into_iter().map(Text::from).collect();
    Ok(Json(PrivateView {
        commands: private.commands.into_iter().map(words).collect(),
        script: private.script.map(Into::into),
        output: output.map(|folder| folder.display().to_string()),
        logs,
        output_kept_seconds: kept.map(|kept| kept / 1000),
        output_expires: kept.zip(status.finished).map(|(kept, end)| timestamp(end + kept)),
        output_file: (private.output)
            .map(|pattern| folder.join(pattern.expand(job, group, index)).into_os_string().into()),
        folder: private.folder.into(),
    }))
}

pub(super) async fn usage(
    State(api): State<Api>,
    Path(job): Path<JobId>,
) -> Reply<Json<UsageView>> {
    let look = move |engine: &mut Engine| -> Reply<_> {
        find(engine, job)?;
        let running = engine.cluster.local().map(|local| local.main_processes(job));
        Ok((engine.journal.usage(job)?, running.unwrap_or_default()))
    };
    let (mut usage, running) = api.daemon.engine.ask(look).await??;
    let measure = move || {
        for (run, main) in running {
            *usage.get_or_insert_default() += allot_runner::measure(run, main);
        }
        usage
    };
    let usage = tokio::task::spawn_blocking(measure).await.map_err(anyhow::Error::from)?;
    Ok(Json(UsageView {
        peak_memory: usage.map(|usage| usage.peak_memory),
        cpu_seconds: usage.map(|usage| (usage.cpu_micros / 1000) as f64 / 1000.0),
        cut_outputs: usage.map_or(0, |usage| usage.cut_outputs),
    }))
}
