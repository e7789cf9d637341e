//! Checks JSON against `shapes.txt`.

use serde_json::Value;

/// Each type of a shape with its keys, those of the shapes that it is like included.
fn lines_of(shape: &str) -> Vec<(&'static str, &'static str)> {
    let below = include_str!("shapes.txt").lines().skip_while(|line| *line != shape).skip(1);
    let lines = below.map_while(|line| line.strip_prefix("  ")?.split_once(':'));
    let expand = |(kind, keys): (_, &'static str)| match kind {
        "like" => lines_of(keys.trim()),
        _ => vec![(kind, keys)],
    };
    lines.flat_map(expand).collect()
}

#[track_caller]
pub fn assert_shape(value: &Value, shape: &str) {
    check(value, shape, shape);
}

#[track_caller]
fn check(value: &Value, shape: &str, path: &str) {
    let fits = match shape {
        "string" => value.is_string(),
        "integer" => value.is_i64() || value.is_u64(),
        "number" => value.is_number(),
        "boolean" => value.is_boolean(),
        _ if shape.starts_with('[') => value.is_array(),
        _ => value.is_object(),
    };
    assert!(fits, "{path} is no {shape}: {value}");
    for item in value.as_array().into_iter().flatten() {
        check(item, shape.trim_matches(['[', ']']), path);
    }
    let Some(mut fields) = value.as_object().filter(|_| shape != "object").cloned() else { return };
    let lines = lines_of(shape);
    assert!(!lines.is_empty(), "{shape} is not described");
    for &(kind, keys) in &lines {
        for key in keys.split_whitespace() {
            match fields.remove(key.trim_end_matches('?')) {
                Some(field) => check(&field, kind, &format!("{path}.{key}")),
                None => assert!(key.ends_with('?'), "{path} lacks {key}"),
            }
        }
    }
    assert!(fields.is_empty() || lines.contains(&("more", "")), "{path} has too much: {fields:?}");
}
