//! Text that is not well-formed YAML.

use super::tree::MAX_DEPTH;
use crate::Error;
use granit_parser::{ErrorKind, ScanError};

pub(super) fn too_deep() -> String {
    format!("nested more than {MAX_DEPTH} deep")
}

/// Control characters mean another encoding, or no text at all. The parser would take NUL for the end.
pub(super) fn screen(file: &str, text: &str) -> Result<(), Error> {
    let Some(at) = text.find(|c: char| c.is_control() && !"\t\n\r\u{85}".contains(c)) else {
        return Ok(());
    };
    let line = text[..at].matches('\n').count() + 1;
    let cause = "control characters are not allowed; save it as plain UTF-8 text";
    Err(Error::new(file, Some(line), cause))
}

/// The parser's error, with the fix where the cause is a common one.
pub(super) fn explain(file: &str, text: &str, error: &ScanError) -> Error {
    let (at, mut cause) = (error.marker().line(), error.info());
    let line = |back| text.lines().nth(at.saturating_sub(back)).unwrap_or_default();
    let (previous, line) = (line(2), line(1).trim_start_matches(' '));
    if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
        cause = too_deep();
    } else if line.starts_with('\t') {
        cause += "; indent with spaces, not tabs";
    } else if line.starts_with("```") {
        cause += "; remove the Markdown fence";
    } else if cause.contains("anchor") && line.contains('*') {
        cause += "; put quotes around a value that starts with *";
    } else if [previous, line].iter().any(|line| line.contains('\u{a0}')) {
        cause += "; replace the no-break space on this line or the one before with a plain one";
    }
    Error::new(file, Some(at), cause)
}
