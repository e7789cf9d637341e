//! The bodies and query strings that the API and the command line exchange.

use crate::cluster::output::{OutputFile, Stream};
use crate::view::JobView;
use allot_scheduler::{JobId, Labels, Millis, Name};
use bytes::{Buf, BufMut, Bytes, BytesMut};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

pub use allot_formats::job::MAX_SCRIPT_BYTES;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ErrorBody {
    pub error: String,
}

/// An argument, a variable or a path: a string, or its bytes where it is not UTF-8.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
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

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = serde_json::json!({"folder": "/tmp", "queue": "ops", "groups": [{"command": ["/bin/date"]}]}))]
pub struct NewJob {
    pub name: Option<Name>,
    pub queue: Option<Name>,
    #[serde(default)]
    pub priority: i32,
    #[serde(default)]
    pub after: Vec<JobId>,
    #[serde(default)]
    pub terms: super::terms::NewTerms,
    pub groups: Vec<NewGroup>,
    pub folder: Text,
    #[serde(default)]
    pub environment: Vec<(Text, Text)>,
    pub umask: Option<u32>,
    #[serde(default)]
    pub no_output: bool,
    /// A pattern for the file to write in place of those that allot keeps.
    pub output: Option<Text>,
    /// Run in place of each command's first word.
    pub script: Option<Text>,
    /// The ticket that was given to the attachment socket.
    pub client: Option<u32>,
    /// What was given there is a terminal.
    #[serde(default)]
    pub is_terminal: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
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
    /// Whether its tasks lead the job's others.
    #[serde(default)]
    pub leader: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Accepted {
    pub id: JobId,
    /// What its user should know.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct NewPriority {
    pub priority: i32,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct JobsQuery {
    pub user: Option<String>,
    pub queue: Option<String>,
    /// A state, `live` or `finished`.
    pub state: Option<String>,
    /// A part of the name, or the id.
    pub search: Option<String>,
    /// Only jobs with a lower id.
    pub before: Option<u64>,
    /// The size of the page; 2,000 by default and at most.
    pub limit: Option<u32>,
}

/// Newest first.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "JobsPage")]
pub struct JobsPage<Job = JobView> {
    pub jobs: Vec<Job>,
    /// The `before` that gives the next page; null on the last.
    pub next: Option<u64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct WaitQuery {
    /// Holds the answer back until the job has finished, for at most this long or a minute.
    pub wait_ms: Option<Millis>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct HistoryQuery {
    /// With a task, the events of the job's other tasks are left out.
    pub job: Option<crate::view::Target>,
    pub queue: Option<String>,
    pub user: Option<String>,
    /// Unix time.
    pub since_ms: Option<u64>,
    /// Resumes after this event. The answer is 410 if retention has removed any that came after it.
    pub after_seq: Option<u64>,
    pub before_seq: Option<u64>,
    /// Types of event, with commas between them.
    #[serde(rename = "type")]
    pub types: Option<String>,
    /// Begin with only this many of the events that there are, the latest.
    pub last: Option<u32>,
    /// Stays open, and sends each new event once it is durable.
    #[serde(default)]
    pub follow: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PreviewRequest {
    /// Tried in place of the daemon's own file.
    pub draft: Option<crate::serve::Draft>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ConfigView {
    pub yaml: String,
    pub json: serde_json::Value,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct OutputQuery {
    #[serde(default)]
    pub follow: bool,
    /// Only the tasks with this index.
    pub task: Option<u32>,
    /// The client can read the state folder, so it is only told how far large files have grown.
    #[serde(default)]
    pub direct: bool,
}

/// One piece of a job's output stream: a tag, the task's group and index, a length, and the payload.
pub enum Frame {
    /// Each file is sent from its start and in order, but files may take turns in any order.
    Output(OutputFile, Bytes),
    /// In place of so many bytes: that number (64 bits), and the name of the file's folder.
    Stretch(OutputFile, Bytes),
    /// The job as JSON: when its reason changes, and last of all.
    Job(Bytes),
}

impl Frame {
    const HEAD_BYTES: usize = 11;

    pub fn encode(&self) -> Bytes {
        let (tag, group, index, payload) = match self {
            Self::Job(payload) => (0, 0, 0, payload),
            Self::Output(file, payload) => (1 + file.stream as u8, file.group, file.index, payload),
            Self::Stretch(file, payload) => {
                (3 + file.stream as u8, file.group, file.index, payload)
            }
        };
        let mut frame = BytesMut::with_capacity(Self::HEAD_BYTES + payload.len());
        frame.put_u8(tag);
        frame.put_u16(group);
        frame.put_u32(index);
        frame.put_u32(payload.len() as u32);
        frame.put_slice(payload);
        frame.freeze()
    }

    /// Takes the first frame, if all of it has come.
    pub fn decode(buffer: &mut BytesMut) -> Option<Self> {
        let (mut head, rest) = buffer.split_at_checked(Self::HEAD_BYTES)?;
        let (tag, group, index) = (head.get_u8(), head.get_u16(), head.get_u32());
        let length = Some(head.get_u32() as usize).filter(|&length| length <= rest.len())?;
        buffer.advance(Self::HEAD_BYTES);
        let payload = buffer.split_to(length).freeze();
        let stream = if tag % 2 == 1 { Stream::Out } else { Stream::Err };
        Some(match tag {
            0 => Self::Job(payload),
            1 | 2 => Self::Output(OutputFile { group, index, stream }, payload),
            _ => Self::Stretch(OutputFile { group, index, stream }, payload),
        })
    }
}
