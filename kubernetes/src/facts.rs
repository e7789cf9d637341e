//! All that allot keeps of the cluster's objects.

use allot_scheduler::{Amounts, Exit, Labels, Name, Place, Test, Toleration};
use serde::{Deserialize, Serialize};

/// The resource of which every pod takes one.
pub const PODS: &str = "pods";
/// No label of Kubernetes has a colon in its key, so these cannot be forged or clash.
pub const NODE_NAME: &str = "node:name";
pub const VOLUME_LIMIT: &str = "volumes:";

/// Smaller than a map, for the few that a pod has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pairs(pub Vec<(Name, Name)>);

impl Pairs {
    pub fn get(&self, key: &str) -> Option<&Name> {
        self.0.iter().find(|(own, _)| own == key).map(|(_, value)| value)
    }

    pub fn pass(&self, tests: &[Test]) -> bool {
        tests.iter().all(|test| test.passes(self.get(&test.key)))
    }
}

/// One version of one object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reference {
    pub namespace: Name,
    pub name: Name,
    pub uid: Name,
    pub version: Name,
}

/// `NAMESPACE/NAME`, or the name alone for an object that is in no namespace.
pub fn key(namespace: &str, name: &str) -> Name {
    if namespace.is_empty() { name.into() } else { [namespace, "/", name].into_iter().collect() }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fact {
    Pod(Box<Pod>),
    Node(Node),
    Namespace(Pairs),
    Claim(Box<Claim>),
    Volume(Box<Volume>),
    StorageClass(StorageClass),
    /// How many volumes each driver can attach to a node.
    VolumeLimits(Vec<(Name, u32)>),
    /// Its minimum.
    PodGroup(u32),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub allocatable: Amounts,
    /// With its name and its taints.
    pub labels: Labels,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pod {
    pub id: Reference,
    pub labels: Pairs,
    pub node: Option<Name>,
    pub terminating: bool,
    pub ended: Option<Exit>,
    pub request: Amounts,
    pub ports: Vec<Port>,
    /// Its required anti-affinity, which binds other pods too.
    pub repels: Vec<Term>,
    pub claims: Vec<Name>,
    /// Set if the pod names this scheduler.
    pub asks: Option<Box<Asks>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Asks {
    /// In RFC 3339, which sorts.
    pub created: Name,
    pub job: Name,
    pub queue: Option<Name>,
    pub service_account: Name,
    pub user: Option<Name>,
    pub priority: i32,
    pub kind: Name,
    pub leader: bool,
    pub gang: Option<Gang>,
    pub gates: Vec<Name>,
    /// Why it cannot be placed as it is written.
    pub unsupported: Option<Name>,
    pub node_labels: Labels,
    pub node_affinity: Option<Place>,
    pub os: Option<Name>,
    pub tolerations: Vec<Toleration>,
    pub attracts: Vec<Term>,
    pub spreads: Vec<Spread>,
    /// The reason and message of its `PodScheduled` condition.
    pub told: Option<(Name, Name)>,
    /// The annotation that a bind has left.
    pub task: Option<Name>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Gang {
    Of(u32),
    /// The PodGroup that has the minimum.
    Group(Name),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Port {
    /// Such as `80/TCP`.
    pub port: Name,
    /// `None` is all.
    pub address: Option<Name>,
}

/// Picks pods by their labels and namespaces.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PodSelector {
    /// `None` picks no pod.
    pub tests: Option<Vec<Test>>,
    pub namespaces: Vec<Name>,
    /// Picks further namespaces by their labels.
    pub namespace_tests: Option<Vec<Test>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Term {
    pub pods: PodSelector,
    pub topology: Name,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    pub term: Term,
    pub skew: u32,
    pub min_domains: u32,
    pub honours_affinity: bool,
    pub honours_taints: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub id: Reference,
    pub deleting: bool,
    pub volume: Option<Name>,
    pub bound: bool,
    pub selected_node: Option<Name>,
    pub selector: Vec<Test>,
    pub storage: Storage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Volume {
    pub id: Reference,
    pub labels: Pairs,
    pub available: bool,
    /// The claim that it is bound to or kept for. A missing uid stands for any.
    pub claim: Option<Reference>,
    /// A node must pass every test in one of these.
    pub nodes: Vec<Vec<Test>>,
    pub driver: Option<Name>,
    pub storage: Storage,
}

/// What a claim asks, or a volume has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Storage {
    pub class: Name,
    pub size: u64,
    pub access: Vec<Name>,
    pub block: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StorageClass {
    pub waits_for_consumer: bool,
    pub provisioner: Option<Name>,
    /// As for a [`Volume`].
    pub nodes: Vec<Vec<Test>>,
}
