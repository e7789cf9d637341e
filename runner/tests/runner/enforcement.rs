//! Needs a cgroup of its own: run this test alone, under `systemd-run --scope -p Delegate=yes`.

use allot_runner::{Exit, Launch};

use crate::rig::*;

#[tokio::test]
async fn requests_are_enforced_in_a_delegated_cgroup() {
    let mut rig = Rig::new().await;
    let enforcement = rig.client().enforcement();
    if let Err(why) = enforcement.memory.and(enforcement.cpu) {
        eprintln!("left out: {why}");
        return;
    }
    let runner = rig.runner_pid(1).await;
    let own =
        "cd /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup); pwd >&2; cat cpu.weight memory.max";
    let launch = Launch { cpu_millis: 2500, memory: Some(1 << 26), ..rig.script(2, own) };
    assert_eq!(rig.complete(launch).await, Exit::Code(0));
    assert_eq!(rig.read("out"), "250\n67108864\n");
    assert!(!std::fs::exists(rig.read("err").trim()).unwrap());

    for (job, bytes) in [(3, 1 << 24), (4, 1)] {
        let launch = Launch { memory: Some(bytes), ..rig.script(job, "tail /dev/zero; sleep 60") };
        assert_eq!(rig.complete(launch).await, Exit::OutOfMemory, "with {bytes} bytes");
    }
    assert_eq!(rig.runner_pid(5).await, runner);
}
