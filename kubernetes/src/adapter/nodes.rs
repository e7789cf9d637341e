//! The nodes as the scheduler must see them: with all that is on them and is not one of its tasks.

use super::Adapter;
use super::record::{PodId, Stage};
use crate::facts::{self, VOLUME_LIMIT};
use allot_scheduler::{Amounts, Labels, Name, NodeSpec, Resources, Scheduler};
use std::collections::{BTreeMap, BTreeSet, HashMap};

#[derive(Default)]
pub struct Nodes {
    all: HashMap<Name, Node>,
    dirty: BTreeSet<Name>,
}

/// Pods may be bound to a node that does not exist.
#[derive(Default)]
struct Node {
    fact: Option<facts::Node>,
    volume_limits: Vec<(Name, u32)>,
    pods: BTreeSet<PodId>,
    /// What the scheduler was last told of them, unless more has changed since.
    reported: Option<Foreign>,
}

type Foreign = (Resources, Vec<(Name, i32)>);

impl Nodes {
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.all.keys()
    }

    pub fn labels(&self, name: &str) -> Option<&Labels> {
        Some(&self.all.get(name)?.fact.as_ref()?.labels)
    }

    pub fn offers(&self, resource: &str) -> bool {
        let mut facts = self.all.values().filter_map(|node| node.fact.as_ref());
        facts.any(|node| node.allocatable.iter().any(|(name, _)| name == resource))
    }

    fn change(&mut self, name: &str) -> &mut Node {
        self.dirty.insert(name.into());
        self.all.entry(name.into()).or_default()
    }

    /// Has it reported whole, or as gone.
    pub fn doubt(&mut self, name: &str) {
        self.change(name).reported = None;
    }

    pub fn doubt_all(&mut self) {
        self.names().cloned().collect::<Vec<_>>().iter().for_each(|name| self.doubt(name));
    }

    pub fn set(&mut self, name: &str, fact: Option<facts::Node>) {
        if self.all.get(name).and_then(|node| node.fact.as_ref()) != fact.as_ref() {
            let node = self.change(name);
            (node.fact, node.reported) = (fact, None);
        }
    }

    pub fn set_limits(&mut self, name: &str, limits: Vec<(Name, u32)>) {
        if self.all.get(name).map_or(&[][..], |node| &node.volume_limits) != limits {
            let node = self.change(name);
            (node.volume_limits, node.reported) = (limits, None);
        }
    }
}

impl Adapter {
    /// Counts a pod on the node where its task is, or else where it is bound.
    pub(super) fn charge_node(&mut self, id: PodId, scheduler: &Scheduler) {
        let record = &mut self.pods[id];
        let site = match record.stage {
            Stage::Placed { task, .. } => {
                scheduler.running(task).map(|it| scheduler.names().node(it.node).into())
            }
            _ => record.pod.node.clone().filter(|_| record.holds_room()),
        };
        if let Some(old) = record.site.take() {
            self.nodes.change(&old).pods.remove(&id);
        }
        if let Some(new) = &site {
            self.nodes.change(new).pods.insert(id);
        }
        record.site = site;
    }

    /// What the pods on a node take and carry, less what the scheduler has booked for them.
    fn foreign(&self, node: &Node, scheduler: &Scheduler) -> Foreign {
        let (mut resources, mut marks) = (Resources::ZERO, BTreeMap::new());
        for record in node.pods.iter().map(|&id| &self.pods[id]) {
            let mut request = scheduler.names().resolve(&record.pod.request, Resources::ZERO);
            self.marks(record).into_iter().for_each(|mark| *marks.entry(mark).or_default() += 1);
            if let Stage::Placed { task, .. } = record.stage
                && let Some(spec) = scheduler.spec(task.job)
            {
                let group = &spec.groups[usize::from(task.group)];
                request = request.less(&group.request);
                for mark in group.selector.iter().flat_map(|constraints| &constraints.marks) {
                    *marks.entry(mark.clone()).or_default() -= 1;
                }
            }
            resources = resources.saturating_add(&request);
        }
        (resources, marks.into_iter().filter(|&(_, count)| count != 0).collect())
    }

    /// Only resources that the scheduler has a name for are reported, since it has room for few.
    pub(super) fn report_nodes(&mut self, scheduler: &mut Scheduler) {
        let (mut present, mut gone) = (Vec::new(), Vec::new());
        let names = scheduler.names();
        let amounts = |resources: &Resources| -> Amounts {
            resources.present().map(|(at, amount)| (names.resource(at).into(), amount)).collect()
        };
        for name in std::mem::take(&mut self.nodes.dirty) {
            let Some(mut node) = self.nodes.all.remove(&name) else { continue };
            let foreign =
                node.fact.as_ref().map(|_| self.foreign(&node, scheduler)).unwrap_or_default();
            match &node.fact {
                _ if node.reported.as_ref() == Some(&foreign) => {}
                None => gone.extend(scheduler.has_node(&name).then(|| name.clone())),
                Some(fact) => {
                    let limit = |(driver, most): &(Name, u32)| {
                        (format!("{VOLUME_LIMIT}{driver}").into(), most.to_string().into())
                    };
                    let mut labels = fact.labels.clone();
                    labels.extend(node.volume_limits.iter().map(limit));
                    present.push(NodeSpec {
                        name: name.clone(),
                        resources: amounts(&names.resolve(&fact.allocatable, Resources::ZERO)),
                        foreign: amounts(&foreign.0),
                        marks: foreign.1.clone(),
                        labels,
                        ..NodeSpec::default()
                    });
                }
            }
            node.reported = Some(foreign);
            if node.fact.is_some() || !node.pods.is_empty() || !node.volume_limits.is_empty() {
                self.nodes.all.insert(name, node);
            }
        }
        if !present.is_empty() || !gone.is_empty() {
            let named = scheduler.update_nodes(scheduler.now(), present, &gone);
            named.expect("every resource has its name already");
        }
    }
}
