//! Takes in what the client has seen. Nothing here touches the scheduler.

use super::Adapter;
use super::record::{Record, Stage, Step};
use crate::facts::{Fact, Pod};
use crate::protocol::{Kind, Notice};
use allot_scheduler::Name;
use std::collections::HashSet;

impl Adapter {
    pub fn notice(&mut self, notice: Notice) {
        match notice {
            Notice::Listing(kind) => drop(self.listings.insert(kind, self.keys(kind))),
            Notice::Listed(kind) => {
                let unseen = self.listings.remove(&kind).unwrap_or_default();
                unseen.into_iter().for_each(|key| self.delete(kind, &key));
            }
            Notice::Changed(key, fact) => {
                if let Some(unseen) = self.listings.get_mut(&fact.kind()) {
                    unseen.remove(&key);
                }
                self.change(key, fact);
            }
            Notice::Deleted(kind, key) => self.delete(kind, &key),
            Notice::Done(ticket, outcome) => self.answers.push((ticket, outcome)),
            Notice::Trouble(_) => {}
        }
    }

    fn keys(&self, kind: Kind) -> HashSet<Name> {
        match kind {
            Kind::Pod => self.ids.keys().cloned().collect(),
            Kind::Node | Kind::VolumeLimits => self.nodes.names().cloned().collect(),
            Kind::Namespace => self.namespaces.keys().cloned().collect(),
            Kind::Claim => self.storage.claims.keys().cloned().collect(),
            Kind::Volume => self.storage.volumes.keys().cloned().collect(),
            Kind::StorageClass => self.storage.classes.keys().cloned().collect(),
            Kind::PodGroup => self.pod_groups.keys().cloned().collect(),
        }
    }

    fn change(&mut self, key: Name, fact: Fact) {
        let kind = fact.kind();
        match fact {
            Fact::Pod(pod) => return self.change_pod(key, pod),
            Fact::Node(node) => self.nodes.set(&key, Some(node)),
            Fact::VolumeLimits(limits) => self.nodes.set_limits(&key, limits),
            Fact::Namespace(labels) if self.namespaces.get(&key) == Some(&labels) => return,
            Fact::Namespace(labels) => drop(self.namespaces.insert(key, labels)),
            Fact::Claim(claim) => drop(self.storage.claims.insert(key, *claim)),
            Fact::Volume(volume) => drop(self.storage.volumes.insert(key, *volume)),
            Fact::StorageClass(class) => drop(self.storage.classes.insert(key, class)),
            Fact::PodGroup(minimum) if self.pod_groups.get(&key) == Some(&minimum) => return,
            Fact::PodGroup(minimum) => drop(self.pod_groups.insert(key, minimum)),
        }
        self.stir(kind);
    }

    fn delete(&mut self, kind: Kind, key: &str) {
        match kind {
            Kind::Pod => return self.delete_pod(key),
            Kind::Node => self.nodes.set(key, None),
            Kind::VolumeLimits => self.nodes.set_limits(key, Vec::new()),
            Kind::Namespace => drop(self.namespaces.remove(key)),
            Kind::Claim => drop(self.storage.claims.remove(key)),
            Kind::Volume => drop(self.storage.volumes.remove(key)),
            Kind::StorageClass => drop(self.storage.classes.remove(key)),
            Kind::PodGroup => drop(self.pod_groups.remove(key)),
        }
        self.stir(kind);
    }

    /// The pods that a change bears on are looked for once for all the changes in a step.
    fn stir(&mut self, kind: Kind) {
        match kind {
            Kind::Namespace => self.interests.namespaces_changed = true,
            Kind::Claim | Kind::Volume | Kind::StorageClass | Kind::PodGroup => {
                self.storage.changed = true
            }
            Kind::Pod | Kind::Node | Kind::VolumeLimits => {}
        }
    }

    /// Marks those that wait on a claim or a PodGroup, if any of these has changed.
    pub(super) fn wake_dependents(&mut self) {
        if !std::mem::take(&mut self.storage.changed) {
            return;
        }
        let depends = |record: &Record| {
            let unbound = record.is_unplaced()
                || matches!(record.stage, Stage::Placed { step: Step::Volumes, .. });
            let in_gang = || record.pod.asks.as_ref().is_some_and(|asks| asks.gang.is_some());
            unbound && (!record.pod.claims.is_empty() || in_gang())
        };
        self.dirty.extend(self.pods.iter().filter(|(_, record)| depends(record)).map(|(id, _)| id));
    }

    fn change_pod(&mut self, key: Name, pod: Box<Pod>) {
        let known = self.ids.get(&key).copied();
        let id = match known.filter(|&id| self.pods[id].pod.id.uid == pod.id.uid) {
            Some(id) if self.pods[id].pod.id.version == pod.id.version => return,
            Some(id) => {
                let record = &mut self.pods[id];
                let queue = |pod: &Pod| pod.asks.as_ref().and_then(|asks| asks.queue.clone());
                record.requeued |= queue(&record.pod) != queue(&pod);
                (record.pod, record.explained) = (pod, false);
                id
            }
            None => {
                self.delete_pod(&key);
                let turn = self.next_turn();
                let id = self.pods.insert(Record::new(pod, turn));
                self.ids.insert(key, id);
                id
            }
        };
        self.interests.follow(&mut self.pods[id], &self.namespaces);
        self.dirty.insert(id);
    }

    fn delete_pod(&mut self, key: &str) {
        if let Some(id) = self.ids.remove(key) {
            self.pods[id].gone = true;
            self.interests.follow(&mut self.pods[id], &self.namespaces);
            self.dirty.insert(id);
        }
    }
}
