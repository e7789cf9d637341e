//! The daemon's configuration file.

mod changes;
mod defaults;
mod kubernetes;
mod mappings;
mod queues;
mod read;
mod resources;
mod simulated;
pub(crate) mod write;

pub use changes::Change;
pub use kubernetes::{Kubernetes, UserFrom};
pub(crate) use mappings::Directory;
pub use simulated::Simulated;
pub use tracing::Level;

use crate::Error;
use crate::source::Source;
use crate::units::{BUILT_IN_RESOURCES, suggestion};
use crate::yaml::Document;
use allot_scheduler::{Acl, Amounts, Labels, Millis, Name, Policy};
use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub const MAX_FILE_BYTES: usize = 4 << 20;
pub const MAX_QUEUES: usize = 10_000;
pub const DEFAULT_LISTEN: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 8088));

/// A valid configuration, with defaults and inheritance worked out.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub policy: Arc<Policy>,
    /// What this machine offers. A resource that is left out is detected.
    pub resources: Amounts,
    /// The devices, each a number or the start of a UUID, where `resources.gpu` lists them.
    pub gpus: Vec<Name>,
    pub labels: Labels,
    /// In place of this machine.
    pub simulated: Option<Simulated>,
    /// Set with `cluster: kubernetes`.
    pub kubernetes: Option<Kubernetes>,
    /// [`DEFAULT_LISTEN`] where left out; `None` for `listen: none`.
    pub listen: Option<SocketAddr>,
    /// From SIGTERM to SIGKILL, on a cancel or at a time limit.
    pub stop_grace: Millis,
    pub retention: Retention,
    pub log: Log,
    pub watch: bool,
    pub plugin_dir: Option<PathBuf>,
    pub sinks: BTreeMap<String, Sink>,
    /// They are also in every queue's `administer`.
    pub admins: Acl,
    /// What is accepted but probably not meant, each as `key.path: cause`.
    pub warnings: Vec<String>,
    undeclared: Undeclared,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Retention {
    pub max_age: Millis,
    pub max_size: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Log {
    pub level: Level,
    /// The level for preemption alone.
    pub preemption: Option<Level>,
    /// Relative to the state folder. Standard error where left out.
    pub path: Option<PathBuf>,
    pub max_size: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sink {
    /// The sink's own name where left out.
    pub plugin: String,
    pub enabled: bool,
    /// Zero means no snapshots.
    pub snapshot_interval: Option<Millis>,
    pub stall_timeout: Option<Millis>,
    /// An object with the entry's other keys.
    pub settings: serde_json::Value,
}

/// Where queues first name each resource that is neither built in nor under `resources`.
#[derive(Clone, Debug, Default)]
struct Undeclared(Vec<(Name, Error)>);

/// Positions in a file are no part of what it means.
impl PartialEq for Undeclared {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            policy: Arc::default(),
            resources: Amounts::new(),
            gpus: Vec::new(),
            labels: Labels::new(),
            simulated: None,
            kubernetes: None,
            listen: Some(DEFAULT_LISTEN),
            stop_grace: 10_000,
            retention: Retention { max_age: 30 * 86_400_000, max_size: 10 << 30 },
            log: Log { level: Level::INFO, preemption: None, path: None, max_size: 100 << 20 },
            watch: true,
            plugin_dir: None,
            sinks: BTreeMap::new(),
            admins: Acl::default(),
            warnings: vec![],
            undeclared: Undeclared::default(),
        }
    }
}

impl Config {
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let source = Source::read(path.as_ref(), MAX_FILE_BYTES)?;
        Self::parse(&source.text(), &source.name)
    }

    /// `file_name` is named in errors, and `plugin_dir` is relative to its folder.
    pub fn parse(text: &str, file_name: &str) -> Result<Self, Error> {
        let document = Document::parse(text, file_name, MAX_FILE_BYTES)?;
        let (mut config, undeclared) = document.read(|root| read::config(root, file_name))?;
        let located =
            undeclared.into_iter().map(|(name, problem)| (name, document.locate(problem)));
        config.undeclared = Undeclared(located.collect());
        Ok(config)
    }

    /// Refuses a queue that no rule under `mappings` could name.
    pub fn check_mapping_target(&self, queue: &str) -> Result<(), String> {
        Directory::new(&self.policy.queues).check_target(queue)
    }

    /// Refuses a resource that a queue names, unless it is built in, under `resources` or among
    /// those that the cluster has `offered`.
    pub fn check_resources(&self, offered: &[&str]) -> Result<(), Error> {
        let unknown = self.undeclared.0.iter().find(|(name, _)| !offered.contains(&name.as_str()));
        let Some((name, error)) = unknown else { return Ok(()) };
        let declared = self.resources.iter().map(|(name, _)| name.as_str());
        let mut known: Vec<&str> = declared.chain(offered.iter().copied()).collect();
        known.extend(BUILT_IN_RESOURCES);
        known.sort_unstable();
        known.dedup();
        Err(Error { cause: error.cause.clone() + &suggestion(name, &known), ..error.clone() })
    }
}

/// The key of the queue at `path`: `queues.a.queues.b` for `root.a.b`, and nothing for `root`.
fn key_of_queue(path: &str) -> String {
    let parts: Vec<_> = path.split('.').skip(1).map(|name| format!("queues.{name}")).collect();
    parts.join(".")
}
