//! Reads a node as one of the values that several formats share.

use super::node::{Content, Node, Result, Scalar};
use crate::units::{self, BadValue, quoted, suggestion};
use allot_scheduler::{Amounts, DIMENSIONS, Labels, Millis, Name};
use serde_json::Value as Json;
use std::num::{IntErrorKind, ParseIntError};
use std::str::FromStr;

impl Node {
    pub fn parse<T>(&self, parse: impl FnOnce(&str) -> Result<T, BadValue>) -> Result<T> {
        parse(self.text()?).map_err(|bad| self.problem(bad))
    }

    pub fn name(&self) -> Result<Name> {
        match self.text()?.trim() {
            "" => Err(self.problem("is empty")),
            name => Ok(name.into()),
        }
    }

    pub fn list<C: FromIterator<T>, T>(&self, read: impl FnMut(&Node) -> Result<T>) -> Result<C> {
        self.items().iter().map(read).collect()
    }

    pub fn integer<T: FromStr<Err = ParseIntError>>(&self) -> Result<T> {
        let text = self.text()?.trim();
        text.replace('_', "").parse().map_err(|error: ParseIntError| {
            let complaint = match error.kind() {
                IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => "is out of range",
                _ if text.parse::<i64>().is_ok() => "may not be negative",
                _ => "is not a whole number",
            };
            self.problem(BadValue::new(text, complaint))
        })
    }

    /// A whole number from 1 to `most`.
    pub fn count(&self, most: u64) -> Result<u32> {
        match self.integer::<u32>()? {
            count if (1..=most).contains(&count.into()) => Ok(count),
            _ => Err(self.problem(format!("must be from 1 to {most}"))),
        }
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let text = self.text()?.trim();
        let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        chosen.map(|&(_, value)| value).ok_or_else(|| {
            let names: Vec<&str> = choices.iter().map(|&(name, _)| name).collect();
            self.problem(format!("unknown value {}{}", quoted(text), suggestion(text, &names)))
        })
    }

    pub fn flag(&self) -> Result<bool> {
        let yes = ["true", "yes", "on"].map(|word| (word, true));
        let no = ["false", "no", "off"].map(|word| (word, false));
        self.choice(&[yes, no].concat())
    }

    /// The word `none`, or what `read` accepts.
    pub fn or_none<T>(&self, read: impl FnOnce(&Node) -> Result<T>) -> Result<Option<T>> {
        match self.text() {
            Ok(text) if text.trim().eq_ignore_ascii_case("none") => Ok(None),
            _ => read(self).map(Some),
        }
    }

    pub fn duration(&self) -> Result<Millis> {
        self.parse(units::parse_duration)
    }

    pub fn positive_duration(&self) -> Result<Millis> {
        match self.duration()? {
            0 => Err(self.problem("must be at least 1ms")),
            millis => Ok(millis),
        }
    }

    pub fn size(&self) -> Result<u64> {
        self.parse(units::parse_size)
    }

    /// Sorted by name, so that the order in the file makes no difference.
    pub fn amounts(&self) -> Result<Amounts> {
        let mut amounts = Amounts::new();
        for (resource, amount) in self.entries()? {
            amount.add_amount_to(&mut amounts, resource)?;
        }
        Ok(amounts)
    }

    pub fn add_amount_to(&self, amounts: &mut Amounts, resource: &str) -> Result<()> {
        let name = units::parse_resource_name(resource).map_err(|bad| self.problem(bad))?;
        let amount = self.parse(|text| units::parse_amount(&name, text))?;
        match amounts.binary_search_by(|(known, _)| known.cmp(&name)) {
            Ok(_) => Err(self.problem("is given twice")),
            Err(_) if amounts.len() == DIMENSIONS => {
                Err(self.problem(format!("at most {DIMENSIONS} resources may be named")))
            }
            Err(at) => {
                amounts.insert(at, (name, amount));
                Ok(())
            }
        }
    }

    pub fn labels(&self) -> Result<Labels> {
        let label = |(key, value): &(Name, Node)| Ok((key.clone(), value.text()?.into()));
        self.entries()?.iter().map(label).collect()
    }

    pub fn to_json(&self) -> Json {
        match &self.content {
            Content::Scalar(Scalar::Null, _) => Json::Null,
            Content::Scalar(Scalar::Text, text) => text.as_str().into(),
            Content::Scalar(Scalar::Plain, text) => match serde_yaml::from_str(text) {
                Ok(literal @ (Json::Bool(_) | Json::Number(_))) => literal,
                _ => text.as_str().into(),
            },
            Content::List(items) => items.iter().map(Self::to_json).collect(),
            Content::Map(entries) => {
                entries.iter().map(|(key, value)| (key.as_str(), value.to_json())).collect()
            }
        }
    }
}
