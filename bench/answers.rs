//! How soon questions are answered on a large state with a long past, and what they cost scheduling.

use crate::daemon::Daemon;
use crate::load::{cluster, run_arrays};
use crate::measure::{Target, median, report, seconds};
use crate::past::daemon_with_past;
use anyhow::{Result, ensure};
use serde_json::json;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// 16,000 of them run.
const JOBS: usize = 116_000;
const EVENTS: u64 = 10_000_000;
const ROUNDS: usize = 5;

fn millis(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let times: Result<_> = (0..ROUNDS).map(|_| seconds(&mut work)).collect();
    Ok(median(times?) * 1e3)
}

/// Does `work` while another thread calls `beside` again and again.
fn meanwhile<T>(
    mut beside: impl FnMut() -> Result<()> + Send,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let other = scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                beside()?;
            }
            Ok(())
        });
        let outcome = work();
        done.store(true, Ordering::Relaxed);
        other.join().expect("it does not panic").and(outcome)
    })
}

/// The longest that a small question to the engine took meanwhile, which bounds how long it was held.
fn longest_hold(daemon: &Daemon, work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let mut longest = 0f64;
    let probe = || {
        longest = longest.max(seconds(|| daemon.get("/api/v1/jobs/1").map(drop))?);
        std::thread::sleep(Duration::from_millis(1));
        Ok(())
    };
    meanwhile(probe, work)?;
    Ok(longest * 1e3)
}

pub fn why() -> Result<()> {
    let daemon = daemon_with_past(JOBS, EVENTS)?;
    let (next, last) = ("16001".to_owned(), JOBS.to_string());
    for job in [&next, &last] {
        ensure!(daemon.json(&["why", job])?["remedies"][0].is_object(), "job {job} has no remedy");
    }
    // The moment before a checkpoint has the most events to replay.
    let at = daemon.ask_journal("SELECT max(time) - 1 FROM checkpoints")?;
    let at = jiff::Timestamp::from_millisecond(at as i64)?.to_string();
    let brief = format!("/api/v1/jobs/{last}/why?brief=true");
    let present = || daemon.get(&brief).map(drop);
    report("the present reason, over REST", millis(present)?, "ms", Target::Under(5.0));
    let commands: [(&str, &[&str], f64); 7] = [
        ("why --brief", &["why", &last, "--brief"], 5.0),
        ("why with remedies: the first in line", &["why", &next], 200.0),
        ("  the last of 100,000", &["why", &last], 200.0),
        ("why --queue", &["why", "--queue", "held"], 200.0),
        ("why --node", &["why", "--node", "n-1"], 200.0),
        ("history --job", &["history", "--job", &last], 200.0),
        ("why --at", &["why", &last, "--at", &at], 1_000.0),
    ];
    for (what, args, most) in commands {
        report(what, millis(|| daemon.run(args))?, "ms", Target::Under(most));
    }
    let reads = || {
        commands.iter().try_for_each(|(_, args, _)| daemon.run(args))?;
        ["jobs", "queues", "nodes", "report"].iter().try_for_each(|verb| daemon.run(&[verb]))?;
        let yarn = ["metrics", "scheduler", "nodes", "apps?limit=1000", "scheduler/activities"];
        yarn.iter().try_for_each(|path| daemon.get(&format!("/ws/v1/cluster/{path}")).map(drop))?;
        daemon.get("/metrics").map(drop)
    };
    report(
        "the longest that any read held the scheduler",
        longest_hold(&daemon, reads)?,
        "ms",
        Target::Under(20.0),
    );

    let ask = || {
        let due = Instant::now() + Duration::from_millis(10);
        present()?;
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        Ok(())
    };
    let schedule = || seconds(|| run_arrays(&daemon, 500));
    let costs: Result<_> =
        (0..ROUNDS).map(|_| Ok(meanwhile(ask, schedule)? / schedule()? - 1.0)).collect();
    report(
        "100 present reasons a second slow scheduling by",
        median(costs?) * 100.0,
        "%",
        Target::Under(10.0),
    );
    Ok(())
}

pub fn scrape() -> Result<()> {
    let queues: String = (10..1_000).map(|at| format!("  q{at}: {{}}\n")).collect();
    let daemon = Daemon::start(&cluster(&queues))?;
    let job = |at: usize| {
        Daemon::job(&format!("q{}", at % 1_000), json!({"command": ["sleep", "infinity"]}))
    };
    daemon.submit_all(132_000, job)?;
    let series = daemon.get("/metrics")?.iter().filter(|&&byte| byte == b'\n').count();
    let scrape = || daemon.get("/metrics").map(drop);
    let what = format!("1,000 queues with 100,000 pending jobs, {series} lines");
    report(&what, millis(scrape)?, "ms", Target::Under(50.0));
    report("  it held the scheduler", longest_hold(&daemon, scrape)?, "ms", Target::Under(20.0));
    Ok(())
}
