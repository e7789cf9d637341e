use std::process::Command;

use crate::rig::example;

fn field(command: &mut Command, name: &str) -> String {
    let text = String::from_utf8(command.output().unwrap().stdout).unwrap();
    text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('=')).unwrap().into()
}

#[test]
fn affinity_limits_the_cpus() {
    let mut one = rustix::thread::CpuSet::new();
    one.set(rustix::thread::sched_getcpu());
    rustix::thread::sched_setaffinity(None, &one).unwrap();
    let machine = allot_runner::machine::detect();
    assert!((1..=1000).contains(&machine.cpu_millis));
    assert!(machine.memory_bytes > 0 && !machine.hostname.is_empty());
}

#[test]
fn gpus_are_those_of_nvml_that_the_daemon_may_see() {
    let dir = tempfile::tempdir().unwrap();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/runner/nvml.c");
    let library = dir.path().join("libnvidia-ml.so.1");
    let cc = Command::new("cc").args(["-shared", "-fPIC", source, "-o"]).arg(library).status();
    assert!(cc.unwrap().success());

    let cases = [
        (None, "GPU-a0-card,GPU-a1-card,GPU-a2-card"),
        (Some("2,0"), "GPU-a2-card,GPU-a0-card"),
        (Some("GPU-a1"), "GPU-a1-card"),
        (Some("1,7,0"), "GPU-a1-card"),
        (Some("0,0"), "GPU-a0-card"),
        (Some(""), ""),
    ];
    for (visible, expected) in cases {
        let mut command = Command::new(example("machine"));
        command.env_clear().env("LD_LIBRARY_PATH", dir.path());
        command.envs(visible.map(|list| ("CUDA_VISIBLE_DEVICES", list)));
        assert_eq!(field(&mut command, "gpus"), expected, "with {visible:?}");
    }
}
