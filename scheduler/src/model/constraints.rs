//! Where a task may run, beyond there being room for it.

use crate::{Labels, Name};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A label whose key begins so keeps off the tasks whose constraints do not tolerate it.
pub const TAINT: &str = "taint:";

/// All of it must hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Constraints {
    /// Those that the node must have.
    pub labels: Labels,
    pub places: Vec<Place>,
    pub tolerations: Vec<Toleration>,
    pub neighbours: Vec<Arc<Neighbours>>,
    /// What the task puts on its node while it runs, for [`Neighbours`] to count. They may repeat.
    pub marks: Vec<Name>,
}

/// A condition on a node's labels.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    /// What a reason calls it.
    pub what: Name,
    /// Every test in one of these must pass.
    pub any_of: Vec<Vec<Test>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Test {
    pub key: Name,
    pub is: Is,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Is {
    In(Vec<Name>),
    /// An absent label passes.
    NotIn(Vec<Name>),
    Present,
    Absent,
    Above(i64),
    Below(i64),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Toleration {
    /// What follows [`TAINT`]. One that is empty or ends in a colon covers all that begin with it.
    pub taint: Name,
    /// `None` is any.
    pub value: Option<Name>,
}

/// A condition on how often a mark is found around a node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Neighbours {
    pub mark: Name,
    pub around: Around,
    pub wanted: Wanted,
    /// What a reason calls it.
    pub what: Name,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Around {
    Node,
    /// The nodes that have the same value of this label. Nothing is around a node that lacks it.
    Label(Name),
    Cluster,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Wanted {
    None,
    /// `or_first` lets the task start where there is none anywhere.
    Some {
        or_first: bool,
    },
    /// With the task's own, no more than the number in this label, if the node has it.
    AtMost {
        label: Name,
        own: u32,
    },
    /// With the task's own, at most `skew` more than in the domain that has fewest. Only nodes that
    /// meet `among` count, and with fewer than `min_domains` the fewest is zero.
    Even {
        skew: u32,
        own: u32,
        min_domains: u32,
        among: Constraints,
    },
}

/// The first thing that keeps a task off a node, whatever runs there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mismatch<'a> {
    Label(&'a Name, &'a Name),
    Place(&'a Name),
    Taint(&'a str, &'a Name),
}

impl From<Labels> for Constraints {
    fn from(labels: Labels) -> Self {
        Self { labels, ..Self::default() }
    }
}

impl Constraints {
    pub(crate) fn mismatch<'a>(&'a self, labels: &'a Labels) -> Option<Mismatch<'a>> {
        let lacking = self.labels.iter().find(|&(key, value)| labels.get(key) != Some(value));
        let elsewhere = || self.places.iter().find(|place| !place.holds(labels));
        let tainted = || {
            let from = (std::ops::Bound::Included(TAINT), std::ops::Bound::Unbounded);
            let after = labels.range::<str, _>(from);
            let mut taints =
                after.map_while(|(key, value)| Some((key.strip_prefix(TAINT)?, value)));
            taints.find(|(taint, value)| !self.tolerations.iter().any(|it| it.covers(taint, value)))
        };
        lacking
            .map(|(key, value)| Mismatch::Label(key, value))
            .or_else(|| elsewhere().map(|place| Mismatch::Place(&place.what)))
            .or_else(|| tainted().map(|(taint, value)| Mismatch::Taint(taint, value)))
    }

    /// Whether a node with these labels will do, neighbours aside.
    pub fn allow(&self, labels: &Labels) -> bool {
        self.mismatch(labels).is_none()
    }
}

impl Place {
    pub fn holds(&self, labels: &Labels) -> bool {
        let passes = |test: &Test| test.passes(labels.get(&test.key));
        self.any_of.iter().any(|tests| tests.iter().all(passes))
    }
}

impl Test {
    /// `value` is that of the label with its key.
    pub fn passes(&self, value: Option<&Name>) -> bool {
        let number = || value?.parse::<i64>().ok();
        match &self.is {
            Is::In(values) => value.is_some_and(|value| values.contains(value)),
            Is::NotIn(values) => value.is_none_or(|value| !values.contains(value)),
            Is::Present => value.is_some(),
            Is::Absent => value.is_none(),
            Is::Above(bound) => number().is_some_and(|number| number > *bound),
            Is::Below(bound) => number().is_some_and(|number| number < *bound),
        }
    }
}

impl std::fmt::Display for Test {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let key = &self.key;
        match &self.is {
            Is::In(values) if values.len() == 1 => write!(f, "{key}={}", values[0]),
            Is::In(values) => write!(f, "{key} in ({})", values.join(",")),
            Is::NotIn(values) => write!(f, "{key} notin ({})", values.join(",")),
            Is::Present => write!(f, "{key}"),
            Is::Absent => write!(f, "!{key}"),
            Is::Above(bound) => write!(f, "{key}>{bound}"),
            Is::Below(bound) => write!(f, "{key}<{bound}"),
        }
    }
}

impl Toleration {
    fn covers(&self, taint: &str, value: &Name) -> bool {
        let open_ended = self.taint.is_empty() || self.taint.ends_with(':');
        (self.taint == taint || open_ended && taint.starts_with(self.taint.as_str()))
            && self.value.as_ref().is_none_or(|own| own == value)
    }
}

impl Mismatch<'_> {
    pub fn what(self) -> Name {
        match self {
            Self::Label(key, value) => format!("the label {key}={value}").into(),
            Self::Place(what) => what.clone(),
            Self::Taint(taint, value) if value.is_empty() => format!("the taint {taint}").into(),
            Self::Taint(taint, value) => format!("the taint {taint}={value}").into(),
        }
    }
}
