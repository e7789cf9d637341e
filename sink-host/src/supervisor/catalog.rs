//! The drop-in plugins in `plugin_dir`.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rustix::io::Errno;

use crate::launcher::{Launcher, Plugin};
use crate::library::{self, Fingerprint};
use crate::settings::{Settings, is_valid_name};

#[derive(Clone, Default)]
pub struct Catalog {
    pub folder: Option<PathBuf>,
    files: BTreeMap<String, PluginFile>,
    /// The daemon lacked the descriptors or the memory to look at something.
    pub needs_another_look: bool,
}

#[derive(Clone, Default)]
struct PluginFile {
    fingerprint: Option<Fingerprint>,
    /// The last version that was accepted.
    plugin: Option<Plugin>,
    /// A newer one that loads, and has not accepted its sinks' settings.
    candidate: Option<Plugin>,
    refusal: Option<String>,
}

impl PluginFile {
    /// Takes the file in place of the running version once it loads and accepts the settings.
    fn follow(
        &mut self,
        path: &Path,
        name: &str,
        settings: &Settings,
        launcher: &Launcher,
    ) -> Result<()> {
        let fingerprint = fs::metadata(path).ok().map(|metadata| Fingerprint::from(&metadata));
        if fingerprint.is_none() || fingerprint != self.fingerprint {
            (self.fingerprint, self.candidate) = (fingerprint, None);
            self.candidate = Some(load(path, name, launcher)?);
        }
        let Some(candidate) = &self.candidate else { return Ok(()) };
        launcher.check_sinks_of(name, candidate, settings)?;
        tracing::info!("loaded the plugin {}", path.display());
        (self.plugin, self.refusal) = (self.candidate.take(), None);
        Ok(())
    }

    fn refuse(&mut self, path: &Path, error: &anyhow::Error) {
        let refusal = format!("refused {}: {error:#}", path.display());
        tracing::warn!("{refusal}");
        self.refusal = Some(refusal);
    }
}

impl Catalog {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    pub fn plugin(&self, name: &str) -> Option<Plugin> {
        self.files.get(name)?.plugin.clone()
    }

    /// The version that is in the folder, if it loads.
    pub fn newest(&self, name: &str) -> Option<Plugin> {
        self.files.get(name)?.candidate.clone().or_else(|| self.plugin(name))
    }

    pub fn refusal(&self, name: &str) -> Option<String> {
        self.files.get(name)?.refusal.clone()
    }

    /// Looks at the folder again, and probes the files that have changed.
    pub fn rescanned(self, settings: &Settings, launcher: &Launcher) -> Self {
        let folder = settings.plugin_dir.clone();
        let paths = match folder.as_deref().map_or(Ok(Vec::new()), list) {
            Ok(paths) => paths,
            Err(error) => {
                tracing::warn!("cannot read plugin_dir, so the plugins stay as they are: {error}");
                return Self { needs_another_look: is_shortage(&error.into()), ..self };
            }
        };
        let (mut files, mut needs_another_look) = (BTreeMap::new(), false);
        for path in &paths {
            let Some(name) = library::plugin_name(path) else { continue };
            // A misnamed file must not hide the well-named one.
            if !is_well_named(path, name) && paths.contains(&well_named(path, name)) {
                continue;
            }
            let mut file = self.files.get(name).cloned().unwrap_or_default();
            if let Err(error) = file.follow(path, name, settings, launcher) {
                file.refuse(path, &error);
                if is_shortage(&error) {
                    (file.fingerprint, needs_another_look) = (None, true);
                }
            }
            files.insert(name.to_owned(), file);
        }
        Self { folder, files, needs_another_look }
    }
}

fn is_shortage(error: &anyhow::Error) -> bool {
    let errno =
        error.downcast_ref().and_then(Errno::from_io_error).or(error.downcast_ref().copied());
    matches!(errno, Some(Errno::MFILE | Errno::NFILE | Errno::NOMEM | Errno::AGAIN))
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
