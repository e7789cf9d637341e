//! Builds the tree's shape, within limits. serde_yaml tells a line only in an error, so a node keeps
//! its place in reading order, and its line is found by reading again and failing there.

use super::node::{Content, Node, Place, Scalar};
use allot_scheduler::Name;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use std::fmt;

pub(super) const MAX_DEPTH: usize = 64;
/// What a node counts for beside its text, in bytes.
const NODE_COST: usize = 8;

pub(super) fn build(text: &str, budget: usize) -> serde_yaml::Result<Node> {
    let digit_runs = text.as_bytes().split(|byte| !byte.is_ascii_hexdigit());
    let literal_bytes = digit_runs.map(<[u8]>::len).max().unwrap_or(0);
    let mut builder = Builder { budget, literal_bytes, ..Builder::default() };
    builder.deserialize(serde_yaml::Deserializer::from_str(text))
}

pub(super) fn line_of(text: &str, place: Place) -> Option<usize> {
    let mut builder = Builder { budget: usize::MAX, fail_at: Some(place), ..Builder::default() };
    let failure = builder.deserialize(serde_yaml::Deserializer::from_str(text)).err()?;
    Some(failure.location()?.line())
}

#[derive(Default)]
struct Builder {
    place: Place,
    depth: usize,
    budget: usize,
    /// A number's text is not seen in this pass, so each counts as the longest in the file.
    literal_bytes: usize,
    fail_at: Option<Place>,
}

impl Builder {
    fn admit<E: Error>(&mut self, text_bytes: usize) -> Result<Place, E> {
        self.place += 1;
        if self.fail_at == Some(self.place) {
            return Err(E::custom("found"));
        }
        if self.depth > MAX_DEPTH {
            return Err(E::custom(format_args!("nested more than {MAX_DEPTH} deep")));
        }
        let left = self.budget.checked_sub(NODE_COST + text_bytes);
        self.budget = left.ok_or_else(|| E::custom("too many values, with aliases expanded"))?;
        Ok(self.place)
    }

    fn scalar<E: Error>(&mut self, kind: Scalar, text_bytes: usize) -> Result<Node, E> {
        let place = self.admit(text_bytes)?;
        Ok(Node { place, content: Content::Scalar(kind, Name::default()) })
    }
}

impl<'de> DeserializeSeed<'de> for &mut Builder {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        self.depth += 1;
        let node = deserializer.deserialize_any(&mut *self);
        self.depth -= 1;
        node
    }
}

macro_rules! visit_literals {
    ($($method:ident($type:ty)),*) => {$(
        fn $method<E: Error>(self, _: $type) -> Result<Node, E> {
            self.scalar(Scalar::Literal, self.literal_bytes)
        }
    )*};
}

impl<'de> Visitor<'de> for &mut Builder {
    type Value = Node;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a value without a !tag")
    }

    visit_literals!(visit_bool(bool), visit_f64(f64), visit_i64(i64), visit_u64(u64));
    visit_literals!(visit_i128(i128), visit_u128(u128));

    fn visit_str<E: Error>(self, text: &str) -> Result<Node, E> {
        self.scalar(Scalar::Text, text.len())
    }

    fn visit_unit<E: Error>(self) -> Result<Node, E> {
        self.scalar(Scalar::Null, 0)
    }

    fn visit_none<E: Error>(self) -> Result<Node, E> {
        self.visit_unit()
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Node, A::Error> {
        let place = self.admit(0)?;
        let mut items = vec![];
        while let Some(item) = access.next_element_seed(&mut *self)? {
            items.push(item);
        }
        Ok(Node { place, content: Content::List(items) })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Node, A::Error> {
        let place = self.admit(0)?;
        let mut entries = vec![];
        while let Some(key) = access.next_key_seed(&mut *self)? {
            let value = access.next_value_seed(&mut *self)?;
            // A value is blamed at its key, since it may start on a later line.
            entries.push((Name::default(), Node { place: key.place, ..value }));
        }
        Ok(Node { place, content: Content::Map(entries) })
    }
}
