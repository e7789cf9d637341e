//! The keys `cluster` and `kubernetes`, which put a Kubernetes cluster in the place of this machine.

use super::read::beside;
use super::write::{amounts, keyed};
use crate::units::{BadValue, amount_of, exact_duration};
use crate::yaml::{Node, Result};
use allot_scheduler::{Millis, Name, Placement, Policy, UNIT};
use serde_yaml::Value;
use std::path::PathBuf;

const USERS: [(&str, UserFrom); 3] = [
    ("namespace", UserFrom::Namespace),
    ("service_account", UserFrom::ServiceAccount),
    ("annotation", UserFrom::Annotation),
];
const PLACEMENTS: [(&str, Placement); 2] =
    [("pack", Placement::Pack), ("spread", Placement::Spread)];
/// The most that Kubernetes supports in one cluster.
const MOST_PODS: u64 = 150_000;
const SHORTEST_LEASE: Millis = 3_000;
const LONGEST_LEASE: Millis = 3_600_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Kubernetes {
    /// Found as `kubectl` or a pod would, where left out.
    pub kubeconfig: Option<PathBuf>,
    /// It names the Lease too.
    pub scheduler_name: Name,
    pub lease_namespace: Name,
    pub lease_duration: Millis,
    pub user: UserFrom,
    /// Conditions written a second.
    pub status_rate: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UserFrom {
    Namespace,
    ServiceAccount,
    /// And the service account, for a pod that has none.
    Annotation,
}

impl Default for Kubernetes {
    fn default() -> Self {
        Self {
            kubeconfig: None,
            scheduler_name: "allot".into(),
            lease_namespace: "kube-system".into(),
            lease_duration: 15_000,
            user: UserFrom::Namespace,
            status_rate: 50,
        }
    }
}

impl Kubernetes {
    /// `placement` and `full_size` are the scheduler's, and go to its `policy`.
    pub(super) fn read(root: &Node, file: &str, policy: &mut Policy) -> Result<Option<Self>> {
        let kinds = [("local", false), ("kubernetes", true)];
        let section = root.get("kubernetes");
        if !root.optional("cluster", |node| node.choice(&kinds))?.unwrap_or(false) {
            return section.map_or(Ok(None), |it| Err(it.problem("needs `cluster: kubernetes`")));
        }
        if let Some(own) = ["resources", "labels", "simulated"].iter().find_map(|key| root.get(key))
        {
            return Err(
                own.problem("describes nodes, and with `cluster: kubernetes` the cluster does")
            );
        }
        let mut read = Self::default();
        policy.placement = Placement::Pack;
        let Some(node) = section else { return Ok(Some(read)) };
        node.expect_keys(&[
            &["kubeconfig", "scheduler_name", "lease_namespace", "lease_duration"],
            &["user", "placement", "full_size", "status_rate"],
        ])?;
        read.kubeconfig = node.optional("kubeconfig", |node| beside(file, node))?;
        node.set("scheduler_name", &mut read.scheduler_name, |node| node.parse(object_name))?;
        node.set("lease_namespace", &mut read.lease_namespace, |node| node.parse(object_name))?;
        node.set("lease_duration", &mut read.lease_duration, |node| match node.duration()? {
            duration @ SHORTEST_LEASE..=LONGEST_LEASE => Ok(duration),
            _ => Err(node.problem("must be from 3s to 1h")),
        })?;
        node.set("user", &mut read.user, |node| node.choice(&USERS))?;
        node.set("status_rate", &mut read.status_rate, |node| node.count(10_000))?;
        node.set("placement", &mut policy.placement, |node| node.choice(&PLACEMENTS))?;
        node.set("full_size", &mut policy.full_size, Node::amounts)?;
        // Or a share of the few nodes' pod limit would keep a shrunken cluster from growing.
        if !policy.full_size.is_empty() && amount_of(&policy.full_size, "pods").is_none() {
            policy.full_size.push(("pods".into(), MOST_PODS * UNIT));
        }
        Ok(Some(read))
    }

    pub(super) fn write(&self, policy: &Policy) -> Value {
        fn name<T: PartialEq>(names: &[(&str, T)], value: T) -> Value {
            names.iter().find(|(_, named)| *named == value).map_or(Value::Null, |it| it.0.into())
        }
        let kubeconfig = self.kubeconfig.as_ref().map(|path| path.to_string_lossy().into());
        let entries: [(_, Value); _] = [
            ("kubeconfig", kubeconfig.unwrap_or_default()),
            ("scheduler_name", self.scheduler_name.as_str().into()),
            ("lease_namespace", self.lease_namespace.as_str().into()),
            ("lease_duration", exact_duration(self.lease_duration).into()),
            ("user", name(&USERS, self.user)),
            ("placement", name(&PLACEMENTS, policy.placement)),
            ("full_size", amounts(&policy.full_size).into()),
            ("status_rate", self.status_rate.into()),
        ];
        keyed(entries.into_iter().filter(|(_, value)| !value.is_null())).into()
    }
}

fn object_name(text: &str) -> Result<Name, BadValue> {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if (1..=63).contains(&text.len())
        && text.chars().all(is_allowed)
        && text.trim_matches('-') == text
    {
        return Ok(text.into());
    }
    Err(BadValue::new(text, "is not a name of 1 to 63 small letters, digits and inner -"))
}
