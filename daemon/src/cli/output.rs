//! `logs`, and the output of `run`.

use super::client::{Client, Stopping, next_piece, with_query};
use super::selector::Selector;
use super::{files, print};
use crate::api::details::{PrivateView, UsageView};
use crate::api::wire::{Frame, OutputQuery};
use crate::cluster::output::{OutputFile, Stream};
use crate::view::{JobView, Target};

use anyhow::{Context, Result, ensure};
use bytes::BytesMut;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;

const CHUNK_BYTES: u64 = 256 << 10;

/// The file is another user's, or only the socket is shared with the daemon.
#[derive(Debug, thiserror::Error)]
#[error("the output cannot be read from its file")]
struct OutOfReach;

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
    fn pass(&mut self, file: OutputFile, piece: &[u8]) -> Result<()> {
        let Progress { written, seen } = self.files.entry(file).or_default();
        let fresh = &piece[written.saturating_sub(*seen).min(piece.len())..];
        *seen += piece.len();
        *written += fresh.len();
        match file.stream {
            Stream::Out => print::bytes(&mut self.out, fresh),
            Stream::Err => print::bytes(&mut self.err, fresh),
        }
    }

    /// Reads from the file itself, which keeps the daemon out of the way of large outputs.
    fn fetch(&mut self, name: OutputFile, stretch: &[u8], outputs: &Path) -> Result<()> {
        let (length, folder) = stretch.split_first_chunk().ok_or(OutOfReach)?;
        let (folder, uid) = (outputs.join(OsStr::from_bytes(folder)), rustix::process::geteuid());
        let file = name.open(&folder, uid.as_raw()).ok().flatten().ok_or(OutOfReach)?;
        let (start, length) =
            (self.files.entry(name).or_default().seen as u64, u64::from_be_bytes(*length));
        let mut buffer = vec![0; length.min(CHUNK_BYTES) as usize];
        for done in (0..length).step_by(CHUNK_BYTES as usize) {
            let piece = &mut buffer[..(length - done).min(CHUNK_BYTES) as usize];
            file.read_exact_at(piece, start + done).map_err(|_| OutOfReach)?;
            self.pass(name, piece)?;
        }
        Ok(())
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
                Frame::Stretch(file, stretch) => {
                    relay.fetch(file, &stretch, &client.state_dir.outputs())?
                }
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
    mut query: OutputQuery,
    out: impl Write,
    err: impl Write,
) -> Result<JobView> {
    let mut relay = Relay { out, err, files: BTreeMap::new() };
    loop {
        let path = with_query(&format!("jobs/{job}/output"), &query)?;
        match read_frames(client, &path, &mut relay).await {
            Err(error) if query.direct && error.is::<OutOfReach>() => {
                query.direct = false;
                client.reconnect().await?;
            }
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
        let job = relay(client, id, query, io::stdout(), io::stderr()).await?;
        warn_of_loss(client, id).await;
        return Ok(job);
    }
    let (mut out, mut err) = (Vec::new(), Vec::new());
    let job = relay(client, id, query, &mut out, &mut err).await?;
    let mut value = serde_json::to_value(&job)?;
    (value["stdout"], value["stderr"]) =
        (String::from_utf8_lossy(&out).into(), String::from_utf8_lossy(&err).into());
    print::json(&value)?;
    warn_of_loss(client, id).await;
    Ok(job)
}

/// The output has been shown, so a daemon that has just gone is no reason to fail.
async fn warn_of_loss(client: &mut Client, Target { job, .. }: Target) {
    let usage = client.get::<UsageView>(&format!("jobs/{job}/usage")).await;
    if let Some(loss) = usage.ok().and_then(|usage| usage.lost_output()) {
        print::message(format!("job {job}: {loss}"));
    }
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
        files::print_output(client, target, file.into(), task, follow).await?;
        warn_of_loss(client, target).await;
        return Ok(());
    }
    let folder = private.output.with_context(|| {
        format!(
            "job {id} keeps no output: it was submitted with --no-output or --pty, or is of pods"
        )
    })?;
    let job = show(client, target, OutputQuery { follow, task, direct: true }, json).await?;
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
