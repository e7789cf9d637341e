//! Writes a configuration in the form in which it is read, with its defaults spelt out.

use super::{Config, Level, Simulated, Sink};
use crate::units::{Factor, Percent, exact_amount, exact_duration, exact_size};
use allot_scheduler::{self as model, Acl, Amounts, Capacity, Max, Name, Ordering, QueuePolicy};
use serde::{Serialize, Serializer};
use serde_yaml::{Mapping, Value};
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

/// A map in the order given, without the entries that are null.
macro_rules! map {
    ($($key:literal: $value:expr),* $(,)?) => {
        [$((Value::from($key), Value::from($value))),*]
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .collect::<Mapping>()
    };
}

impl Config {
    /// What is in force. It parses back to an equal configuration.
    pub fn to_yaml(&self) -> String {
        serde_yaml::to_string(self).expect("a tree with text keys is valid YAML")
    }
}

impl Serialize for Config {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut children = Children::new();
        for queue in &self.policy.queues {
            children.entry(queue.parent_path()).or_default().push(queue);
        }
        let mut document = settings(self);
        document
            .extend(self.policy.queues.iter().take(1).flat_map(|root| subtree(root, &children)));
        document.serialize(serializer)
    }
}

type Children<'a> = HashMap<Option<&'a str>, Vec<&'a QueuePolicy>>;

fn subtree(top: &QueuePolicy, children: &Children) -> Mapping {
    let mut written = queue(top);
    if !top.leaf {
        let below = children.get(&Some(top.path.as_str())).into_iter().flatten();
        let queues = keyed(below.map(|child| (child.name(), subtree(child, children))));
        written.insert("queues".into(), queues.into());
    }
    written
}

fn offered(config: &Config) -> Value {
    let mut offered = Value::from(amounts(&config.resources));
    if !config.gpus.is_empty() {
        let device = |name: &Name| name.parse::<u32>().map_or(name.as_str().into(), Value::from);
        offered["gpu"] = config.gpus.iter().map(device).collect();
    }
    offered
}

/// All but the queues.
pub(super) fn settings(config: &Config) -> Mapping {
    let Config { policy, retention, log, .. } = config;
    let model::Policy { preemption, backfill, .. } = &**policy;
    let is_real = config.simulated.is_none() && config.kubernetes.is_none();
    map! {
        "resources": if_given(is_real.then(|| offered(config))),
        "labels": if_given(is_real.then(|| labels(&config.labels))),
        "simulated": if_given(config.simulated.as_ref().map(Simulated::write)),
        "cluster": if_given(config.kubernetes.as_ref().map(|_| "kubernetes")),
        "kubernetes": if_given(config.kubernetes.as_ref().map(|it| it.write(policy))),
        "listen": or_none(config.listen.map(|address| address.to_string())),
        "admins": acl(&config.admins),
        "stop_grace": exact_duration(config.stop_grace),
        "retention": map! {
            "max_age": exact_duration(retention.max_age),
            "max_size": exact_size(retention.max_size),
        },
        "log": map! {
            "level": level(log.level),
            "preemption": if_given(log.preemption.map(level)),
            "path": if_given(log.path.as_deref().map(Path::to_string_lossy)),
            "max_size": exact_size(log.max_size),
        },
        "watch": config.watch,
        "plugin_dir": if_given(config.plugin_dir.as_deref().map(Path::to_string_lossy)),
        "sinks": keyed(config.sinks.iter().map(|(name, entry)| (name, sink(entry)))),
        "preemption": map! {
            "enabled": preemption.enabled,
            "observe_only": preemption.observe_only,
            "interval": exact_duration(preemption.interval),
            "grace": exact_duration(preemption.grace),
            "dead_zone": Percent(preemption.dead_zone).to_string(),
            "max_per_round": Percent(preemption.max_per_round).to_string(),
            "termination_factor": Percent(preemption.termination_factor).to_string(),
        },
        "backfill": map! {
            "enabled": backfill.enabled,
            "blind_window": exact_duration(backfill.blind_window),
        },
        "large_task_memory": exact_size(policy.large_task_memory),
        "mappings": Value::from_iter(policy.mappings.iter().map(mapping)),
    }
}

/// One queue, without those below it.
pub(super) fn queue(policy: &QueuePolicy) -> Mapping {
    let mut written = Mapping::new();
    if policy.parent_path().is_some() {
        written = map! {
            "capacity": capacity(&policy.capacity),
            "max": max(&policy.max),
            "priority": policy.priority,
        };
    }
    let weights = policy.user_weights.iter();
    let limits = |named| or_none(Some(amounts(named)).filter(|limits| !limits.is_empty()));
    written.extend(map! {
        "state": if policy.stopped { "stopped" } else { "running" },
        "ordering": if policy.ordering == Ordering::Fair { "fair" } else { "fifo" },
        "min_user_share": Percent(policy.min_user_share).to_string(),
        "user_limit_factor": or_none(policy.user_limit_factor.map(factor)),
        "user_limit": limits(&policy.user_limit),
        "user_preemption": policy.user_preemption,
        "user_weights": keyed(weights.map(|(user, &weight)| (user, factor(weight)))),
        "max_running_jobs": or_none(policy.max_running_jobs),
        "max_pending_jobs": or_none(policy.max_pending_jobs),
        "max_running_jobs_per_user": or_none(policy.max_running_jobs_per_user),
        "max_pending_jobs_per_user": or_none(policy.max_pending_jobs_per_user),
        "leader_share": Percent(policy.leader_share).to_string(),
        "max_task": limits(&policy.max_task),
        "max_time": or_none(policy.max_time.map(exact_duration)),
        "max_grace": exact_duration(policy.max_grace),
        "defaults": super::defaults::write(policy),
        "preemptible": policy.preemptible,
        "submit": if_given(policy.submit.as_ref().map(acl)),
        "administer": acl(&policy.administer),
        "template": if_given(policy.template.as_deref().map(queue)),
    });
    written
}

pub(crate) fn capacity(capacity: &Capacity) -> Value {
    match capacity {
        Capacity::Percent(share) => Percent(*share).to_string().into(),
        Capacity::Weight(weight) => format!("{}w", Factor(*weight)).into(),
        Capacity::Amounts(named) => amounts(named).into(),
    }
}

pub(crate) fn max(max: &Max) -> Value {
    match max {
        Max::Percent(share) => Percent(*share).to_string().into(),
        Max::Amounts(named) => amounts(named).into(),
    }
}

fn sink(sink: &Sink) -> Mapping {
    let mut written = map! {
        "plugin": sink.plugin.as_str(),
        "enabled": sink.enabled,
        "snapshot_interval": if_given(sink.snapshot_interval.map(exact_duration)),
        "stall_timeout": if_given(sink.stall_timeout.map(exact_duration)),
    };
    if let Ok(Value::Mapping(settings)) = serde_yaml::to_value(&sink.settings) {
        written.extend(settings);
    }
    written
}

fn mapping(rule: &model::Mapping) -> Mapping {
    map! {
        "user": if_given(rule.user.as_deref()),
        "group": if_given(rule.group.as_deref()),
        "job_name": if_given(rule.job_name.as_deref()),
        "queue": rule.queue.as_str(),
        "overrides": rule.overrides,
    }
}

fn acl(acl: &Acl) -> Value {
    let list = |names: &BTreeSet<Name>| Value::from_iter(names.iter().map(Name::as_str));
    if acl.everyone {
        return "*".into();
    }
    map! { "users": list(&acl.users), "groups": list(&acl.groups) }.into()
}

pub(crate) fn amounts(amounts: &Amounts) -> Mapping {
    keyed(amounts.iter().map(|(name, amount)| (name, unquoted(exact_amount(name, *amount)))))
}

pub(super) fn labels(labels: &model::Labels) -> Mapping {
    keyed(labels.iter().map(|(key, value)| (key, value.as_str())))
}

pub(crate) fn factor(factor: model::Ppm) -> Value {
    unquoted(Factor(factor).to_string())
}

/// A number if `text` is one that prints the same, so that it is not put in quotes.
pub(super) fn unquoted(text: String) -> Value {
    match text.parse::<serde_yaml::Number>() {
        Ok(number) if number.to_string() == text => Value::Number(number),
        _ => text.into(),
    }
}

fn level(level: Level) -> String {
    level.as_str().to_lowercase()
}

pub(crate) fn keyed(entries: impl Iterator<Item = (impl AsRef<str>, impl Into<Value>)>) -> Mapping {
    entries.map(|(key, value)| (key.as_ref().into(), value.into())).collect()
}

fn or_none(value: Option<impl Into<Value>>) -> Value {
    value.map_or_else(|| "none".into(), Into::into)
}

fn if_given(value: Option<impl Into<Value>>) -> Value {
    value.map_or(Value::Null, Into::into)
}
