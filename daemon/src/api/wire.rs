//! The bodies and query strings that the API and the command line exchange.

use crate::view::JobView;
use allot_scheduler::{JobId, Labels, Millis, Name};
use bytes::{Buf, BufMut, Bytes, BytesMut};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

#[derive(Serialize, Deserialize)]
pub struct ErrorBody {
    pub error: String,
}

/// An argument, a variable or a path: a string, or its bytes where it is not UTF-8.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Text {
    Utf8(String),
    Bytes(Vec<u8>),
}

impl From<OsString> for Text {
    fn from(text: OsString) -> Self {
        text.into_string().map_or_else(|raw| Self::Bytes(raw.into_vec()), Self::Utf8)
    }
}

impl From<Text> for OsString {
    fn from(text: Text) -> Self {
        match text {
            Text::Utf8(text) => text.into(),
            Text::Bytes(bytes) => Self::from_vec(bytes),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewJob {
    pub name: Option<Name>,
    pub queue: Option<Name>,
    #[serde(default)]
    pub priority: i32,
    #[serde(default)]
    pub after: Vec<JobId>,
    pub groups: Vec<NewGroup>,
    pub folder: Text,
    #[serde(default)]
    pub environment: Vec<(Text, Text)>,
    pub umask: Option<u32>,
    #[serde(default)]
    pub no_output: bool,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewGroup {
    pub command: Vec<Text>,
    pub kind: Option<Name>,
    /// Written as on the command line.
    pub array: Option<String>,
    #[serde(default)]
    pub resources: BTreeMap<Name, String>,
    pub time_limit_ms: Option<Millis>,
    #[serde(default)]
    pub retries: u32,
    /// The positions of earlier groups.
    #[serde(default)]
    pub after: Vec<u16>,
    #[serde(default)]
    pub selector: Labels,
}

#[derive(Serialize, Deserialize)]
pub struct Accepted {
    pub id: JobId,
}

#[derive(Serialize, Deserialize)]
pub struct NewPriority {
    pub priority: i32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct JobsQuery {
    pub user: Option<String>,
    pub queue: Option<String>,
    /// A state, `live` or `finished`.
    pub state: Option<String>,
    pub before: Option<u64>,
    pub limit: Option<u32>,
}

/// Newest first.
#[derive(Serialize, Deserialize)]
pub struct JobsPage<Job = JobView> {
    pub jobs: Vec<Job>,
    /// The `before` that gives the next page, if there may be one.
    pub next: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct WaitQuery {
    /// Holds the answer back until the job has finished, for at most this long.
    pub wait_ms: Option<Millis>,
}

/// What only a job's owner and administrators may see.
#[derive(Serialize, Deserialize)]
pub struct PrivateView {
    /// One for each group.
    pub commands: Vec<Vec<Text>>,
    pub folder: Text,
    pub output: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct HistoryQuery {
    pub job: Option<JobId>,
    pub queue: Option<String>,
    pub user: Option<String>,
    pub since_ms: Option<u64>,
    pub after_seq: Option<u64>,
    #[serde(default)]
    pub follow: bool,
}

#[derive(Serialize, Deserialize)]
pub struct ReloadQuery {
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Serialize, Deserialize)]
pub struct ConfigView {
    pub yaml: String,
    pub json: serde_json::Value,
}

#[derive(Serialize, Deserialize)]
pub struct OutputQuery {
    #[serde(default)]
    pub follow: bool,
    /// Only the tasks with this index.
    pub task: Option<u32>,
}

/// One piece of a job's output stream: a tag, a length in four bytes, and the payload.
pub enum Frame {
    Stdout(Bytes),
    Stderr(Bytes),
    /// The job as JSON: when its reason changes, and last of all.
    Job(Bytes),
}

impl Frame {
    pub fn encode(&self) -> Bytes {
        let (tag, payload) = match self {
            Self::Job(payload) => (0, payload),
            Self::Stdout(payload) => (1, payload),
            Self::Stderr(payload) => (2, payload),
        };
        let mut frame = BytesMut::with_capacity(5 + payload.len());
        frame.put_u8(tag);
        frame.put_u32(payload.len() as u32);
        frame.put_slice(payload);
        frame.freeze()
    }

    /// Takes the first frame, if all of it has come.
    pub fn decode(buffer: &mut BytesMut) -> Option<Self> {
        let (&tag, mut rest) = buffer.split_first()?;
        let length = rest
            .try_get_u32()
            .ok()
            .map(|length| length as usize)
            .filter(|&length| length <= rest.len())?;
        buffer.advance(5);
        let payload = buffer.split_to(length).freeze();
        Some([Self::Job, Self::Stdout, Self::Stderr][usize::from(tag.min(2))](payload))
    }
}
