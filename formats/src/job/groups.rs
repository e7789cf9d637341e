//! What a job file and a workload's job have in common: groups of tasks, and their order.

use crate::units::{self, BUILT_IN_RESOURCES, quoted, suggestion};
use crate::yaml::{Node, Result};
use allot_scheduler::{
    Amounts, Gang, Group, Indexes, MAX_GANG, MAX_GROUPS, MAX_TASKS, Name, Submission, Terms,
};
use std::collections::BTreeSet;
use std::sync::Arc;

const JOB_KEYS: &[&str] = &[
    "name",
    "queue",
    "priority",
    "after",
    "after_any",
    "groups",
    "requeue",
    "borrow",
    "gang",
    "grace",
    "signal",
];
const GROUP_KEYS: &[&str] = &[
    "kind",
    "tasks",
    "array",
    "cpu",
    "memory",
    "gpu",
    "resources",
    "time",
    "retries",
    "selector",
    "leader",
];

/// Reads all but the job's `after` and `after_any`. The caller names the further keys that it allows on the job
/// and on each group, and `detail` reads the latter.
pub(crate) fn submission<T, C: FromIterator<T>>(
    job: &Node,
    job_keys: &[&str],
    group_keys: &[&str],
    detail: impl Fn(&Node) -> Result<T>,
) -> Result<(Submission, C)> {
    let groups = match job.get("groups") {
        None => {
            job.expect_keys(&[JOB_KEYS, job_keys, GROUP_KEYS, group_keys])?;
            vec![(job, group(job)?)]
        }
        Some(list) => {
            if let Some(stray) = GROUP_KEYS.iter().chain(group_keys).find_map(|key| job.get(key)) {
                return Err(stray.problem("belongs in each of the `groups`"));
            }
            job.expect_keys(&[JOB_KEYS, job_keys])?;
            several(list, group_keys)?
        }
    };
    let details = groups.iter().map(|(node, _)| detail(node)).collect::<Result<C>>()?;
    let tasks = groups.iter().map(|(_, group)| group.most_at_once()).sum();
    let submission = Submission {
        name: job.optional("name", Node::name)?.unwrap_or_default(),
        queue: job.optional("queue", Node::name)?,
        priority: job.optional("priority", Node::integer)?.unwrap_or(0),
        groups: groups.into_iter().map(|(_, group)| group).collect(),
        terms: terms(job, tasks)?.unusual(),
        ..Submission::default()
    };
    Ok((submission, details))
}

/// `tasks` is how many may run at once.
fn terms(job: &Node, tasks: u32) -> Result<Terms> {
    Ok(Terms {
        no_requeue: job.optional("requeue", Node::flag)? == Some(false),
        no_borrow: job.optional("borrow", Node::flag)? == Some(false),
        grace: job.optional("grace", Node::duration)?,
        warning: job.optional("signal", |signal| signal.parse(units::parse_warning))?,
        awaits: Vec::new(),
        gang: job.optional("gang", |node| gang(node, tasks))?.flatten(),
    })
}

fn gang(node: &Node, tasks: u32) -> Result<Option<Gang>> {
    let minimum = match node.flag() {
        Ok(false) => return Ok(None),
        Ok(true) => tasks,
        Err(_) => node
            .text()?
            .parse()
            .ok()
            .filter(|&minimum| minimum > 0)
            .ok_or_else(|| node.problem("must be true, false or a number of tasks above 0"))?,
    };
    if minimum > tasks {
        return Err(node.problem(format!("is {minimum}, and the job may run only {tasks} at once")));
    }
    if minimum > MAX_GANG {
        return Err(node.problem(format!("may be of at most {MAX_GANG} tasks")));
    }
    Ok(Some(Gang { minimum, grows: false }))
}

fn group(node: &Node) -> Result<Group<Amounts>> {
    let mut group = Group::new(1, request(node)?);
    if let (Some(_), Some(array)) = (node.get("tasks"), node.get("array")) {
        return Err(array.problem("give `tasks` or `array`, not both"));
    }
    node.set("tasks", &mut group.indexes, |tasks| Ok(Indexes::range(0, tasks.count(MAX_TASKS)?)))?;
    if let Some(array) = node.optional("array", |array| array.parse(units::parse_limited_array))? {
        (group.indexes, group.max_running) = array;
    }
    node.set("kind", &mut group.kind, kind)?;
    node.set("time", &mut group.time_limit, |time| time.or_none(Node::positive_duration))?;
    node.set("retries", &mut group.retries, Node::integer)?;
    node.set("leader", &mut group.leader, Node::flag)?;
    let selector = node.optional("selector", Node::labels)?;
    group.selector = selector.filter(|labels| !labels.is_empty()).map(|it| Arc::new(it.into()));
    Ok(group)
}

/// The two kinds that have a meaning may be in any letter case.
fn kind(node: &Node) -> Result<Name> {
    let name = node.name()?;
    let known = ["map", "reduce"].into_iter().find(|kind| kind.eq_ignore_ascii_case(&name));
    Ok(known.map_or(name, Name::from))
}

pub(crate) fn request(group: &Node) -> Result<Amounts> {
    let mut request = group.optional("resources", Node::amounts)?.unwrap_or_default();
    for resource in BUILT_IN_RESOURCES {
        group.optional(resource, |amount| amount.add_amount_to(&mut request, resource))?;
    }

    Ok(request)
}

/// The groups, each after those that it waits for and otherwise in the order of the file.
fn several<'a>(list: &'a Node, more_keys: &[&str]) -> Result<Vec<(&'a Node, Group<Amounts>)>> {
    let nodes = list.items();
    if !(1..=MAX_GROUPS).contains(&nodes.len()) {
        return Err(list.problem(format!("must list from 1 to {MAX_GROUPS} groups")));
    }
    let groups: Vec<_> = list.list(|node| {
        node.expect_keys(&[GROUP_KEYS, &["after"], more_keys])?;
        group(node)
    })?;
    if groups.iter().map(|group| group.indexes.count()).sum::<u64>() > MAX_TASKS {
        return Err(list.problem(format!("have more than {MAX_TASKS} tasks")));
    }
    let kinds: Vec<&Name> = groups.iter().map(|group| &group.kind).collect();
    let awaited = nodes.iter().zip(&kinds).map(|(node, kind)| awaited(node, kind, &kinds));
    let awaited = awaited.collect::<Result<Vec<_>>>()?;

    let mut position: Vec<Option<u16>> = vec![None; nodes.len()];
    let mut ordered = vec![];
    while let Some(first) = position.iter().position(Option::is_none) {
        // Follow what is still awaited to a group that is ready. A longer walk has gone round.
        let unplaced = |&at: &usize| awaited[at].iter().copied().find(|&on| position[on].is_none());
        let walk = std::iter::successors(Some(first), unplaced);
        let next = walk.take(nodes.len()).last().unwrap_or(first);
        if unplaced(&next).is_some() {
            let blamed = nodes[next].get("after").unwrap_or(&nodes[next]);
            return Err(
                blamed.problem(format!("{} waits for itself in a cycle", quoted(kinds[next])))
            );
        }
        let after = awaited[next].iter().filter_map(|&on| position[on]).collect();
        position[next] = Some(ordered.len() as u16);
        ordered.push((&nodes[next], Group { after, ..groups[next].clone() }));
    }
    Ok(ordered)
}

/// The positions in the file of the groups that this one waits for.
fn awaited(group: &Node, kind: &str, kinds: &[&Name]) -> Result<Vec<usize>> {
    let known_kind = |node: &Node| match self::kind(node)? {
        name if kinds.contains(&&name) => Ok(name),
        name => {
            let cause =
                format!("no group has the kind {}{}", quoted(&name), suggestion(&name, kinds));
            Err(node.problem(cause))
        }
    };
    let wanted: BTreeSet<Name> = match group.get("after") {
        Some(after) => after.list(known_kind)?,
        None if kind == "reduce"
            && kinds.iter().all(|&it| it != "map")
            && kinds.iter().any(|&it| it != kind) =>
        {
            return Err(group.problem("no group has the kind `map`; say with `after` what this one waits for, or give `after: []`"));
        }
        None if kind == "reduce" => ["map".into()].into(),
        None => [].into(),
    };
    Ok((0..kinds.len()).filter(|&at| wanted.contains(kinds[at])).collect())
}
