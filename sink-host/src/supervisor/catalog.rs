//! The drop-in plugins in `plugin_dir`.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::launcher::{Launcher, Plugin};
use crate::library::{self, Fingerprint};
use crate::settings::is_valid_name;

#[derive(Clone, Default)]
pub struct Catalog {
    pub folder: Option<PathBuf>,
    files: BTreeMap<String, PluginFile>,
}

#[derive(Clone)]
struct PluginFile {
    fingerprint: Option<Fingerprint>,
    /// The last version that was accepted.
    plugin: Option<Plugin>,
    refusal: Option<String>,
}

impl Catalog {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    pub fn plugin(&self, name: &str) -> Option<Plugin> {
        self.files.get(name)?.plugin.clone()
    }

    pub fn refusal(&self, name: &str) -> Option<String> {
        self.files.get(name)?.refusal.clone()
    }

    /// Looks at the folder again, and probes the files that have changed.
    pub fn rescanned(self, folder: Option<PathBuf>, launcher: &Launcher) -> Self {
        let paths = match folder.as_deref().map_or(Ok(Vec::new()), list) {
            Ok(paths) => paths,
            Err(error) => {
                tracing::warn!("cannot read plugin_dir, so the plugins stay as they are: {error}");
                return self;
            }
        };
        let mut files = BTreeMap::new();
        for path in &paths {
            let Some(name) = library::plugin_name(path) else { continue };
            // A misnamed file must not hide the well-named one.
            if !is_well_named(path, name) && paths.contains(&well_named(path, name)) {
                continue;
            }
            let fingerprint = fs::metadata(path).ok().map(|metadata| Fingerprint::from(&metadata));
            let file = match self.files.get(name) {
                Some(known) if known.fingerprint == fingerprint => known.clone(),
                _ => match load(path, name, launcher) {
                    Ok(plugin) => {
                        tracing::info!("loaded the plugin {}", path.display());
                        PluginFile { fingerprint, plugin: Some(plugin), refusal: None }
                    }
                    Err(error) => {
                        let refusal = format!("refused {}: {error:#}", path.display());
                        tracing::warn!("{refusal}");
                        PluginFile {
                            fingerprint,
                            plugin: self.plugin(name),
                            refusal: Some(refusal),
                        }
                    }
                },
            };
            files.insert(name.to_owned(), file);
        }
        Self { folder, files }
    }
}

fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries?.map(|entry| Ok(entry?.path())).collect(),
    }
}

fn load(path: &Path, name: &str, launcher: &Launcher) -> Result<Plugin> {
    ensure!(
        is_well_named(path, name),
        "a plugin's file is named {}, with letters, digits, `_` or `-` for NAME",
        library::path_of(Path::new(""), "NAME").display()
    );
    launcher.load(path)
}

fn is_well_named(path: &Path, name: &str) -> bool {
    is_valid_name(name) && path == well_named(path, name)
}

fn well_named(path: &Path, name: &str) -> PathBuf {
    library::path_of(path.parent().unwrap_or(path), name)
}
