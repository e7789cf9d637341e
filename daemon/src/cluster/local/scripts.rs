//! Copies of submitted scripts, which lie in the state folder while their jobs run.

use allot_scheduler::JobId;
use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::PathBuf;

pub struct Scripts {
    folder: PathBuf,
    written: HashSet<JobId>,
}

impl Scripts {
    /// Removes what an earlier daemon left of jobs that do not run.
    pub fn open(folder: PathBuf, runs: impl Fn(JobId) -> bool) -> Self {
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        let jobs = entries.filter_map(|it| it.file_name().to_str()?.parse().ok().map(JobId));
        let mut scripts = Self { written: jobs.collect(), folder };
        for job in scripts.written.clone().into_iter().filter(|&job| !runs(job)) {
            scripts.remove(job);
        }
        scripts
    }

    /// Returns the start of the command that runs it.
    pub fn write(&mut self, job: JobId, script: &OsStr, uid: u32) -> io::Result<Vec<OsString>> {
        let (path, draft) = (self.folder.join(job.to_string()), self.folder.join("draft"));
        fs::create_dir_all(&self.folder)?;
        fs::set_permissions(&self.folder, Permissions::from_mode(0o711))?;
        fs::remove_file(&draft).ok();
        let mut file = File::options().write(true).create_new(true).mode(0o400).open(&draft)?;
        file.write_all(script.as_bytes())?;
        std::os::unix::fs::fchown(&file, Some(uid), None)?;
        // Tasks that an earlier daemon started may be reading the copy that this replaces.
        fs::rename(draft, &path)?;
        self.written.insert(job);
        Ok([interpreter(script.as_bytes()), vec![path.into()]].concat())
    }

    pub fn remove(&mut self, job: JobId) {
        if self.written.remove(&job) {
            fs::remove_file(self.folder.join(job.to_string())).ok();
        }
    }
}

/// The kernel reads no more of it either.
const FIRST_LINE_BYTES: usize = 256;

/// Reads `#!` as the kernel would, which may not run anything from the state folder's file system.
fn interpreter(script: &[u8]) -> Vec<OsString> {
    let first_line = script[..script.len().min(FIRST_LINE_BYTES)]
        .split(|&byte| byte == b'\n')
        .next()
        .unwrap_or_default();
    let line = first_line.strip_prefix(b"#!").map(<[u8]>::trim_ascii).filter(|it| !it.is_empty());
    let words = line.unwrap_or(b"/bin/sh").splitn(2, u8::is_ascii_whitespace);
    words.map(|word| OsStr::from_bytes(word.trim_ascii()).into()).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_first_line_gives_a_program_and_at_most_one_argument() {
        let read = |script: &str| super::interpreter(script.as_bytes());
        assert_eq!(read("#! /usr/bin/env  -S a b \r\nx"), ["/usr/bin/env", "-S a b"]);
        assert_eq!(read(&format!("#!{}", "x".repeat(9_000)))[0].len(), 254);
        assert_eq!(read("#!/bin/bash"), ["/bin/bash"]);
        assert_eq!([read("echo"), read("#!\n"), read("")], [["/bin/sh"]; 3]);
    }
}
