//! A job's own files: the script that it is given, and the output file that its user names.

use super::client::Client;
use super::{control, print};
use crate::view::Target;
use anyhow::{Context, Result, ensure};
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

const FOLLOW_PAUSE_MS: u64 = 200;

pub fn read_script(path: &Path) -> Result<OsString> {
    Ok(OsString::from_vec(allot_formats::job::read_script(path)?))
}

/// So that a slip shows now, and not when the job starts. Folders with a `%` are made then.
pub fn check_output(pattern: &OsStr) -> Result<()> {
    let fixed = pattern.as_bytes().split(|&byte| byte == b'%').next().unwrap_or_default();
    let end = fixed.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1);
    let folder = Path::new(OsStr::from_bytes(&fixed[..end]));
    ensure!(end == 0 || folder.is_dir(), "--output: there is no folder {}", folder.display());
    ensure!(!Path::new(pattern).is_dir(), "--output: {} is a folder", pattern.display());
    Ok(())
}

/// `logs` for a job with `--output`. This process reads the file, with its own user's rights.
pub async fn print_output(
    client: &mut Client,
    job: Target,
    path: OsString,
    task: Option<u32>,
    follow: bool,
) -> Result<()> {
    let path = PathBuf::from(match (path.to_str(), task) {
        (Some(text), Some(task)) => text.replace("%a", &task.to_string()).into(),
        _ => path,
    });
    let (mut file, mut buffer) = (None, vec![0; 64 << 10]);
    loop {
        let state = control::poll(client, job, if follow { FOLLOW_PAUSE_MS } else { 0 }).await?;
        let is_last = !follow || state.is_over();
        if file.is_none() {
            file = match File::open(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound && !is_last => continue,
                Err(_) if state.started.is_none() => return Ok(()),
                opened => Some(opened.with_context(|| {
                    format!("job {job} writes its output to {}", path.display())
                })?),
            };
        }
        while let Some(count @ 1..) = file.as_mut().map(|it| it.read(&mut buffer)).transpose()? {
            print::raw(&buffer[..count])?;
        }
        if is_last {
            return Ok(());
        }
    }
}
