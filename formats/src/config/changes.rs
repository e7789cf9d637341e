//! What a reload changes.

use super::{Config, MAX_FILE_BYTES, key_of_queue, write};
use crate::Error;
use crate::source::Source;
use crate::units::printable;
use crate::yaml::one_line;
use allot_scheduler::QueuePolicy;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_yaml::{Mapping, Value};
use std::collections::HashMap;
use std::fmt;
use std::path::Path;

/// One setting that differs. `None` is a setting or a queue that is not there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    /// As in the file, such as `queues.research.queues.train.max`.
    pub key: String,
    pub from: Option<String>,
    pub to: Option<String>,
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let key = printable(&self.key);
        match [&self.from, &self.to].map(|value| value.as_deref().map(printable)) {
            [Some(from), Some(to)] => write!(out, "{key}: {from} -> {to}"),
            [None, Some(to)] => write!(out, "{key}: added, {to}"),
            [_, None] => write!(out, "{key}: removed"),
        }
    }
}

impl Config {
    /// For [`Self::parse_in_place_of`], in another process.
    pub fn read_text(path: &Path) -> Result<String, Error> {
        Ok(Source::read(path, MAX_FILE_BYTES)?.text().into_owned())
    }

    /// Errors name the draft, and its `plugin_dir` is relative to the file that it would replace.
    pub fn parse_in_place_of(text: &str, draft: &str, file: Option<&Path>) -> Result<Self, Error> {
        let mut config = Self::parse(text, draft)?;
        if let Some(file) = file.filter(|_| config.plugin_dir.is_some()) {
            config.plugin_dir = Self::parse(text, &file.display().to_string())?.plugin_dir;
        }
        Ok(config)
    }

    /// The settings in force that differ, inherited ones included.
    pub fn changes(old: &Self, new: &Self) -> Vec<Change> {
        let mut changes = Changes::default();
        changes.compare_maps("", &write::settings(old), &write::settings(new));
        let old_queues = &old.policy.queues;
        let mut unmatched: HashMap<_, _> =
            old_queues.iter().map(|old| (&old.path, &**old)).collect();
        for queue in &new.policy.queues {
            changes.compare_queues(&queue.path, unmatched.remove(&queue.path), Some(queue));
        }
        for queue in old_queues.iter().filter(|queue| unmatched.contains_key(&queue.path)) {
            changes.compare_queues(&queue.path, Some(queue), None);
        }
        changes.0
    }
}

#[derive(Default)]
struct Changes(Vec<Change>);

impl Changes {
    fn compare_queues(&mut self, path: &str, old: Option<&QueuePolicy>, new: Option<&QueuePolicy>) {
        match (old, new) {
            _ if old == new => {}
            (Some(old), Some(new)) => {
                self.compare_maps(&key_of_queue(path), &write::queue(old), &write::queue(new));
            }
            _ => {
                let summary = |queue: &QueuePolicy| {
                    format!("capacity {}", one_line(&write::capacity(&queue.capacity)))
                };
                let key = key_of_queue(path);
                self.0.push(Change { key, from: old.map(summary), to: new.map(summary) });
            }
        }
    }

    fn compare_maps(&mut self, prefix: &str, old: &Mapping, new: &Mapping) {
        for name in new.keys().chain(old.keys().filter(|name| !new.contains_key(name))) {
            let (from, to) = (old.get(name), new.get(name));
            if from == to {
                continue;
            }
            let name = name.as_str().unwrap_or_default();
            let key = if prefix.is_empty() { name.into() } else { format!("{prefix}.{name}") };
            match (from, to) {
                (Some(Value::Mapping(from)), Some(Value::Mapping(to))) => {
                    self.compare_maps(&key, from, to);
                }
                _ => self.0.push(Change { key, from: from.map(one_line), to: to.map(one_line) }),
            }
        }
    }
}
