//! Finds the leaf that a submission goes to.

use crate::state::*;
use crate::*;
use std::sync::Arc;

/// A leaf that exists, or the policy of one that would be made on demand.
pub(crate) struct Target {
    pub id: Option<QueueId>,
    pub parent: QueueId,
    pub policy: Arc<QueuePolicy>,
}

/// Whether `text` is `pattern`, in which `*` stands for any run of characters.
fn like(pattern: &str, text: &str) -> bool {
    wildmatch::WildMatchPattern::<'*', '\0'>::new(pattern).matches(text)
}

/// Text from a user or a job as one part of a path.
fn as_part(text: &str) -> String {
    text.replace('.', "_dot_")
}

fn is_valid_part(part: &str) -> bool {
    (1..=128).contains(&part.len()) && !part.contains(|c: char| c.is_control() || c.is_whitespace())
}

impl QueuePolicy {
    pub(crate) fn admits(&self, who: &Identity) -> bool {
        self.submit.as_ref().is_none_or(|acl| acl.admits(who)) || self.administer.admits(who)
    }
}

impl Scheduler {
    pub(crate) fn target(&self, submission: &Submission) -> Result<Target, Refusal> {
        let rules =
            self.policy.mappings.iter().filter(|rule| rule.overrides || submission.queue.is_none());
        if let Some(target) = rules.into_iter().find_map(|rule| self.mapped(rule, submission)) {
            return Ok(target);
        }
        let who = &submission.who;
        if let Some(name) = &submission.queue {
            return self.named(name, who);
        }
        let usable_default = self
            .named("default", who)
            .ok()
            .filter(|target| self.is_open(target) && target.policy.admits(who));
        if let Some(target) = usable_default {
            return Ok(target);
        }
        match self.usable(who).as_slice() {
            [only] => self.named(only, who),
            usable => Err(Refusal::NoQueue { usable: usable.to_vec() }),
        }
    }

    fn mapped(&self, rule: &Mapping, submission: &Submission) -> Option<Target> {
        let holds = |pattern: &Option<Name>, text: &str| {
            pattern.as_ref().is_none_or(|pattern| like(pattern, text))
        };
        let who = &submission.who;
        if !holds(&rule.user, &who.user) || !holds(&rule.job_name, &submission.name) {
            return None;
        }
        let to = |group: &str| {
            let parts = rule.queue.split('.').map(|part| {
                part.replace("{user}", &as_part(&who.user))
                    .replace("{group}", &as_part(group))
                    .replace("{name}", &as_part(&submission.name))
            });
            self.named(&parts.collect::<Vec<_>>().join("."), who).ok()
        };
        match &rule.group {
            Some(pattern) => {
                who.groups.iter().filter(|group| like(pattern, group)).find_map(|group| to(group))
            }
            None => to(who.groups.first().map_or("", Name::as_str)),
        }
    }

    pub(super) fn existing(&self, id: QueueId) -> Target {
        let queue = &self.queues[id];
        Target { id: Some(id), parent: queue.parent.unwrap_or(ROOT), policy: queue.policy.clone() }
    }

    fn live_queue(&self, path: &str, leaf: bool) -> Option<QueueId> {
        self.names.find_queue(path, leaf).filter(|&id| self.queues.get(id).is_some())
    }

    /// The queues, parents too, that a path or a last part stands for.
    pub fn find_queues(&self, name: &str) -> Vec<QueueId> {
        let path = full_path(name);
        let by_path: Vec<_> =
            [true, false].into_iter().filter_map(|leaf| self.live_queue(&path, leaf)).collect();
        if !by_path.is_empty() {
            return by_path;
        }
        self.queues_by_name.get(name).cloned().unwrap_or_default()
    }

    pub(super) fn named(&self, name: &str, who: &Identity) -> Result<Target, Refusal> {
        let path = full_path(name);
        if let Some(id) =
            self.live_queue(&path, true).filter(|&id| self.queues[id].origin != Origin::Draining)
        {
            return Ok(self.existing(id));
        }
        let mut found = self.find_queues(name);
        if found.iter().any(|&id| self.queues[id].origin != Origin::Draining) {
            found.retain(|&id| self.queues[id].origin != Origin::Draining);
        }
        let leaves = |ids: Vec<QueueId>| {
            ids.into_iter().filter(|&id| self.queues[id].leaf).collect::<Vec<_>>()
        };
        let paths = |ids: Vec<QueueId>| {
            ids.into_iter().map(|id| self.queues[id].policy.path.clone()).collect()
        };
        match (leaves(found.clone()).as_slice(), found.first()) {
            (&[only], _) => Ok(self.existing(only)),
            (&[], Some(&parent)) => Err(Refusal::NotALeaf {
                queue: self.queues[parent].policy.path.clone(),
                leaves: paths(leaves(self.subtree(parent))),
            }),
            (&[], None) => self.on_demand(&path).ok_or_else(|| Refusal::UnknownQueue {
                name: name.into(),
                usable: self.usable(who),
            }),
            (several, _) => {
                Err(Refusal::AmbiguousQueue { name: name.into(), matches: paths(several.to_vec()) })
            }
        }
    }

    fn on_demand(&self, path: &str) -> Option<Target> {
        let (above, part) = path.rsplit_once('.')?;
        let parent = self.live_queue(above, false).filter(|_| is_valid_part(part))?;
        Some(Target {
            id: None,
            parent,
            policy: self.queues[parent].policy.template.as_ref()?.instance(path),
        })
    }

    pub(crate) fn is_open(&self, target: &Target) -> bool {
        !target.policy.stopped
            && target.id.is_none_or(|id| self.queues[id].origin != Origin::Draining)
    }

    /// The leaves that would take a job from this user.
    pub fn usable(&self, who: &Identity) -> Vec<Name> {
        let leaves = self
            .subtree(ROOT)
            .into_iter()
            .filter(|&id| self.queues[id].leaf)
            .map(|id| self.existing(id));
        leaves
            .filter(|leaf| self.is_open(leaf) && leaf.policy.admits(who))
            .map(|leaf| leaf.policy.path.clone())
            .collect()
    }

    /// Whether this user may see and change others' jobs in the queue.
    pub fn administers(&self, who: &Identity, queue: QueueId) -> bool {
        self.queues.get(queue).unwrap_or(&self.queues[ROOT]).policy.administer.admits(who)
    }
}

fn full_path(name: &str) -> Name {
    if name == "root" || name.starts_with("root.") {
        name.into()
    } else {
        ["root.", name].into_iter().collect()
    }
}
