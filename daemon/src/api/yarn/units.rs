//! Amounts and times as YARN writes them.

use crate::view::{Words, timestamp};
use allot_scheduler::{Resource, Resources, Time, UNIT};
use serde_json::{Value, json};

/// YARN has whole mebibytes and whole units only, so a part counts as one.
pub fn whole(resources: &Resources, resource: Resource) -> u64 {
    resources[resource].div_ceil(scale(resource))
}

pub fn scale(resource: Resource) -> u64 {
    if resource == Resource::MEMORY { 1 << 20 } else { UNIT }
}

pub fn megabytes(resources: &Resources) -> u64 {
    whole(resources, Resource::MEMORY)
}

pub fn cores(resources: &Resources) -> u64 {
    whole(resources, Resource::CPU)
}

/// What is left, so that it adds up with what is taken when both are written in whole units.
pub fn left(total: &Resources, taken: &Resources) -> Resources {
    Resources::from_fn(|at| whole(total, at).saturating_sub(whole(taken, at)) * scale(at))
}

pub fn resource_name<'a>(resource: Resource, words: Words<'a>) -> &'a str {
    match resource {
        Resource::CPU => "vcores",
        Resource::MEMORY => "memory-mb",
        Resource::GPU => "yarn.io/gpu",
        _ => words.resource(resource),
    }
}

/// Memory and cores, and then whatever else is present here or in the cluster.
pub fn kinds(resources: &Resources, words: Words) -> Vec<Resource> {
    let offered = words.scheduler.map_or(*resources, |scheduler| scheduler.total().max(resources));
    let mut kinds = vec![Resource::MEMORY, Resource::CPU];
    kinds.extend(Resource::all().skip(2).filter(|&at| offered[at] > 0));
    kinds
}

pub fn resource(resources: &Resources, words: Words) -> Value {
    let describe = |at| {
        json!({
            "attributes": {},
            "maximumAllocation": i64::MAX,
            "minimumAllocation": 0,
            "name": resource_name(at, words),
            "resourceType": "COUNTABLE",
            "units": if at == Resource::MEMORY { "Mi" } else { "" },
            "value": whole(resources, at),
        })
    };
    let each: Vec<_> = kinds(resources, words).into_iter().map(describe).collect();
    json!({
        "memory": megabytes(resources),
        "vCores": cores(resources),
        "resourceInformations": {"resourceInformation": each},
    })
}

/// What is used, reserved and pending, in the one partition. There are no application masters.
pub fn usage_by_partition([used, reserved, pending]: [&Resources; 3], words: Words) -> Value {
    let none = resource(&Resources::ZERO, words);
    json!({"resourceUsagesByPartition": [{
        "partitionName": "",
        "used": resource(used, words),
        "reserved": resource(reserved, words),
        "pending": resource(pending, words),
        "amUsed": none,
        "amLimit": none,
        "userAmLimit": none,
    }]})
}

/// By the dominant resource, to four places.
pub fn percent(part: &Resources, whole: &Resources) -> f64 {
    let shares = whole.present().map(|(at, amount)| part[at] as f64 / amount as f64);
    (shares.fold(0.0, f64::max) * 1e6).round() / 1e4
}

/// As Java prints a date.
pub fn date_time(time: Time) -> String {
    timestamp(time).strftime("%a %b %d %H:%M:%S UTC %Y").to_string()
}
