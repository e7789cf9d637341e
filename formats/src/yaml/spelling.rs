//! Puts keys and scalars in the tree as they were written, so that `3.10` does not become `3.1`
//! and no number passes through a float. serde_yaml gives that text only to a reader that already
//! knows where the scalars are, hence this second pass.

use super::node::{Content, Node};
use allot_scheduler::Name;
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use std::fmt;

pub(super) fn restore(text: &str, root: &mut Node) -> serde_yaml::Result<()> {
    Spelling(&mut root.content).deserialize(serde_yaml::Deserializer::from_str(text))
}

struct Spelling<'a>(&'a mut Content);

impl<'de> DeserializeSeed<'de> for Spelling<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match self.0 {
            Content::Scalar(_, text) => Name::deserialize(deserializer).map(|read| *text = read),
            _ => deserializer.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for Spelling<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a list or a map")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<(), A::Error> {
        if let Content::List(items) = self.0 {
            for item in items {
                access.next_element_seed(Spelling(&mut item.content))?;
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<(), A::Error> {
        if let Content::Map(entries) = self.0 {
            for (key, value) in entries {
                *key = access.next_key()?.unwrap_or_default();
                access.next_value_seed(Spelling(&mut value.content))?;
            }
        }
        Ok(())
    }
}
