//! Reads the tree of queues, and works out what each inherits.

use super::{MAX_QUEUES, key_of_queue};
use crate::units::{self, Amount, BUILT_IN_RESOURCES, BadValue, Percent, amount_of, printable};
use crate::yaml::{Node, Problem, Result};
use allot_scheduler::{Acl, Amounts, Capacity, DIMENSIONS, Max, Name, Ordering, Ppm, QueuePolicy};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

const MAX_NAME_BYTES: usize = 255;
/// Each queue holds a copy of what it inherits, so a small file could otherwise fill the memory.
const MAX_LISTED_NAMES: usize = 2_000_000;

/// A queue's standing among its siblings, which root does not have.
const SHARE_KEYS: &[&str] = &["capacity", "max", "priority"];
pub(super) const PARENT_KEYS: &[&str] = &["queues", "template"];
pub(super) const COMMON_KEYS: &[&str] = &[
    "state",
    "ordering",
    "min_user_share",
    "user_limit_factor",
    "user_limit",
    "user_preemption",
    "user_weights",
    "max_running_jobs",
    "max_pending_jobs",
    "max_running_jobs_per_user",
    "max_pending_jobs_per_user",
    "leader_share",
    "max_task",
    "max_time",
    "max_grace",
    "defaults",
    "preemptible",
    "submit",
    "administer",
];

#[derive(Default)]
pub(super) struct Tree {
    pub queues: Vec<Arc<QueuePolicy>>,
    pub warnings: Vec<String>,
    pub undeclared: Vec<(Name, Problem)>,
    resources: Amounts,
    listed_names: usize,
}

impl Tree {
    /// The top level of the file is the queue `root`.
    pub fn read(top: &Node, resources: &Amounts, admins: &Acl) -> Result<Self> {
        let mut tree = Self { resources: resources.clone(), ..Self::default() };
        tree.check_dimensions(top.get("resources").unwrap_or(top))?;
        let above = QueuePolicy { administer: admins.clone(), ..QueuePolicy::new("") };
        let root = QueuePolicy { leaf: false, ..tree.settings(top, heir(&above, "root".into()))? };
        let root = tree.add(top, root)?;
        if top.get("queues").is_none() {
            tree.queues.push(Arc::new(heir(&root, "root.default".into())));
        }
        Ok(tree)
    }

    /// Adds `queue` and all below it.
    fn add(&mut self, node: &Node, mut queue: QueuePolicy) -> Result<Arc<QueuePolicy>> {
        if self.queues.len() > MAX_QUEUES {
            return Err(node.problem(format!("there are more than {MAX_QUEUES} queues")));
        }
        queue.template = node.optional("template", |template| {
            template.expect_keys(&[SHARE_KEYS, COMMON_KEYS])?;
            self.settings(template, heir(&queue, queue.path.clone() + ".*")).map(Arc::new)
        })?;
        queue.leaf &= PARENT_KEYS.iter().all(|key| node.get(key).is_none());
        self.warn_if_above_max(&queue);
        let queue = Arc::new(queue);
        self.queues.push(queue.clone());
        node.optional("queues", |children| self.add_children(children, &queue))?;
        Ok(queue)
    }

    fn add_children(&mut self, children: &Node, parent: &QueuePolicy) -> Result<()> {
        if children.entries()?.is_empty() && parent.template.is_none() {
            return Err(children.problem("lists no queue"));
        }
        let mut promised = Promised::default();
        for (name, node) in children.entries()? {
            check_name(name, parent).map_err(|bad| node.problem(bad))?;
            node.expect_keys(&[SHARE_KEYS, PARENT_KEYS, COMMON_KEYS])?;
            let child = self.settings(node, heir(parent, parent.path.clone() + "." + name))?;
            (promised.add(&child.capacity, &self.resources))
                .map_err(|cause| node.get("capacity").unwrap_or(node).problem(cause))?;
            self.add(node, child)?;
        }
        Ok(())
    }

    fn settings(&mut self, node: &Node, mut queue: QueuePolicy) -> Result<QueuePolicy> {
        let limit = |node: &Node| node.or_none(Node::integer);
        node.set("capacity", &mut queue.capacity, |node| self.capacity(node))?;
        node.set("max", &mut queue.max, |node| self.max(node))?;
        node.set("priority", &mut queue.priority, Node::integer)?;
        node.set("state", &mut queue.stopped, |node| {
            node.choice(&[("running", false), ("stopped", true)])
        })?;
        node.set("ordering", &mut queue.ordering, |node| {
            node.choice(&[("fifo", Ordering::Fifo), ("fair", Ordering::Fair)])
        })?;
        node.set("min_user_share", &mut queue.min_user_share, percent)?;
        node.set("user_limit_factor", &mut queue.user_limit_factor, |node| node.or_none(factor))?;
        node.set("leader_share", &mut queue.leader_share, percent)?;
        node.set("user_weights", &mut queue.user_weights, user_weights)?;
        node.set("max_running_jobs", &mut queue.max_running_jobs, limit)?;
        node.set("max_pending_jobs", &mut queue.max_pending_jobs, limit)?;
        node.set("max_running_jobs_per_user", &mut queue.max_running_jobs_per_user, limit)?;
        node.set("max_pending_jobs_per_user", &mut queue.max_pending_jobs_per_user, limit)?;
        for (key, limit) in
            [("user_limit", &mut queue.user_limit), ("max_task", &mut queue.max_task)]
        {
            node.set(key, limit, |node| {
                node.or_none(|node| self.amounts(node)).map(Option::unwrap_or_default)
            })?;
        }
        node.set("user_preemption", &mut queue.user_preemption, Node::flag)?;
        node.set("max_grace", &mut queue.max_grace, Node::duration)?;
        node.optional("defaults", |node| super::defaults::read(node, &mut queue))?;
        node.set("max_time", &mut queue.max_time, |node| node.or_none(Node::positive_duration))?;
        node.set("preemptible", &mut queue.preemptible, Node::flag)?;
        if let Some(more) = node.optional("submit", acl)? {
            admit(queue.submit.get_or_insert_default(), more);
        }
        if let Some(more) = node.optional("administer", acl)? {
            admit(&mut queue.administer, more);
        }
        self.count_names(node, &queue)?;
        Ok(queue)
    }

    fn capacity(&mut self, node: &Node) -> Result<Capacity> {
        if node.is_map() {
            return self.amounts(node).map(Capacity::Amounts);
        }
        match node.text()?.trim_end().chars().next_back() {
            Some('w' | 'W') => node.parse(units::parse_weight).map(Capacity::Weight),
            Some('%') => percent(node).map(Capacity::Percent),
            _ => {
                let forms = "is not a percentage (70%), a weight (3w) or amounts ({cpu: 4})";
                let percent =
                    |text: &str| units::parse_percent(text).map_err(|_| BadValue::new(text, forms));
                node.parse(percent).map(Capacity::Percent)
            }
        }
    }

    fn max(&mut self, node: &Node) -> Result<Max> {
        if node.is_map() {
            return self.amounts(node).map(Max::Amounts);
        }
        Ok(Max::Percent(node.or_none(percent)?.unwrap_or(Ppm::ONE)))
    }

    fn amounts(&mut self, node: &Node) -> Result<Amounts> {
        let amounts = node.amounts()?;
        if amounts.is_empty() {
            return Err(node.problem("names no resource"));
        }
        for (key, amount) in node.entries()? {
            let name = units::parse_resource_name(key).map_err(|bad| amount.problem(bad))?;
            if !self.known_resources().any(|known| known == name) {
                self.undeclared.push((name, amount.problem("no such resource is offered")));
                self.check_dimensions(amount)?;
            }
        }
        Ok(amounts)
    }

    fn known_resources(&self) -> impl Iterator<Item = &str> {
        let declared = self.resources.iter().map(|(name, _)| name.as_str());
        let undeclared = self.undeclared.iter().map(|(name, _)| name.as_str());
        declared.chain(undeclared).chain(BUILT_IN_RESOURCES)
    }

    fn check_dimensions(&self, node: &Node) -> Result<()> {
        if self.known_resources().collect::<BTreeSet<_>>().len() > DIMENSIONS {
            let most = DIMENSIONS - BUILT_IN_RESOURCES.len();
            return Err(
                node.problem(format!("at most {most} resources fit beside cpu, memory and gpu"))
            );
        }
        Ok(())
    }

    fn count_names(&mut self, node: &Node, queue: &QueuePolicy) -> Result<()> {
        let acls = queue.submit.iter().chain([&queue.administer]);
        self.listed_names += acls.map(|acl| acl.users.len() + acl.groups.len()).sum::<usize>();
        self.listed_names += queue.user_weights.len();
        if self.listed_names > MAX_LISTED_NAMES {
            let cause =
                format!("the queues list or inherit over {MAX_LISTED_NAMES} names; use groups");
            return Err(node.problem(cause));
        }
        Ok(())
    }

    fn warn_if_above_max(&mut self, queue: &QueuePolicy) {
        let above = match (&queue.capacity, &queue.max) {
            // Further down, the two are percentages of different things.
            (Capacity::Percent(capacity), Max::Percent(max)) => {
                queue.parent_path() == Some("root") && capacity > max
            }
            (Capacity::Amounts(capacity), Max::Amounts(max)) => (capacity.iter())
                .any(|(name, amount)| amount_of(max, name).is_some_and(|most| *amount > most)),
            _ => false,
        };
        if above {
            let key = key_of_queue(&queue.path);
            self.warnings.push(format!("{key}.capacity: is above the queue's max, which wins"));
        }
    }
}

/// A leaf with what it inherits from `parent`.
fn heir(parent: &QueuePolicy, path: Name) -> QueuePolicy {
    QueuePolicy {
        stopped: parent.stopped,
        ordering: parent.ordering,
        min_user_share: parent.min_user_share,
        user_limit_factor: parent.user_limit_factor,
        user_weights: parent.user_weights.clone(),
        max_running_jobs_per_user: parent.max_running_jobs_per_user,
        max_pending_jobs_per_user: parent.max_pending_jobs_per_user,
        leader_share: parent.leader_share,
        max_task: parent.max_task.clone(),
        max_time: parent.max_time,
        max_grace: parent.max_grace,
        defaults: parent.defaults,
        defaults_per_gpu: parent.defaults_per_gpu,
        user_limit: parent.user_limit.clone(),
        user_preemption: parent.user_preemption,
        preemptible: parent.preemptible,
        submit: parent.submit.clone(),
        administer: parent.administer.clone(),
        ..QueuePolicy::new(&path)
    }
}

/// The capacities of the siblings read so far.
#[derive(Default)]
struct Promised {
    percent: Ppm,
    amounts: BTreeMap<Name, u64>,
}

impl Promised {
    fn add(&mut self, capacity: &Capacity, resources: &Amounts) -> Result<(), String> {
        match capacity {
            Capacity::Weight(_) => {}
            Capacity::Percent(share) => {
                self.percent.0 += share.0;
                if self.percent > Ppm::ONE {
                    let sum = Percent(self.percent);
                    return Err(format!(
                        "brings the siblings' capacities to {sum}, more than 100%"
                    ));
                }
            }
            Capacity::Amounts(amounts) => {
                for (name, amount) in amounts {
                    let sum = self.amounts.entry(name.clone()).or_default();
                    *sum = sum.saturating_add(*amount);
                    if let Some(offered) =
                        amount_of(resources, name).filter(|offered| *sum > *offered)
                    {
                        let [sum, offered] = [*sum, offered].map(|amount| Amount(name, amount));
                        return Err(format!(
                            "brings the siblings' {name} to {sum}, more than the {offered} under `resources`"
                        ));
                    }
                }
            }
        }
        Ok(())
    }
}

fn check_name(name: &str, parent: &QueuePolicy) -> Result<(), BadValue> {
    let fault = match name {
        "" => "it is empty",
        "root" if parent.path == "root" => "the top level is root, so list its children directly",
        _ if name.contains('.') => "it has a dot; nest it under its parent's `queues`",
        _ if printable(name) != name => "it has a control character",
        _ if name.trim() != name => "it starts or ends with a space",
        _ if name.len() > MAX_NAME_BYTES => "it is longer than 255 bytes",
        _ => return Ok(()),
    };
    Err(BadValue::new(name, format_args!("cannot name a queue: {fault}")))
}

fn percent(node: &Node) -> Result<Ppm> {
    node.parse(units::parse_percent)
}

fn factor(node: &Node) -> Result<Ppm> {
    node.parse(units::parse_factor)
}

fn user_weights(node: &Node) -> Result<BTreeMap<Name, Ppm>> {
    node.entries()?.iter().map(|(user, weight)| Ok((user.clone(), factor(weight)?))).collect()
}

pub(super) fn acl(node: &Node) -> Result<Acl> {
    let everyone = Acl { everyone: true, ..Acl::default() };
    if !node.is_map() {
        return match node.text() {
            Ok("*") => Ok(everyone),
            _ => Err(node.problem("expected {users: [...], groups: [...]}, or \"*\" for everyone")),
        };
    }
    node.expect_keys(&[&["users", "groups"]])?;
    let mut acl = Acl::default();
    node.set("users", &mut acl.users, |node| node.list(account))?;
    node.set("groups", &mut acl.groups, |node| node.list(account))?;
    Ok(if acl.users.contains("*") || acl.groups.contains("*") { everyone } else { acl })
}

fn account(node: &Node) -> Result<Name> {
    match node.name()? {
        name if name.contains(',') => Err(node.problem("write several names as a list: [a, b]")),
        name => Ok(name),
    }
}

fn admit(acl: &mut Acl, more: Acl) {
    if acl.everyone || more.everyone {
        *acl = Acl { everyone: true, ..Acl::default() };
    } else {
        acl.users.extend(more.users);
        acl.groups.extend(more.groups);
    }
}
