//! HyperQueue, where `hq` is on the PATH: a server with its journal on, and one worker with two CPUs.

use crate::daemon::scratch;
use crate::measure::{command, succeed, until};
use anyhow::Result;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

const ISOLATED: &str = "ALLOT_BENCH_ISOLATED";

fn path() -> Option<String> {
    let candidates = std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join("hq"))
        .collect::<Vec<_>>();
    candidates.into_iter().find(|path| path.is_file())?.into_os_string().into_string().ok()
}

/// HyperQueue listens on every interface, so the benchmark starts again in a network that has only loopback.
pub fn isolate_network() -> Result<()> {
    if path().is_none() || std::env::var_os(ISOLATED).is_some() {
        return Ok(());
    }
    let mut unshare = Command::new("unshare");
    if !rustix::process::geteuid().is_root() {
        unshare.args(["--map-current-user", "--keep-caps"]);
    }
    unshare
        .args(["--net", "sh", "-c", r#"ip link set lo up && exec "$@""#, "sh"])
        .args(std::env::args_os())
        .env(ISOLATED, "1");
    Err(anyhow::Error::from(unshare.exec()).context("cannot run unshare, which HyperQueue needs"))
}

pub struct HyperQueue {
    pub name: String,
    program: String,
    folder: TempDir,
    processes: Vec<Child>,
}

impl HyperQueue {
    pub fn start() -> Result<Option<Self>> {
        let Some(program) = path() else { return Ok(None) };
        let name = String::from_utf8(Command::new(&program).arg("--version").output()?.stdout)?
            .trim()
            .into();
        let mut hq = Self { name, program, folder: scratch()?, processes: Vec::new() };
        hq.processes.push(
            hq.cli(&["server", "start", "--host", "localhost", "--journal", "journal"]).spawn()?,
        );
        until("HyperQueue answers", || Ok(hq.cli(&["server", "info"]).status()?.success()))?;
        hq.processes.push(hq.cli(&["worker", "start", "--cpus", "2"]).spawn()?);
        succeed(&mut hq.cli(&["worker", "wait", "1"]))?;
        Ok(Some(hq))
    }

    fn cli(&self, args: &[&str]) -> Command {
        let mut cli = command(&self.program);
        cli.current_dir(self.folder.path())
            .env("HQ_SERVER_DIR", self.folder.path())
            .stderr(Stdio::null())
            .args(args);
        cli
    }

    /// With no output files, which is its fastest way.
    pub fn submit(&self, flags: &[&str], program: &[&str]) -> Result<()> {
        succeed(
            self.cli(&["submit", "--stdout", "none", "--stderr", "none"])
                .args(flags)
                .arg("--")
                .args(program),
        )
    }

    pub fn cancel_all(&self) -> Result<()> {
        succeed(&mut self.cli(&["job", "cancel", "all"]))
    }
}

impl Drop for HyperQueue {
    fn drop(&mut self) {
        for process in self.processes.iter_mut().rev() {
            process.kill().and_then(|()| process.wait()).ok();
        }
    }
}
