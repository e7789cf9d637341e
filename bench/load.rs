//! The whole daemon on a simulated cluster, and what its journal takes.

use crate::daemon::Daemon;
use crate::measure::{Target, cpu_seconds, report, seconds, until};
use anyhow::Result;
use serde_json::{Value, json};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

pub const QUEUES: usize = 10;
pub const ARRAY_TASKS: usize = 1_000;
const ARRAYS: usize = 3_000;
const REAL_TASKS: u32 = 20_000;
const SUBMISSION_INTERVAL: Duration = Duration::from_millis(2);

/// 1,000 nodes of 32 CPUs, and the queues `q0` to `q9` beside the given ones.
pub fn cluster(more_queues: &str) -> String {
    let queues: String = (0..QUEUES).map(|at| format!("  q{at}: {{}}\n")).collect();
    let nodes = "[{name: n, count: 1000, resources: {cpu: 32, memory: 128Gi}}]";
    format!("simulated: {{nodes: {nodes}}}\nqueues:\n{queues}{more_queues}")
}

/// Tasks that end at once.
fn array(at: usize, tasks: usize) -> Value {
    let (array, resources) = (format!("1-{tasks}"), json!({"memory": "1Gi"}));
    let group = json!({"command": ["true"], "array": array, "resources": resources});
    Daemon::job(&format!("q{}", at % QUEUES), group)
}

/// Returns once they, and all else in `q0` to `q9`, have finished.
pub fn run_arrays(daemon: &Daemon, count: usize) -> Result<()> {
    daemon.submit_all(count, |at| array(at, ARRAY_TASKS))?;
    let busy = |queue: &Value| {
        queue["path"].as_str().is_some_and(|path| path.starts_with("root.q"))
            && ["running_tasks", "pending_tasks"].iter().any(|key| queue[key] != 0)
    };
    until("the arrays have finished", || {
        std::thread::sleep(Duration::from_millis(100));
        Ok(!daemon.json(&["queues"])?.as_array().into_iter().flatten().any(busy))
    })
}

pub fn throughput() -> Result<()> {
    let daemon = Daemon::start(&cluster("  probes: {}\n"))?;
    let (tasks, done) = ((ARRAYS * ARRAY_TASKS) as f64, AtomicBool::new(false));
    let began = Instant::now();
    let (took, latencies) = std::thread::scope(|scope| {
        let probe = Daemon::job("probes", json!({"command": ["true"]}));
        let more = || !done.load(Ordering::Relaxed);
        let daemon = &daemon;
        let prober = scope.spawn(move || daemon.time_submissions(probe, SUBMISSION_INTERVAL, more));
        let took = seconds(|| run_arrays(daemon, ARRAYS));
        done.store(true, Ordering::Relaxed);
        (took, prober.join().expect("it does not panic"))
    });
    let what = format!("placements: {ARRAYS} arrays of {ARRAY_TASKS} on 1,000 nodes");
    report(&what, tasks / took?, "a second", Target::AtLeast(250_000.0));
    until("the history has caught up", || Ok(daemon.sink("history")?["lag"] == 0))?;
    let rate = tasks / began.elapsed().as_secs_f64();
    report("  until the last stands in history.log", rate, "a second", Target::AtLeast(250_000.0));
    let history = daemon.sink("history")?["pid"].as_u64().unwrap_or_default() as u32;
    for (what, pid) in [("the daemon", daemon.pid()), ("the history's host", history)] {
        let micros = cpu_seconds(pid) * 1e6 / tasks;
        report(&format!("  CPU of {what}"), micros, "µs a task", Target::None);
    }
    let mut latencies = latencies?;
    latencies.sort_unstable();
    let millis =
        |percent: usize| latencies[(latencies.len() - 1) * percent / 100].as_secs_f64() * 1e3;
    let what = format!("a submission meanwhile, of {}: median", latencies.len());
    report(&what, millis(50), "ms", Target::None);
    report("  p99", millis(99), "ms", Target::Under(5.0));
    report("  worst", millis(100), "ms", Target::None);
    Ok(())
}

/// All of the file counts: checkpoints, jobs, indexes and unused space.
pub fn journal() -> Result<()> {
    let daemon = Daemon::start(&cluster(""))?;
    let bytes = growth(&daemon, || run_arrays(&daemon, 1_000))? / (1_000 * ARRAY_TASKS) as f64;
    report("1,000 simulated arrays of 1,000", bytes, "B a task", Target::Under(64.0));
    let daemon = Daemon::start("resources: {cpu: 2}")?;
    let bytes = growth(&daemon, || daemon.array_of_true(REAL_TASKS))? / f64::from(REAL_TASKS);
    report(&format!("a real array of {REAL_TASKS}"), bytes, "B a task", Target::Under(64.0));
    Ok(())
}

fn growth(daemon: &Daemon, work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let size = || {
        daemon.ask_journal("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    };
    let before = size()?;
    work()?;
    Ok((size()? - before) as f64)
}
