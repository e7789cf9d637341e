//! What the daemon costs when idle, and with a backlog.

use crate::daemon::Daemon;
use crate::measure::{MB, Target, cpu_seconds, pss, report, seconds, until};
use anyhow::Result;
use serde_json::json;
use std::time::Duration;

const IDLE: Duration = Duration::from_secs(20);
/// Longer than the last snapshot and status that follow a job.
const SETTLING: Duration = Duration::from_secs(6);
const BATCHES: usize = 20;
const BATCH: usize = 5_000;

pub fn idle() -> Result<()> {
    let daemon = Daemon::start("")?;
    daemon.array_of_true(100)?;
    std::thread::sleep(SETTLING);
    let (processes, seq) = (daemon.processes()?, daemon.last_seq()?);
    let cpu = || processes.iter().map(|&pid| cpu_seconds(pid)).sum::<f64>();
    let before = cpu();
    std::thread::sleep(IDLE);
    // A thread that has ended takes its time out of the sum.
    report(
        "CPU, all processes",
        (cpu() - before).max(0.0) / IDLE.as_secs_f64() * 100.0,
        "% core",
        Target::Under(0.1),
    );
    let memory = processes.iter().map(|&pid| pss(pid)).sum::<Result<f64>>()?;
    report(
        &format!("PSS, all {} processes", processes.len()),
        memory / MB,
        "MB",
        Target::Under(15.0),
    );
    report("events", (daemon.last_seq()? - seq) as f64, "", Target::Under(1.0));
    Ok(())
}

pub fn backlog() -> Result<()> {
    let daemon = Daemon::start("resources: {cpu: 2}")?;
    daemon.run(&["submit", "--array", "1-3", "--", "sleep", "600"])?;
    let processes = daemon.processes()?;
    let memory = || {
        until("the history has caught up", || Ok(daemon.sink("history")?["lag"] == 0))?;
        processes.iter().map(|&pid| pss(pid)).sum::<Result<f64>>()
    };
    let empty = memory()?;
    daemon.run(&["submit", "--array", "1-1000000", "--", "/bin/true"])?;
    let with_array = memory()?;
    report(
        "an array of 1,000,000 pending tasks adds",
        (with_array - empty).max(0.0) / MB,
        "MB",
        Target::Under(1.0),
    );

    let journal =
        || Ok::<_, anyhow::Error>(daemon.path("state/journal.db").metadata()?.len() as f64);
    let job = |_| Daemon::job("default", json!({"command": ["/bin/true"]}));
    let batches = (0..BATCHES)
        .map(|_| seconds(|| daemon.submit_all(BATCH, job)))
        .collect::<Result<Vec<_>>>()?;
    let jobs = (BATCHES * BATCH) as f64;
    report(
        "each of 100,000 pending jobs adds",
        (memory()? - with_array) / jobs,
        "bytes",
        Target::Under(1000.0),
    );
    report("  and in the journal", journal()? / jobs, "bytes", Target::None);
    report(
        "REST submissions, the first 5,000",
        BATCH as f64 / batches[0],
        "a second",
        Target::None,
    );
    report(
        "REST submissions, the last 5,000",
        BATCH as f64 / batches[BATCHES - 1],
        "a second",
        Target::None,
    );
    for args in [
        &["jobs"][..],
        &["jobs", "--json"],
        &["queues"],
        &["why", "50000"],
        &["history", "--job", "50000"],
        &["history"],
    ] {
        let list = || crate::measure::succeed(daemon.cli(args).stderr(std::process::Stdio::null()));
        report(&format!("allot {}", args.join(" ")), seconds(list)? * 1e3, "ms", Target::None);
    }
    Ok(())
}
