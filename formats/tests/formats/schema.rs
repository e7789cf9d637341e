//! Keeps `etc/allot.schema.json` in step with the parser, whose errors list what it would take.

use allot_formats::config::Config;
use serde_json::{Value, json};
use std::collections::BTreeSet;

const UNKNOWN: &str = "zzzzzz";

/// Puts a value where a part of the schema applies, and gives the whole file.
type Place<'a> = &'a dyn Fn(Value) -> Value;

struct Walk<'a> {
    schema: &'a Value,
    /// The references that led here, since a queue holds queues.
    followed: Vec<&'a str>,
    maps_compared: usize,
}

fn refusal(file: &Value) -> Option<String> {
    Config::parse(&file.to_string(), "f").err().map(|error| error.to_string())
}

fn assert_same<'a>(file: &Value, in_schema: impl Iterator<Item = &'a str>) {
    let refusal = refusal(file).unwrap_or_default();
    let (_, listed) =
        refusal.split_once("expected one of: ").unwrap_or_else(|| panic!("{file}: {refusal}"));
    let (parsed, described) = (BTreeSet::from_iter(listed.split(", ")), in_schema.collect());
    let apart: Vec<_> = parsed.symmetric_difference(&described).collect();
    assert!(
        apart.is_empty(),
        "the parser and etc/allot.schema.json differ in {apart:?}, at {file}"
    );
}

/// A map with `key`, and with what it cannot do without.
fn map_with(part: &Value, key: &str, value: Value) -> Value {
    let needed = json!({
        "queue": "default", "resources": {"cpu": 1}, "nodes": [{"resources": {"cpu": 1}}],
        "cluster": "kubernetes",
    });
    let lists = [&part["required"], &part["dependencies"][key]];
    let required =
        lists.into_iter().filter_map(Value::as_array).flatten().filter_map(Value::as_str);
    required.map(|key| (key, needed[key].clone())).chain([(key, value)]).collect()
}

impl<'a> Walk<'a> {
    fn visit(&mut self, part: &'a Value, place: Place) {
        if let Some(target) = part["$ref"].as_str().filter(|it| !self.followed.contains(it)) {
            self.followed.push(target);
            self.visit(self.schema.pointer(&target[1..]).expect(target), place);
            self.followed.pop();
        }
        let choices = part["enum"].as_array();
        let examples = part["examples"].as_array().into_iter().chain(choices).flatten();
        for value in examples.chain(part.get("default")).chain(part.get("const")) {
            assert_eq!(refusal(&place(value.clone())), None, "the schema suggests {value}");
        }
        if let Some(choices) = choices {
            assert_same(&place(UNKNOWN.into()), choices.iter().filter_map(Value::as_str));
        }
        part["anyOf"].as_array().into_iter().flatten().for_each(|form| self.visit(form, place));
        if let Some(item) = part.get("items") {
            self.visit(item, &|value| place(json!([value])));
        }
        let keys = || part["properties"].as_object().into_iter().flatten();
        for (key, inner) in keys() {
            assert!(inner.get("description").or(inner.get("$ref")).is_some(), "describe {key}");
            self.visit(inner, &|value| place(map_with(part, key, value)));
        }
        match &part["additionalProperties"] {
            Value::Bool(false) => {
                let file = place(map_with(part, UNKNOWN, 1.into()));
                assert_same(&file, keys().map(|(key, _)| key.as_str()));
                self.maps_compared += 1;
            }
            Value::Null => {}
            any_key => self.visit(any_key, &|value| place(json!({"cpu": value}))),
        }
    }
}

#[test]
fn the_schema_has_the_parsers_keys_and_choices_and_suggests_what_it_takes() {
    let schema = serde_json::from_str(include_str!("../../../etc/allot.schema.json")).unwrap();
    let mut walk = Walk { schema: &schema, followed: Vec::new(), maps_compared: 0 };
    walk.visit(&schema, &|file| file);
    assert!(walk.maps_compared > 10);
}
