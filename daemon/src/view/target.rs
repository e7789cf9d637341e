//! A job, or one task of it, as users name it.

use allot_scheduler::{JobId, JobSpec, Task};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

/// `3`, or with its group's position `1.3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TaskName {
    pub group: Option<u16>,
    pub index: u32,
}

/// `7`, `7.3` or `7.1.3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub job: JobId,
    pub task: Option<TaskName>,
}

impl Target {
    pub fn of(job: JobId, task: Option<Task>) -> Self {
        let name = |Task { group, index }| TaskName { group: (group > 0).then_some(group), index };
        Self { job, task: task.map(name) }
    }

    /// "job 7", "task 7.3".
    pub fn noun(self) -> impl Display {
        fmt::from_fn(move |f| {
            write!(f, "{} {self}", if self.task.is_some() { "task" } else { "job" })
        })
    }

    /// The task that it names in that job, if any.
    pub fn resolve(self, spec: &JobSpec) -> Result<Option<Task>, String> {
        let Self { job, task: Some(name @ TaskName { group, index }) } = self else {
            return Ok(None);
        };
        let mut groups = (0..).zip(&spec.groups).filter(|(at, each)| {
            group.is_none_or(|group| group == *at) && each.indexes.position(index).is_some()
        });
        match (groups.next(), groups.next()) {
            (None, _) => Err(format!("job {job} has no task {name}")),
            (Some((group, _)), None) => Ok(Some(Task { group, index })),
            (Some((first, one)), Some((second, other))) => Err(format!(
                "several groups of job {job} have a task {index}: write {job}.{first}.{index} for that of {}, or {job}.{second}.{index} for that of {}",
                one.kind, other.kind
            )),
        }
    }
}

impl From<JobId> for Target {
    fn from(job: JobId) -> Self {
        Self { job, task: None }
    }
}

impl Display for TaskName {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.group.map_or(Ok(()), |group| write!(f, "{group}."))?;
        self.index.fmt(f)
    }
}

impl Display for Target {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}", self.job)?;
        self.task.map_or(Ok(()), |task| write!(f, ".{task}"))
    }
}

impl FromStr for TaskName {
    type Err = std::num::ParseIntError;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(match text.split_once('.') {
            Some((group, index)) => Self { group: Some(group.parse()?), index: index.parse()? },
            None => Self { group: None, index: text.parse()? },
        })
    }
}

impl FromStr for Target {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (job, task) =
            text.split_once('.').map_or((text, None), |(job, task)| (job, Some(task)));
        match (job.parse(), task.map(str::parse).transpose()) {
            (Ok(job), Ok(task)) => Ok(Self { job: JobId(job), task }),
            _ => Err("expected a job's id such as 7, or one of its tasks such as 7.3"),
        }
    }
}

impl Serialize for Target {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Target {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl JsonSchema for Target {
    fn schema_name() -> Cow<'static, str> {
        "Target".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A job such as `7`, its task `7.3`, or with the group's position `7.1.3`.",
            "type": "string",
            "pattern": r"^[0-9]{1,19}((\.[0-9]{1,4})?\.[0-9]{1,9})?$",
        })
    }
}
