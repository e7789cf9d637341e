//! Turns a file into text.

use crate::Error;
use crate::units::Size;
use flate2::read::MultiGzDecoder;
use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub(crate) struct Source {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Source {
    /// Reads at most one byte past `max_bytes`, unpacking a file that ends in `.gz`.
    pub fn read(path: &Path, max_bytes: usize) -> Result<Self, Error> {
        let name = path.display().to_string();
        let bytes = read_bytes(path, max_bytes as u64 + 1)
            .map_err(|cause| Error::new(&name, None, format!("cannot be read: {cause}")))?;
        check_size(&name, bytes.len(), max_bytes)?;
        Ok(Self { name, bytes })
    }

    /// UTF-8 unless a byte order mark says otherwise. Other bytes become U+FFFD, so that they do
    /// no harm in a comment.
    pub fn text(&self) -> Cow<'_, str> {
        encoding_rs::UTF_8.decode(&self.bytes).0
    }
}

fn read_bytes(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let packed = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("gz"));
    let reader: Box<dyn Read> =
        if packed { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let mut bytes = vec![];
    reader.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(crate) fn check_size(file: &str, bytes: usize, max_bytes: usize) -> Result<(), Error> {
    if bytes > max_bytes {
        let cause = format!("the file is larger than the limit of {}", Size(max_bytes as u64));
        return Err(Error::new(file, None, cause));
    }
    Ok(())
}
