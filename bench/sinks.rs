//! How fast events reach sinks, and what failing sinks cost the tasks.

use crate::daemon::Daemon;
use crate::measure::{Target, median, report, seconds, signal, until};
use allot_sink_fixtures::{install, library};
use anyhow::{Result, ensure};
use rustix::process::Signal;
use serde_json::{Value, json};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

const TASKS: u32 = 5_000;

pub fn run() -> Result<()> {
    throughput()?;
    latency()?;
    faults()
}

/// A new sink reads the journal from its start, so its rate is that of catching up.
fn throughput() -> Result<()> {
    let daemon = Daemon::start("resources: {cpu: 1000}")?;
    // No process can be started with this name, so each task gives its two events at once.
    daemon.submit_all(1, |_| {
        Daemon::job("default", json!({"command": ["\0"], "array": "1-1000000"}))
    })?;
    daemon.cli(&["wait", "1"]).stderr(std::process::Stdio::null()).status()?;
    until("the history has caught up", || Ok(daemon.sink("history")?["lag"] == 0))?;
    let events = daemon.last_seq()?;
    for (plugin, target) in [("count", 1e6), ("jsonl", 5e5)] {
        install(plugin, &daemon.path("plugins"), plugin);
        until("the sink runs", || Ok(daemon.sink(plugin)?["pid"].is_u64()))?;
        let caught_up = || {
            std::thread::sleep(Duration::from_millis(20));
            Ok(daemon.sink(plugin)?["cursor"] == events)
        };
        let took = seconds(|| until("the sink has caught up", caught_up))?;
        report(
            &format!("{events} events into {plugin}"),
            events as f64 / took,
            "a second",
            Target::AtLeast(target),
        );
    }
    Ok(())
}

fn latency() -> Result<()> {
    let daemon = Daemon::start("")?;
    let mut delays = Vec::new();
    for job in 1..=50 {
        // Nobody waits for this job, so nothing hurries the sync of its end.
        let written = || {
            Ok(std::fs::read_to_string(daemon.path("state/history.log"))
                .is_ok_and(|log| log.contains(&format!("job {job} (true) succeeded"))))
        };
        delays.push(
            seconds(|| {
                daemon
                    .run(&["submit", "--", "/bin/true"])
                    .and_then(|()| until("the line is written", written))
            })? * 1e3,
        );
    }
    report(
        "from submit to the job's end in history.log, median",
        median(delays.clone()),
        "ms",
        Target::None,
    );
    report("  worst of 50", delays.into_iter().fold(0.0, f64::max), "ms", Target::Under(100.0));
    Ok(())
}

fn faults() -> Result<()> {
    let names = ["killed", "frozen", "overwritten"];
    let sinks: String =
        names.iter().map(|name| format!("  {name}: {{path: {name}.jsonl}}\n")).collect();
    let daemon = Daemon::start(&format!("resources: {{cpu: 2}}\nsinks:\n{sinks}"))?;
    let [.., overwritten] = names.map(|name| install("jsonl", &daemon.path("plugins"), name));
    let pid =
        |name| Ok::<_, anyhow::Error>(daemon.sink(name)?["pid"].as_u64().map(|pid| pid as u32));
    let settle = || {
        until("the sinks have caught up", || {
            names.iter().try_fold(true, |all, name| {
                Ok(all && pid(name)?.is_some() && daemon.sink(name)?["lag"] == 0)
            })
        })
    };
    let (mut plugin, mut ratios) = (std::fs::read(library("jsonl"))?, Vec::new());
    for _ in 0..5 {
        settle()?;
        let healthy = seconds(|| daemon.array_of_true(TASKS))?;
        settle()?;
        let (frozen, done) = (pid("frozen")?, AtomicBool::new(false));
        frozen.into_iter().for_each(|pid| signal(pid, Signal::STOP));
        let faulty = std::thread::scope(|scope| {
            let harass = scope.spawn(|| -> Result<()> {
                plugin.push(0);
                std::fs::write(&overwritten, &plugin)?;
                while !done.load(Ordering::Relaxed) {
                    pid("killed")?.into_iter().for_each(|pid| signal(pid, Signal::KILL));
                    std::thread::sleep(Duration::from_millis(200));
                }
                Ok(())
            });
            let took = seconds(|| daemon.array_of_true(TASKS));
            done.store(true, Ordering::Relaxed);
            harass.join().expect("it does not panic").and(took)
        })?;
        frozen.into_iter().for_each(|pid| signal(pid, Signal::CONT));
        ratios.push(healthy / faulty);
    }
    settle()?;
    report(
        "5,000 tasks with failing sinks, against healthy ones",
        median(ratios),
        "x",
        Target::AtLeast(0.9),
    );
    for name in names {
        let seq = |line: &str| serde_json::from_str::<Value>(line).ok()?["seq"].as_u64();
        let file = std::fs::read_to_string(daemon.path(&format!("state/{name}.jsonl")))?;
        ensure!(
            file.lines().map(seq).eq((1..=daemon.last_seq()?).map(Some)),
            "{name} has a seq missing or repeated"
        );
    }
    println!("  no seq is missing or repeated");
    Ok(())
}
