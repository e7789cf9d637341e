//! Where this process's cgroups are in the file system.

use std::path::{Path, PathBuf};

use procfs::ProcessCGroup;
use procfs::process::{MountInfo, Process};

#[derive(Debug, PartialEq)]
pub struct Membership {
    pub is_v2: bool,
    pub mount: PathBuf,
    pub dir: PathBuf,
}

impl Membership {
    /// The cgroup and those of its ancestors that can be seen.
    pub fn levels(&self) -> impl Iterator<Item = &Path> {
        self.dir.ancestors().take_while(|level| level.starts_with(&self.mount))
    }
}

pub fn memberships() -> Vec<Membership> {
    let read = Process::myself().and_then(|me| Ok((me.cgroups()?.0, me.mountinfo()?.0)));
    let (cgroups, mounts) = read.unwrap_or_default();
    let find = |cgroup| mounts.iter().rev().find_map(|mount| locate(cgroup, mount));
    cgroups.iter().filter_map(find).collect()
}

fn locate(cgroup: &ProcessCGroup, mount: &MountInfo) -> Option<Membership> {
    let is_v2 = cgroup.hierarchy == 0;
    let holds_it = match mount.fs_type.as_str() {
        "cgroup2" => is_v2,
        "cgroup" => cgroup.controllers.iter().any(|name| mount.super_options.contains_key(name)),
        _ => false,
    };
    let below = Path::new(&cgroup.pathname).strip_prefix(&mount.root).ok()?;
    (holds_it && !below.starts_with("..")).then(|| Membership {
        is_v2,
        mount: mount.mount_point.clone(),
        dir: mount.mount_point.join(below),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_container_sees_its_cgroup_at_the_mount_point() {
        let line = "30 25 0:26 /box /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory";
        let mount = MountInfo::from_line(line).unwrap();
        let cgroup = |controller: &str| ProcessCGroup {
            hierarchy: 4,
            controllers: vec![controller.into()],
            pathname: "/box/inner".into(),
        };
        let found = locate(&cgroup("memory"), &mount).unwrap();
        let expected = ["/sys/fs/cgroup/memory/inner", "/sys/fs/cgroup/memory"].map(Path::new);
        assert_eq!(found.levels().collect::<Vec<_>>(), expected);
        assert_eq!(locate(&cgroup("cpu"), &mount), None);
    }
}
