//! The name of an output file that a user chose, such as `logs/%x-%j.%a.out`.

use allot_scheduler::JobId;
use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

const MAX_BYTES: usize = 4_096;
/// Each is made anew at every start.
const MAX_FOLDERS: usize = 64;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pattern(Vec<Piece>);

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Piece {
    Text(Vec<u8>),
    Job,
    Group,
    Task,
}

impl Pattern {
    pub fn parse(text: &OsStr, name: &str, user: &str) -> Result<Self> {
        let mut rest = text.as_bytes();
        ensure!(
            (1..=MAX_BYTES).contains(&rest.len()) && !rest.ends_with(b"/"),
            "the output must name a file, in at most {MAX_BYTES} bytes"
        );
        let part = |text: &str| Piece::Text(text.replace('/', "_").into());
        let mut pieces = Vec::new();
        while let Some(at) = rest.iter().position(|&byte| byte == b'%') {
            pieces.push(Piece::Text(rest[..at].into()));
            pieces.push(match rest.get(at + 1) {
                Some(b'j' | b'A') => Piece::Job,
                Some(b'a') => Piece::Task,
                Some(b'g') => Piece::Group,
                Some(b'x') => part(name),
                Some(b'u') => part(user),
                Some(b'%') => part("%"),
                _ => bail!(
                    "in the output's name, % must begin %j (job), %a (task), %g (group), %x (name), %u (user) or %%"
                ),
            });
            rest = &rest[at + 2..];
        }
        pieces.push(Piece::Text(rest.into()));
        let pattern = Self(pieces);
        let longest = pattern.expand(JobId(u32::MAX.into()), Some(u16::MAX), Some(u32::MAX));
        ensure!(
            longest.as_os_str().len() <= MAX_BYTES && longest.iter().count() <= MAX_FOLDERS,
            "filled in, the output's name may have at most {MAX_BYTES} bytes and {MAX_FOLDERS} parts"
        );
        Ok(pattern)
    }

    /// What is not given stays a placeholder.
    pub fn expand(&self, job: JobId, group: Option<u16>, task: Option<u32>) -> PathBuf {
        let or = |number: Option<u32>, placeholder: &str| {
            number.map_or(placeholder.into(), |number| number.to_string().into_bytes())
        };
        let bytes = self.0.iter().flat_map(|piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Job => job.to_string().into_bytes(),
            Piece::Group => or(group.map(u32::from), "%g"),
            Piece::Task => or(task, "%a"),
        });
        OsString::from_vec(bytes.collect()).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_text_and_never_a_path_or_a_placeholder() {
        let pattern = Pattern::parse("%u/%x-%j.%g.%a.100%%".as_ref(), "../%j", "u1").unwrap();
        assert_eq!(pattern.expand(JobId(7), Some(0), Some(3)).as_os_str(), "u1/.._%j-7.0.3.100%");
        for bad in ["", "logs/", "a%", "a%q", &"%j".repeat(2_000), &format!("{}x", "a/".repeat(64))]
        {
            assert!(Pattern::parse(bad.as_ref(), "n", "u").is_err(), "{bad}");
        }
    }
}
