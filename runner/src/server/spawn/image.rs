//! A program in the form that the kernel takes, prepared once for all its tasks.

use std::cell::Cell;
use std::ffi::{CString, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;
use std::time::{Duration, Instant};

use nix::unistd::User;
use rustix::fs::Mode;
use rustix::process::{Gid, Resource, Rlimit};

use crate::{Exit, Program};

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// How long a change to a user's groups may go unnoticed.
const GROUPS_LIFETIME: Duration = Duration::from_secs(1);

pub struct Image {
    pub argv: Vec<CString>,
    /// Where `argv[0]` may be, in the order to try.
    pub candidates: Vec<CString>,
    env: Vec<CString>,
    pub cwd: CString,
    pub umask: Mode,
    pub limits: Vec<(Resource, Rlimit)>,
    /// `None` where the runner is not root, and so already the user.
    pub identity: Option<Identity>,
}

pub struct Identity {
    pub uid: u32,
    pub gid: u32,
    pub groups: Vec<Gid>,
}

impl Image {
    pub fn new(program: &Program) -> Result<Self, Exit> {
        let name = program.argv.first().filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| Exit::CannotStart("the command is empty".into()))?;
        let path = program.env.iter().find(|(name, _)| name == "PATH");
        let path = path.map_or(DEFAULT_PATH.as_ref(), |(_, path)| path.as_os_str());
        let env = program.env.iter().map(|(name, value)| assignment(name, value));
        Ok(Self {
            argv: program.argv.iter().map(c_string).collect::<Result<_, _>>()?,
            candidates: candidates(name, path)?,
            env: env.collect::<Result<_, _>>()?,
            cwd: c_string(&program.cwd)?,
            umask: Mode::from_raw_mode(program.umask & 0o777),
            limits: program.limits.changes(),
            identity: identity(program.uid, program.gid)?,
        })
    }

    /// The null-terminated environment, in which `overrides` displace variables of the same name.
    pub fn env_pointers(&self, overrides: &[CString]) -> Vec<*const c_char> {
        let prefixes: Vec<&[u8]> = overrides
            .iter()
            .filter_map(|entry| entry.as_bytes().split_inclusive(|byte| *byte == b'=').next())
            .collect();
        let is_kept = |entry: &&CString| !prefixes.iter().any(|p| entry.as_bytes().starts_with(p));
        let entries = self.env.iter().filter(is_kept).chain(overrides);
        entries.map(|entry| entry.as_ptr()).chain([ptr::null()]).collect()
    }
}

pub fn c_string(text: impl AsRef<OsStr>) -> Result<CString, Exit> {
    CString::new(text.as_ref().as_bytes()).map_err(|_| {
        Exit::CannotStart("the command, its environment or a path holds a NUL byte".into())
    })
}

pub fn assignment(name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Result<CString, Exit> {
    c_string([name.as_ref(), value.as_ref()].join("=".as_ref()))
}

fn candidates(name: &OsStr, path: &OsStr) -> Result<Vec<CString>, Exit> {
    if name.as_bytes().contains(&b'/') {
        return Ok(vec![c_string(name)?]);
    }
    std::env::split_paths(path).map(|dir| c_string(Path::new(".").join(dir).join(name))).collect()
}

fn identity(uid: u32, gid: u32) -> Result<Option<Identity>, Exit> {
    let own = rustix::process::geteuid();
    if !own.is_root() && uid == own.as_raw() {
        return Ok(None);
    }
    // To the kernel, the largest id means "stay as you are".
    if !own.is_root() || uid == u32::MAX || gid == u32::MAX {
        let own = own.as_raw();
        return Err(Exit::CannotStart(format!("user {own} cannot run a task as {uid}:{gid}")));
    }
    Ok(Some(Identity { uid, gid, groups: groups_of(uid, gid) }))
}

/// The last answer is kept briefly, since asking the user database takes as long as starting a task.
fn groups_of(uid: u32, gid: u32) -> Vec<Gid> {
    struct Answer {
        ids: (u32, u32),
        at: Instant,
        groups: Vec<Gid>,
    }
    thread_local!(static LAST: Cell<Option<Answer>> = const { Cell::new(None) });
    let recent =
        LAST.take().filter(|last| last.ids == (uid, gid) && last.at.elapsed() < GROUPS_LIFETIME);
    let answer = recent.unwrap_or_else(|| Answer {
        ids: (uid, gid),
        at: Instant::now(),
        groups: look_up_groups(uid, gid),
    });
    let groups = answer.groups.clone();
    LAST.set(Some(answer));
    groups
}

fn look_up_groups(uid: u32, gid: u32) -> Vec<Gid> {
    let listed = User::from_uid(uid.into())
        .ok()
        .flatten()
        .and_then(|user| nix::unistd::getgrouplist(&CString::new(user.name).ok()?, user.gid).ok());
    let groups = listed.map_or(vec![gid], |groups| groups.iter().map(|id| id.as_raw()).collect());
    groups.into_iter().map(Gid::from_raw_unchecked).collect()
}
