//! The shape of a document: maps, lists and scalars.

use crate::units::{quoted, suggestion};
use allot_scheduler::Name;
use std::collections::HashSet;

const MERGE_KEY: &str = "<<";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Place {
    /// No two nodes have the same.
    pub order: u32,
    pub line: u32,
}

pub(crate) type Result<T, E = Problem> = std::result::Result<T, E>;

/// An error that does not know its line and key yet.
#[derive(Debug)]
pub(crate) struct Problem {
    pub(super) place: Place,
    pub(super) cause: String,
}

pub(crate) struct Node {
    pub(super) place: Place,
    pub(super) content: Content,
}

pub(super) enum Content {
    Scalar(Scalar, Name),
    List(Vec<Node>),
    Map(Vec<(Name, Node)>),
}

#[derive(Clone, Copy)]
pub(super) enum Scalar {
    Null,
    /// Without quotes, so it may be a number or a boolean.
    Plain,
    Text,
}

impl Node {
    pub fn problem(&self, cause: impl ToString) -> Problem {
        Problem { place: self.place, cause: cause.to_string() }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Scalar(Scalar::Null, _))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.content, Content::Map(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.content, Content::List(_))
    }

    pub fn text(&self) -> Result<&str> {
        match &self.content {
            Content::Scalar(Scalar::Null, text) if text.is_empty() => {
                Err(self.problem("has no value"))
            }
            Content::Scalar(_, text) => Ok(text),
            _ => Err(self.unexpected("a single value")),
        }
    }

    pub fn entries(&self) -> Result<&[(Name, Node)]> {
        match &self.content {
            Content::Map(entries) => Ok(entries),
            Content::Scalar(Scalar::Null, _) => Ok(&[]),
            _ => Err(self.unexpected("`key: value` pairs")),
        }
    }

    /// A lone value counts as a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.content {
            Content::List(items) => items,
            Content::Scalar(Scalar::Null, _) => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// Checks that this is a map with no other keys than these.
    pub fn expect_keys(&self, known: &[&[&str]]) -> Result<()> {
        let is_known = |key: &str| known.iter().any(|keys| keys.contains(&key));
        match self.entries()?.iter().find(|(key, _)| !is_known(key)) {
            Some((key, value)) => {
                Err(value.problem(format!("unknown key{}", suggestion(key, &known.concat()))))
            }
            None => Ok(()),
        }
    }

    /// An explicit `null` counts as left out. A blank does not: the file may have been cut short.
    pub fn get(&self, key: &str) -> Option<&Node> {
        let Content::Map(entries) = &self.content else { return None };
        let (_, value) = entries.iter().find(|(name, _)| name == key)?;
        let left_out =
            matches!(&value.content, Content::Scalar(Scalar::Null, text) if !text.is_empty());
        (!left_out).then_some(value)
    }

    pub fn required(&self, key: &str) -> Result<&Node> {
        self.get(key).ok_or_else(|| self.problem(format!("`{key}` is missing")))
    }

    pub fn optional<'a, T>(
        &'a self,
        key: &str,
        read: impl FnOnce(&'a Node) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// Overwrites `target` if `key` is given.
    pub fn set<'a, T>(
        &'a self,
        key: &str,
        target: &mut T,
        read: impl FnOnce(&'a Node) -> Result<T>,
    ) -> Result<()> {
        if let Some(value) = self.optional(key, read)? {
            *target = value;
        }
        Ok(())
    }

    fn unexpected(&self, expected: &str) -> Problem {
        let found = match &self.content {
            Content::Scalar(_, text) => quoted(text),
            Content::List(_) => "a list".into(),
            Content::Map(_) => "`key: value` pairs".into(),
        };
        self.problem(format!("expected {expected}, found {found}"))
    }

    /// Refuses a key that comes twice, and text that did not decode.
    pub(super) fn check_text_and_keys(&self) -> Result<()> {
        let check_text = |node: &Node, text: &str| {
            if text.contains(char::REPLACEMENT_CHARACTER) {
                return Err(node.problem("is not valid UTF-8; save the file as UTF-8"));
            }
            Ok(())
        };
        match &self.content {
            Content::Scalar(_, text) => check_text(self, text),
            Content::List(items) => items.iter().try_for_each(Self::check_text_and_keys),
            Content::Map(entries) => {
                let mut seen = HashSet::with_capacity(entries.len());
                entries.iter().try_for_each(|(key, value)| {
                    if !seen.insert(key) {
                        return Err(value.problem("is given twice"));
                    }
                    check_text(value, key)?;
                    value.check_text_and_keys()
                })
            }
        }
    }

    /// Resolves merge keys. A map's own keys win, then those of the first map merged.
    pub(super) fn merge(&mut self) -> Result<()> {
        let entries = match &mut self.content {
            Content::Scalar(..) => return Ok(()),
            Content::List(items) => return items.iter_mut().try_for_each(Self::merge),
            Content::Map(entries) => entries,
        };
        entries.iter_mut().try_for_each(|(_, value)| value.merge())?;
        let Some(at) = entries.iter().position(|(key, _)| key == MERGE_KEY) else { return Ok(()) };
        let sources = match entries.remove(at).1 {
            Node { content: Content::List(sources), .. } => sources,
            source => vec![source],
        };
        let mut seen: HashSet<Name> = entries.iter().map(|(key, _)| key.clone()).collect();
        for source in sources {
            let Content::Map(merged) = source.content else {
                return Err(source.unexpected("a map to merge"));
            };
            entries.extend(merged.into_iter().filter(|(key, _)| seen.insert(key.clone())));
        }
        Ok(())
    }

    /// The way from here to the node at `place`, such as `.jobs[2].name`.
    pub(super) fn path_to(&self, place: Place) -> Option<String> {
        match &self.content {
            _ if self.place == place => Some(String::new()),
            Content::Scalar(..) => None,
            Content::List(items) => (items.iter().enumerate())
                .find_map(|(at, item)| item.path_to(place).map(|rest| format!("[{at}]{rest}"))),
            Content::Map(entries) => (entries.iter())
                .find_map(|(key, value)| value.path_to(place).map(|rest| format!(".{key}{rest}"))),
        }
    }
}
