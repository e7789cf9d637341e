//! Brings the scheduler's nodes into line with the configuration's.

use super::Engine;
use crate::clock::now;
use allot_formats::config::Config;
use allot_scheduler::{Name, NodeSpec, Resources, Scheduler, Time, TooManyResources};
use std::collections::BTreeMap;

impl Engine {
    pub(super) fn set_nodes(&mut self, nodes: Vec<NodeSpec>) -> Result<(), TooManyResources> {
        set_nodes(&mut self.scheduler, now(), &self.config, nodes)
    }
}

/// Records only what differs.
pub fn set_nodes(
    scheduler: &mut Scheduler,
    now: Time,
    config: &Config,
    mut nodes: Vec<NodeSpec>,
) -> Result<(), TooManyResources> {
    let (names, known) = (scheduler.names(), scheduler.nodes());
    // A renamed machine keeps its old name while tasks or drains are booked under it.
    if let (None, [machine]) = (&config.simulated, &mut nodes[..])
        && let Some(busy) = known
            .iter()
            .find(|known| known.running_tasks > 0 || !scheduler.drains_of(known.id).is_empty())
    {
        machine.name = names.node(busy.id).into();
    }
    let mut others: BTreeMap<_, _> =
        known.iter().map(|known| (names.node(known.id), known)).collect();
    nodes.retain(|node| {
        let unchanged = others.remove(node.name.as_str()).is_some_and(|known| {
            node.resources.iter().all(|(name, _)| names.find_resource(name).is_some())
                    && known.total == names.resolve(&node.resources, Resources::ZERO)
                    // What is known of this includes drains, so only nothing can be compared.
                    && known.unavailable.is_zero() && node.unavailable.is_empty()
                    && known.foreign == names.resolve(&node.foreign, Resources::ZERO)
                    && known.labels == node.labels
        });
        !unchanged
    });
    let gone: Vec<_> = others.into_keys().map(Name::from).collect();
    if nodes.is_empty() && gone.is_empty() {
        return Ok(());
    }
    scheduler.update_nodes(now, nodes, &gone)
}
