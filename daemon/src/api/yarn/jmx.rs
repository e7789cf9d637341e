//! The bean `CapacitySchedulerMetrics`, from the same timings as the histograms in `/metrics`.

use super::merged;
use crate::api::Api;
use crate::api::error::{Error, Reply};
use crate::timings::Latency;
use axum::Json;
use axum::extract::{Query, State};
use serde::Deserialize;
use serde_json::{Value, json};
use wildmatch::WildMatch;

const DOMAIN: &str = "Hadoop";
const PROPERTIES: [&str; 2] = ["service=ResourceManager", "name=CapacitySchedulerMetrics"];

#[derive(Deserialize)]
pub struct JmxQuery {
    /// A pattern of names.
    qry: Option<String>,
    /// A pattern, `::`, and one attribute.
    get: Option<String>,
}

/// JMX's patterns: properties in any order, `*` and `?` within a part, and `*` for other properties.
fn names_the_bean(pattern: &str) -> Reply<bool> {
    let malformed = || Error::malformed(format!("{pattern:?} is not of the form domain:key=value"));
    let (domain, properties) = pattern.split_once(':').ok_or_else(malformed)?;
    let (open, named): (Vec<_>, Vec<_>) = properties.split(',').partition(|&part| part == "*");
    let is_ours = |part: &&str| PROPERTIES.iter().any(|ours| WildMatch::new(part).matches(ours));
    Ok(WildMatch::new(domain).matches(DOMAIN)
        && named.iter().all(is_ours)
        && (!open.is_empty() || named.len() == PROPERTIES.len()))
}

fn rate(name: &str, latency: Latency) -> Value {
    json!({
        format!("{name}NumOps"): latency.count,
        format!("{name}AvgTime"): latency.mean_seconds * 1e9,
    })
}

pub async fn beans(State(api): State<Api>, Query(query): Query<JmxQuery>) -> Reply<Json<Value>> {
    let wanted = query.get.as_deref().map(|get| {
        get.split_once("::")
            .ok_or_else(|| Error::malformed("get must be of the form name::attribute"))
    });
    let wanted = wanted.transpose()?;
    if !names_the_bean(wanted.map(|it| it.0).or(query.qry.as_deref()).unwrap_or("*:*"))? {
        return Ok(Json(json!({"beans": []})));
    }
    let timings = api.daemon.timings.summary();
    let identity = json!({
        "name": format!("{DOMAIN}:{}", PROPERTIES.join(",")),
        "modelerType": "CapacitySchedulerMetrics",
    });
    // Nodes report when something happens and send no heartbeats, so there are no gaps to measure.
    let gaps = [50, 75, 90, 95, 99].map(|at| format!("{at}thPercentileTime"));
    let gaps = gaps.iter().map(String::as_str).chain(["NumOps"]);
    let mut attributes = merged([
        json!({
            "tag.CapacitySchedulerMetrics": "ResourceManager",
            "tag.Context": "yarn",
            "tag.Hostname": rustix::system::uname().nodename().to_string_lossy(),
        }),
        rate("Allocate", timings.allocate),
        rate("CommitSuccess", timings.commit_success),
        rate("CommitFailure", timings.commit_failure),
        rate("NodeUpdate", timings.node_update),
        gaps.map(|name| (format!("SchedulerNodeHBInterval{name}"), 0)).collect(),
    ]);
    if let Some((_, name)) = wanted {
        let value = attributes.get(name);
        let value = value.ok_or_else(|| Error::missing(format!("there is no attribute {name}")))?;
        attributes = json!({name: value});
    }
    Ok(Json(json!({"beans": [merged([identity, attributes])]})))
}
