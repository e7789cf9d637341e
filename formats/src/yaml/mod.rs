//! The one way in which a YAML file is read: into a bounded tree whose nodes can be blamed.

mod flow;
mod node;
mod syntax;
mod tree;
mod values;

pub(crate) use flow::one_line;
pub(crate) use node::{Node, Problem, Result};

use crate::{Error, source};

/// How many times larger than the largest file a tree may be, with its aliases expanded.
const EXPANSION: usize = 4;

pub(crate) struct Document<'a> {
    file: &'a str,
    root: Node,
}

impl<'a> Document<'a> {
    pub fn parse(text: &str, file: &'a str, max_bytes: usize) -> Result<Self, Error> {
        source::check_size(file, text.len(), max_bytes)?;
        let text = text.trim_start_matches('\u{feff}');
        syntax::screen(file, text)?;
        let root = tree::build(text, file, max_bytes * EXPANSION)?;
        let root = root.ok_or_else(|| Error::new(file, None, "the file is empty"))?;
        let mut document = Self { file, root };
        document.read(Node::check_text_and_keys)?;
        document.root.merge().map_err(|problem| document.locate(problem))?;
        Ok(document)
    }

    pub fn read<'n, T>(&'n self, read: impl FnOnce(&'n Node) -> Result<T>) -> Result<T, Error> {
        read(&self.root).map_err(|problem| self.locate(problem))
    }

    /// Finds the line and the key.
    pub fn locate(&self, problem: Problem) -> Error {
        let path = self.root.path_to(problem.place).unwrap_or_default();
        Error {
            key: path.strip_prefix('.').map(String::from),
            ..Error::new(self.file, Some(problem.place.line as usize), problem.cause)
        }
    }
}
