//! How a type lies in a format that stores by position: a line for each field and variant, at every
//! depth. It is found by letting the type read made-up values, each time with other variants.

use serde::de::value::Error;
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};
use std::collections::{BTreeSet, HashMap};

/// Below this, options and lists are empty, which ends a recursive type.
const DEEPEST: usize = 24;

#[derive(Default)]
pub struct Layout {
    pub lines: BTreeSet<String>,
    /// How often each enum has been read, and how many variants it has.
    turns: HashMap<&'static str, (usize, usize)>,
}

impl Layout {
    pub fn add<T: DeserializeOwned>(&mut self, name: &str) {
        loop {
            T::deserialize(Place { layout: self, path: name.into(), depth: 0 }).unwrap();
            if self.turns.values().all(|(turns, variants)| turns >= variants) {
                return;
            }
        }
    }
}

struct Place<'a> {
    layout: &'a mut Layout,
    path: String,
    depth: usize,
}

/// The places in a struct, a tuple, a list or a map.
struct Parts<'a>(Place<'a>, std::vec::IntoIter<String>);

impl<'a> Place<'a> {
    fn is(self, what: impl std::fmt::Display) -> Self {
        self.layout.lines.insert(format!("{} is {what}", self.path));
        self
    }

    fn at(&mut self, path: String) -> Place<'_> {
        Place { layout: self.layout, path, depth: self.depth + 1 }
    }

    fn parts(self, paths: impl IntoIterator<Item = String>) -> Parts<'a> {
        Parts(self, paths.into_iter().collect::<Vec<_>>().into_iter())
    }

    fn fields(self, fields: &[&str]) -> Parts<'a> {
        let path = self.path.clone();
        let paths = fields
            .iter()
            .enumerate()
            .map(|(at, field)| format!("{path}.{at}:{field}").trim_end_matches(':').into());
        self.is(format!("{} fields", fields.len())).parts(paths)
    }

    fn items(self, suffixes: &[&str]) -> Parts<'a> {
        let shown = suffixes.iter().filter(|_| self.depth < DEEPEST);
        let paths: Vec<_> = shown.map(|suffix| format!("{}{suffix}", self.path)).collect();
        self.parts(paths)
    }

    fn named(self, name: &str) -> Self {
        Self { path: name.into(), ..self.is(name) }
    }
}

macro_rules! plain {
    ($($method:ident $visit:ident $kind:literal $value:expr),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            self.is($kind);
            visitor.$visit($value)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Place<'_> {
    type Error = Error;

    plain!(
        deserialize_bool visit_bool "bool" true, deserialize_f64 visit_f64 "f64" 1.0,
        deserialize_u8 visit_u8 "u8" 1, deserialize_u16 visit_u16 "u16" 1,
        deserialize_u32 visit_u32 "u32" 1, deserialize_u64 visit_u64 "u64" 1,
        deserialize_i32 visit_i32 "i32" 1, deserialize_i64 visit_i64 "i64" 1,
        deserialize_str visit_str "text" "a", deserialize_string visit_str "text" "a"
    );
    serde::forward_to_deserialize_any!(i8 i16 f32 char bytes byte_buf unit unit_struct identifier ignored_any);

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(de::Error::custom(format!("{} is of a kind that is not known here", self.path)))
    }

    fn deserialize_option<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Error> {
        match self.depth < DEEPEST {
            true => visitor.visit_some(self.at(format!("{}?", self.path))),
            false => visitor.visit_none(),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(self.items(&["[]"]))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_map(self.items(&["[key]", "[value]"]))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_seq(self.fields(&vec![""; length]))
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &str,
        fields: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_seq(self.named(name).fields(fields))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let (turn, _) = self.layout.turns.entry(name).or_insert((0, variants.len()));
        let at = std::mem::replace(turn, *turn + 1) % variants.len();
        let path = format!("{name}::{at}:{}", variants[at]);
        visitor.visit_enum(Variant(Place { path, ..self.is(name) }, at as u32))
    }
}

impl<'de> de::SeqAccess<'de> for Parts<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.1.next().map(|path| seed.deserialize(self.0.at(path))).transpose()
    }
}

impl<'de> de::MapAccess<'de> for Parts<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        self.next_key_seed(seed).map(Option::unwrap)
    }
}

struct Variant<'a>(Place<'a>, u32);

impl<'de, 'a> de::EnumAccess<'de> for Variant<'a> {
    type Error = Error;
    type Variant = Place<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Place<'a>), Error> {
        Ok((seed.deserialize(IntoDeserializer::<Error>::into_deserializer(self.1))?, self.0))
    }
}

impl<'de> de::VariantAccess<'de> for Place<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        self.fields(&[]);
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Error> {
        de::Deserializer::deserialize_tuple(self, length, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_seq(self.fields(fields))
    }
}
