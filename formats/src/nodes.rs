//! Nodes that are described and not detected: those of a workload, and of a simulated cluster.

use crate::units::{Size, quoted};
use crate::yaml::{Node, Result};
use allot_scheduler::{Amounts, Labels, Name, NodeSpec};
use std::collections::HashSet;

const MAX_NODES: u64 = 1_000_000;
/// Each node has a copy of its name and labels, so a small file could otherwise fill the memory.
const MAX_BYTES: u64 = 512 << 20;

/// Like nodes. Several are called `name-1`, `name-2` and so on.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeGroup {
    pub name: Name,
    pub count: u32,
    /// Of each.
    pub resources: Amounts,
    pub labels: Labels,
}

impl NodeGroup {
    fn names(&self) -> impl Iterator<Item = Name> {
        let Self { name, count, .. } = self;
        (1..=*count)
            .map(move |at| if *count > 1 { format!("{name}-{at}").into() } else { name.clone() })
    }

    fn bytes(&self) -> u64 {
        let label = |(key, value): (&Name, &Name)| 2 * size_of::<Name>() + key.len() + value.len();
        let each = self.name.len() + self.labels.iter().map(label).sum::<usize>();
        u64::from(self.count) * each as u64
    }

    pub fn specs(&self) -> impl Iterator<Item = NodeSpec> {
        self.names().map(|name| NodeSpec {
            name,
            resources: self.resources.clone(),
            labels: self.labels.clone(),
            ..NodeSpec::default()
        })
    }
}

pub(crate) fn groups(list: &Node) -> Result<Vec<NodeGroup>> {
    let (mut names, mut bytes) = (HashSet::new(), 0);
    list.list(|entry| {
        entry.expect_keys(&[&["name", "count", "resources", "labels"]])?;
        let group = NodeGroup {
            name: entry.optional("name", Node::name)?.unwrap_or("node".into()),
            count: entry.optional("count", |count| count.count(MAX_NODES))?.unwrap_or(1),
            resources: entry.required("resources")?.amounts()?,
            labels: entry.optional("labels", Node::labels)?.unwrap_or_default(),
        };
        if names.len() as u64 + u64::from(group.count) > MAX_NODES {
            return Err(entry.problem(format!("there are more than {MAX_NODES} nodes")));
        }
        bytes += group.bytes();
        if bytes > MAX_BYTES {
            let cause = format!("the nodes' names and labels take more than {}", Size(MAX_BYTES));
            return Err(entry.problem(cause));
        }
        if let Some(name) = group.names().find(|name| !names.insert(name.clone())) {
            return Err(entry.problem(format!("another node is called {}", quoted(&name))));
        }
        Ok(group)
    })
}
