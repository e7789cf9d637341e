use crate::units::printable;
use std::fmt;

/// What is wrong with a file. It prints as `file:line: key.path: cause`.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub struct Error {
    pub file: String,
    pub line: Option<usize>,
    pub key: Option<String>,
    pub cause: String,
}

impl Error {
    pub(crate) fn new(file: &str, line: Option<usize>, cause: impl ToString) -> Self {
        Self { file: file.into(), line, key: None, cause: cause.to_string() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", printable(&self.file))?;
        if let Some(line) = self.line {
            write!(out, ":{line}")?;
        }
        if let Some(key) = &self.key {
            write!(out, ": {}", printable(key))?;
        }
        write!(out, ": {}", printable(&self.cause))
    }
}
