//! Where a file lies and how large it may grow.

use std::path::{Path, PathBuf};

use bytesize::{ByteSize, GIB};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::RollingFile;
use crate::{Context, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    pub(super) max_size: u64,
    pub(super) max_total: u64,
}

impl Limits {
    /// Sizes are in bytes. By default the total is 1 GiB, and one file holds a quarter of it.
    pub fn new(max_size: Option<u64>, max_total: Option<u64>) -> Self {
        let max_total = max_total.unwrap_or(max_size.unwrap_or(0).saturating_mul(4).max(GIB));
        // At most half, so that a roll does not at once remove the lines just written.
        Self { max_size: max_size.unwrap_or(max_total / 4).min(max_total / 2), max_total }
    }
}

/// The settings of a sink that writes one rolling file.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FileSettings {
    pub path: Option<PathBuf>,
    #[serde(deserialize_with = "positive_size")]
    pub max_size: Option<ByteSize>,
    #[serde(deserialize_with = "positive_size")]
    pub max_total: Option<ByteSize>,
}

impl FileSettings {
    /// The file is created by the first write, and is locked against other sinks from then on.
    pub fn rolling_file(&self, context: &Context, default_path: &str) -> RollingFile {
        let path = context.state_dir.join(self.path.as_deref().unwrap_or(Path::new(default_path)));
        let bytes = |size: Option<ByteSize>| size.map(|size| size.as_u64());
        RollingFile::new(path, Limits::new(bytes(self.max_size), bytes(self.max_total))).exclusive()
    }
}

/// Deserializes a size such as `64Mi`, and refuses zero.
pub fn positive_size<'de, D: Deserializer<'de>>(from: D) -> Result<Option<ByteSize>, D::Error> {
    match Option::deserialize(from)? {
        Some(ByteSize(0)) => Err(D::Error::custom("a size must be above zero")),
        size => Ok(size),
    }
}
