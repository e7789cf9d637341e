//! The file's properties, and the record of what became of each, so that none is dropped silently.

use super::xml::Definition;
use crate::Error;
use crate::units::{BadValue, quoted};
use std::cell::RefCell;
use std::collections::BTreeMap;

pub(super) const PREFIX: &str = "yarn.scheduler.capacity.";

pub(super) enum Fate {
    Unread,
    Carried,
    LeftOut(String),
}

pub(super) struct Property<'a> {
    file: &'a str,
    line: usize,
    is_final: bool,
    pub name: String,
    pub raw_value: String,
    pub fate: RefCell<Fate>,
}

impl Property<'_> {
    pub fn value(&self) -> &str {
        self.raw_value.trim()
    }

    pub fn refuse(&self, cause: impl ToString) -> Error {
        Error { key: Some(self.name.clone()), ..Error::new(self.file, Some(self.line), cause) }
    }

    /// Refuses the value for not being what is `expected`.
    pub fn expected(&self, expected: &str) -> Error {
        let value = quoted(self.value());
        if self.value().contains("${") {
            return self.refuse(format!("{value} has a variable; write its value instead"));
        }
        self.refuse(format!("{value} is not {expected}"))
    }

    pub fn parse<T>(
        &self,
        expected: &str,
        parse: impl FnOnce(&str) -> Result<T, BadValue>,
    ) -> Result<T, Error> {
        parse(self.value()).map_err(|_| self.expected(expected))
    }

    pub fn integer(&self) -> Result<i64, Error> {
        self.value().parse().map_err(|_| self.expected("a whole number"))
    }

    pub fn flag(&self) -> Result<bool, Error> {
        self.value().to_lowercase().parse().map_err(|_| self.expected("true or false"))
    }

    /// Whether this is -1, YARN's word for "no limit".
    pub fn is_unlimited(&self) -> bool {
        self.value().parse() == Ok(-1.0)
    }

    pub fn leave_out(&self, why: impl Into<String>) {
        self.fate.replace(Fate::LeftOut(why.into()));
    }
}

pub(super) struct Properties<'a> {
    file: &'a str,
    pub all: Vec<Property<'a>>,
    in_force: BTreeMap<String, usize>,
    notes: RefCell<Vec<String>>,
}

impl<'a> Properties<'a> {
    pub fn new(definitions: Vec<Definition>, file: &'a str) -> Self {
        let mut all: Vec<Property> = vec![];
        let mut in_force = BTreeMap::new();
        // Hadoop treats an empty value as no definition.
        for definition in definitions.into_iter().filter(|given| !given.value.is_empty()) {
            let Definition { name, value, is_final, line } = definition;
            let at = all.len();
            let current = in_force.entry(name.clone()).or_insert(at);
            all.push(Property {
                file,
                line,
                is_final,
                name,
                raw_value: value,
                fate: Fate::Unread.into(),
            });
            if *current != at {
                let loser =
                    if all[*current].is_final { at } else { std::mem::replace(current, at) };
                let (lost, won) = (all[loser].line, all[*current].line);
                all[loser]
                    .leave_out(format!("the value on line {lost} gives way to that on line {won}"));
            }
        }
        Self { file, all, in_force, notes: RefCell::default() }
    }

    /// Counts the property as carried over, unless the caller then leaves it out.
    pub fn take_full(&self, name: &str) -> Option<&Property<'a>> {
        let property = &self.all[*self.in_force.get(name)?];
        property.fate.replace(Fate::Carried);
        Some(property)
    }

    pub fn take(&self, key: &str) -> Option<&Property<'a>> {
        self.take_full(&format!("{PREFIX}{key}"))
    }

    pub fn peek(&self, key: &str) -> Option<&Property<'a>> {
        self.in_force.get(&format!("{PREFIX}{key}")).map(|&at| &self.all[at])
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>, Error> {
        self.take(key).map(Property::flag).transpose()
    }

    /// The properties named `{start}X{end}`, each with its X. They are not taken.
    pub fn between(&self, start: &str, end: &str) -> Vec<(&str, &Property<'a>)> {
        let start = format!("{PREFIX}{start}");
        (self.in_force.range(start.clone()..))
            .map_while(|(name, &at)| Some((name.strip_prefix(&start)?, &self.all[at])))
            .filter_map(|(rest, property)| Some((rest.strip_suffix(end)?, property)))
            .collect()
    }

    /// Blames `key`, which need not be in the file.
    pub fn refuse(&self, key: &str, cause: impl ToString) -> Error {
        match self.peek(key) {
            Some(property) => property.refuse(cause),
            None => {
                Error { key: Some(format!("{PREFIX}{key}")), ..Error::new(self.file, None, cause) }
            }
        }
    }

    pub fn note(&self, note: impl Into<String>) {
        let (note, mut notes) = (note.into(), self.notes.borrow_mut());
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub fn into_notes(self) -> Vec<String> {
        self.notes.into_inner()
    }
}
