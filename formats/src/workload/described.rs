//! A workload described in YAML.

use super::actions::{after_submission, change, maintenance, priority_change};
use super::jobs::{Jobs, Source};
use super::{Job, Run, Workload};
use crate::job::groups;
use crate::nodes::NodeGroup;
use crate::units::{quoted, suggestion};
use crate::yaml::{Node, Result};
use allot_scheduler::{JobId, Name, NodeSpec};
use std::collections::HashMap;

const JOB_KEYS: &[&str] =
    &["at", "user", "user_groups", "cancel_at", "priority_changes", "changes"];
const RUN_KEYS: &[&str] = &["duration", "exit", "fail_first", "linger"];

pub(super) fn workload(root: &Node) -> Result<Workload> {
    root.expect_keys(&[&["nodes", "jobs", "drains"]])?;
    let nodes = root.optional("nodes", nodes)?.unwrap_or_default();
    let drains = root.optional("drains", |list| list.list(|entry| maintenance(entry, &nodes)))?;
    Ok(Workload {
        nodes,
        drains: drains.unwrap_or_default(),
        jobs: Jobs(Source::Described(jobs(root.required("jobs")?)?)),
        skipped: Default::default(),
    })
}

fn nodes(list: &Node) -> Result<Vec<NodeSpec>> {
    Ok(crate::nodes::groups(list)?.iter().flat_map(NodeGroup::specs).collect())
}

fn jobs(list: &Node) -> Result<Vec<Job>> {
    let read = list.items().iter().zip(1..).map(|(node, number)| Ok((node, job(node, number)?)));
    let mut jobs = read.collect::<Result<Vec<_>>>()?;
    jobs.sort_by_key(|(_, job)| job.at);
    let mut earlier = HashMap::new();
    for (position, (node, job)) in jobs.iter_mut().enumerate() {
        node.set("after", &mut job.after, |names| names.list(|name| find(name, &earlier)))?;
        crate::job::after_any(node, &mut job.submission, |name| {
            Ok(JobId(find(name, &earlier)? as u64))
        })?;
        earlier.insert(job.submission.name.clone(), position);
    }
    Ok(jobs.into_iter().map(|(_, job)| job).collect())
}

fn find(node: &Node, earlier: &HashMap<Name, usize>) -> Result<usize> {
    let name = node.name()?;
    earlier.get(&name).copied().ok_or_else(|| {
        let mut known: Vec<_> = earlier.keys().collect();
        known.sort_unstable();
        node.problem(format!(
            "no earlier job is called {}{}",
            quoted(&name),
            suggestion(&name, &known)
        ))
    })
}

fn job(node: &Node, number: usize) -> Result<Job> {
    let (mut submission, runs) = groups::submission(node, JOB_KEYS, RUN_KEYS, run)?;
    if submission.name.is_empty() {
        submission.name = format!("job-{number}").into();
    }
    submission.who.user = node.optional("user", Node::name)?.unwrap_or("user".into());
    node.set("user_groups", &mut submission.who.groups, |groups| groups.list(Node::name))?;
    let at = node.optional("at", Node::duration)?.unwrap_or(0);
    let mut job = Job { at, submission, runs, ..Job::default() };
    job.cancel_at = node.optional("cancel_at", |time| after_submission(time, at))?;
    node.set("priority_changes", &mut job.changes, |list| list.list(|it| priority_change(it, at)))?;
    for entry in node.get("changes").map_or(&[][..], Node::items) {
        job.changes.push(change(entry, at, &job.submission)?);
    }
    job.changes.sort_by_key(|change| change.at);
    Ok(job)
}

fn run(group: &Node) -> Result<Run> {
    Ok(Run {
        duration: group.required("duration")?.duration()?,
        exit: group.optional("exit", Node::integer)?.unwrap_or(0),
        fail_first: group.optional("fail_first", Node::integer)?.unwrap_or(0),
        linger: group.optional("linger", Node::duration)?.unwrap_or(0),
    })
}
