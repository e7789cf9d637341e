//! A reload prepares all that can fail, and only then changes anything.

use super::Daemon;
use super::watch::Stamp;
use crate::cluster;
use crate::engine::Engine;
use crate::sinks;
use allot_formats::config::{Change, Config};
use allot_runner::machine::Machine;
use allot_scheduler::Scheduler;
use allot_sink_host::Settings;
use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// So that one reload of a thousand queues does not flood the log.
const CHANGES_LOGGED: usize = 20;

/// Names the file, and marks an error as one that may quote a sink's credentials.
#[derive(Debug)]
struct InSinks(String);

impl std::fmt::Display for InSinks {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// An error as anyone may see it. The log and whoever asked for the reload get all of it.
fn public_text(error: &anyhow::Error) -> String {
    let text = format!("{error:#}");
    match text.split_once(['"', '`']).filter(|_| error.is::<InSinks>()) {
        Some((unquoted, _)) => format!("{unquoted}(the rest is in the log)"),
        None => text,
    }
}

/// Reads a file and checks all of it. Start-up, reloads and `config check` share this.
pub fn check(file: &Path, machine: &Machine) -> Result<Config> {
    let is_open = file.metadata().is_ok_and(|it| it.is_file() && it.mode() & 0o002 != 0);
    ensure!(
        !(is_open && crate::state_dir::is_root()),
        "{}: anyone may write it, and so have root write files and load plugins; run `chmod o-w` on it",
        file.display()
    );
    let config = Config::load(file)?;
    vet(&config, &file.display().to_string(), &sinks::settings(&config), machine)?;
    Ok(config)
}

/// Checks a file against the machine and the sinks' own rules.
pub(super) fn vet(config: &Config, file: &str, sinks: &Settings, machine: &Machine) -> Result<()> {
    let nodes = cluster::nodes(machine, config);
    let offered = nodes.iter().flat_map(|node| &node.resources).map(|(name, _)| name.as_str());
    config.check_resources(&Vec::from_iter(offered.collect::<BTreeSet<_>>()))?;
    let in_file = || file.to_owned();
    Scheduler::new().check_nodes(&nodes).context("resources").with_context(in_file)?;
    crate::cluster::listed_gpus(&machine.gpus, config).with_context(in_file)?;
    sinks::launcher().check(sinks).with_context(|| InSinks(in_file()))
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ReloadOutcome {
    pub changes: Vec<Change>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct Record {
    pub succeeded: u64,
    pub failed: u64,
    /// When one was last tried.
    pub last: Option<jiff::Timestamp>,
    /// Why that one was refused.
    pub error: Option<String>,
}

pub struct Reloads {
    file: Option<PathBuf>,
    /// Held throughout a reload, so that they take turns.
    in_force: tokio::sync::Mutex<Arc<Config>>,
    record: parking_lot::Mutex<Record>,
}

impl Reloads {
    pub fn new(file: Option<PathBuf>, config: Arc<Config>) -> Self {
        Self { file, in_force: config.into(), record: Default::default() }
    }

    pub(super) fn file(&self) -> Result<&Path> {
        self.file
            .as_deref()
            .context("there is no file to reload: the daemon was started without --config")
    }

    pub fn record(&self) -> Record {
        self.record.lock().clone()
    }
}

fn prepare(file: &Path, machine: &Machine, old: &Config) -> Result<(Arc<Config>, ReloadOutcome)> {
    let new = check(file, machine)?;
    let outcome = compare(old, &new, &file.display().to_string())?;
    Ok((Arc::new(new), outcome))
}

/// Refuses what cannot change while the daemon runs.
pub(super) fn compare(old: &Config, new: &Config, file: &str) -> Result<ReloadOutcome> {
    ensure!(
        cluster::kind(new) == cluster::kind(old),
        "{file}: cluster, simulated: a daemon keeps its kind of cluster for good; put it back, or start one on another state folder"
    );
    let fixed = [
        ("listen", new.listen == old.listen),
        ("log.path", new.log.path == old.log.path),
        ("log.max_size", new.log.max_size == old.log.max_size),
    ];
    for (key, same) in fixed {
        ensure!(
            same,
            "{file}: {key}: it cannot change while the daemon runs; put it back, or restart the daemon"
        );
    }
    Ok(ReloadOutcome { changes: Config::changes(old, new), warnings: new.warnings.clone() })
}

impl Daemon {
    async fn prepare(&self, old: Arc<Config>) -> Result<(Arc<Config>, ReloadOutcome)> {
        let file = self.reloads.file()?.to_owned();
        let machine = self.machine.clone();
        tokio::task::spawn_blocking(move || prepare(&file, &machine, &old)).await?
    }

    /// `saved` is the file as the watcher saw it closed. Such a reload is dropped if the file has been
    /// written since, for it may be half done, and its writer's close will bring another.
    pub async fn reload(&self, saved: Option<Stamp>) -> Result<ReloadOutcome> {
        let mut in_force = self.reloads.in_force.lock().await;
        ensure!(saved.is_none() || in_force.watch, "the file is not watched");
        let prepared = self.prepare(in_force.clone()).await;
        ensure!(
            saved.is_none() || saved == self.reloads.file.as_deref().and_then(Stamp::of),
            "the file is being written"
        );
        let outcome = match prepared {
            Ok((config, outcome)) => self.apply(config, &mut in_force).await.map(|()| outcome),
            Err(error) => Err(error),
        };
        self.note(&outcome);
        outcome
    }

    async fn apply(&self, config: Arc<Config>, in_force: &mut Arc<Config>) -> Result<()> {
        let (nodes, new) = (cluster::nodes(&self.machine, &config), config.clone());
        let reconfigure = move |engine: &mut Engine| {
            engine
                .require_journal()
                .and_then(|()| engine.reconfigure(new, nodes).context("resources"))
        };
        self.engine.change(reconfigure).await??;
        self.log.set_level(config.log.level);
        self.sinks.configure(sinks::settings(&config));
        *in_force = config;
        Ok(())
    }

    fn note(&self, outcome: &Result<ReloadOutcome>) {
        let mut record = self.reloads.record.lock();
        record.last = Some(jiff::Timestamp::now());
        match outcome {
            Ok(ReloadOutcome { changes, warnings }) => {
                (record.succeeded, record.error) = (record.succeeded + 1, None);
                tracing::info!("reloaded the configuration; changes: {}", changes.len());
                changes.iter().take(CHANGES_LOGGED).for_each(|change| tracing::info!("{change}"));
                warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
            }
            Err(error) => {
                (record.failed, record.error) = (record.failed + 1, Some(public_text(error)));
                tracing::error!("the reload was refused, and nothing changed: {error:#}");
            }
        }
    }
}
