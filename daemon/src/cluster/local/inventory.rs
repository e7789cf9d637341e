//! What this machine offers, and the GPUs that it had when a daemon last started.

use crate::state_dir::StateDir;
use allot_formats::config::Config;
use allot_runner::machine::{self, Gpu, Machine};
use allot_scheduler::{Amounts, NodeSpec, UNIT};
use anyhow::{Context, Result, ensure};

const KNOWN_GPUS: &str = "gpus.json";

/// A GPU that did not come back from a restart still counts, so jobs wait for it and are not refused.
pub fn detect(state_dir: &StateDir) -> Machine {
    let known = std::fs::read(state_dir.path().join(KNOWN_GPUS)).unwrap_or_default();
    machine::detect_among(serde_json::from_slice(&known).unwrap_or_default())
}

pub fn remember(state_dir: &StateDir, gpus: &[Gpu]) {
    let path = state_dir.path().join(KNOWN_GPUS);
    if (!gpus.is_empty() || path.exists())
        && let Err(error) = std::fs::write(&path, serde_json::json!(gpus).to_string())
    {
        tracing::warn!("cannot write {}: {error}", path.display());
    }
}

/// What the machine offers: what is configured, and what was detected for the rest.
pub fn local_node(machine: &Machine, config: &Config) -> NodeSpec {
    let detected = [
        ("cpu", machine.cpu_millis),
        ("memory", machine.memory_bytes),
        ("gpu", machine.gpus.len() as u64 * UNIT),
    ];
    let left_out = |&(name, amount): &(&str, u64)| {
        amount > 0 && config.resources.iter().all(|(configured, _)| configured != name)
    };
    let mut resources: Amounts =
        detected.into_iter().filter(left_out).map(|(name, amount)| (name.into(), amount)).collect();
    resources.extend(config.resources.iter().cloned());
    resources.sort_unstable();
    NodeSpec {
        name: machine.hostname.as_str().into(),
        resources,
        labels: config.labels.clone(),
        ..NodeSpec::default()
    }
}

/// The numbers of the devices that `resources.gpu` lists. Without NVML any number is believed.
pub fn listed_gpus(known: &[Gpu], config: &Config) -> Result<Vec<u32>> {
    let mut numbers = Vec::new();
    for name in &config.gpus {
        let is_named = |gpu: &&Gpu| name.parse() == Ok(gpu.index) || gpu.uuid.starts_with(&**name);
        let number = match known.iter().filter(is_named).collect::<Vec<_>>()[..] {
            [gpu] => Some(gpu.index),
            _ => name.parse().ok().filter(|_| known.is_empty()),
        };
        let number = number.with_context(|| {
            format!(
                "resources.gpu: {name} does not name one of this machine's {} GPUs",
                known.len()
            )
        })?;
        ensure!(!numbers.contains(&number), "resources.gpu: GPU {number} is listed twice");
        numbers.push(number);
    }
    Ok(numbers)
}
