//! Lays the imported configuration out for people.

use super::LeftOut;
use super::properties::PREFIX;
use crate::units::printable;
use crate::yaml::one_line;
use serde_yaml::{Mapping, Value};
use std::collections::BTreeMap;

const WIDTH: usize = 100;

pub(super) fn settings(settings: &Mapping) -> String {
    block(settings, "", false)
}

/// `lists_queues` tells a map of queues from a map of settings, since a queue may have any name.
fn block(entries: &Mapping, indent: &str, lists_queues: bool) -> String {
    let entry = |(key, value): (&Value, &Value)| {
        let start = format!("{indent}{}:", one_line(key));
        let flat = one_line(value);
        let is_list_of_queues = !lists_queues && key == "queues";
        let is_long = start.len() + flat.len() >= WIDTH;
        match value {
            Value::Mapping(inner)
                if !inner.is_empty()
                    && (is_long || is_list_of_queues || inner.contains_key("queues")) =>
            {
                format!("{start}\n{}", block(inner, &format!("{indent}  "), is_list_of_queues))
            }
            Value::Sequence(items) if is_long || items.iter().any(Value::is_mapping) => {
                let lines = items.iter().map(|item| format!("{indent}  - {}\n", one_line(item)));
                format!("{start}\n{}", lines.collect::<String>())
            }
            _ => format!("{start} {flat}\n"),
        }
    };
    entries.iter().map(entry).collect()
}

pub(super) fn comments(notes: &[String], left_out: &[LeftOut]) -> String {
    let mut keys_by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for LeftOut { key, why } in left_out {
        keys_by_reason.entry(why).or_default().push(key.strip_prefix(PREFIX).unwrap_or(key));
    }
    let comment = |indent: &str, text: &str| format!("# {indent}{}\n", printable(text));
    let mut text = String::new();
    if !notes.is_empty() {
        text += "\n";
        text.extend(notes.iter().map(|note| comment("", note)));
    }
    if !left_out.is_empty() {
        text += "\n# Left out:\n";
    }
    for (why, keys) in keys_by_reason {
        text += &comment("  ", why);
        text.extend(keys.into_iter().map(|key| comment("    ", key)));
    }
    text
}
