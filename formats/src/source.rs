//! Turns a file into text.

use crate::Error;
use crate::units::Size;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

const GZIP_MARK: &[u8] = &[0x1f, 0x8b];

pub(crate) struct Source {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Source {
    /// Reads at most one byte past `max_bytes`.
    pub fn read(path: &Path, max_bytes: usize) -> Result<Self, Error> {
        let (name, mut bytes) = (path.display().to_string(), vec![]);
        unpacked(path)
            .and_then(|reader| reader.take(max_bytes as u64 + 1).read_to_end(&mut bytes))
            .map_err(|cause| unreadable(&name, &cause))?;
        check_size(&name, bytes.len(), max_bytes)?;
        Ok(Self { name, bytes })
    }

    /// UTF-8 unless a byte order mark says otherwise. Other bytes become U+FFFD, so that they do
    /// no harm in a comment.
    pub fn text(&self) -> Cow<'_, str> {
        encoding_rs::UTF_8.decode(&self.bytes).0
    }
}

/// What [`Source::text`] would give, for a file that is too large to hold.
pub(crate) fn stream(path: &Path) -> io::Result<impl BufRead> {
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(Some(encoding_rs::UTF_8)).bom_override(true);
    Ok(BufReader::with_capacity(64 << 10, decoder.build(unpacked(path)?)))
}

/// The name says nothing, since a browser may unpack a download and leave its `.gz`.
fn unpacked(path: &Path) -> io::Result<Box<dyn Read>> {
    let mut file = BufReader::new(File::open(path)?);
    let is_packed = file.fill_buf()?.starts_with(GZIP_MARK);
    Ok(if is_packed { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) })
}

pub(crate) fn unreadable(file: &str, cause: &io::Error) -> Error {
    Error::new(file, None, format!("cannot be read: {cause}"))
}

pub(crate) fn check_size(file: &str, bytes: usize, max_bytes: usize) -> Result<(), Error> {
    if bytes > max_bytes {
        let cause = format!("the file is larger than the limit of {}", Size(max_bytes as u64));
        return Err(Error::new(file, None, cause));
    }
    Ok(())
}
