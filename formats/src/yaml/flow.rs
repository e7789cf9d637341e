//! Writes a value on one line, which serde_yaml cannot do.

use serde_yaml::Value;

pub(crate) fn one_line(value: &Value) -> String {
    match value {
        Value::Sequence(items) => {
            format!("[{}]", items.iter().map(one_line).collect::<Vec<_>>().join(", "))
        }
        Value::Mapping(entries) => {
            let entry = |(key, value)| format!("{}: {}", one_line(key), one_line(value));
            format!("{{{}}}", entries.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
        Value::String(text) if needs_no_quotes(text) => text.clone(),
        // JSON's scalars are YAML's too.
        scalar => serde_json::to_string(scalar).unwrap_or_default(),
    }
}

fn needs_no_quotes(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphanumeric() || c == '/')
        && text.chars().all(|c| c.is_alphanumeric() || "_-./%".contains(c))
        && !text.eq_ignore_ascii_case("null")
}
