//! `logs`, and the output of `run`.

use super::args::Selector;
use super::client::{Client, Stopping, next_piece, with_query};
use super::{files, print};
use crate::api::details::PrivateView;
use crate::api::wire::{Frame, OutputQuery};
use crate::cluster::output::{OutputFile, Stream};
use crate::view::{JobView, Target};

use anyhow::{Context, Result, ensure};
use bytes::{Bytes, BytesMut};
use std::collections::BTreeMap;
use std::io::{self, Write};

/// Passes output on, and after a reconnection skips what it has passed on before.
struct Relay<O, E> {
    out: O,
    err: E,
    files: BTreeMap<OutputFile, Progress>,
}

#[derive(Default)]
struct Progress {
    written: usize,
    /// On this connection.
    seen: usize,
}

impl<O: Write, E: Write> Relay<O, E> {
    fn pass(&mut self, file: OutputFile, piece: &Bytes) -> Result<()> {
        let Progress { written, seen } = self.files.entry(file).or_default();
        let fresh = &piece[written.saturating_sub(*seen).min(piece.len())..];
        *seen += piece.len();
        *written += fresh.len();
        match file.stream {
            Stream::Out => print::bytes(&mut self.out, fresh),
            Stream::Err => print::bytes(&mut self.err, fresh),
        }
    }
}

async fn read_frames(
    client: &mut Client,
    path: &str,
    relay: &mut Relay<impl Write, impl Write>,
) -> Result<JobView> {
    relay.files.values_mut().for_each(|progress| progress.seen = 0);
    let (mut body, mut buffer, mut last) = (client.stream(path).await?, BytesMut::new(), None);
    while let Some(piece) = next_piece(&mut body).await? {
        buffer.extend_from_slice(&piece);
        while let Some(frame) = Frame::decode(&mut buffer) {
            match frame {
                Frame::Output(file, piece) => relay.pass(file, &piece)?,
                Frame::Job(json) => {
                    let job: JobView = serde_json::from_slice(&json)?;
                    if let (Some(id), Some(reason), 0) = (job.id, &job.reason, job.running) {
                        print::message(format!(
                            "job {id} waits on {}: {}",
                            reason.code.as_str(),
                            reason.message
                        ));
                    }
                    last = Some(job);
                }
            }
        }
    }
    last.ok_or(Stopping.into())
}

/// Returns the job as it stood at the end.
async fn relay(
    client: &mut Client,
    job: Target,
    query: OutputQuery,
    out: impl Write,
    err: impl Write,
) -> Result<JobView> {
    let path = with_query(&format!("jobs/{job}/output"), &query)?;
    let mut relay = Relay { out, err, files: BTreeMap::new() };
    loop {
        match read_frames(client, &path, &mut relay).await {
            Err(error) if query.follow => client.ride_out(error).await?,
            outcome => return outcome,
        }
    }
}

/// With `json`, the output is gathered and printed as fields of the job.
pub async fn show(
    client: &mut Client,
    id: Target,
    query: OutputQuery,
    json: bool,
) -> Result<JobView> {
    if !json {
        return relay(client, id, query, io::stdout(), io::stderr()).await;
    }
    let (mut out, mut err) = (Vec::new(), Vec::new());
    let job = relay(client, id, query, &mut out, &mut err).await?;
    let mut value = serde_json::to_value(&job)?;
    (value["stdout"], value["stderr"]) =
        (String::from_utf8_lossy(&out).into(), String::from_utf8_lossy(&err).into());
    print::json(&value)?;
    Ok(job)
}

pub async fn logs(
    client: &mut Client,
    job: Selector,
    follow: bool,
    task: Option<u32>,
    json: bool,
) -> Result<()> {
    let target @ Target { job: id, task: named } = client.select_one(job).await?;
    let task = named.map(|task| task.index).or(task);
    let private: PrivateView = client.get(&format!("jobs/{id}/private")).await?;
    if let Some(file) = private.output_file {
        return files::print_output(client, target, file.into(), task, follow).await;
    }
    let folder = private.output.with_context(|| {
        format!("job {id} keeps no output: it was submitted with --no-output or --pty")
    })?;
    let job = show(client, target, OutputQuery { follow, task }, json).await?;
    let removed =
        job.started.and(job.finished).is_some() && matches!(std::fs::exists(folder), Ok(false));
    ensure!(
        !removed,
        "the output of job {id} is gone: it was past the retention's max_size, or was removed"
    );
    if let Some(cause) = job.cause.filter(|_| job.exit_code == Some(127)) {
        print::message(cause);
    }
    Ok(())
}
