//! The job file of `allot submit -f`.

pub(crate) mod groups;
mod script;

pub use script::{MAX_SCRIPT_BYTES, read_script};

use crate::Error;
use crate::source::Source;
use crate::yaml::{Document, Node, Result};
use allot_scheduler::{Awaited, JobId, Name, Submission};
use std::path::Path;

pub const MAX_FILE_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct JobFile {
    /// Its `who` is left for the daemon to fill in.
    pub submission: Submission,
    /// A program and its arguments for each of the submission's groups.
    pub commands: Vec<Vec<String>>,
}

impl JobFile {
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let source = Source::read(path.as_ref(), MAX_FILE_BYTES)?;
        Self::parse(&source.text(), &source.name)
    }

    pub fn parse(text: &str, file_name: &str) -> Result<Self, Error> {
        Document::parse(text, file_name, MAX_FILE_BYTES)?.read(|job| {
            let (mut submission, commands): (_, Vec<_>) =
                groups::submission(job, &[], &["command"], |group| {
                    command(group.required("command")?)
                })?;
            job.set("after", &mut submission.after, |ids| ids.list(|id| id.integer().map(JobId)))?;
            after_any(job, &mut submission, |id| id.integer().map(JobId))?;
            if submission.name.is_empty() {
                submission.name =
                    commands.iter().flatten().take(1).map(|program| base_name(program)).collect();
            }
            Ok(Self { submission, commands })
        })
    }
}

pub(crate) fn after_any(
    job: &Node,
    submission: &mut Submission,
    id: impl Fn(&Node) -> Result<JobId>,
) -> Result<()> {
    let awaited = |node: &Node| Ok(Awaited { job: id(node)?, task: None, any_end: true });
    if let Some(awaits) = job.optional("after_any", |jobs| jobs.list(awaited))? {
        std::sync::Arc::make_mut(submission.terms.get_or_insert_default()).awaits = awaits;
    }
    Ok(())
}

fn base_name(program: &str) -> Name {
    program.rsplit('/').next().unwrap_or(program).into()
}

fn command(node: &Node) -> Result<Vec<String>> {
    let words: Vec<String> = node.list(|word| match word.text()? {
        text if text.contains('\0') => Err(word.problem("has a NUL character")),
        text => Ok(text.into()),
    })?;
    if words.first().is_none_or(|program| program.trim().is_empty()) {
        return Err(node.problem("is empty"));
    }
    let shell: &[&str] = if node.is_list() { &[] } else { &["/bin/sh", "-c"] };
    Ok(shell.iter().map(|&word| word.into()).chain(words).collect())
}
