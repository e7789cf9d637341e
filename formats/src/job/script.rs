//! The script of `allot submit --script`.

use crate::Error;
use crate::source::Source;
use std::path::Path;

pub const MAX_SCRIPT_BYTES: usize = 1 << 20;

/// A script as the shell needs it. One that Windows saved loses its byte order mark and its carriage
/// returns, and any other stays byte for byte, since it may carry data.
pub fn read_script(path: &Path) -> Result<Vec<u8>, Error> {
    let source = Source::read(path, MAX_SCRIPT_BYTES)?;
    let script = match encoding_rs::Encoding::for_bom(&source.bytes) {
        Some(_) => source.text().into_owned().into_bytes(),
        None => source.bytes,
    };
    let lines = || script.split_inclusive(|&byte| byte == b'\n');
    let first = lines().next().unwrap_or_default();
    let refuse = |line, cause| Err(Error::new(&source.name, line, cause));
    if script.trim_ascii().is_empty() {
        refuse(None, "the file is empty")
    } else if first.contains(&0) {
        refuse(
            Some(1),
            "has a NUL character; save a script as UTF-8, and give a program after `--`",
        )
    } else if first.ends_with(b"\r\n") {
        let unix = |line: &[u8]| match line.strip_suffix(b"\r\n") {
            Some(text) => [text, b"\n"].concat(),
            None => line.to_vec(),
        };
        Ok(lines().flat_map(unix).collect())
    } else if first.trim_ascii_end().contains(&b'\r') && first.len() == script.len() {
        refuse(Some(1), "its lines end in a carriage return alone; save it with Unix line endings")
    } else {
        Ok(script)
    }
}
