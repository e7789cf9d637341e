//! Reads the settings that stand outside the tree of queues.

use super::queues::{self, Tree};
use super::{Config, Kubernetes, Level, Log, Retention, Simulated, Sink, mappings};
use crate::units::{BadValue, parse_factor, parse_percent};
use crate::yaml::{Node, Problem, Result};
use allot_scheduler::{Backfill, Name, Policy, Ppm, Preemption};
use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const KEYS: &[&str] = &[
    "resources",
    "labels",
    "simulated",
    "cluster",
    "kubernetes",
    "listen",
    "stop_grace",
    "retention",
    "log",
    "watch",
    "plugin_dir",
    "sinks",
    "admins",
    "mappings",
    "preemption",
    "backfill",
    "large_task_memory",
];
const SINK_KEYS: [&str; 4] = ["plugin", "enabled", "snapshot_interval", "stall_timeout"];

/// Also returns the resources that queues name and the file does not declare.
pub(super) fn config(root: &Node, file: &str) -> Result<(Config, Vec<(Name, Problem)>)> {
    root.expect_keys(&[KEYS, queues::PARENT_KEYS, queues::COMMON_KEYS])?;
    let mut config = Config::default();
    root.optional("resources", |node| super::resources::read(node, &mut config))?;
    root.set("labels", &mut config.labels, Node::labels)?;
    config.simulated = Simulated::read(root)?;
    root.set("listen", &mut config.listen, |node| node.or_none(|node| node.parse(address)))?;
    root.set("stop_grace", &mut config.stop_grace, Node::duration)?;
    root.optional("retention", |node| retention(node, &mut config.retention))?;
    root.optional("log", |node| log(node, &mut config.log))?;
    root.set("watch", &mut config.watch, Node::flag)?;
    config.plugin_dir = root.optional("plugin_dir", |node| beside(file, node))?;
    root.set("sinks", &mut config.sinks, sinks)?;
    root.set("admins", &mut config.admins, queues::acl)?;

    let mut policy = Policy::default();
    config.kubernetes = Kubernetes::read(root, file, &mut policy)?;
    let mut offered = config.simulated.as_ref().map_or(config.resources.clone(), Simulated::total);
    offered.extend(policy.full_size.iter().cloned());
    let Tree { queues, warnings, undeclared, .. } = Tree::read(root, &offered, &config.admins)?;
    policy.queues = queues;
    root.set("mappings", &mut policy.mappings, |node| mappings::read(node, &policy.queues))?;
    root.set("preemption", &mut policy.preemption, preemption)?;
    root.set("backfill", &mut policy.backfill, backfill)?;
    root.set("large_task_memory", &mut policy.large_task_memory, Node::size)?;
    Ok((Config { policy: Arc::new(policy), warnings, ..config }, undeclared))
}

fn address(text: &str) -> Result<SocketAddr, BadValue> {
    let port = text.strip_prefix("localhost:").unwrap_or(text).parse::<u16>();
    port.map(|port| (Ipv4Addr::LOCALHOST, port).into())
        .or_else(|_| text.parse())
        .map_err(|_| BadValue::new(text, "is not an address such as 127.0.0.1:8088, or `none`"))
}

pub(super) fn beside(file: &str, node: &Node) -> Result<PathBuf> {
    let folder = Path::new(file).parent().unwrap_or(Path::new(""));
    std::path::absolute(folder.join(node.name()?)).map_err(|cause| node.problem(cause))
}

fn positive_size(node: &Node) -> Result<u64> {
    match node.size()? {
        0 => Err(node.problem("must be above 0")),
        bytes => Ok(bytes),
    }
}

fn retention(node: &Node, retention: &mut Retention) -> Result<()> {
    node.expect_keys(&[&["max_age", "max_size"]])?;
    node.set("max_age", &mut retention.max_age, Node::positive_duration)?;
    node.set("max_size", &mut retention.max_size, positive_size)
}

fn log(node: &Node, log: &mut Log) -> Result<()> {
    node.expect_keys(&[&["level", "preemption", "path", "max_size"]])?;
    node.set("level", &mut log.level, level)?;
    log.preemption = node.optional("preemption", level)?;
    log.path = node.optional("path", Node::name)?.map(PathBuf::from);
    node.set("max_size", &mut log.max_size, positive_size)
}

fn level(node: &Node) -> Result<Level> {
    node.choice(&[
        ("error", Level::ERROR),
        ("warn", Level::WARN),
        ("info", Level::INFO),
        ("debug", Level::DEBUG),
        ("trace", Level::TRACE),
    ])
}

fn sinks(node: &Node) -> Result<BTreeMap<String, Sink>> {
    let named = |(name, entry): &(Name, Node)| {
        let name = file_safe_name(name).map_err(|bad| entry.problem(bad))?;
        Ok((name.clone(), sink(entry, name)?))
    };
    node.entries()?.iter().map(named).collect()
}

fn sink(node: &Node, name: String) -> Result<Sink> {
    let others = node.entries()?.iter().filter(|(key, _)| !SINK_KEYS.contains(&key.as_str()));
    Ok(Sink {
        plugin: node.optional("plugin", |node| node.parse(file_safe_name))?.unwrap_or(name),
        enabled: node.optional("enabled", Node::flag)?.unwrap_or(true),
        snapshot_interval: node.optional("snapshot_interval", Node::duration)?,
        stall_timeout: node.optional("stall_timeout", Node::positive_duration)?,
        settings: others.map(|(key, value)| (key.as_str(), value.to_json())).collect(),
    })
}

fn file_safe_name(text: &str) -> Result<String, BadValue> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    if (1..=64).contains(&text.len()) && text.chars().all(is_allowed) {
        return Ok(text.into());
    }
    Err(BadValue::new(text, "is not a name of 1 to 64 letters, digits, _ and -"))
}

fn preemption(node: &Node) -> Result<Preemption> {
    let mut preemption = Preemption::default();
    if !node.is_map() {
        return Ok(Preemption { enabled: node.flag()?, ..preemption });
    }
    node.expect_keys(&[
        &["enabled", "observe_only", "interval", "grace"],
        &["dead_zone", "max_per_round", "termination_factor"],
    ])?;
    node.set("enabled", &mut preemption.enabled, Node::flag)?;
    node.set("observe_only", &mut preemption.observe_only, Node::flag)?;
    node.set("interval", &mut preemption.interval, Node::positive_duration)?;
    node.set("grace", &mut preemption.grace, Node::duration)?;
    node.set("dead_zone", &mut preemption.dead_zone, |node| node.parse(proportion))?;
    node.set("max_per_round", &mut preemption.max_per_round, positive_proportion)?;
    node.set("termination_factor", &mut preemption.termination_factor, positive_proportion)?;
    Ok(preemption)
}

/// `20%`, or `0.2` as YARN writes these.
fn proportion(text: &str) -> Result<Ppm, BadValue> {
    parse_factor(text).ok().filter(|&part| part <= Ppm::ONE).map_or_else(|| parse_percent(text), Ok)
}

fn positive_proportion(node: &Node) -> Result<Ppm> {
    match node.parse(proportion)? {
        Ppm::ZERO => Err(node.problem("must be above 0%")),
        part => Ok(part),
    }
}

fn backfill(node: &Node) -> Result<Backfill> {
    let mut backfill = Backfill::default();
    if !node.is_map() {
        return Ok(Backfill { enabled: node.flag()?, ..backfill });
    }
    node.expect_keys(&[&["enabled", "blind_window"]])?;
    node.set("enabled", &mut backfill.enabled, Node::flag)?;
    node.set("blind_window", &mut backfill.blind_window, Node::duration)?;
    Ok(backfill)
}
