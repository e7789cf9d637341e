//! A daemon with a long past, and how soon it serves again.

use crate::daemon::Daemon;
use crate::load::{ARRAY_TASKS, cluster, run_arrays};
use crate::measure::{Target, median, report, seconds, until};
use anyhow::{Result, ensure};
use serde_json::json;

const LIVE_JOBS: usize = 100_000;
const EVENTS: u64 = 10_000_000;
const EVENTS_PER_ARRAY: u64 = 2 * ARRAY_TASKS as u64;

/// On a simulated cluster. The jobs from 1 to `live_jobs` are in the queue `held` and never end: the
/// first 16,000 run and the rest wait. After them, arrays in other queues have come and gone until
/// there were about `events` events.
pub fn daemon_with_past(live_jobs: usize, events: u64) -> Result<Daemon> {
    let daemon = Daemon::start(&cluster("  held: {max: 50%}\n"))?;
    daemon.submit_all(live_jobs, |at| {
        let resources = json!({"memory": format!("{}Gi", 1 + at % 4)});
        Daemon::job("held", json!({"command": ["sleep", "infinity"], "resources": resources}))
    })?;
    add_events(&daemon, events.saturating_sub(daemon.last_seq()?))?;
    Ok(daemon)
}

fn add_events(daemon: &Daemon, events: u64) -> Result<()> {
    run_arrays(daemon, events.div_ceil(EVENTS_PER_ARRAY) as usize)?;
    until("the history has caught up", || Ok(daemon.sink("history")?["lag"] == 0))
}

/// The worst case: a crash just before a checkpoint would have been made.
pub fn restart() -> Result<()> {
    let mut daemon = daemon_with_past(LIVE_JOBS, EVENTS)?;
    let checkpoint = |back| {
        daemon
            .ask_journal(&format!("SELECT seq FROM checkpoints ORDER BY seq DESC LIMIT {back}, 1"))
    };
    let to_replay = || Ok::<_, anyhow::Error>(daemon.last_seq()? - checkpoint(0)?);
    let nearly_due = (checkpoint(0)? - checkpoint(1)?) * 9 / 10;
    add_events(&daemon, nearly_due.saturating_sub(to_replay()?))?;
    let what =
        format!("{LIVE_JOBS} live jobs, {} events, {} replayed", daemon.last_seq()?, to_replay()?);
    let mut times = Vec::new();
    for _ in 0..5 {
        daemon.crash()?;
        times.push(seconds(|| daemon.restart())?);
        let last = daemon.json(&["show", &LIVE_JOBS.to_string()])?;
        ensure!(last["state"] == "pending", "a job was lost");
    }
    report(&what, median(times), "s", Target::Under(1.0));
    Ok(())
}
