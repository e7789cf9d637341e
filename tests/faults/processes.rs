//! The processes that a rig's daemon has started, as `/proc` shows them.

use crate::harness::*;
use std::fs;

pub const RUNNER: &str = "allot-runner";
pub const SINK_HOST: &str = "allot-sink";

fn status(pid: u64, key: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let value = status.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
    Some(value.split_whitespace().next()?.into())
}

fn number(pid: u64, key: &str) -> Option<u64> {
    status(pid, key)?.parse().ok()
}

/// Without their children, which have the same name until they reach their commands.
pub fn named(rig: &Rig, name: &str) -> Vec<u64> {
    let has_name = |pid: u64| status(pid, "Name").is_some_and(|found| found == name);
    let is_it = |&pid: &u64| has_name(pid) && number(pid, "PPid").is_some_and(|it| !has_name(it));
    rig.started_processes().into_iter().filter(is_it).collect()
}

/// The daemon, the runner and the sinks' hosts.
pub fn own(rig: &Rig) -> Vec<u64> {
    [vec![rig.daemon().id()], named(rig, RUNNER), named(rig, SINK_HOST)].concat()
}

/// In bytes, without the files that it has mapped.
pub fn memory(pid: u64) -> u64 {
    number(pid, "RssAnon").unwrap_or(0) << 10
}

pub fn descriptors(pid: u64) -> Vec<u64> {
    let entries = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// In hundredths of a second.
pub fn cpu_time(pid: u64) -> u64 {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let fields = stat.rsplit(')').next().unwrap().split_whitespace();
    fields.skip(11).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
}
