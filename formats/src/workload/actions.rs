//! What people do during a workload: change jobs, and drain nodes.

use crate::job::groups;
use crate::units::{Elapsed, parse_array_limit, quoted, suggestion};
use crate::yaml::{Node, Result};
use allot_scheduler::{Millis, Name, NodeSpec, Submission, Task, Update};

const UPDATE_KEYS: &[&str] = &["cpu", "memory", "gpu", "resources", "time", "array_limit", "queue"];

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub at: Millis,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Priority(i32),
    Hold(Option<Task>),
    Release(Option<Task>),
    Cancel(Task),
    Update(Box<Update>),
}

/// A drain, which is ordered at `at`.
#[derive(Clone, Debug, PartialEq)]
pub struct Maintenance {
    /// Its position among the workload's nodes.
    pub node: usize,
    pub gpu: Option<u32>,
    pub at: Millis,
    pub from: Option<Millis>,
    pub until: Option<Millis>,
}

pub(super) fn not_before(node: &Node, earliest: Millis, what: &str) -> Result<Millis> {
    match node.duration()? {
        time if time >= earliest => Ok(time),
        _ => Err(node.problem(format!("is before {what}, at {}", Elapsed(earliest)))),
    }
}

pub(super) fn after_submission(node: &Node, submitted: Millis) -> Result<Millis> {
    not_before(node, submitted, "the job is submitted")
}

pub(super) fn priority_change(node: &Node, submitted: Millis) -> Result<Change> {
    node.expect_keys(&[&["at", "priority"]])?;
    let at = after_submission(node.required("at")?, submitted)?;
    Ok(Change { at, action: Action::Priority(node.required("priority")?.integer()?) })
}

pub(super) fn change(node: &Node, submitted: Millis, job: &Submission) -> Result<Change> {
    let task = |node: &Node| {
        let index = node.integer()?;
        let group = job.groups.iter().position(|group| group.indexes.position(index).is_some());
        let group =
            group.ok_or_else(|| node.problem("is not the index of one of the job's tasks"))?;
        Ok(Task { group: group as u16, index })
    };
    let job_or_task = |node: &Node| (node.text()? != "job").then(|| task(node)).transpose();
    let verbs = ["hold", "release", "cancel"];
    let verb = verbs.into_iter().find_map(|verb| Some((verb, node.get(verb)?)));
    let action = match verb {
        Some(("hold", what)) => Action::Hold(job_or_task(what)?),
        Some(("release", what)) => Action::Release(job_or_task(what)?),
        Some((_, what)) => Action::Cancel(task(what)?),
        None => Action::Update(Box::new(Update {
            group: None,
            request: groups::request(node)?,
            time_limit: node.optional("time", |time| time.or_none(Node::positive_duration))?,
            max_running: node.optional("array_limit", |limit| limit.parse(parse_array_limit))?,
            queue: node.optional("queue", Node::name)?,
        })),
    };
    match verb {
        Some((verb, _)) => node.expect_keys(&[&["at", verb]])?,
        None => node.expect_keys(&[&["at"], &verbs, UPDATE_KEYS])?,
    }
    Ok(Change { at: after_submission(node.required("at")?, submitted)?, action })
}

pub(super) fn maintenance(entry: &Node, nodes: &[NodeSpec]) -> Result<Maintenance> {
    entry.expect_keys(&[&["node", "gpu", "at", "from", "until"]])?;
    let find = |named: &Node| {
        let name = named.name()?;
        nodes.iter().position(|node| node.name == name).ok_or_else(|| {
            let known: Vec<&Name> = nodes.iter().map(|node| &node.name).collect();
            named.problem(format!(
                "no node is called {}{}",
                quoted(&name),
                suggestion(&name, &known)
            ))
        })
    };
    let node = if nodes.len() == 1 {
        entry.optional("node", find)?.unwrap_or(0)
    } else {
        find(entry.required("node")?)?
    };
    let gpus =
        crate::units::amount_of(&nodes[node].resources, "gpu").unwrap_or(0) / allot_scheduler::UNIT;
    let gpu = |gpu: &Node| match gpu.integer::<u32>()? {
        index if u64::from(index) < gpus => Ok(index),
        _ => Err(gpu.problem(format!("is not among the node's {gpus} GPUs, which count from 0"))),
    };
    let at = entry.optional("at", Node::duration)?.unwrap_or(0);
    let later = |key| entry.optional(key, |time| not_before(time, at, "the drain is ordered"));
    Ok(Maintenance {
        node,
        gpu: entry.optional("gpu", gpu)?,
        at,
        from: later("from")?,
        until: later("until")?,
    })
}
