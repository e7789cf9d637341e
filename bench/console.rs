//! How long the listings and the console's views take on a large, simulated cluster.

use crate::daemon::Daemon;
use crate::measure::{Target, command, median, report, seconds, succeed};
use anyhow::{Context, Result, ensure};
use serde_json::json;
use std::process::Stdio;

const JOBS: usize = if cfg!(debug_assertions) { 10_000 } else { 100_000 };
const TEAMS: usize = 40;
const QUEUES_IN_A_TEAM: usize = 25;
const RUNS: usize = 5;

const LISTINGS: [&str; 11] = [
    "jobs",
    "jobs --state running",
    "jobs --state failed",
    "jobs --queue t7.q7",
    "jobs --search job-777",
    "queues",
    "queues --users",
    "nodes",
    "history --last 100",
    "history --job 5000",
    "sinks",
];
/// These print every job or event, so their time grows with those.
const DUMPS: [&str; 3] = ["jobs --all", "jobs --json", "history"];

/// A tenth of the jobs have finished, 3,200 run, and the rest wait.
fn crowded() -> Result<Daemon> {
    let leaves: Vec<_> = (0..QUEUES_IN_A_TEAM).map(|at| format!("q{at}: {{}}")).collect();
    let teams: String =
        (0..TEAMS).map(|at| format!("  t{at}: {{queues: {{{}}}}}\n", leaves.join(", "))).collect();
    let daemon = Daemon::start(&format!(
        "log: {{path: daemon.log}}\nqueues:\n{teams}\
         simulated: {{nodes: [{{name: n, count: 100, resources: {{cpu: 32, memory: 128Gi}}}}]}}"
    ))?;
    for (count, program) in [(JOBS / 10, &["true"][..]), (JOBS / 10 * 9, &["sleep", "1d"])] {
        daemon.submit_all(count, |at| {
            let queue = format!("t{}.q{}", at % TEAMS, at / TEAMS % QUEUES_IN_A_TEAM);
            let mut job = Daemon::job(&queue, json!({"command": program}));
            job["name"] = format!("job-{at}").into();
            job
        })?;
    }
    Ok(daemon)
}

pub fn run() -> Result<()> {
    let daemon = crowded()?;
    println!("  {JOBS} jobs in {} queues", TEAMS * QUEUES_IN_A_TEAM);
    for line in LISTINGS.into_iter().chain(DUMPS) {
        let words: Vec<_> = line.split(' ').collect();
        let once = |_| seconds(|| succeed(daemon.cli(&words).stderr(Stdio::null())));
        let took = median((0..RUNS).map(once).collect::<Result<_>>()?);
        let target = if DUMPS.contains(&line) { Target::None } else { Target::Under(100.0) };
        report(&format!("allot {line}"), took * 1e3, "ms", target);
    }
    views(&daemon)
}

fn views(daemon: &Daemon) -> Result<()> {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../console");
    let has_chromium = std::env::var_os("CHROMIUM").is_some()
        || command("chromium").arg("--version").stderr(Stdio::null()).status().is_ok();
    if !has_chromium || !folder.join("node_modules").exists() {
        println!("  the views are left out: they need Chromium, and `npm ci` in console/");
        return Ok(());
    }
    let log = std::fs::read_to_string(daemon.path("state/daemon.log"))?;
    let address = log.split(' ').find(|word| word.starts_with("http://")).context("no port")?;
    let waiting = format!("/jobs/{JOBS}");
    let views = [
        "/",
        "/queues/root.t7",
        "/queues/root.t7.q7",
        "/jobs",
        "/jobs?state=running",
        "/jobs?search=job-777",
        &waiting,
        "/jobs/1",
        "/nodes",
        "/nodes/n-1",
        "/history",
        "/history?queue=t7.q7",
        "/health",
    ];
    let mut node = command("node");
    node.arg(folder.join("tests/load-times.js")).args(views.map(|view| format!("{address}{view}")));
    let output = node.stdout(Stdio::piped()).output().context("cannot run node")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let times: Vec<Vec<[f64; 2]>> = serde_json::from_slice(&output.stdout)?;
    for (view, loads) in views.into_iter().zip(times) {
        let [shown, whole] = [0, 1].map(|at| median(loads.iter().map(|load| load[at]).collect()));
        report(&format!("the view {view}"), shown, "ms", Target::Under(300.0));
        if whole > shown + 5.0 {
            report("  with what it reads from the history", whole, "ms", Target::Under(300.0));
        }
    }
    Ok(())
}
