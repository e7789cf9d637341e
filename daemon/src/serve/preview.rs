//! Tries a configuration on a copy of the scheduler.

use super::Daemon;
use super::reload::{ReloadOutcome, check, compare, vet};
use crate::view::effects::EffectsView;
use crate::view::{Amounts, Words};
use crate::{cluster, engine, sinks};
use allot_formats::config::Config;
use allot_runner::machine::Machine;
use allot_scheduler::{NodeSpec, Scheduler};
use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// The client reads it, so that the daemon opens no path that a user names.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Draft {
    /// For error messages.
    pub name: String,
    pub text: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Preview {
    #[serde(flatten)]
    pub outcome: ReloadOutcome,
    pub effects: EffectsView,
}

impl Draft {
    /// As if it stood in the place of `file`.
    fn check(&self, file: Option<&Path>, machine: &Machine) -> Result<Config> {
        let mut config = Config::parse_in_place_of(&self.text, &self.name, file)?;
        let mut sinks = sinks::settings(&config);
        // Checking a drop-in's settings would run its code, from a folder of the draft's choosing.
        if sinks.plugin_dir.take().is_some() && !config.sinks.is_empty() {
            config
                .warnings
                .push("sinks: a draft's settings for drop-in plugins are not checked".into());
        }
        vet(&config, &self.name, &sinks, machine)?;
        Ok(config)
    }
}

/// What others use of this machine, and what it has lost, does not change with the configuration.
fn as_they_stand(mut nodes: Vec<NodeSpec>, scheduler: &Scheduler) -> Vec<NodeSpec> {
    if let ([node], [known]) = (&mut nodes[..], &scheduler.nodes()[..]) {
        let named = |resources| Amounts::of(resources, Words::live(scheduler)).0.into();
        (node.foreign, node.unavailable) = (named(&known.foreign), named(&known.unavailable));
    }
    nodes
}

impl Daemon {
    /// What a reload would do, of the draft or else of the daemon's own file.
    pub async fn preview_reload(&self, draft: Option<Draft>) -> Result<Preview> {
        let copy = self.engine.ask(|engine| (engine.scheduler.fork(), engine.config.clone()));
        let ((before, old), machine) = (copy.await?, self.machine.clone());
        let file = self.reloads.file().map(PathBuf::from);
        let work = move || {
            let (new, name) = match draft {
                Some(draft) => (draft.check(file.as_deref().ok(), &machine)?, draft.name),
                None => {
                    let file = file?;
                    (check(&file, &machine)?, file.display().to_string())
                }
            };
            let outcome = compare(&old, &new, &name)?;
            let mut after = before.fork();
            let nodes = cluster::nodes(&machine, &new);
            if nodes != cluster::nodes(&machine, &old) {
                engine::set_nodes(&mut after, before.now(), &new, as_they_stand(nodes, &before))
                    .context("resources")?;
            }
            if new.policy != old.policy {
                after.configure(before.now(), new.policy);
            }
            Ok(Preview { outcome, effects: EffectsView::new(before, after) })
        };
        tokio::task::spawn_blocking(work).await?
    }
}
