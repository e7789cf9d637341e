//! Builds the tree from the parser's events as they come, so that a limit stops the reading at once.

use super::node::{Content, Node, Place, Scalar};
use super::syntax;
use crate::Error;
use granit_parser::{Event, Options, Parser, ScalarStyle, Span, StrInput, Tag};
use std::collections::HashMap;

pub(super) const MAX_DEPTH: usize = 64;
/// What a node counts for beside its text, in bytes.
const NODE_COST: usize = 8;

/// The file's one document, if it has any.
pub(super) fn build(text: &str, file: &str, budget: usize) -> Result<Option<Node>, Error> {
    let mut options = Options::default();
    options.set_emit_comments(false);
    let parser = Parser::new_from_str_with_options(text, options);
    let meter = Meter { file, budget, last: Place::default() };
    let mut builder = Builder { text, parser, anchors: HashMap::new(), meter };
    let mut root = None;
    loop {
        match builder.next()? {
            (Event::StreamEnd, _) => return Ok(root),
            (event, span) if event.is_node() => match builder.node(event, span, 1)? {
                node if node.is_null() => {}
                node if root.is_none() => root = Some(node),
                node => {
                    let line = Some(node.place.line as usize);
                    return Err(Error::new(file, line, "the file has more than one document"));
                }
            },
            _ => {}
        }
    }
}

struct Builder<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
    meter: Meter<'a>,
}

/// Numbers the nodes, and keeps them within the limits.
struct Meter<'a> {
    file: &'a str,
    budget: usize,
    last: Place,
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), Error> {
        let file = self.meter.file;
        let next = self.parser.next().ok_or_else(|| self.meter.refuse("the file is cut short"))?;
        next.map_err(|error| syntax::explain(file, self.text, &error))
    }

    /// The next node in a list or a map, or none at its end.
    fn inner(&mut self, depth: usize) -> Result<Option<Node>, Error> {
        match self.next()? {
            (Event::SequenceEnd | Event::MappingEnd, _) => Ok(None),
            (event, span) => self.node(event, span, depth + 1).map(Some),
        }
    }

    fn node(&mut self, event: Event, span: Span, depth: usize) -> Result<Node, Error> {
        self.meter.last.line = span.start.line() as u32;
        if event.tag().is_some_and(|tag| !tag.is_yaml_core_schema()) {
            return Err(self.meter.refuse("expected a value without a !tag"));
        }
        if let Event::Alias(anchor) = event {
            let cause = "an alias may not stand inside its own anchor";
            let original = self.anchors.get(&anchor).ok_or_else(|| self.meter.refuse(cause))?;
            return self.meter.copy(original, depth);
        }
        let place = self.meter.admit(depth, event.scalar().map_or(0, |(text, _)| text.len()))?;
        let content = match &event {
            // The parser writes a blank as `~`.
            Event::Scalar(text, ScalarStyle::Plain, ..) if text == "~" && !self.is_tilde(span) => {
                Content::Scalar(Scalar::Null, "".into())
            }
            Event::Scalar(text, style, _, tag) => {
                Content::Scalar(kind(text, *style, tag.as_deref()), text.as_ref().into())
            }
            Event::SequenceStart(..) => {
                let items = std::iter::from_fn(|| self.inner(depth).transpose());
                Content::List(items.collect::<Result<_, _>>()?)
            }
            _ => self.map(depth)?,
        };
        let node = Node { place, content };
        if let Some(anchor) = event.anchor_id() {
            self.anchors.insert(anchor, self.meter.copy(&node, depth)?);
        }
        Ok(node)
    }

    fn is_tilde(&self, span: Span) -> bool {
        span.slice(self.text) == Some("~")
    }

    fn map(&mut self, depth: usize) -> Result<Content, Error> {
        let mut entries = vec![];
        while let Some(Node { place, content }) = self.inner(depth)? {
            let Content::Scalar(_, key) = content else {
                return Err(self.meter.refuse("a key must be a single value"));
            };
            // A value is blamed at its key, since it may start on a later line.
            entries.extend(self.inner(depth)?.map(|value| (key, Node { place, ..value })));
        }
        Ok(Content::Map(entries))
    }
}

fn kind(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Scalar {
    match text {
        _ if style != ScalarStyle::Plain => Scalar::Text,
        _ if tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str")) => Scalar::Text,
        "" | "~" | "null" | "Null" | "NULL" => Scalar::Null,
        _ => Scalar::Plain,
    }
}

impl Meter<'_> {
    fn refuse(&self, cause: impl ToString) -> Error {
        Error::new(self.file, Some(self.last.line.max(1) as usize), cause)
    }

    fn admit(&mut self, depth: usize, text_bytes: usize) -> Result<Place, Error> {
        if depth > MAX_DEPTH {
            return Err(self.refuse(syntax::too_deep()));
        }
        let left = self.budget.checked_sub(NODE_COST + text_bytes);
        self.budget = left.ok_or_else(|| self.refuse("too many values, with aliases expanded"))?;
        self.last.order += 1;
        Ok(self.last)
    }

    /// Its nodes keep the lines on which they were written.
    fn copy(&mut self, node: &Node, depth: usize) -> Result<Node, Error> {
        let text_bytes = if let Content::Scalar(_, text) = &node.content { text.len() } else { 0 };
        let place = Place { line: node.place.line, ..self.admit(depth, text_bytes)? };
        let content = match &node.content {
            Content::Scalar(kind, text) => Content::Scalar(*kind, text.clone()),
            Content::List(items) => Content::List(
                items.iter().map(|item| self.copy(item, depth + 1)).collect::<Result<_, _>>()?,
            ),
            Content::Map(entries) => {
                let entry = |(key, value): &(allot_scheduler::Name, Node)| {
                    self.admit(depth + 1, key.len())?;
                    Ok((key.clone(), self.copy(value, depth + 1)?))
                };
                Content::Map(entries.iter().map(entry).collect::<Result<_, Error>>()?)
            }
        };
        Ok(Node { place, content })
    }
}
