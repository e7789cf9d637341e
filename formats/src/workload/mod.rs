//! What `allot simulate` runs: nodes and jobs, from YAML or from an SWF trace.

mod actions;
mod described;
mod jobs;
mod swf;

pub use jobs::Jobs;

pub use actions::{Action, Change, Maintenance};

use crate::Error;
use crate::source::{self, Source};
use crate::yaml::Document;
use allot_scheduler::{Millis, NodeSpec, Submission};
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

pub const MAX_YAML_BYTES: usize = 32 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Workload {
    pub nodes: Vec<NodeSpec>,
    pub jobs: Jobs,
    pub drains: Vec<Maintenance>,
    /// How many rows of a trace are not among the jobs.
    pub skipped: BTreeMap<Skip, u64>,
}

/// All times count from the start of the simulation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Job {
    pub at: Millis,
    /// Ids are given on submission, so its `after` is empty, and what its terms await is given by
    /// position, as in [`Self::after`].
    pub submission: Submission,
    /// The positions in [`Workload::jobs`] of earlier jobs that must succeed first.
    pub after: Vec<usize>,
    /// One for each of the submission's groups.
    pub runs: SmallVec<[Run; 1]>,
    pub cancel_at: Option<Millis>,
    /// By time.
    pub changes: Vec<Change>,
}

/// How each task of a group behaves.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Run {
    pub duration: Millis,
    /// The status of every attempt after the first `fail_first`.
    pub exit: u8,
    /// How many attempts of each task end with status 1.
    pub fail_first: u32,
    /// How long a task takes to exit if it is stopped with a grace, as far as that allows.
    pub linger: Millis,
}

/// Why a row of a trace is no job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Skip {
    NoSubmitTime,
    NoRunTime,
    NoProcessors,
}

impl fmt::Display for Skip {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::NoSubmitTime => "no submit time",
            Self::NoRunTime => "no run time",
            Self::NoProcessors => "no processors",
        })
    }
}

impl Workload {
    /// A file that ends in `.swf` or `.swf.gz` is a trace, and any other is YAML.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        if path.to_string_lossy().to_lowercase().trim_end_matches(".gz").ends_with(".swf") {
            let name = path.display().to_string();
            let text = source::stream(path).map_err(|cause| source::unreadable(&name, &cause))?;
            return swf::workload(text, &name);
        }
        let source = Source::read(path, MAX_YAML_BYTES)?;
        Self::parse(&source.text(), &source.name)
    }

    pub fn parse(text: &str, file_name: &str) -> Result<Self, Error> {
        Document::parse(text, file_name, MAX_YAML_BYTES)?.read(described::workload)
    }

    pub fn parse_swf(text: &str, file_name: &str) -> Result<Self, Error> {
        swf::workload(text.as_bytes(), file_name)
    }
}
