//! A queue's limits on users, jobs and tasks.

use super::capacity;
use super::properties::{Properties, Property};
use crate::Error;
use crate::config::write;
use crate::units::{Percent, exact_duration, parse_duration, parse_factor};
use allot_scheduler::{Amounts, Name, Ppm};
use serde_yaml::{Mapping, Value};
use std::collections::BTreeMap;

const AM_SHARE: &str = "maximum-am-resource-percent";

/// What holds for every queue that does not say otherwise. YARN does not take these from a parent.
pub(super) struct Defaults {
    min_user_share: Value,
    user_limit_factor: Value,
    max_running_jobs: Option<Value>,
    leader_share: Value,
}

impl Defaults {
    pub fn read(properties: &Properties) -> Result<Self, Error> {
        let global = |key, read: fn(&Property) -> Result<Value, Error>| {
            properties.take(key).map(read).transpose()
        };
        Ok(Self {
            min_user_share: global("minimum-user-limit-percent", user_share)?
                .unwrap_or("100%".into()),
            user_limit_factor: global("user-limit-factor", user_limit)?.unwrap_or(1.into()),
            max_running_jobs: global("max-parallel-apps", job_limit)?,
            leader_share: global(AM_SHARE, leader_share)?.unwrap_or("10%".into()),
        })
    }

    /// Those that allot's queues inherit from the top level, and whose defaults differ from YARN's.
    pub fn settings(&self) -> Mapping {
        let settings = [
            ("min_user_share", &self.min_user_share),
            ("user_limit_factor", &self.user_limit_factor),
            ("leader_share", &self.leader_share),
        ];
        write::keyed(settings.into_iter().map(|(key, value)| (key, value.clone())))
    }

    pub fn write_leaf(
        &self,
        properties: &Properties,
        path: &str,
        has_no_capacity: bool,
        out: &mut Mapping,
    ) -> Result<(), Error> {
        let take = |key| properties.take(&format!("{path}.{key}"));
        let share = take("minimum-user-limit-percent").map(user_share).transpose()?;
        if let Some(share) = share.filter(|share| *share != self.min_user_share) {
            out.insert("min_user_share".into(), share);
        }
        let factor = take("user-limit-factor").map(user_limit).transpose()?;
        // YARN holds the users of a queue without a guarantee to its max alone.
        let factor = if has_no_capacity { Some("none".into()) } else { factor };
        if let Some(factor) = factor.filter(|factor| *factor != self.user_limit_factor) {
            out.insert("user_limit_factor".into(), factor);
        }
        let share = take(AM_SHARE).map(leader_share).transpose()?;
        if let Some(share) = share.filter(|share| *share != self.leader_share) {
            out.insert("leader_share".into(), share);
        }
        if let Some(limit) = take("maximum-applications").filter(|limit| !limit.is_unlimited()) {
            out.insert("max_pending_jobs".into(), job_limit(limit)?);
            properties.note("`maximum-applications` became `max_pending_jobs`, which does not count running jobs.");
        }
        Ok(())
    }

    pub fn write_running_jobs(
        &self,
        properties: &Properties,
        path: &str,
        out: &mut Mapping,
    ) -> Result<(), Error> {
        let own =
            properties.take(&format!("{path}.max-parallel-apps")).map(job_limit).transpose()?;
        if let Some(limit) =
            own.or(self.max_running_jobs.clone()).filter(|limit| *limit != i32::MAX)
        {
            out.insert("max_running_jobs".into(), limit);
        }
        Ok(())
    }
}

fn user_share(property: &Property) -> Result<Value, Error> {
    Ok(Percent(property.parse("a percentage from 0 to 100", capacity::percent)?).to_string().into())
}

/// In spite of its name, the property is a fraction.
fn leader_share(property: &Property) -> Result<Value, Error> {
    let fraction = |text: &str| text.parse::<f64>().ok().filter(|it| it.is_finite() && *it >= 0.0);
    let share =
        fraction(property.value()).ok_or_else(|| property.expected("a fraction such as 0.1"))?;
    Ok(Percent(Ppm((share.min(1.0) * Ppm::ONE.0 as f64).round() as u64)).to_string().into())
}

fn user_limit(property: &Property) -> Result<Value, Error> {
    if property.is_unlimited() {
        return Ok("none".into());
    }
    property.parse("a number above 0, or -1", parse_factor).map(write::factor)
}

fn job_limit(property: &Property) -> Result<Value, Error> {
    property
        .value()
        .parse::<u32>()
        .map(Value::from)
        .map_err(|_| property.expected("a number of applications"))
}

/// YARN merges these with the parent's entry by entry, where allot takes the nearest whole.
#[derive(Clone, Default)]
pub(super) struct Inherited {
    max_task: BTreeMap<Name, u64>,
    user_weights: BTreeMap<Name, Ppm>,
    protected: bool,
}

impl Inherited {
    pub fn write(
        &mut self,
        properties: &Properties,
        path: &str,
        out: &mut Mapping,
    ) -> Result<(), Error> {
        let max_task = largest_task(properties, path)?;
        if !max_task.is_empty() {
            self.max_task.extend(max_task);
            out.insert(
                "max_task".into(),
                write::amounts(&self.max_task.clone().into_iter().collect()).into(),
            );
        }
        if let Some(limit) = lifetime(properties, path)? {
            out.insert("max_time".into(), limit);
        }
        let weights = properties.between(&format!("{path}.user-settings."), ".weight");
        for (user, weight) in &weights {
            properties.take_full(&weight.name);
            self.user_weights
                .insert((*user).into(), weight.parse("a number above 0", parse_factor)?);
        }
        if !weights.is_empty() {
            let weights =
                self.user_weights.iter().map(|(user, &weight)| (user, write::factor(weight)));
            out.insert("user_weights".into(), write::keyed(weights).into());
        }
        let protected = properties.flag(&format!("{path}.disable_preemption"))?;
        if protected.is_some_and(|protected| protected != self.protected) {
            self.protected = !self.protected;
            out.insert("preemptible".into(), (!self.protected).into());
        }
        Ok(())
    }
}

fn largest_task(properties: &Properties, path: &str) -> Result<Amounts, Error> {
    if let Some(list) = properties.take(&format!("{path}.maximum-allocation")) {
        return capacity::amounts(list, list.value());
    }
    let limits =
        [("mb", "memory"), ("vcores", "vcores")].into_iter().filter_map(|(suffix, resource)| {
            let cluster_wide =
                || properties.take_full(&format!("yarn.scheduler.maximum-allocation-{suffix}"));
            let own = properties.take(&format!("{path}.maximum-allocation-{suffix}"));
            let limit = own
                .or_else(|| (path == "root").then(cluster_wide)?)
                .filter(|limit| !limit.is_unlimited())?;
            Some(limit.parse("a whole number", |value| capacity::amount(resource, value)))
        });
    limits.collect()
}

fn lifetime(properties: &Properties, path: &str) -> Result<Option<Value>, Error> {
    if let Some(default) = properties.take(&format!("{path}.default-application-lifetime"))
        && default.integer()? > 0
    {
        default.leave_out("a task that gives no time limit gets the queue's `max_time`");
    }
    let Some(limit) = properties.take(&format!("{path}.maximum-application-lifetime")) else {
        return Ok(None);
    };
    match limit.integer()? {
        ..0 => Ok(None),
        0 => Ok(Some("none".into())),
        _ => {
            properties.note(
                "`max_time` limits each task's run, where YARN's lifetime counts from submission.",
            );
            Ok(Some(exact_duration(limit.parse("a number of seconds", parse_duration)?).into()))
        }
    }
}
