//! The state folder: where it is and what lies in it.

use allot_scheduler::{JobId, Time};
use anyhow::{Context, Result, bail, ensure};
use rustix::fs::{FlockOperation, Mode, OFlags};
use rustix::io::Errno;
use std::fs::{DirBuilder, File, Metadata};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

const SYSTEM: &str = "/var/lib/allot";
pub const SOCKET: &str = "allot.sock";
pub const ATTACH_SOCKET: &str = "attach.sock";

#[derive(Clone, Debug)]
pub struct StateDir(PathBuf);

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

impl StateDir {
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// Where a daemon of this user lives unless told otherwise.
    pub fn own() -> Option<Self> {
        if is_root() {
            return Some(Self::system());
        }
        let xdg =
            std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        Some(Self(xdg.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("allot")))
    }

    pub fn system() -> Self {
        Self::at(SYSTEM)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn journal(&self) -> PathBuf {
        self.0.join("journal.db")
    }

    pub fn runner(&self) -> PathBuf {
        self.0.join("runner")
    }

    pub fn scripts(&self) -> PathBuf {
        self.0.join("scripts")
    }

    pub fn outputs(&self) -> PathBuf {
        self.0.join("output")
    }

    /// The time is in the name so that a job never meets the files of one from a lost journal.
    pub fn output(&self, job: JobId, submitted: Time) -> PathBuf {
        self.outputs().join(format!("{job}-{submitted}"))
    }

    /// Calls `open` with a path to a socket that is short enough however deep the folder lies.
    pub fn with_socket<T>(
        &self,
        name: &str,
        open: impl FnOnce(&Path) -> io::Result<T>,
    ) -> io::Result<T> {
        let folder = rustix::fs::open(
            &self.0,
            OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC,
            Mode::empty(),
        )?;
        open(format!("/proc/self/fd/{}/{name}", folder.as_raw_fd()).as_ref())
    }

    /// Root opens what it finds in the folder, so whoever could put a link there could write anywhere.
    pub fn check_owner(&self) -> Result<()> {
        let is_shared = |folder: Metadata| folder.uid() != 0 || folder.mode() & 0o022 != 0;
        ensure!(
            !(is_root() && self.0.metadata().is_ok_and(is_shared)),
            "root does not use the state folder {}, which another user may write to; run this as its owner, or give the folder to root alone",
            self.0.display()
        );
        Ok(())
    }

    /// Makes the folder if need be. It is this daemon's for as long as the file stays open.
    pub fn claim(self) -> Result<(Self, File)> {
        self.check_owner()?;
        let context = || format!("cannot use the state folder {}", self.0.display());
        // Other users of a root daemon must reach the socket and their output, whatever the umask.
        let mode = if is_root() { 0o711 } else { 0o700 };
        let umask = rustix::process::umask(Mode::empty());
        let made = DirBuilder::new().recursive(true).mode(mode).create(self.outputs());
        rustix::process::umask(umask);
        made.with_context(context)?;
        // Someone else may have made it first.
        self.check_owner()?;
        let lock = File::options()
            .create(true)
            .append(true)
            .mode(0o600)
            .open(self.0.join("lock"))
            .with_context(context)?;
        // Unlike `flock`, this lock is not shared with a child that is just being started, which
        // could outlive a crash long enough to turn the next daemon away.
        match rustix::fs::fcntl_lock(&lock, FlockOperation::NonBlockingLockExclusive) {
            Ok(()) => Ok((Self(self.0.canonicalize().with_context(context)?), lock)),
            Err(Errno::AGAIN | Errno::ACCESS) => bail!(
                "another allot daemon is already running on the state folder {}",
                self.0.display()
            ),
            Err(error) => Err(error).with_context(context),
        }
    }
}
