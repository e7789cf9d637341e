//! The part of the configuration that concerns sinks.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Settings {
    pub plugin_dir: Option<PathBuf>,
    pub sinks: BTreeMap<String, SinkSettings>,
}

/// One entry under `sinks`.
#[derive(Debug, Clone, PartialEq)]
pub struct SinkSettings {
    /// The sink's own name where left out.
    pub plugin: Option<String>,
    pub enabled: bool,
    /// The plugin's default where left out. Zero means no snapshots.
    pub snapshot_interval: Option<Duration>,
    /// How long the sink may hold work without progress before it is restarted.
    pub stall_timeout: Duration,
    /// The entry's other keys, for the plugin: an object, or null for none.
    pub settings: serde_json::Value,
}

impl Default for SinkSettings {
    fn default() -> Self {
        Self {
            plugin: None,
            enabled: true,
            snapshot_interval: None,
            stall_timeout: Duration::from_secs(10),
            settings: serde_json::Value::Null,
        }
    }
}

impl SinkSettings {
    pub(crate) fn plugin_name<'a>(&'a self, sink: &'a str) -> &'a str {
        self.plugin.as_deref().unwrap_or(sink)
    }
}

/// Names of sinks and plugins become names of files.
pub(crate) fn is_valid_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    (1..=64).contains(&name.len()) && name.bytes().all(is_allowed)
}
