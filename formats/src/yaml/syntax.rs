//! Text that is not well-formed YAML.

use super::tree::MAX_DEPTH;
use crate::Error;

/// Far above [`MAX_DEPTH`], because brackets in strings and comments are counted too.
const MAX_OPEN_BRACKETS: usize = 1_000;

/// Refuses what the parser would refuse badly: control characters, for which it gives no line, and
/// runaway brackets, which take it quadratic time.
pub(super) fn screen(file: &str, text: &str) -> Result<(), Error> {
    let mut open = 0usize;
    for (line, number) in text.lines().zip(1..) {
        let refuse = |cause: &str| Err(Error::new(file, Some(number), cause));
        for c in line.chars() {
            match c {
                '[' | '{' if open == MAX_OPEN_BRACKETS => {
                    return refuse(&format!("nested more than {MAX_DEPTH} deep"));
                }
                '[' | '{' => open += 1,
                ']' | '}' => open = open.saturating_sub(1),
                '\t' | '\r' | '\u{85}' => {}
                _ if c.is_control() => {
                    return refuse(
                        "control characters are not allowed; save it as plain UTF-8 text",
                    );
                }
                _ => {}
            }
        }
    }
    Ok(())
}

/// The parser's error, with the fix where the cause is a common one.
pub(super) fn explain(file: &str, text: &str, error: &serde_yaml::Error) -> Error {
    let mut cause = error.to_string();
    let Some(at) = error.location() else { return Error::new(file, None, cause) };
    cause = cause.replacen(&format!(" at line {} column {}", at.line(), at.column()), "", 1);
    let line = |back| text.lines().nth(at.line().saturating_sub(back)).unwrap_or_default();
    let (previous, line) = (line(2), line(1).trim_start_matches(' '));
    if line.starts_with('\t') {
        cause += "; indent with spaces, not tabs";
    } else if line.starts_with("```") {
        cause += "; remove the Markdown fence";
    } else if cause.contains("scanning an alias") {
        cause += "; put quotes around a value that starts with *";
    } else if [previous, line].iter().any(|line| line.contains('\u{a0}')) {
        cause += "; replace the no-break space on this line or the one before with a plain one";
    }
    Error::new(file, Some(at.line()), cause)
}
