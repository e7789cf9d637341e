//! YARN's preemption settings. They belong in `yarn-site.xml`, and are read if they are here too.

use super::properties::{Properties, Property};
use crate::Error;
use crate::config::write;
use crate::units::{exact_duration, parse_duration};
use serde_yaml::{Mapping, Value};

const ENABLE: &str = "yarn.resourcemanager.scheduler.monitor.enable";
const PREFIX: &str = "yarn.resourcemanager.monitor.capacity.preemption.";
const TIMES: [(&str, &str); 2] =
    [("monitoring_interval", "interval"), ("max_wait_before_kill", "grace")];
/// With YARN's defaults, which differ from allot's.
const PROPORTIONS: [(&str, &str, &str); 3] = [
    ("max_ignored_over_capacity", "dead_zone", "0.1"),
    ("total_preemption_per_round", "max_per_round", "0.1"),
    ("natural_termination_factor", "termination_factor", "0.2"),
];

pub(super) fn settings(properties: &Properties) -> Result<Mapping, Error> {
    if properties.take_full(ENABLE).map(Property::flag).transpose()? != Some(true) {
        properties.note(
            "Preemption is off. If yarn-site.xml enables it, add `preemption: {enabled: true}`.",
        );
        return Ok(Mapping::new());
    }
    let take = |key| properties.take_full(&format!("{PREFIX}{key}"));
    let mut out: Vec<(&str, Value)> = vec![("enabled", true.into())];
    if let Some(observe_only) = take("observe_only") {
        out.push(("observe_only", observe_only.flag()?.into()));
    }
    for (theirs, ours) in TIMES {
        if let Some(time) = take(theirs) {
            let millis = time
                .parse("a number of milliseconds", |text| parse_duration(&format!("{text}ms")))?;
            out.push((ours, exact_duration(millis).into()));
        }
    }
    for (theirs, ours, default) in PROPORTIONS {
        out.push((ours, take(theirs).map_or(default, Property::value).into()));
    }
    Ok(write::keyed([("preemption", write::keyed(out.into_iter()))].into_iter()))
}
