//! What this machine offers to this process.

mod gpus;
pub(crate) mod hierarchy;
mod survey;

use std::path::Path;

pub use self::gpus::Gpu;
use self::hierarchy::Membership;
pub use self::survey::{Occupant, Survey};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Machine {
    pub hostname: String,
    pub cpu_millis: u64,
    pub memory_bytes: u64,
    pub gpus: Vec<Gpu>,
}

/// Honours this process's affinity, its `CUDA_VISIBLE_DEVICES`, and the limits of its cgroups and
/// their ancestors.
pub fn detect() -> Machine {
    detect_among(Vec::new())
}

/// The same, with those of the `known` GPUs that have vanished since.
pub fn detect_among(known: Vec<Gpu>) -> Machine {
    let cpus = rustix::thread::sched_getaffinity(None).map_or(1, |cpus| cpus.count());
    let system = rustix::system::sysinfo();
    #[allow(clippy::unnecessary_cast, reason = "it is narrower on 32-bit machines")]
    let memory = system.totalram as u64 * u64::from(system.mem_unit);
    let cgroups = hierarchy::memberships();
    let levels = || cgroups.iter().flat_map(Membership::levels);
    Machine {
        hostname: rustix::system::uname().nodename().to_string_lossy().into_owned(),
        cpu_millis: levels().filter_map(cpu_limit).fold(u64::from(cpus) * 1000, u64::min),
        memory_bytes: levels().filter_map(memory_limit).fold(memory, u64::min),
        gpus: gpus::detect(known),
    }
}

fn cpu_limit(cgroup: &Path) -> Option<u64> {
    let quota = number(cgroup, "cpu.max", 0).or_else(|| number(cgroup, "cpu.cfs_quota_us", 0))?;
    let period = number(cgroup, "cpu.max", 1).or_else(|| number(cgroup, "cpu.cfs_period_us", 0))?;
    quota.saturating_mul(1000).checked_div(period)
}

fn memory_limit(cgroup: &Path) -> Option<u64> {
    number(cgroup, "memory.max", 0).or_else(|| number(cgroup, "memory.limit_in_bytes", 0))
}

/// `None` also for "max" and "-1", which mean no limit.
fn number(cgroup: &Path, file: &str, word: usize) -> Option<u64> {
    std::fs::read_to_string(cgroup.join(file)).ok()?.split_whitespace().nth(word)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limits(files: &[(&str, &str)]) -> (Option<u64>, Option<u64>) {
        let cgroup = tempfile::tempdir().unwrap();
        for (name, text) in files {
            std::fs::write(cgroup.path().join(name), text).unwrap();
        }
        (cpu_limit(cgroup.path()), memory_limit(cgroup.path()))
    }

    #[test]
    fn reads_the_limits_of_both_versions() {
        let v2 = [("cpu.max", "150000 100000\n"), ("memory.max", "4096\n")];
        assert_eq!(limits(&v2), (Some(1500), Some(4096)));
        let v1 = [
            ("cpu.cfs_quota_us", "25000\n"),
            ("cpu.cfs_period_us", "50000\n"),
            ("memory.limit_in_bytes", "8192\n"),
        ];
        assert_eq!(limits(&v1), (Some(500), Some(8192)));
    }

    #[test]
    fn unlimited_is_no_limit() {
        assert_eq!(limits(&[("cpu.max", "max 100000\n"), ("memory.max", "max\n")]), (None, None));
        let v1 = [("cpu.cfs_quota_us", "-1\n"), ("cpu.cfs_period_us", "100000\n")];
        assert_eq!(limits(&v1), (None, None));
    }
}
