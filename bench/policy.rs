//! Reloads and preemption, through the real daemon.

use crate::daemon::Daemon;
use crate::measure::{MB, Target, descriptors, median, pss, report, seconds, until};
use anyhow::{Result, ensure};
use serde_json::json;
use std::time::Duration;

const INTERVAL_MS: u64 = 1_000;

pub fn reloads() -> Result<()> {
    let config = |round: u32| match round % 3 {
        2 => {
            "resources: {cpu: 2}\nqueues: {default: {capacity: 70%}, other: {capacity: 50%}}".into()
        }
        _ => format!(
            "resources: {{cpu: 2}}\nqueues: {{default: {{capacity: {}%}}, other: {{capacity: 30%}}}}",
            20 + round % 50
        ),
    };
    let daemon = Daemon::start(&config(0))?;
    daemon.run(&["submit", "--no-output", "--array", "1-100000000", "--", "sleep", "0.01"])?;
    let reload = |round| {
        ensure!(
            daemon.reload(&config(round))? == (round % 3 != 2),
            "reload {round} had the wrong outcome"
        );
        Ok(())
    };
    // The first ones fill caches.
    (0..1_000).try_for_each(reload)?;
    let before = (pss(daemon.pid())?, descriptors(daemon.pid())?);
    (0..1_000).try_for_each(reload)?;
    report(
        "1,000 reloads under load, a third invalid, add",
        (pss(daemon.pid())? - before.0) / MB,
        "MB",
        Target::None,
    );
    report("  and descriptors", descriptors(daemon.pid())? - before.1, "", Target::Under(1.0));
    ensure!(daemon.json(&["show", "1"])?["failed"] == 0, "a task was lost");

    let queues = |weight: u32| {
        (0..1_000)
            .map(|at| format!("  q{at}: {{capacity: {}w}}\n", 1 + at % 2 * weight))
            .collect::<String>()
    };
    let wide = |weight| format!("resources: {{cpu: 1}}\nqueues:\n{}", queues(weight));
    let daemon = Daemon::start(&wide(0))?;
    daemon.submit_all(100_000, |at| {
        Daemon::job(&format!("q{at}"), json!({"command": ["sleep", "600"]}))
    })?;
    let took = (1..=5)
        .map(|weight| seconds(|| daemon.reload(&wide(weight)).map(drop)))
        .collect::<Result<_>>()?;
    report(
        "allot reload, whole: 1,000 queues, 100,000 pending jobs",
        median(took) * 1e3,
        "ms",
        Target::None,
    );
    Ok(())
}

/// Read from the events' own times. The team returns at another point of the interval each time.
pub fn preemption() -> Result<()> {
    let config = format!(
        "resources: {{cpu: 10}}\nqueues: {{owner: {{capacity: 70%}}, borrower: {{capacity: 30%}}}}\npreemption: {{enabled: true, interval: {INTERVAL_MS}ms}}"
    );
    let daemon = Daemon::start(&config)?;
    daemon.run(&["submit", "-q", "borrower", "--array", "1-10", "--", "sleep", "600"])?;
    let mut worst = 0.0f64;
    for round in 0..10 {
        until("the borrower has it all", || Ok(daemon.json(&["show", "1"])?["running"] == 10))?;
        std::thread::sleep(Duration::from_millis(round * INTERVAL_MS / 10));
        let job = daemon
            .json(&["submit", "-q", "owner", "--array", "1-7", "--", "sleep", "600"])?["id"]
            .to_string();
        until("the owner has its share", || Ok(daemon.json(&["show", &job])?["running"] == 7))?;
        let events = daemon.json(&["history", "--job", &job])?;
        let started =
            events.as_array().into_iter().flatten().filter(|event| event["type"] == "task_started");
        worst = started.filter_map(|event| event["waited_seconds"].as_f64()).fold(worst, f64::max);
        daemon.run(&["cancel", &job])?;
    }
    report(
        "70% back with an interval of 1 s, worst of 10",
        worst * 1e3,
        "ms",
        Target::Under((INTERVAL_MS + 100) as f64),
    );
    Ok(())
}
