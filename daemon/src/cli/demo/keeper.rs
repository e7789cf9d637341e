//! The parent of the demo's daemon. It clears all away when its input closes, which happens however
//! the demo ends, `kill -9` included.

use super::stage::{CONFIG, Folder, GLANCE};
use crate::cli::print;
use crate::state_dir::SOCKET;
use anyhow::{Result, ensure};
use rustix::process::{Pid, Signal, WaitOptions, kill_process};
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::process::{Child, Stdio};

/// The first argument that makes this binary the keeper.
pub const KEEPER_ROLE: &str = "demo-keeper";
const LOG: &str = "daemon.log";

struct Keeper {
    folder: Folder,
    daemon: Child,
}

/// Prints the address of the daemon's port once it is ready.
pub fn keep(folder: PathBuf) -> Result<()> {
    // The runner outlives the daemon. As our orphan it can be waited for.
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    let (folder, log) = (Folder(folder.clone()), File::create_new(folder.join(LOG))?);
    let mut serve = folder.command(&format!("serve --config {CONFIG} --listen 127.0.0.1:0"))?;
    let mut keeper = Keeper { daemon: serve.stdout(Stdio::null()).stderr(log).spawn()?, folder };
    print::line(keeper.await_address()?)?;
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(())
}

impl Keeper {
    fn await_address(&mut self) -> Result<String> {
        loop {
            let exit = self.daemon.try_wait()?;
            let logged = fs::read_to_string(self.folder.0.join(LOG))?;
            ensure!(exit.is_none(), "{}", logged.trim());
            let address = logged.split_whitespace().find(|word| word.starts_with("http://"));
            match address.filter(|_| self.folder.state_dir().join(SOCKET).exists()) {
                Some(address) if self.folder.allot("nodes").is_ok() => return Ok(address.into()),
                _ => std::thread::sleep(GLANCE),
            }
        }
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        // A task that ignores SIGTERM needs the daemon until its grace is over.
        self.folder.allot("cancel all").and_then(|_| self.folder.allot("wait all")).ok();
        if let Ok(None) = self.daemon.try_wait() {
            kill_process(Pid::from_child(&self.daemon), Signal::TERM).ok();
        }
        while rustix::process::wait(WaitOptions::empty()).is_ok() {}
        if self.folder.is_a_demos() {
            fs::remove_dir_all(&self.folder.0).ok();
        }
    }
}
