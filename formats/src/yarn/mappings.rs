//! YARN's `queue-mappings`.

use super::properties::Properties;
use crate::Error;
use crate::config::{Directory, write};
use crate::units::quoted;
use allot_scheduler::Policy;
use serde_yaml::{Mapping, Value};

pub(super) fn settings(properties: &Properties, policy: &Policy) -> Result<Mapping, Error> {
    let overrides = properties.flag("queue-mappings-override.enable")? == Some(true);
    let Some(list) = properties.take("queue-mappings") else { return Ok(Mapping::new()) };
    let directory = Directory::new(&policy.queues);
    let (mut rules, mut dropped) = (vec![], vec![]);
    for rule in list.value().split(',').map(str::trim).filter(|rule| !rule.is_empty()) {
        let parts: Vec<&str> = rule.split(':').map(str::trim).collect();
        let (condition, who, target) = match parts[..] {
            ["u", user, target] if !user.is_empty() => ("user", user, target),
            ["g", group, target] if !group.is_empty() => ("group", group, target),
            _ => {
                return Err(
                    list.refuse(format!("{} is not u:USER:QUEUE or g:GROUP:QUEUE", quoted(rule)))
                );
            }
        };
        let queue = target.replace("%user", "{user}").replace("%primary_group", "{group}");
        // In a rule for a group, `{group}` would be that group rather than the primary one.
        if queue.contains('%') || condition == "group" && queue.contains("{group}") {
            dropped.push(quoted(rule));
            continue;
        }
        directory.check_target(&queue).map_err(|cause| list.refuse(cause))?;
        let who = if who == "%user" { "*" } else { who };
        let mut written = write::keyed([(condition, who), ("queue", &queue)].into_iter());
        if overrides {
            written.insert("overrides".into(), true.into());
        }
        rules.push(Value::from(written));
    }
    if !dropped.is_empty() {
        list.leave_out(format!("in part: allot has no placeholder for {}", dropped.join(", ")));
    }
    Ok(write::keyed((!rules.is_empty()).then_some(("mappings", rules)).into_iter()))
}
