//! What the daemon and the runner say about a run. These types are sent and stored by position,
//! so changing one means a new protocol version.

use std::ffi::OsString;
use std::fmt;
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Process, ResourceLimits};

/// One attempt at one task. Never used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RunId {
    pub job: u64,
    pub group: u16,
    pub index: u32,
    pub attempt: u32,
    /// 0, except inside the runner, where it numbers the commands that visit a task.
    pub guest: u32,
}

impl RunId {
    pub(crate) fn host(self) -> Self {
        Self { guest: 0, ..self }
    }

    pub(crate) fn is_guest(self) -> bool {
        self.guest != 0
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}.{}", self.job, self.group, self.index, self.attempt)?;
        if self.is_guest() { write!(f, "+{}", self.guest) } else { Ok(()) }
    }
}

/// What all tasks of a group share. Launches that share one `Arc` send it once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    /// The first is looked up in the `PATH` of `env`.
    pub argv: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
    #[serde(with = "raw_path")]
    pub cwd: PathBuf,
    pub umask: u32,
    pub uid: u32,
    pub gid: u32,
    pub limits: ResourceLimits,
}

/// Files that are opened for appending, as the task's user. They may be the same file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    #[serde(with = "raw_path")]
    pub stdout: PathBuf,
    #[serde(with = "raw_path")]
    pub stderr: PathBuf,
    /// The user named them, so missing folders are made and the mode follows the umask. Otherwise
    /// the folders must exist, and the mode is 0600.
    pub is_users_own: bool,
}

/// A client's open files, which a run gets in place of the usual ones.
#[derive(Debug)]
pub struct Attachment {
    /// Standard input, and perhaps output and error.
    pub files: Vec<OwnedFd>,
    /// The one file is all three, and the run's controlling terminal.
    pub is_terminal: bool,
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub run: RunId,
    pub program: Arc<Program>,
    /// Added to the program's environment, in place of variables with the same names.
    pub env: Vec<(String, String)>,
    /// `None` discards the output.
    pub output: Option<Output>,
    pub cpu_millis: u64,
    /// In bytes.
    pub memory: Option<u64>,
    /// Only kept, and given back in [`Running`].
    pub gpus: Vec<u32>,
    /// The minor numbers of the only NVIDIA cards that it may open, where that can be enforced.
    pub devices: Option<Vec<u32>>,
    pub attachment: Option<Arc<Attachment>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    OutOfMemory,
    /// The command did not run, and trying again will not help.
    CannotStart(String),
    /// The command did not run, for want of something that may come back.
    Refused(String),
    /// The task outlived the runner that was its parent.
    StatusLost,
    /// The task was running when the machine crashed or began to shut down.
    MachineDown,
}

impl Exit {
    /// The one answer to the caller of [`crate::Client::visit`].
    pub fn send(&self, caller: impl AsFd) {
        let bytes = postcard::to_stdvec(self).expect("every exit can be encoded");
        let _ = crate::descriptors::send(caller, &bytes, &[]);
    }

    /// From all that the caller received.
    pub fn decode(bytes: &[u8]) -> Self {
        postcard::from_bytes(bytes).unwrap_or(Self::StatusLost)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// In bytes: of the task's cgroup, or else of its largest process.
    pub peak_memory: u64,
    pub cpu_micros: u64,
    /// How many runs lost the end of their output, which could not be written.
    pub cut_outputs: u64,
}

/// Keeps the higher peak, and adds the rest.
impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.peak_memory = self.peak_memory.max(other.peak_memory);
        self.cpu_micros = self.cpu_micros.saturating_add(other.cpu_micros);
        self.cut_outputs += other.cut_outputs;
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Report {
    /// With the time from the runner receiving the start to `exec`. It comes about 10 ms late, or
    /// just before `Ended`, and may be missing if the runner or the daemon was replaced.
    Started(RunId, Duration, Process),
    /// No process of the task is left. A client reports this once for a run.
    Ended(RunId, Exit, Usage),
}

/// Every run that was started and not acknowledged, in order of id.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Adopted {
    pub running: Vec<Running>,
    /// These are not reported again, and need acknowledging.
    pub ended: Vec<(RunId, Exit, Usage)>,
    /// The last start was before this boot, so a run that is not listed may have run all the same.
    pub machine_went_down: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Running {
    pub run: RunId,
    pub main: Process,
    pub gpus: Vec<u32>,
}

/// Each is `Ok` where it holds, or says why it does not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Enforcement {
    /// Requested memory is a limit.
    pub memory: Result<(), String>,
    /// Requested CPU is a weight.
    pub cpu: Result<(), String>,
    /// A task cannot open the GPUs that it was not given.
    pub gpus: Result<(), String>,
}

impl Enforcement {
    pub fn none(why: &str) -> Self {
        Self { memory: Err(why.into()), cpu: Err(why.into()), gpus: Err(why.into()) }
    }
}

/// Serde's own form of a path refuses one that is not UTF-8.
mod raw_path {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        OsString::deserialize(deserializer).map(PathBuf::from)
    }
}
