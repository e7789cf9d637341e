//! A pod's hard rules about nodes and other pods. Preferences are not read.

use super::Metadata;
use super::node::HARD_EFFECTS;
use super::selector::{LabelSelector, NodeSelector};
use crate::facts::{PodSelector, Spread, Term};
use allot_scheduler::{self as scheduler, Is, Name, Test};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Affinity {
    pub node_affinity: Required<Option<NodeSelector>>,
    pub pod_affinity: Required<Vec<PodTerm>>,
    pub pod_anti_affinity: Required<Vec<PodTerm>>,
}

#[derive(Default, Deserialize)]
pub struct Required<T: Default> {
    #[serde(default, rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    pub required: T,
}

/// The server has already merged `matchLabelKeys` into its selector.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodTerm {
    label_selector: Option<LabelSelector>,
    namespaces: Vec<Name>,
    namespace_selector: Option<LabelSelector>,
    topology_key: Name,
}

impl Required<Vec<PodTerm>> {
    pub fn terms(self, pod: &Metadata) -> Vec<Term> {
        let term = |mut term: PodTerm| {
            if term.namespaces.is_empty() && term.namespace_selector.is_none() {
                term.namespaces.push(pod.namespace.clone());
            }
            let pods = PodSelector {
                tests: term.label_selector.map(LabelSelector::tests),
                namespaces: term.namespaces,
                namespace_tests: term.namespace_selector.map(LabelSelector::tests),
            };
            Term { pods, topology: term.topology_key }
        };
        self.required.into_iter().map(term).collect()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SpreadConstraint {
    max_skew: u32,
    min_domains: u32,
    topology_key: Name,
    when_unsatisfiable: Name,
    label_selector: Option<LabelSelector>,
    match_label_keys: Vec<Name>,
    node_affinity_policy: Name,
    node_taints_policy: Name,
}

impl SpreadConstraint {
    pub fn hard(self, pod: &Metadata) -> Option<Spread> {
        let same = |key: &Name| {
            Some(Test { key: key.clone(), is: Is::In(vec![pod.labels.get(key)?.clone()]) })
        };
        let mut tests = self.label_selector.map(LabelSelector::tests);
        if let Some(tests) = &mut tests {
            tests.extend(self.match_label_keys.iter().filter_map(same));
        }
        // Here, unlike anywhere else, an empty selector counts no pod.
        let tests = tests.filter(|tests| !tests.is_empty());
        let namespaces = vec![pod.namespace.clone()];
        (self.when_unsatisfiable == "DoNotSchedule").then(|| Spread {
            term: Term {
                pods: PodSelector { tests, namespaces, namespace_tests: None },
                topology: self.topology_key,
            },
            skew: self.max_skew,
            min_domains: self.min_domains,
            honours_affinity: self.node_affinity_policy != "Ignore",
            honours_taints: self.node_taints_policy == "Honor",
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Toleration {
    key: Name,
    operator: Name,
    value: Name,
    effect: Name,
}

impl Toleration {
    /// One for each effect that it covers. An operator that is not known tolerates nothing.
    pub fn each(&self) -> impl Iterator<Item = scheduler::Toleration> {
        let known = matches!(self.operator.as_str(), "" | "Equal" | "Exists");
        let covered =
            move |effect: &&str| known && (self.effect.is_empty() || self.effect == effect);
        HARD_EFFECTS.into_iter().filter(covered).map(|effect| scheduler::Toleration {
            taint: format!("{effect}:{}", self.key).into(),
            value: (self.operator != "Exists").then(|| self.value.clone()),
        })
    }
}
