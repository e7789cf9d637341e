//! Real tasks at the full rate under a small retention, while all that allot holds must level off.

use super::{acknowledged, new_job, processes, report, rig_with_sinks, setting};
use crate::harness::*;
use fastrand::Rng;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

const CONFIG: &str = "resources: {cpu: 16}
retention: {max_size: 1Mi}
preemption: {enabled: true, interval: 0.1s, grace: 0.1s}
sinks: {history: {max_total: 1Mi}, jsonl: {max_total: 1Mi}}
queues:
  a: {capacity: 50%, max_pending_jobs: 20}
  b: {capacity: 50%, max_pending_jobs: 20}";
const SAMPLES: u32 = 60;
const MIB: u64 = 1 << 20;
/// What is sampled, its unit, and by how much beyond a tenth the last third may pass the second.
const MEASURES: [(&str, u64, u64); 3] =
    [("MiB of memory", MIB, 4 * MIB), ("descriptors", 1, 16), ("MiB of disk", MIB, 8 * MIB)];

fn disk(path: &Path) -> u64 {
    let below = path.read_dir().into_iter().flatten().flatten().map(|entry| disk(&entry.path()));
    path.symlink_metadata().map_or(0, |file| file.blocks() * 512) + below.sum::<u64>()
}

fn sample(rig: &Rig) -> [u64; 3] {
    let own = processes::own(rig);
    let descriptors = own.iter().map(|&pid| processes::descriptors(pid).len() as u64).sum();
    [own.into_iter().map(processes::memory).sum(), descriptors, disk(&rig.path("state"))]
}

/// Each job has a name and an environment of its own, so that whatever is kept of one would show.
fn submit(rig: &Client, random: &mut Rng) -> Option<u64> {
    let tasks = random.u64(1..=8);
    let mut job = new_job(rig, json!({"command": ["echo", "x"], "array": format!("1-{tasks}")}));
    let unique = random.u64(..).to_string();
    job["environment"].as_array_mut()?.push(json!(["UNIQUE", unique]));
    (job["name"], job["queue"]) = (unique.into(), random.choice(["a", "b"])?.into());
    job["no_output"] = (random.u8(..8) > 0).into();
    let id = acknowledged(rig, "jobs", &job)?["id"].as_u64()?;
    if random.u8(..20) == 0 {
        rig.post(&format!("jobs/{id}/cancel"), &json!({}));
    }
    Some(tasks)
}

#[test]
fn memory_descriptors_and_disk_level_off() {
    let length = Duration::from_secs(setting("ALLOT_SOAK_SECONDS", 4));
    let (mut rig, mut random) = (rig_with_sinks(CONFIG), Rng::with_seed(setting("ALLOT_SEED", 1)));
    rig.start();
    let (mut jobs, mut tasks) = (0, 0);
    let mut work = || match submit(&rig, &mut random) {
        Some(more) => (jobs, tasks) = (jobs + 1, tasks + more),
        None => std::thread::sleep(Duration::from_millis(2)),
    };
    let is_removed = || rig.ask_port("localhost", "GET /api/v1/jobs/1").1.contains("retention");
    let began = Instant::now();
    while !is_removed() {
        assert!(began.elapsed() < Duration::from_secs(300), "the retention never began");
        (0..50).for_each(|_| work());
    }
    let began = Instant::now();
    let samples: Vec<_> = (1..=SAMPLES)
        .map(|count| {
            while began.elapsed() < length * count / SAMPLES {
                work();
            }
            rig.get("jobs");
            rig.metrics();
            sample(&rig)
        })
        .collect();
    wait_until("every job to end", || items(rig.json("jobs --state live")).is_empty());

    let events = &rig.get_json("health")["journal"]["events"];
    report(format_args!(
        "{jobs} jobs, {tasks} tasks and {events} events, with {length:?} after the retention began"
    ));
    for (at, (what, unit, slack)) in MEASURES.into_iter().enumerate() {
        let thirds = samples.chunks(samples.len() / 3);
        let peaks: Vec<_> =
            thirds.map(|third| third.iter().map(|it| it[at]).max().unwrap()).collect();
        let shown: Vec<_> = peaks.iter().map(|&peak| peak as f64 / unit as f64).collect();
        report(format_args!("{what}, at the peak of each third: {shown:.1?}"));
        assert!(peaks[2] <= peaks[1] + peaks[1] / 10 + slack, "the {what} keep growing");
    }
}
