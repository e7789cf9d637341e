//! A daemon with its default sinks, on a state folder of its own.

use crate::measure::{command, signal, succeed, until};
use anyhow::{Result, ensure};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::SendRequest;
use rustix::process::Signal;
use serde_json::{Value, json};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

pub const ALLOT: &str = env!("CARGO_BIN_EXE_allot");
/// Submissions over the socket come on so many connections at once, and share syncs.
const CONNECTIONS: usize = 32;

pub struct Daemon {
    folder: TempDir,
    process: Child,
}

/// Under the build folder, which is more likely than `/tmp` to be on a real disk.
pub fn scratch() -> Result<TempDir> {
    Ok(TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?)
}

impl Daemon {
    pub fn start(config: &str) -> Result<Self> {
        let folder = scratch()?;
        std::fs::write(folder.path().join("allot.yaml"), Self::whole(config))?;
        let daemon = Self { process: serve(&folder)?, folder };
        daemon.await_answer()?;
        Ok(daemon)
    }

    fn await_answer(&self) -> Result<()> {
        until("the daemon listens", || Ok(self.connect().is_ok()))?;
        self.run(&["queues"])
    }

    pub fn crash(&mut self) -> Result<()> {
        self.process.kill()?;
        Ok(self.process.wait().map(drop)?)
    }

    /// After a crash. Returns once it has answered.
    pub fn restart(&mut self) -> Result<()> {
        self.process = serve(&self.folder)?;
        self.await_answer()
    }

    /// `sql` gives one number.
    pub fn ask_journal(&self, sql: &str) -> Result<u64> {
        let flags = rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY;
        let journal = rusqlite::Connection::open_with_flags(self.path("state/journal.db"), flags)?;
        Ok(journal.query_row(sql, [], |row| row.get(0))?)
    }

    fn connect(&self) -> Result<UnixStream> {
        let folder = std::fs::File::open(self.path("state"))?;
        Ok(UnixStream::connect(format!("/proc/self/fd/{}/allot.sock", folder.as_raw_fd()))?)
    }

    fn whole(config: &str) -> String {
        format!("listen: 127.0.0.1:0\nwatch: false\nplugin_dir: plugins\n{config}")
    }

    /// Returns whether the daemon took it.
    pub fn reload(&self, config: &str) -> Result<bool> {
        std::fs::write(self.path("allot.yaml"), Self::whole(config))?;
        Ok(self.cli(&["reload"]).stderr(Stdio::null()).status()?.success())
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    /// The daemon, its runner and its sinks' hosts.
    pub fn processes(&self) -> Result<Vec<u32>> {
        let runner = self.path("state/runner").into_os_string().into_encoded_bytes();
        let is_runner = |pid: &u32| {
            std::fs::read(format!("/proc/{pid}/cmdline"))
                .is_ok_and(|args| args.split(|&byte| byte == 0).any(|arg| arg == runner))
                && std::fs::read(format!("/proc/{pid}/comm"))
                    .is_ok_and(|name| name == b"allot-runner\n")
        };
        let pids = std::fs::read_dir("/proc")?
            .flatten()
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let sinks = self.json(&["sinks"])?;
        let hosts = sinks
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|sink| Some(sink["pid"].as_u64()? as u32));
        Ok(pids.filter(is_runner).chain(hosts).chain([self.pid()]).collect())
    }

    pub fn cli(&self, args: &[&str]) -> Command {
        let mut cli = command(ALLOT);
        cli.env("ALLOT_STATE_DIR", self.path("state")).args(args);
        cli
    }

    pub fn run(&self, args: &[&str]) -> Result<()> {
        succeed(&mut self.cli(args))
    }

    pub fn json(&self, args: &[&str]) -> Result<Value> {
        let output = self.cli(&["--json"]).args(args).stdout(Stdio::piped()).output()?;
        ensure!(
            output.status.success(),
            "allot {args:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    pub fn sink(&self, name: &str) -> Result<Value> {
        Ok(self
            .json(&["sinks"])?
            .as_array()
            .into_iter()
            .flatten()
            .find(|sink| sink["name"] == name)
            .cloned()
            .unwrap_or_default())
    }

    /// The number of the last event.
    pub fn last_seq(&self) -> Result<u64> {
        let history = self.sink("history")?;
        Ok(["cursor", "lag"].iter().filter_map(|key| history[key].as_u64()).sum())
    }

    pub fn array_of_true(&self, tasks: u32) -> Result<()> {
        self.run(&["run", "--no-output", "--array", &format!("1-{tasks}"), "--", "/bin/true"])
    }

    /// A job for [`Self::submit_all`], with this process's environment.
    pub fn job(queue: &str, group: Value) -> Value {
        let environment: Vec<_> = std::env::vars().collect();
        json!({"queue": queue, "groups": [group], "folder": "/", "environment": environment, "no_output": true})
    }

    pub fn submit_all(&self, count: usize, job: impl Fn(usize) -> Value) -> Result<()> {
        let bodies: Vec<Bytes> =
            (0..count.min(1_000)).map(|at| job(at).to_string().into()).collect();
        runtime()?.block_on(async {
            let mut posts = tokio::task::JoinSet::new();
            for first in 0..CONNECTIONS {
                let share = (first..count).step_by(CONNECTIONS);
                let share: Vec<_> = share.map(|at| bodies[at % bodies.len()].clone()).collect();
                let mut sender = handshake(self.connect()?).await?;
                posts.spawn(async move {
                    for body in share {
                        post(&mut sender, body).await?;
                    }
                    Ok(())
                });
            }
            posts.join_all().await.into_iter().collect()
        })
    }

    /// On a connection of its own.
    pub fn get(&self, path: &str) -> Result<Bytes> {
        let request = hyper::Request::get(path).body(Full::default())?;
        runtime()?
            .block_on(async { exchange(&mut handshake(self.connect()?).await?, request).await })
    }

    /// Submits the job again and again on one connection, with a pause after each answer.
    pub fn time_submissions(
        &self,
        job: Value,
        pause: Duration,
        more: impl Fn() -> bool,
    ) -> Result<Vec<Duration>> {
        let (body, mut times) = (Bytes::from(job.to_string()), Vec::new());
        runtime()?.block_on(async {
            let mut sender = handshake(self.connect()?).await?;
            while more() {
                let began = Instant::now();
                post(&mut sender, body.clone()).await?;
                times.push(began.elapsed());
                std::thread::sleep(pause);
            }
            Ok(times)
        })
    }
}

fn serve(folder: &TempDir) -> Result<Child> {
    let mut serve = command(ALLOT);
    serve.arg("serve").arg("--config").arg(folder.path().join("allot.yaml"));
    Ok(serve.arg("--state-dir").arg(folder.path().join("state")).stderr(Stdio::null()).spawn()?)
}

fn runtime() -> Result<tokio::runtime::Runtime> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_io().build()?)
}

async fn handshake(stream: UnixStream) -> Result<SendRequest<Full<Bytes>>> {
    stream.set_nonblocking(true)?;
    let stream = hyper_util::rt::TokioIo::new(tokio::net::UnixStream::from_std(stream)?);
    let (sender, connection) = hyper::client::conn::http1::handshake(stream).await?;
    tokio::spawn(connection);
    Ok(sender)
}

async fn post(sender: &mut SendRequest<Full<Bytes>>, body: Bytes) -> Result<()> {
    let request = hyper::Request::post("/api/v1/jobs")
        .header("content-type", "application/json")
        .body(Full::new(body))?;
    exchange(sender, request).await.map(drop)
}

async fn exchange(
    sender: &mut SendRequest<Full<Bytes>>,
    request: hyper::Request<Full<Bytes>>,
) -> Result<Bytes> {
    sender.ready().await?;
    let (head, reply) = sender.send_request(request).await?.into_parts();
    let reply = reply.collect().await?.to_bytes();
    ensure!(head.status.is_success(), "{}", String::from_utf8_lossy(&reply));
    Ok(reply)
}

impl Drop for Daemon {
    /// The runner ends its tasks on SIGTERM.
    fn drop(&mut self) {
        let processes = self.processes().unwrap_or_else(|_| vec![self.pid()]);
        signal(self.pid(), Signal::TERM);
        self.process.wait().ok();
        processes
            .first()
            .filter(|&&runner| runner != self.pid())
            .into_iter()
            .for_each(|&runner| signal(runner, Signal::TERM));
    }
}
