//! The key `simulated`, which puts made-up nodes in the place of this machine.

use super::write::{amounts, keyed, labels};
use crate::nodes::{self, NodeGroup};
use crate::units::exact_duration;
use crate::yaml::{Node, Result};
use allot_scheduler::{Amounts, Millis, NodeSpec};
use serde_yaml::Value;
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq)]
pub struct Simulated {
    pub nodes: Vec<NodeGroup>,
    /// Of a task whose command does not say how long it takes.
    pub duration: Millis,
}

impl Simulated {
    pub(super) fn read(root: &Node) -> Result<Option<Self>> {
        let Some(node) = root.get("simulated") else { return Ok(None) };
        if let Some(own) = root.get("resources").or(root.get("labels")) {
            return Err(own.problem("describes this machine, which `simulated` replaces"));
        }
        node.expect_keys(&[&["nodes", "duration"]])?;
        Ok(Some(Self {
            nodes: nodes::groups(node.required("nodes")?)?,
            duration: node.optional("duration", Node::duration)?.unwrap_or(10_000),
        }))
    }

    pub(super) fn write(&self) -> Value {
        let group = |group: &NodeGroup| {
            let entries: [(_, Value); _] = [
                ("name", group.name.as_str().into()),
                ("count", group.count.into()),
                ("resources", amounts(&group.resources).into()),
                ("labels", labels(&group.labels).into()),
            ];
            keyed(entries.into_iter())
        };
        let entries: [(_, Value); _] = [
            ("nodes", self.nodes.iter().map(group).collect()),
            ("duration", exact_duration(self.duration).into()),
        ];
        keyed(entries.into_iter()).into()
    }

    pub fn specs(&self) -> Vec<NodeSpec> {
        self.nodes.iter().flat_map(NodeGroup::specs).collect()
    }

    /// What the nodes offer together.
    pub(super) fn total(&self) -> Amounts {
        let mut total = BTreeMap::new();
        for group in &self.nodes {
            for (name, amount) in &group.resources {
                let sum: &mut u64 = total.entry(name.clone()).or_default();
                *sum = sum.saturating_add(amount.saturating_mul(group.count.into()));
            }
        }
        total.into_iter().collect()
    }
}
