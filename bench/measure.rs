use anyhow::{Context, Result, ensure};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub const MB: f64 = 1e6;

pub enum Target {
    AtLeast(f64),
    Under(f64),
    None,
}

pub fn report(what: &str, value: f64, unit: &str, target: Target) {
    let verdict = |met: bool| if met { "met" } else { "MISSED" };
    let target = match target {
        Target::AtLeast(least) => format!("at least {least}: {}", verdict(value >= least)),
        Target::Under(most) => format!("under {most}: {}", verdict(value < most)),
        Target::None => String::new(),
    };
    let decimals = if value.abs() < 100.0 && value.fract() != 0.0 { 2 } else { 0 };
    println!("{}", format!("  {what:<58} {value:>10.decimals$} {unit:<9} {target}").trim_end());
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let began = Instant::now();
    work()?;
    Ok(began.elapsed().as_secs_f64())
}

/// Cargo's library path would make every process that is timed, tasks too, search it.
pub fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_remove("LD_LIBRARY_PATH").stdin(Stdio::null()).stdout(Stdio::null());
    command
}

pub fn succeed(command: &mut Command) -> Result<()> {
    ensure!(command.status()?.success(), "{command:?} failed");
    Ok(())
}

pub fn until(what: &str, mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
    let began = Instant::now();
    while !holds()? {
        ensure!(began.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}

fn threads(pid: u32) -> impl Iterator<Item = std::path::PathBuf> {
    std::fs::read_dir(format!("/proc/{pid}/task"))
        .into_iter()
        .flatten()
        .flatten()
        .map(|thread| thread.path())
}

fn kilobytes_in(file: &str, key: &str) -> Result<f64> {
    let text = std::fs::read_to_string(file)?;
    let kilobytes = text
        .lines()
        .find_map(|line| line.strip_prefix(key)?.strip_prefix(':')?.split_whitespace().next())
        .with_context(|| format!("no {key} in {file}"))?;
    Ok(kilobytes.parse()?)
}

/// Proportional set size, in bytes.
pub fn pss(pid: u32) -> Result<f64> {
    Ok(kilobytes_in(&format!("/proc/{pid}/smaps_rollup"), "Pss")? * 1024.0)
}

/// Of this process, in bytes.
pub fn peak_memory() -> Result<f64> {
    Ok(kilobytes_in("/proc/self/status", "VmHWM")? * 1024.0)
}

pub fn cpu_seconds(pid: u32) -> f64 {
    let nanoseconds = |thread: std::path::PathBuf| {
        std::fs::read_to_string(thread.join("schedstat"))
            .ok()?
            .split(' ')
            .next()?
            .parse::<f64>()
            .ok()
    };
    threads(pid).filter_map(nanoseconds).sum::<f64>() / 1e9
}

/// The fewest in several looks, since a client's connection closes a moment after the client.
pub fn descriptors(pid: u32) -> Result<f64> {
    (0..5).try_fold(f64::MAX, |fewest, _| {
        std::thread::sleep(Duration::from_millis(20));
        Ok(fewest.min(std::fs::read_dir(format!("/proc/{pid}/fd"))?.count() as f64))
    })
}

pub fn signal(pid: u32, signal: rustix::process::Signal) {
    if let Some(pid) = rustix::process::Pid::from_raw(pid as i32) {
        rustix::process::kill_process(pid, signal).ok();
    }
}
