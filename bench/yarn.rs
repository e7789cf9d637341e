//! allot's scheduler beside YARN's CapacityScheduler, on the same nodes, queues and jobs.

use crate::daemon::{ALLOT, scratch};
use crate::measure::{Target, command, report};
use crate::scheduler::median_window;
use allot_scheduler::{Amounts, Submission, UNIT};
use allot_simulator::stress::{Jobs, Shape};
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use std::process::Stdio;

const DRIVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../bench/yarn/run");
/// More than YARN finishes in a run.
const REPLACEMENTS: u32 = 50_000;

#[derive(Deserialize)]
struct Window {
    placements: u64,
    reservations: u64,
    preemptions: u64,
    seconds: f64,
}

pub fn run() -> Result<()> {
    let folder = scratch()?;
    for (at, shape) in Shape::BESIDE_YARN.iter().enumerate() {
        std::fs::write(folder.path().join(format!("{at}.json")), describe(shape).to_string())?;
    }
    let mut driver = command(DRIVER);
    driver.arg("speed").arg(folder.path()).env("ALLOT", ALLOT);
    let output = driver.stdout(Stdio::piped()).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "YARN's driver failed; it needs Maven and a JDK");
    let printed = String::from_utf8(output.stdout)?;
    // Maven writes terminal codes even when it is quiet.
    let mut lines = printed.lines().filter_map(|line| Some(&line[line.find('{')?..]));
    let mut logs = 0.0;
    for shape in &Shape::BESIDE_YARN {
        let yarn: Window = serde_json::from_str(lines.next().context("a shape is missing")?)?;
        let allot = median_window(shape);
        let (ours, theirs) = (allot.placements_per_second(), yarn.placements as f64 / yarn.seconds);
        let what = format!("{}: {ours:.0} against {theirs:.0} a second", shape.name);
        report(&what, ours / theirs, "x", Target::AtLeast(25.0));
        logs += (ours / theirs).ln();
        for (what, ours, theirs) in [
            ("reservations", allot.reservations, yarn.reservations),
            ("preemptions", allot.preemptions, yarn.preemptions),
        ] {
            let (ours, theirs) =
                (ours * 1_000 / allot.placements, theirs * 1_000 / yarn.placements);
            if ours + theirs > 0 {
                println!("    {what} in 1,000 placements: {ours} against {theirs}");
            }
        }
    }
    let mean = (logs / Shape::BESIDE_YARN.len() as f64).exp();
    report("the geometric mean", mean, "x", Target::AtLeast(100.0));
    Ok(())
}

fn describe(shape: &Shape) -> Value {
    let policy = shape.policy();
    let mut jobs = Jobs::new(shape, &policy);
    json!({
        "name": shape.name,
        "nodes": Value::from_iter(shape.node_specs().iter().map(|node| amounts(&node.resources))),
        "queues": Value::from_iter(policy.queues[1..].iter().map(|queue| queue.path.as_str())),
        "endsPerOffer": shape.ends_per_offer,
        "roundMillis": policy.preemption.interval,
        "live": shape.jobs,
        "endless": Value::from_iter(jobs.endless().into_iter().map(work)),
        "jobs": Value::from_iter((0..shape.jobs + REPLACEMENTS).map(|_| work(jobs.draw()))),
    })
}

fn work(job: Submission) -> Value {
    let group = &job.groups[0];
    let (tasks, task) = (group.indexes.count(), amounts(&group.request));
    json!({"queue": job.queue, "user": job.who.user, "tasks": tasks, "task": task})
}

fn amounts(amounts: &Amounts) -> Value {
    let of = |wanted| amounts.iter().find(|(name, _)| name == wanted).map_or(0, |found| found.1);
    json!({"mebibytes": of("memory") >> 20, "cpus": of("cpu") / UNIT, "gpus": of("gpu") / UNIT})
}
