//! Walks YARN's tree of queues.

use super::capacity::{self, Family};
use super::properties::Properties;
use super::{access, limits};
use crate::Error;
use crate::config::{MAX_QUEUES, write};
use allot_scheduler::{Amounts, Capacity, Max, Ppm};
use serde_yaml::{Mapping, Value};
use std::collections::HashSet;

const MAX_LEVELS: usize = 24;
const PARENT_ORDERS: [&str; 2] = ["utilization", "priority-utilization"];
const LEAF_ORDERS: [&str; 4] = ["fifo", "fair", "fifo-with-partitions", "fifo-for-pending-apps"];

/// What a queue takes from those above it.
#[derive(Clone, Default)]
struct Above {
    open: bool,
    stopped: bool,
    by_priority: bool,
    /// The nearest max that is given in amounts.
    max: Amounts,
    limits: limits::Inherited,
}

struct Walk<'a> {
    properties: &'a Properties<'a>,
    legacy_mode: bool,
    defaults: limits::Defaults,
}

/// The top level of the configuration.
pub(super) fn root(properties: &Properties) -> Result<Mapping, Error> {
    let walk = Walk {
        properties,
        legacy_mode: properties.flag("legacy-queue-mode.enabled")?.unwrap_or(true),
        defaults: limits::Defaults::read(properties)?,
    };
    if walk.children("root").is_empty() {
        return Err(properties.refuse("root.queues", "YARN requires at least one queue under root"));
    }
    let whole = Capacity::Percent(Ppm::ONE);
    for own in
        ["root.capacity", "root.maximum-capacity"].iter().filter_map(|key| properties.take(key))
    {
        if capacity::percent(own.value()) != Ok(Ppm::ONE) {
            own.leave_out("root always has the whole cluster, in YARN too");
        }
    }
    let mut top = walk.defaults.settings();
    walk.queue("root", &whole, Above::default(), &mut top)?;
    Ok(top)
}

impl Walk<'_> {
    fn children(&self, path: &str) -> Vec<&str> {
        let list = self.properties.take(&format!("{path}.queues")).map_or("", |list| list.value());
        let mut seen = HashSet::new();
        list.split([',', '\n'])
            .map(str::trim)
            .filter(|name| !name.is_empty() && seen.insert(*name))
            .collect()
    }

    fn queue(
        &self,
        path: &str,
        capacity: &Capacity,
        mut above: Above,
        out: &mut Mapping,
    ) -> Result<(), Error> {
        let children = self.children(path);
        let template = self.template_path(path)?;
        let is_leaf = children.is_empty() && template.is_none();
        self.state(path, &mut above, out)?;
        if is_leaf {
            self.leaf(path, capacity, out)?;
        } else {
            above.by_priority = self.parent_order(path)?.unwrap_or(above.by_priority);
        }
        self.common(path, &mut above, out)?;
        if let Some((template, default)) = template {
            let capacity = self.capacity(&template)?.unwrap_or(default);
            let mut above = above.clone();
            let mut leaf = self.share(&template, &capacity, &mut above)?;
            self.leaf(&template, &capacity, &mut leaf)?;
            if matches!(capacity, Capacity::Weight(_))
                && self.properties.take(&format!("{template}.user-limit-factor")).is_none()
            {
                leaf.insert("user_limit_factor".into(), "none".into());
            }
            self.common(&template, &mut above, &mut leaf)?;
            out.insert("template".into(), leaf.into());
        }
        if !children.is_empty() {
            out.insert("queues".into(), self.family(path, capacity, children, &above)?.into());
        }
        Ok(())
    }

    fn family(
        &self,
        path: &str,
        capacity: &Capacity,
        names: Vec<&str>,
        above: &Above,
    ) -> Result<Mapping, Error> {
        if path.split('.').count() > MAX_LEVELS || names.len() > MAX_QUEUES {
            let cause = format!("there may be {MAX_QUEUES} queues, nested {MAX_LEVELS} deep");
            return Err(self.properties.refuse(&format!("{path}.queues"), cause));
        }
        let child =
            |name| Ok((name, self.capacity(&format!("{path}.{name}"))?.unwrap_or(capacity::NONE)));
        let children = names.into_iter().map(child).collect::<Result<_, Error>>()?;
        let mut family = Family { properties: self.properties, path, capacity, children };
        if self.legacy_mode {
            family.check()?;
        }
        family.fit();
        let written = family.children.iter().map(|(name, capacity)| {
            if name.contains('.') {
                return Err(self
                    .properties
                    .refuse(&format!("{path}.queues"), "a queue's name may not have a dot"));
            }
            let path = format!("{path}.{name}");
            let mut above = above.clone();
            let mut out = self.share(&path, capacity, &mut above)?;
            self.queue(&path, capacity, above, &mut out)?;
            Ok((Value::from(*name), Value::from(out)))
        });
        written.collect()
    }

    fn capacity(&self, path: &str) -> Result<Option<Capacity>, Error> {
        self.properties.take(&format!("{path}.capacity")).map(capacity::capacity).transpose()
    }

    /// A queue's standing among its siblings.
    fn share(&self, path: &str, capacity: &Capacity, above: &mut Above) -> Result<Mapping, Error> {
        let mut out = write::keyed([("capacity", write::capacity(capacity))].into_iter());
        if let Some(max) = self.max(path, capacity, above)? {
            out.insert("max".into(), write::max(&max));
            if let Max::Amounts(amounts) = max {
                above.max = amounts;
            }
        }
        if let Some(given) = self.properties.take(&format!("{path}.priority")) {
            match given.integer()? {
                0 => {}
                priority if above.by_priority => {
                    out.insert("priority".into(), priority.into());
                }
                _ => given.leave_out(
                    "has no effect in YARN unless the parent orders by priority-utilization",
                ),
            }
        }
        Ok(out)
    }

    fn max(&self, path: &str, capacity: &Capacity, above: &Above) -> Result<Option<Max>, Error> {
        let Some(given) = self.properties.take(&format!("{path}.maximum-capacity")) else {
            return Ok(None);
        };
        let max = capacity::max(given)?;
        match (capacity, &max) {
            _ if !self.legacy_mode => {}
            (Capacity::Amounts(amounts), Some(Max::Amounts(limit))) => {
                if let Some(resource) = capacity::excess(&[amounts], limit) {
                    return Err(
                        given.refuse(format!("is less {resource} than the queue's capacity"))
                    );
                }
                if let Some(resource) = capacity::excess(&[limit], &above.max) {
                    return Err(given.refuse(format!("is more {resource} than its parent's max")));
                }
            }
            (Capacity::Amounts(_), Some(Max::Percent(_))) | (_, Some(Max::Amounts(_))) => {
                given.leave_out(
                    "has no effect in YARN unless capacity and max are both amounts, or neither is",
                );
                return Ok(None);
            }
            _ => {}
        }
        Ok(max)
    }

    /// Where the settings of leaves made on demand are, and their capacity if none is given.
    fn template_path(&self, path: &str) -> Result<Option<(String, Capacity)>, Error> {
        let enabled = |key| self.properties.flag(&format!("{path}.{key}.enabled"));
        if enabled("auto-create-child-queue")? == Some(true) {
            return Ok(Some((format!("{path}.leaf-queue-template"), capacity::NONE)));
        }
        if enabled("auto-queue-creation-v2")? != Some(true) {
            return Ok(None);
        }
        let for_leaves = format!("{path}.auto-queue-creation-v2.leaf-template");
        let template = match self.properties.between(&for_leaves, "").is_empty() {
            true => format!("{path}.auto-queue-creation-v2.template"),
            false => for_leaves,
        };
        Ok(Some((template, Capacity::Weight(Ppm::ONE))))
    }

    fn state(&self, path: &str, above: &mut Above, out: &mut Mapping) -> Result<(), Error> {
        let Some(state) = self.properties.take(&format!("{path}.state")) else { return Ok(()) };
        match (state.value().to_uppercase().as_str(), above.stopped) {
            ("RUNNING", true) => {
                return Err(state.refuse("YARN lets no queue run under a stopped one"));
            }
            ("RUNNING", false) | ("STOPPED", true) => {}
            ("STOPPED", false) => {
                above.stopped = true;
                out.insert("state".into(), "stopped".into());
            }
            _ => return Err(state.expected("RUNNING or STOPPED")),
        }
        Ok(())
    }

    fn order(&self, path: &str, known: &[&str], whose: &str) -> Result<Option<&str>, Error> {
        let Some(order) = self.properties.take(&format!("{path}.ordering-policy")) else {
            return Ok(None);
        };
        if order.value().contains('.') {
            order.leave_out("allot does not load Java classes");
        } else if !known.contains(&order.value()) {
            return Err(order.expected(&format!(
                "an order that YARN accepts on {whose}: {}",
                known.join(", ")
            )));
        }
        Ok(Some(order.value()))
    }

    /// Whether the children go by priority, if this queue says.
    fn parent_order(&self, path: &str) -> Result<Option<bool>, Error> {
        Ok(self
            .order(path, &PARENT_ORDERS, "a parent")?
            .map(|order| order == "priority-utilization"))
    }

    fn leaf(&self, path: &str, capacity: &Capacity, out: &mut Mapping) -> Result<(), Error> {
        if self.order(path, &LEAF_ORDERS, "a leaf")? == Some("fair") {
            out.insert("ordering".into(), "fair".into());
        }
        self.defaults.write_leaf(self.properties, path, *capacity == capacity::NONE, out)
    }

    fn common(&self, path: &str, above: &mut Above, out: &mut Mapping) -> Result<(), Error> {
        self.defaults.write_running_jobs(self.properties, path, out)?;
        above.limits.write(self.properties, path, out)?;
        above.open = access::write(self.properties, path, above.open, out);
        Ok(())
    }
}
