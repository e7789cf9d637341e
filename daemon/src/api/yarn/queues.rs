//! `scheduler`: the tree of queues, with their shares as percentages.

use super::health::health;
use super::units::{kinds, percent, resource, resource_name, usage_by_partition, whole};
use super::{listed_per_queue, merged, wrapped};
use crate::api::Api;
use crate::api::error::Reply;
use crate::view::Words;
use allot_scheduler::*;
use axum::Json;
use axum::extract::State;
use serde_json::{Value, json};
use std::collections::HashMap;

/// What YARN writes for a count that has no limit.
const NO_LIMIT: u32 = i32::MAX as u32;

pub async fn scheduler(State(api): State<Api>) -> Reply<Json<Value>> {
    let cluster = api.cluster;
    api.study_with_journal(move |study| {
        let root = merged([root(&study.scheduler), json!({"health": health(study, cluster)?})]);
        let mut reply = json!({});
        reply["scheduler"]["schedulerInfo"] = root;
        Ok(Json(reply))
    })
    .await
}

fn root(scheduler: &Scheduler) -> Value {
    let (queues, words) = (scheduler.queues(), Words::live(scheduler));
    let statuses: HashMap<_, _> = queues.iter().map(|queue| (queue.id, queue)).collect();
    let policies: HashMap<_, _> =
        scheduler.policy().queues.iter().map(|policy| (policy.path.as_str(), &**policy)).collect();
    let mut reservations = HashMap::<QueueId, u64>::new();
    for (job, _) in scheduler.nodes().into_iter().filter_map(|node| node.held) {
        let leaf = scheduler.spec(job).map(|spec| spec.queue);
        for queue in std::iter::successors(leaf, |queue| statuses.get(queue)?.parent) {
            *reservations.entry(queue).or_default() += 1;
        }
    }
    let most_users = listed_per_queue(queues.iter().filter(|it| !it.users.is_empty()).count());
    let (draining, mut below) = (QueuePolicy::new(""), HashMap::<_, Vec<Value>>::new());
    for status in queues.iter().rev() {
        let parent = status.parent.and_then(|parent| statuses.get(&parent).copied());
        let configured = |queue: &QueueStatus| policies.get(words.names.queue(queue.id)).copied();
        let template = parent.and_then(configured).and_then(|parent| parent.template.as_deref());
        let queue = Queue {
            status,
            parent: parent.unwrap_or(status),
            policy: configured(status).or(template).unwrap_or(&draining),
            on_demand: configured(status).is_none() && template.is_some(),
            reservations: reservations.get(&status.id).copied().unwrap_or(0),
            most_users,
            scheduler,
            words,
        };
        let mut described = merged([queue.common(), queue.by_kind()]);
        // Some clients stop at a leaf that has no list of children.
        let children = below.remove(&Some(status.id)).unwrap_or_default();
        described["queues"]["queue"] = children.into_iter().rev().collect();
        below.entry(status.parent).or_default().push(described);
    }
    below.remove(&None).and_then(|mut roots| roots.pop()).unwrap_or_default()
}

struct Queue<'a> {
    status: &'a QueueStatus,
    /// The root is its own.
    parent: &'a QueueStatus,
    policy: &'a QueuePolicy,
    on_demand: bool,
    reservations: u64,
    most_users: usize,
    scheduler: &'a Scheduler,
    words: Words<'a>,
}

fn ratio(proportion: Ppm) -> f64 {
    proportion.0 as f64 / Ppm::ONE.0 as f64
}

fn seconds_or_none(span: Option<Millis>) -> i64 {
    span.map_or(-1, |span| span.div_ceil(1000) as i64)
}

/// Users, a space, and groups.
fn access_list(acl: Option<&Acl>) -> String {
    let joined = |names: &std::collections::BTreeSet<Name>| Vec::from_iter(names.clone()).join(",");
    match acl.filter(|acl| !acl.everyone) {
        Some(acl) => format!("{} {}", joined(&acl.users), joined(&acl.groups)),
        None => "*".into(),
    }
}

impl Queue<'_> {
    fn resource(&self, resources: &Resources) -> Value {
        resource(resources, self.words)
    }

    fn max(&self) -> Resources {
        self.status.max.min(self.scheduler.total())
    }

    fn usage(&self, usage: &Usage) -> Value {
        usage_by_partition([&usage.used, &usage.reserved, &usage.pending], self.words)
    }

    /// These stand both on the queue and on its one partition.
    fn shares(&self) -> Value {
        let (QueueStatus { capacity, usage, .. }, total) = (self.status, self.scheduler.total());
        let of_parent = percent(capacity, &self.parent.capacity);
        let weight = match self.policy.capacity {
            Capacity::Weight(weight) if self.status.parent.is_some() => Some(ratio(weight)),
            _ => None,
        };
        let entry = |at| {
            let value = match (&self.policy.capacity, weight) {
                (_, Some(weight)) => format!("{weight:?}w"),
                (Capacity::Amounts(_), _) => format!("{}.0", whole(capacity, at)),
                _ => format!("{of_parent:?}%"),
            };
            (resource_name(at, self.words), value)
        };
        let entries: Vec<_> = kinds(capacity, self.words).into_iter().map(entry).collect();
        let vector: Vec<_> =
            entries.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let entries = entries.iter().map(|it| json!({"resourceName": it.0, "resourceValue": it.1}));
        json!({
            "capacity": of_parent,
            "usedCapacity": percent(&usage.used, capacity),
            "maxCapacity": percent(&self.max(), &self.parent.max.min(total)),
            "absoluteCapacity": percent(capacity, total),
            "absoluteUsedCapacity": percent(&usage.used, total),
            "absoluteMaxCapacity": percent(&self.max(), total),
            "weight": weight.unwrap_or(-1.0),
            "normalizedWeight": weight.map_or(0.0, |_| of_parent / 100.0),
            "queueCapacityVectorInfo": {
                "configuredCapacityVector": format!("[{}]", vector.join(",")),
                "capacityVectorEntries": entries.collect::<Value>(),
            },
        })
    }

    fn common(&self) -> Value {
        let (Self { status, policy, words, .. }, usage) = (self, &self.status.usage);
        let path = words.names.queue(status.id);
        let (least, most) = (self.resource(&status.capacity), self.resource(&self.max()));
        let amounts = |amounts| self.resource(&words.names.resolve(amounts, Resources::ZERO));
        let none = Amounts::new();
        let (mode, configured_min) = match &policy.capacity {
            Capacity::Amounts(configured) => ("absolute", configured),
            Capacity::Weight(_) if status.parent.is_some() => ("weight", &none),
            _ => ("percentage", &none),
        };
        let configured_max = if let Max::Amounts(max) = &policy.max { max } else { &none };
        let partition = json!({
            "partitionName": "",
            "maxAMLimitPercentage": if status.leaf { policy.leader_share.0 as f64 / 1e4 } else { 0.0 },
            "configuredMinResource": amounts(configured_min),
            "configuredMaxResource": amounts(configured_max),
            "effectiveMinResource": least,
            "effectiveMaxResource": most,
        });
        let acl = |kind, acl| json!({"accessType": kind, "accessControlList": access_list(acl)});
        let state = json!({
            "queueName": path.rsplit('.').next(),
            "queuePath": path,
            "state": match status.state {
                QueueState::Open => "RUNNING",
                QueueState::Stopped => "STOPPED",
                QueueState::Draining => "DRAINING",
            },
            "numApplications": usage.running_jobs + usage.pending_jobs,
            "resourcesUsed": self.resource(&usage.used),
            "resources": self.usage(usage),
            "allocatedContainers": usage.running_tasks,
            "reservedContainers": self.reservations,
            "pendingContainers": usage.pending_tasks,
            "capacities": {"queueCapacitiesByPartition": [merged([partition, self.shares()])]},
            "minEffectiveCapacity": least,
            "maxEffectiveCapacity": most,
        });
        let settings = json!({
            "mode": mode,
            "isAbsoluteResource": mode == "absolute",
            "maxParallelApps": policy.max_running_jobs.unwrap_or(NO_LIMIT),
            "maximumAllocation": self.resource(&words.names.resolve(&policy.max_task, self.max())),
            "queuePriority": policy.priority,
            "queueAcls": {"queueAcl": [
                acl("ADMINISTER_QUEUE", Some(&policy.administer)),
                acl("APPLICATION_MAX_PRIORITY", None),
                acl("SUBMIT_APP", policy.submit.as_ref()),
            ]},
            "orderingPolicyInfo": match policy.ordering {
                _ if !status.leaf => "utilization",
                Ordering::Fair => "fair",
                _ => "fifo",
            },
            "queueType": if status.leaf { "leaf" } else { "parent" },
            "creationMethod": if self.on_demand { "dynamicFlexible" } else { "static" },
            "autoCreationEligibility": if policy.template.is_some() { "flexible" } else { "off" },
            "autoCreateChildQueueEnabled": false,
            "hideReservationQueues": false,
            "nodeLabels": ["*"],
            "leafQueueTemplate": {},
            "autoQueueTemplateProperties": {},
            "autoQueueParentTemplateProperties": {},
            "autoQueueLeafTemplateProperties": {},
        });
        merged([state, settings, self.shares()])
    }

    fn by_kind(&self) -> Value {
        match self.status {
            QueueStatus { parent: None, .. } => json!({"type": "capacityScheduler"}),
            QueueStatus { leaf: true, .. } => self.leaf(),
            _ => json!({}),
        }
    }

    fn leaf(&self) -> Value {
        let (policy, usage) = (self.policy, &self.status.usage);
        let led_by = |user| self.scheduler.leaders(Level { queue: self.status.id, user });
        let (leaders, most) = (led_by(None), self.scheduler.most_for_leaders(self.status.id));
        let mut users = Vec::from_iter(&self.status.users);
        users.sort_by_key(|(_, usage)| std::cmp::Reverse(usage.running_tasks));
        let user = |(user, usage): &(UserId, Usage)| {
            let name = self.words.names.user(*user);
            let weight = policy.user_weights.get(name).copied().unwrap_or(Ppm::ONE);
            let cap = policy.user_limit_factor.map_or(Resources::UNLIMITED, |factor| {
                Resources::from_fn(|at| weight.of(factor.of(self.status.capacity[at])))
            });
            json!({
                "username": name,
                "resourcesUsed": self.resource(&usage.used),
                "resources": self.usage(usage),
                "numPendingApplications": usage.pending_jobs,
                "numActiveApplications": usage.running_jobs,
                "AMResourceUsed": self.resource(&led_by(Some(*user))),
                "userResourceLimit": self.resource(&cap.min(&self.max())),
                "userWeight": ratio(weight),
                "isActive": usage.pending_tasks > 0,
            })
        };
        json!({
            "type": "capacitySchedulerLeafQueueInfo",
            "numActiveApplications": usage.running_jobs,
            "numPendingApplications": usage.pending_jobs,
            "numContainers": usage.running_tasks,
            "maxApplications": policy.max_pending_jobs.unwrap_or(NO_LIMIT),
            "maxApplicationsPerUser": policy.max_pending_jobs_per_user.unwrap_or(NO_LIMIT),
            "userLimit": policy.min_user_share.0 as f64 / 1e4,
            "userLimitFactor": policy.user_limit_factor.map_or(-1.0, ratio),
            "users": wrapped("user", users.into_iter().take(self.most_users).map(user).collect()),
            "configuredMaxAMResourceLimit": ratio(policy.leader_share),
            "AMResourceLimit": self.resource(&most),
            "usedAMResource": self.resource(&leaders),
            "userAMResourceLimit": self.resource(&most),
            "preemptionDisabled": !(self.scheduler.policy().preemption.enabled && policy.preemptible),
            "intraQueuePreemptionDisabled": true,
            "defaultPriority": 0,
            "isAutoCreatedLeafQueue": self.on_demand,
            "maxApplicationLifetime": seconds_or_none(policy.max_time),
            "defaultApplicationLifetime": seconds_or_none(policy.max_time),
        })
    }
}
