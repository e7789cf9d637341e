//! A daemon in a temporary folder, which goes with everything that it started.

use crate::state_dir::SOCKET;
use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, WaitOptions, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use tempfile::TempDir;

const CONFIG: &str = "allot.yaml";
const LOG: &str = "daemon.log";
const GLANCE: Duration = Duration::from_millis(20);

/// A signal has asked the demo to end.
#[derive(Debug)]
pub struct Interrupted;

impl std::fmt::Display for Interrupted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

pub struct Stage {
    folder: TempDir,
    daemon: Option<Child>,
    interrupted: Arc<AtomicBool>,
}

impl Stage {
    pub fn new() -> Result<Self> {
        let interrupted = Arc::<AtomicBool>::default();
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
            signal_hook::flag::register(signal, interrupted.clone())?;
        }
        // The runner outlives the daemon. As our orphan it can be waited for.
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        let folder =
            TempDir::with_prefix("allot-demo-").context("cannot make a temporary folder")?;
        Ok(Self { folder, daemon: None, interrupted })
    }

    pub fn state_dir(&self) -> PathBuf {
        self.folder.path().join("state")
    }

    pub fn configure(&self, config: &str) -> Result<()> {
        Ok(fs::write(self.folder.path().join(CONFIG), config)?)
    }

    /// Starts the daemon, and returns the address of its port.
    pub fn serve(&mut self) -> Result<String> {
        let log = self.folder.path().join(LOG);
        let mut serve = self.command(&format!("serve --config {CONFIG} --listen 127.0.0.1:0"))?;
        self.daemon = Some(serve.stdout(Stdio::null()).stderr(File::create(&log)?).spawn()?);
        loop {
            let exit = self.daemon.as_mut().map(Child::try_wait).transpose()?.flatten();
            let logged = fs::read_to_string(&log)?;
            ensure!(exit.is_none(), "the daemon did not start: {}", logged.trim());
            let address = logged.split_whitespace().find(|word| word.starts_with("http://"));
            match address.filter(|_| self.state_dir().join(SOCKET).exists()) {
                Some(address) if self.allot("nodes").is_ok() => return Ok(address.into()),
                _ => self.pause(GLANCE)?,
            }
        }
    }

    /// In a process group of its own, so that Ctrl-C reaches only the demo, which ends all in order.
    fn command(&self, line: &str) -> Result<Command> {
        let mut command = Command::new("/proc/self/exe");
        command.arg0("allot").args(shell_words::split(line)?).process_group(0);
        command.current_dir(&self.folder).env("ALLOT_STATE_DIR", self.state_dir());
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
        if let Some(mut daemon) = self.daemon.take() {
            // A task that ignores SIGTERM needs the daemon until its grace is over.
            self.allot("cancel all").and_then(|_| self.allot("wait all")).ok();
            if let Ok(None) = daemon.try_wait() {
                kill_process(Pid::from_child(&daemon), Signal::TERM).ok();
            }
        }
        while rustix::process::wait(WaitOptions::empty()).is_ok() {}
    }
}
