//! A configuration that is to be tried.

use allot_formats::config::Config;
use allot_scheduler::{Mapping, NodeSpec};
use anyhow::{Result, anyhow};
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

pub struct Setup {
    /// The file's, as it was given.
    pub name: Option<String>,
    pub config: Config,
}

impl Setup {
    pub fn load(file: Option<&Path>, mappings: &[Mapping]) -> Result<Self> {
        let name = file.map(|file| file.display().to_string());
        let mut config = file.map_or(Ok(Config::default()), Config::load)?;
        for rule in mappings {
            let (flag, who) = match &rule.user {
                Some(user) => ("--map-user", user.as_str()),
                None => ("--map-group", rule.group.as_deref().unwrap_or_default()),
            };
            let place = name.as_deref().unwrap_or("without --config");
            config
                .check_mapping_target(&rule.queue)
                .map_err(|cause| anyhow!("{flag} {who}={}: {place}: {cause}", rule.queue))?;
        }
        Arc::make_mut(&mut config.policy).mappings.splice(..0, mappings.iter().cloned());
        Ok(Self { name, config })
    }

    /// Those that the file itself describes, for a workload that has none.
    pub fn nodes(&self) -> Vec<NodeSpec> {
        let Config { simulated, resources, labels, .. } = &self.config;
        let machine = NodeSpec {
            name: "node".into(),
            resources: resources.clone(),
            labels: labels.clone(),
            ..NodeSpec::default()
        };
        match simulated {
            Some(cluster) => cluster.specs(),
            None => Vec::from_iter((!resources.is_empty()).then_some(machine)),
        }
    }

    pub fn check_resources<'a>(&self, offered: impl Iterator<Item = &'a str>) -> Result<()> {
        Ok(self.config.check_resources(&Vec::from_iter(offered.collect::<BTreeSet<_>>()))?)
    }
}
