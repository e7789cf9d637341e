//! Amounts in JSON: memory in bytes, and the rest in whole or fractional units.

use super::Words;
use allot_scheduler::{Name, Resource, Resources, UNIT};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Number;
use std::collections::BTreeMap;

pub fn scale(resource: &str) -> u64 {
    if allot_formats::units::is_size(resource) { 1 } else { UNIT }
}

pub fn number(resource: &str, amount: u64) -> Number {
    thousandths_or_whole(amount, scale(resource))
}

pub fn seconds(millis: u64) -> Number {
    thousandths_or_whole(millis, 1000)
}

fn thousandths_or_whole(amount: u64, scale: u64) -> Number {
    let fractional = (!amount.is_multiple_of(scale))
        .then(|| Number::from_f64(amount as f64 / scale as f64))
        .flatten();
    fractional.unwrap_or_else(|| (amount / scale).into())
}

/// By resource: memory in bytes, and the rest in units.
#[derive(Clone, Debug, Default, PartialEq, JsonSchema)]
pub struct Amounts(#[schemars(with = "BTreeMap<String, f64>")] pub Vec<(Name, u64)>);

impl Amounts {
    /// The resources that are present.
    pub fn of(resources: &Resources, words: Words) -> Self {
        Self::among(resources, resources, words)
    }

    /// Each resource that is present in `offered`, zeros included.
    pub fn among(resources: &Resources, offered: &Resources, words: Words) -> Self {
        let shown = Resource::all().filter(|&at| offered[at] > 0 || resources[at] > 0);
        Self(shown.map(|at| (words.resource(at).into(), resources[at])).collect())
    }

    pub fn get(&self, resource: &str) -> u64 {
        self.0.iter().find(|(name, _)| name == resource).map_or(0, |&(_, amount)| amount)
    }
}

impl Serialize for Amounts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, amount)| (name, number(name, *amount))))
    }
}

impl<'de> Deserialize<'de> for Amounts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let exact = |(name, amount): (Name, f64)| {
            let amount = (amount * scale(&name) as f64).round() as u64;
            (name, amount)
        };
        let mut amounts: Vec<_> =
            BTreeMap::deserialize(deserializer)?.into_iter().map(exact).collect();
        amounts.sort_by_key(|(name, _)| (name != "cpu", name != "memory"));
        Ok(Self(amounts))
    }
}

/// The same JSON as [`Amounts::of`], without copying the names.
pub struct Borrowed<'a>(pub &'a Resources, pub Words<'a>);

impl Serialize for Borrowed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(
            self.0
                .present()
                .map(|(at, amount)| (self.1.resource(at), number(self.1.resource(at), amount))),
        )
    }
}
