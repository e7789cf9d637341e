//! GPUs, against a stand-in for NVML.

use crate::harness::*;
use std::path::PathBuf;

const WHICH: &str = "run --gpu 1 sh -c 'echo $CUDA_VISIBLE_DEVICES'";

#[test]
fn a_gpu_that_is_used_outside_is_not_handed_out() {
    let rig = Rig::with_gpus(FOUR_CPUS, 2);
    let pid = std::process::id();
    rig.write("nvml/0.pids", &pid.to_string());
    assert_eq!(rig.ok(WHICH), "GPU-a1-card\n");
    rig.submit("--gpu 1", &format!("env -i sleep 1000 & echo $! >nvml/1.pids; {FOREVER}"));
    rig.await_file("nvml/1.pids", "\n");
    rig.submit("--gpu 1", "echo $CUDA_VISIBLE_DEVICES");
    rig.await_job(3, json!({"state": "pending", "reason": {"code": "no_room"}}));
    let user = rig.job(1)["user"].as_str().unwrap().to_owned();
    let outside = format!("GPU 0: used outside allot by {user} (pid {pid})");
    assert_contains(&rig.ok("nodes"), &[&outside, "GPU 1: job 2\n"]);
    assert_contains(&rig.ok("why 3"), &[&format!("{outside}; GPU 1: job 2.")]);
    rig.write("nvml/0.pids", "");
    rig.ok("wait 3");
    assert_eq!(rig.ok("logs 3"), "GPU-a0-card\n");
    rig.await_gpu(1, json!({"job": 2, "outside": []}));
}

#[test]
fn a_job_placed_just_as_the_last_gpu_is_taken_waits_for_it() {
    let rig = Rig::with_gpus(FOUR_CPUS, 1);
    rig.write("nvml/0.pids", &std::process::id().to_string());
    rig.submit("--gpu 1", "true");
    rig.await_job(1, json!({"state": "pending", "failed": 0}));
    rig.write("nvml/0.pids", "");
    rig.ok("wait 1");
}

#[test]
fn only_the_listed_devices_are_offered() {
    let rig = Rig::with_gpus("resources: {gpu: [3, GPU-a1]}", 4);
    let both = WHICH.replace("--gpu 1", "--gpu 2");
    assert_eq!(rig.ok(&both), "GPU-a3-card,GPU-a1-card\n");
    rig.allot("submit --gpu 3 true").fails(&["rejected"]);
    assert_has(&rig.json("config show"), json!({"resources": {"gpu": [3, "GPU-a1"]}}));
    rig.reload("resources: {gpu: [4]}").fails(&["4 does not name one of this machine's 4 GPUs"]);
    rig.reload("resources: {gpu: [1, GPU-a1]}").fails(&["GPU 1 is listed twice"]);
    rig.reload("resources:\n  gpu: [one]").fails(&["allot.yaml:2", "number or UUID"]);
    rig.reload("resources: {gpu: [2]}").ok();
    assert_eq!(rig.ok(WHICH), "GPU-a2-card\n");
}

#[test]
fn jobs_wait_for_a_gpu_that_has_vanished() {
    let mut rig = Rig::with_gpus(FOUR_CPUS, 2);
    rig.write("nvml/0.lost", "");
    rig.await_gpu(0, json!({"vanished": true}));
    rig.submit("--gpu 2", "true");
    rig.stop(Signal::TERM);
    rig.start_with_gpus();
    rig.await_gpu(0, json!({"vanished": true, "uuid": "GPU-a0-card"}));
    rig.submit("--gpu 2", "true");
    rig.await_job(1, json!({"state": "pending", "reason": {"code": "unavailable"}}));
    std::fs::remove_file(rig.path("nvml/0.lost")).unwrap();
    rig.ok("wait 1 2");
}

#[test]
fn a_driver_that_hangs_stalls_nothing() {
    let mut rig = Rig::with_gpus(FOUR_CPUS, 1);
    rig.write("nvml/hang", "");
    wait_until("the call to hang", || rig.path("nvml/hung").exists());
    assert_eq!(rig.ok(WHICH), "GPU-a0-card\n");
    rig.stop(Signal::TERM).ok();
    rig.start_with_gpus();
    assert_eq!(rig.ok(WHICH), "GPU-a0-card\n");
}

/// A new cgroup below this process's own.
struct Cgroup(PathBuf);

impl Cgroup {
    fn new() -> Option<Self> {
        let read = |file| std::fs::read_to_string(file).unwrap();
        let (mounts, own) = (read("/proc/mounts"), read("/proc/self/cgroup"));
        let mount = mounts.lines().find(|line| line.contains(" cgroup2 "))?.split(' ').nth(1)?;
        let own = own.lines().find_map(|line| line.strip_prefix("0::"))?;
        let path = PathBuf::from(format!("{mount}{own}/allot-test-{}", std::process::id()));
        std::fs::create_dir(&path).ok()?;
        rustix::fs::setxattr(&path, "user.delegate", b"1", rustix::fs::XattrFlags::empty()).ok();
        Some(Self(path))
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        wait_until("the cgroup to be empty", || {
            let below = std::fs::read_dir(&self.0).unwrap().flatten();
            below.for_each(|entry| drop(std::fs::remove_dir(entry.path())));
            std::fs::remove_dir(&self.0).is_ok()
        });
    }
}

#[test]
fn a_task_and_its_guests_cannot_open_the_other_gpus() {
    let Some(cgroup) = rustix::process::geteuid().is_root().then(Cgroup::new).flatten() else {
        return left_out("it needs root, and a cgroup of its own");
    };
    let mut rig = Rig::stopped_with_gpus(FOUR_CPUS, 2);
    let mut serve = rig.program("sh".as_ref());
    let enter = format!(r#"echo $$ >{:?}/cgroup.procs && exec "$0" {}"#, cgroup.0, Rig::SERVE);
    serve.args(["-c", &enter]).arg(rig.command("").get_program());
    rig.start_with_gpus_as(serve);
    // No driver stands behind these minors, so one that may be opened is "no such device".
    let made = rig.shell("mknod gpu0 c 195 100 && mknod gpu1 c 195 101 && cat gpu0");
    let why = rig.json("nodes")[0]["gpus_not_enforced_because"].to_string();
    if !made.stderr.contains("No such device") || why.contains("cannot load a device program") {
        return left_out("it needs device files and BPF");
    }
    let denied = "cat /dev/null gpu0 gpu1 2>&1 | grep 'not permitted' | cut -d: -f2 | xargs";
    rig.submit("--gpu 1", FOREVER);
    rig.await_gpu(0, json!({"job": 1}));
    for (verb, expected) in
        [("run --gpu 1", "gpu0\n"), ("run", "gpu0 gpu1\n"), ("exec 1", "gpu1\n")]
    {
        assert_eq!(rig.spawn_job(verb, denied).finish().ok(), expected, "{verb}");
    }
    assert_has(&rig.json("nodes")[0], json!({"gpus_enforced": true}));
}

#[test]
fn nodes_says_when_it_cannot_deny_gpus() {
    let rig = Rig::with_gpus(FOUR_CPUS, 1);
    assert_contains(&rig.ok("nodes"), &["cannot deny a task the GPUs that it was not given: "]);
}

#[test]
fn a_gpu_on_which_jobs_fail_that_run_elsewhere_is_drained() {
    let mut rig = Rig::with_gpus(FOUR_CPUS, 2);
    let train = "[ $CUDA_VISIBLE_DEVICES != GPU-a1-card ]";
    rig.submit("--gpu 1", train);
    rig.ok("wait 1");
    rig.submit("--gpu 1", FOREVER);
    for script in ["false", "false", "false", train, train, train] {
        rig.await_gpu(1, json!({"drained": null}));
        rig.spawn_job("run --gpu 1", script).finish().fails(&[]);
    }
    let reason = "jobs 6, 7, 8 failed on it at once, and run on others";
    assert_contains(&rig.ok("nodes"), &[&format!("GPU 1: drained: {reason}")]);
    assert_contains(&rig.ok("history"), &[reason]);
    rig.submit("--gpu 1", train);
    rig.stop(Signal::KILL);
    rig.start_with_gpus();
    assert_has(&rig.job(9), json!({"state": "pending"}));
    rig.ok("cancel 2");
    rig.ok("wait 9");
}
