//! A daemon in a temporary folder, which goes with everything that it started.

use super::keeper::KEEPER_ROLE;
use anyhow::{Context, Result, ensure};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use tempfile::TempDir;

pub const CONFIG: &str = "allot.yaml";
pub const GLANCE: Duration = Duration::from_millis(20);
const PREFIX: &str = "allot-demo-";

/// A signal has asked the demo to end.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

/// Where the demo's commands run.
pub struct Folder(pub PathBuf);

impl Folder {
    pub fn is_a_demos(&self) -> bool {
        self.0.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX))
    }

    pub fn state_dir(&self) -> PathBuf {
        self.0.join("state")
    }

    pub fn configure(&self, config: &str) -> Result<()> {
        // Whatever the umask, since root refuses a file that anyone may write.
        let mut options = fs::File::options();
        let file = options.write(true).create(true).truncate(true).mode(0o600);
        Ok(file.open(self.0.join(CONFIG))?.write_all(config.as_bytes())?)
    }

    /// In a process group of its own, so that Ctrl-C reaches only the demo, which ends all in order.
    pub fn command(&self, line: &str) -> Result<Command> {
        let mut command = Command::new("/proc/self/exe");
        command.arg0("allot").args(shell_words::split(line)?).process_group(0);
        command.current_dir(&self.0).env("ALLOT_STATE_DIR", self.state_dir());
        command.stdin(Stdio::null());
        Ok(command)
    }

    /// Runs the command line, and returns what it printed.
    pub fn allot(&self, line: &str) -> Result<String> {
        let output = self.command(line)?.output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "`allot {line}` failed: {}", complaint.trim());
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }
}

pub struct Stage {
    pub folder: Folder,
    keeper: Option<Child>,
    interrupted: Arc<AtomicBool>,
    _temporary: TempDir,
}

impl Stage {
    pub fn new() -> Result<Self> {
        let interrupted = Arc::<AtomicBool>::default();
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
            signal_hook::flag::register(signal, interrupted.clone())?;
        }
        let temporary = TempDir::with_prefix(PREFIX).context("cannot make a temporary folder")?;
        let folder = Folder(temporary.path().into());
        Ok(Self { folder, keeper: None, interrupted, _temporary: temporary })
    }

    /// Starts the daemon, and returns the address of its port.
    pub fn serve(&mut self) -> Result<String> {
        let mut command = self.folder.command(KEEPER_ROLE)?;
        command.arg(&self.folder.0).stdin(Stdio::piped()).stdout(Stdio::piped());
        let told = self.keeper.insert(command.spawn()?).stdout.take();
        let address = told.and_then(|told| BufReader::new(told).lines().next()?.ok());
        address.context("the daemon did not start")
    }

    pub fn pause(&self, span: Duration) -> Result<()> {
        let began = Instant::now();
        loop {
            ensure!(!self.interrupted.load(Ordering::Relaxed), Interrupted);
            if began.elapsed() >= span {
                return Ok(());
            }
            std::thread::sleep(GLANCE);
        }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        // Waiting closes its input first.
        self.keeper.as_mut().map(Child::wait);
    }
}
