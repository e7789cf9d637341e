//! A cgroup for each task, where a cgroup v2 subtree has been delegated to us.
//!
//! Controllers work only below a cgroup that holds no process, so the daemon and the runner move to
//! a leaf. Tasks are that leaf's siblings. So one write switches the controllers off, without which
//! systemd 252 cannot start a new daemon in the unit while tasks run.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::process::{self, Process};
use super::shortage;
use super::{devices, spawn};
use crate::machine::hierarchy;
use crate::protocol::Limits;
use crate::{Enforcement, RunId, Usage};

const LEAF: &str = "allot-daemon";
const TASK_PREFIX: &str = "task-";
/// That of ten CPUs, so that busy tasks do not delay scheduling.
const LEAF_WEIGHT: &str = "1000";
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Cgroups {
    root: PathBuf,
    enforcement: Enforcement,
}

pub struct Cgroup(PathBuf);

impl Cgroups {
    /// Done for each new daemon, because starting one may have taken the controllers away.
    pub fn claim(daemon: i32) -> Result<Self, String> {
        let root = own_root().ok_or("cgroup v2 is not mounted")?;
        let offered = fs::read_to_string(root.join("cgroup.controllers")).unwrap_or_default();
        let is_offered = |name: &str| offered.split_whitespace().any(|other| other == name);
        let gpus = match rustix::process::geteuid().is_root() {
            true => devices::load(&[])
                .map(drop)
                .map_err(|error| format!("cannot load a device program: {error}")),
            false => Err("the daemon does not run as root".into()),
        };
        // A device program needs no controller.
        if !is_offered("memory") && !is_offered("cpu") && gpus.is_err() {
            return Err("cgroup v2 offers neither the memory nor the cpu controller here".into());
        }
        if !is_delegated(&root) {
            return Err("the daemon's cgroup is not delegated to it".into());
        }
        let residents = pids_in(&root);
        if residents.iter().any(|pid| is_foreign(*pid, daemon)) {
            return Err("the daemon shares its cgroup with other programs".into());
        }
        if !spawn::can_fork_into_cgroups() {
            return Err("the system call clone3 is not allowed".into());
        }
        fs::create_dir_all(root.join(LEAF))
            .map_err(|error| format!("cannot make a cgroup: {error}"))?;
        move_to_leaf(&root);
        let enable = |name: &str| match is_offered(name) {
            true => enable_controller(&root, name)
                .map_err(|error| format!("cannot enable the {name} controller: {error}")),
            false => Err(format!("the {name} controller is not delegated")),
        };
        let enforcement = Enforcement { memory: enable("memory"), cpu: enable("cpu"), gpus };
        let _ = set(&root.join(LEAF), "cpu.weight", LEAF_WEIGHT);
        Ok(Self { root, enforcement })
    }

    pub fn enforcement(&self) -> Enforcement {
        self.enforcement.clone()
    }

    /// The cgroup, and the descriptor with which a process is born in it.
    pub fn create(
        &self,
        task: &str,
        limits: Limits,
        cards: Option<&[u32]>,
    ) -> io::Result<(Cgroup, File)> {
        let cgroup = Cgroup::of(&self.root, task);
        fs::create_dir_all(&cgroup.0)?;
        self.apply(&cgroup, limits)?;
        let dir = cgroup.open()?;
        if let (Ok(()), Some(minors)) = (&self.enforcement.gpus, cards) {
            devices::allow_only(dir.as_fd(), minors)?;
        }
        Ok((cgroup, dir))
    }

    pub fn apply(&self, cgroup: &Cgroup, limits: Limits) -> io::Result<()> {
        if self.enforcement.cpu.is_ok() {
            let weight = (limits.cpu_millis / 10).clamp(1, 10_000);
            set(&cgroup.0, "cpu.weight", &weight.to_string())?;
        }
        if let (Ok(()), Some(bytes)) = (&self.enforcement.memory, limits.memory) {
            set(&cgroup.0, "memory.max", &bytes.to_string())?;
            set(&cgroup.0, "memory.oom.group", "1")?;
            match set(&cgroup.0, "memory.swap.max", "0") {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                outcome => outcome?,
            }
        }
        Ok(())
    }
}

impl Cgroup {
    fn of(root: &Path, task: &str) -> Self {
        Self(root.join(format!("{TASK_PREFIX}{task}")))
    }

    /// The cgroups that an earlier runner made for tasks, by their names.
    pub fn finder() -> impl Fn(&str) -> Option<Self> {
        let root = own_root();
        move |task| Some(Self::of(root.as_ref()?, task)).filter(|cgroup| cgroup.0.exists())
    }

    pub fn open(&self) -> io::Result<File> {
        File::open(&self.0)
    }

    /// `otherwise` gives what the kernel does not count here.
    pub fn usage(&self, otherwise: Usage) -> Usage {
        read_usage(&self.0, otherwise)
    }

    /// The same for a process outside the runner, which knows the run and a pid of it.
    pub fn read_usage_of(run: RunId, pid: i32, otherwise: Usage) -> Usage {
        let memberships = fs::read_to_string(format!("/proc/{pid}/cgroup")).unwrap_or_default();
        let prefix = format!("{TASK_PREFIX}{run}@");
        let name = memberships.split(['/', '\n']).find(|name| name.starts_with(&prefix));
        let dir = name.and_then(|name| Some(own_root()?.join(name)));
        dir.map_or(otherwise, |dir| read_usage(&dir, otherwise))
    }

    pub fn pids(&self) -> Vec<i32> {
        pids_in(&self.0)
    }

    /// Unlike signals, this cannot be outrun by forking. Linux has it since 5.14.
    pub fn kill(&self) {
        let _ = set(&self.0, "cgroup.kill", "1");
    }

    pub fn had_oom_kill(&self) -> bool {
        let events = shortage::read_text(self.0.join("memory.events")).unwrap_or_default();
        events.lines().filter_map(|line| line.strip_prefix("oom_kill ")).any(|count| count != "0")
    }
}

impl Drop for Cgroup {
    /// The kernel refuses while a process is inside.
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.0);
    }
}

fn read_usage(cgroup: &Path, otherwise: Usage) -> Usage {
    let number = |file, prefix| {
        let text = shortage::read_text(cgroup.join(file)).ok()?;
        text.lines().find_map(|line| line.strip_prefix(prefix)?.parse().ok())
    };
    Usage {
        peak_memory: number("memory.peak", "").unwrap_or(otherwise.peak_memory),
        cpu_micros: number("cpu.stat", "usage_usec ").unwrap_or(otherwise.cpu_micros),
        ..otherwise
    }
}

/// The cgroup that the daemon was started in.
fn own_root() -> Option<PathBuf> {
    let own = hierarchy::memberships().into_iter().find(|membership| membership.is_v2)?.dir;
    if own.ends_with(LEAF) { own.parent().map(Path::to_owned) } else { Some(own) }
}

/// Root may write to any cgroup, so for root it takes systemd's mark, or a container without
/// systemd. The machine's own root cgroup, which has no `cgroup.type`, is never ours.
fn is_delegated(root: &Path) -> bool {
    let is_marked = |name| {
        let mut value = [0];
        rustix::fs::getxattr(root, name, &mut value).is_ok() && value == *b"1"
    };
    let user = rustix::process::geteuid();
    let is_ours = match user.is_root() {
        true => {
            ["trusted.delegate", "user.delegate"].into_iter().any(is_marked)
                || !Path::new("/run/systemd/system").exists()
        }
        false => root.metadata().is_ok_and(|metadata| metadata.uid() == user.as_raw()),
    };
    is_ours && root.join("cgroup.type").exists()
}

fn is_foreign(pid: i32, daemon: i32) -> bool {
    let runner = std::process::id() as i32;
    // Pid 0 stands for a process of another namespace.
    let is_ours = Process::lineage(pid).any(|pid| pid != 0 && (pid == daemon || pid == runner));
    // Asked last, since one that ends meanwhile has no lineage.
    !is_ours && (pid == 0 || Process::seen_now(pid).is_alive())
}

fn move_to_leaf(root: &Path) {
    for pid in pids_in(root) {
        let _ = set(&root.join(LEAF), "cgroup.procs", &pid.to_string());
    }
}

/// The daemon is trying its plugins meanwhile. One such child may be born after the others have
/// moved, and one that is exiting cannot move but still keeps the cgroup busy.
fn enable_controller(root: &Path, name: &str) -> io::Result<()> {
    let began = Instant::now();
    loop {
        match set(root, "cgroup.subtree_control", &format!("+{name}")) {
            Err(error) if error.kind() == ErrorKind::ResourceBusy && began.elapsed() < PATIENCE => {
                std::thread::sleep(Duration::from_millis(5));
                move_to_leaf(root);
            }
            outcome => return outcome,
        }
    }
}

fn pids_in(cgroup: &Path) -> Vec<i32> {
    process::parse(&shortage::read_text(cgroup.join("cgroup.procs")).unwrap_or_default())
}

fn set(cgroup: &Path, file: &str, value: &str) -> io::Result<()> {
    io::Write::write_all(
        &mut File::options().write(true).open(cgroup.join(file))?,
        value.as_bytes(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILES: [&str; 4] = ["cpu.weight", "memory.max", "memory.oom.group", "memory.swap.max"];

    fn written(files: &[&str], memory: Result<(), String>, limits: Limits) -> Vec<String> {
        let root = tempfile::tempdir().unwrap();
        let dir = root.path().join("task-a");
        fs::create_dir(&dir).unwrap();
        files.iter().for_each(|file| fs::write(dir.join(file), "").unwrap());
        let enforcement = Enforcement { memory, cpu: Ok(()), gpus: Ok(()) };
        Cgroups { root: root.path().into(), enforcement }.create("a", limits, None).unwrap();
        files.iter().map(|file| fs::read_to_string(dir.join(file)).unwrap()).collect()
    }

    #[test]
    fn requests_become_a_weight_and_a_limit_without_swap() {
        let limits = Limits { cpu_millis: 2500, memory: Some(4096) };
        assert_eq!(written(&FILES, Ok(()), limits), ["250", "4096", "1", "0"]);
        assert_eq!(written(&FILES[..3], Ok(()), limits), ["250", "4096", "1"]);
        assert_eq!(written(&FILES, Err("absent".into()), limits), ["250", "", "", ""]);
    }

    #[test]
    fn weights_stay_in_the_kernels_range() {
        for (cpu_millis, weight) in [(0, "1"), (u64::MAX, "10000")] {
            let limits = Limits { cpu_millis, memory: None };
            assert_eq!(written(&FILES, Ok(()), limits), [weight, "", "", ""]);
        }
    }

    #[test]
    fn only_a_kill_counts_as_out_of_memory() {
        let dir = tempfile::tempdir().unwrap();
        let cgroup = Cgroup(dir.path().into());
        for (events, expected) in [("oom 3\noom_kill 0\n", false), ("oom 1\noom_kill 10\n", true)] {
            fs::write(dir.path().join("memory.events"), events).unwrap();
            assert_eq!(cgroup.had_oom_kill(), expected);
        }
    }

    #[test]
    fn the_cgroups_counts_go_before_those_of_processes() {
        let (dir, seen) =
            (tempfile::tempdir().unwrap(), Usage { peak_memory: 1, cpu_micros: 2, cut_outputs: 3 });
        fs::write(dir.path().join("cpu.stat"), "usage_usec 70\nuser_usec 50\n").unwrap();
        assert_eq!(read_usage(dir.path(), seen), Usage { cpu_micros: 70, ..seen });
        fs::write(dir.path().join("memory.peak"), "4096\n").unwrap();
        assert_eq!(read_usage(dir.path(), seen).peak_memory, 4096);
    }

    #[test]
    fn a_shell_above_the_daemon_is_foreign() {
        let (own, parent) = (std::process::id() as i32, std::os::unix::process::parent_id() as i32);
        assert!(is_foreign(parent, own));
        assert!(!is_foreign(own, own));
    }
}
