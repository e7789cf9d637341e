use std::fmt;
use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use tempfile::NamedTempFile;

/// A locked file. It displays as the shell command that waits for it to open.
pub struct Gate(NamedTempFile);

impl Gate {
    pub(super) fn closed(folder: &Path) -> Self {
        let file = NamedTempFile::new_in(folder).unwrap();
        file.as_file().set_permissions(Permissions::from_mode(0o644)).unwrap();
        File::lock(file.as_file()).unwrap();
        Self(file)
    }

    pub fn open(&self) {
        self.0.as_file().unlock().unwrap();
    }
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "flock -s {} true", shell_words::quote(&self.0.path().to_string_lossy()))
    }
}
