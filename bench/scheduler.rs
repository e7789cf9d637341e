//! The scheduler alone, on one core.

use crate::daemon::ALLOT;
use crate::measure::{Target, command, median, report, seconds, succeed};
use allot_simulator::stress::{Churn, Shape, Throughput, preemption_round, reloads};
use anyhow::Result;
use std::process::Stdio;
use std::time::Duration;

const WINDOW: u64 = 500_000;
/// Names a folder of traces in the Standard Workload Format.
const TRACES: &str = "ALLOT_BENCH_TRACES";

/// Of five, after one that warms up.
pub fn median_window(shape: &Shape) -> Throughput {
    let mut churn = Churn::new(shape);
    churn.run(WINDOW);
    let mut windows = [(); 5].map(|()| churn.run(WINDOW));
    windows.sort_by(|a, b| a.placements_per_second().total_cmp(&b.placements_per_second()));
    windows[2]
}

pub fn run() -> Result<()> {
    report(
        "placements: 10,000 nodes, 1,000 queues, 100,000 mixed jobs",
        median_window(&Shape::MIXED).placements_per_second(),
        "a second",
        Target::AtLeast(1e6),
    );
    let millis =
        |times: Vec<Duration>| median(times.iter().map(|time| time.as_secs_f64() * 1e3).collect());
    let rounds: Vec<_> = (0..3).map(|_| preemption_round(&Shape::MIXED)).collect();
    let what = format!(
        "preemption round: {} running tasks, {} victims",
        rounds[0].running_tasks, rounds[0].victims
    );
    report(
        &what,
        millis(rounds.iter().map(|round| round.elapsed).collect()),
        "ms",
        Target::Under(10.0),
    );
    let (capacity, max) = (0..3)
        .map(|_| reloads(&Shape::MIXED))
        .map(|held| (held.changed_capacity, held.added_max))
        .unzip();
    report(
        "a reload holds the scheduler: capacities change",
        millis(capacity),
        "ms",
        Target::Under(20.0),
    );
    report("a reload holds the scheduler: a max is added", millis(max), "ms", Target::Under(20.0));
    Ok(())
}

pub fn traces() -> Result<()> {
    let Some(folder) = std::env::var_os(TRACES) else {
        println!("  left out: set {TRACES} to a folder of .swf files");
        return Ok(());
    };
    for trace in std::fs::read_dir(folder)? {
        let trace = trace?;
        let replay = |_| {
            seconds(|| {
                succeed(
                    command(ALLOT)
                        .args(["simulate", "--json"])
                        .arg(trace.path())
                        .stderr(Stdio::null()),
                )
            })
        };
        report(
            &format!("allot simulate --json {}", trace.file_name().display()),
            median((0..5).map(replay).collect::<Result<_>>()?),
            "s",
            Target::Under(1.0),
        );
    }
    Ok(())
}
