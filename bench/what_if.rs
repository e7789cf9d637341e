//! `allot simulate` on a long trace, which is made up here.

use crate::daemon::{ALLOT, scratch};
use crate::measure::{MB, Target, command, median, report, seconds, succeed};
use anyhow::{Result, ensure};
use std::fmt::Write;
use std::path::Path;
use std::process::Stdio;

const JOBS: usize = if cfg!(debug_assertions) { 10_000 } else { 1_000_000 };
const USERS: f64 = 500.0;
const TIME_LIMITS: [u64; 10] = [60, 300, 900, 1800, 3600, 7200, 14_400, 28_800, 43_200, 86_400];

struct Row {
    cpus: u64,
    seconds: u64,
    limit: u64,
    user: u64,
}

impl Row {
    /// As in the logs of parallel machines: most sizes are powers of two, run times spread over four
    /// orders of magnitude, time limits are round and too long, and a few users submit most jobs.
    fn random(dice: &mut fastrand::Rng) -> Self {
        let cpus = if dice.f64() < 0.75 { 1 << dice.u32(..8) } else { dice.u64(1..=128) };
        let seconds = (5.0 * 8000f64.powf(dice.f64())) as u64;
        let wanted = (seconds as f64 * (1.0 + 3.0 * dice.f64())) as u64;
        let limit = TIME_LIMITS.into_iter().find(|&limit| limit >= wanted).unwrap_or(86_400);
        Self { cpus, seconds, limit, user: (USERS * dice.f64().powi(3)) as u64 }
    }
}

/// Jobs arrive at random, at the rate that asks for `load` of the machine.
fn trace(jobs: usize, cpus: u64, load: f64) -> Result<String> {
    let mut dice = fastrand::Rng::with_seed(1);
    let rows: Vec<_> = (0..jobs).map(|_| Row::random(&mut dice)).collect();
    let work: u64 = rows.iter().map(|row| row.cpus * row.seconds).sum();
    let gap = work as f64 / jobs as f64 / cpus as f64 / load;
    let (mut text, mut at) = (format!("; MaxProcs: {cpus}\n"), 0.0);
    for (Row { cpus, seconds, limit, user }, job) in rows.into_iter().zip(1..) {
        at -= gap * (1.0 - dice.f64()).ln();
        let group = user % 8;
        writeln!(
            text,
            "{job} {at:.0} -1 {seconds} {cpus} -1 -1 {cpus} {limit} -1 1 {user} {group} -1 -1 -1 -1 -1"
        )?;
    }
    Ok(text)
}

fn time(trace: &Path, flags: &[&str]) -> Result<f64> {
    let run = |_| seconds(|| succeed(command(ALLOT).arg("simulate").arg(trace).args(flags)));
    Ok(median((0..3).map(run).collect::<Result<_>>()?))
}

/// The most that it had resident, which it reaches before it prints.
fn peak_bytes(trace: &Path) -> Result<f64> {
    let mut child =
        command(ALLOT).args(["simulate", "--json"]).arg(trace).stdout(Stdio::piped()).spawn()?;
    let first = child.stdout.as_mut().map(|out| std::io::Read::read_exact(out, &mut [0]));
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id()));
    child.kill()?;
    child.wait()?;
    ensure!(matches!(first, Some(Ok(()))), "simulate printed nothing");
    let status = status?;
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    Ok(peak.unwrap_or_default().parse::<f64>()? * 1024.0)
}

pub fn run() -> Result<()> {
    let folder = scratch()?;
    let file = folder.path().join("trace.swf");
    let what = |jobs: usize| format!("a trace of {jobs} jobs, 4096 CPUs at 90% load");
    std::fs::write(&file, trace(JOBS / 10, 4096, 0.9)?)?;
    report(&what(JOBS / 10), time(&file, &[])?, "s", Target::None);
    report("  its peak memory", peak_bytes(&file)? / MB, "MB", Target::None);
    std::fs::write(&file, trace(JOBS, 4096, 0.9)?)?;
    report(&what(JOBS), time(&file, &[])?, "s", Target::Under(5.0));
    report("  its peak memory", peak_bytes(&file)? / MB, "MB", Target::None);
    report("  with every job printed, as --json", time(&file, &["--json"])?, "s", Target::None);
    Ok(())
}
