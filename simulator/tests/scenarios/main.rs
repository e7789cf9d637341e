//! Runs every scenario in `tests/scenarios/`, whose README gives the format.

mod view;

use allot_formats::config::Config;
use allot_formats::workload::Workload;
use allot_simulator::simulate;
use serde::Deserialize;
use serde_json::{Map, Value, json};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scenario {
    rule: String,
    config: Option<serde_yaml::Value>,
    nodes: serde_yaml::Value,
    jobs: serde_yaml::Value,
    #[serde(default)]
    drains: serde_yaml::Value,
    /// By time, or `end`.
    expect: Map<String, Value>,
}

impl Scenario {
    fn faults(&self) -> Result<Vec<String>, Box<dyn std::error::Error>> {
        let config = match &self.config {
            Some(config) => Config::parse(&serde_yaml::to_string(config)?, "config")?,
            None => Config::default(),
        };
        let described = json!({"nodes": self.nodes, "jobs": self.jobs, "drains": self.drains});
        let workload = Workload::parse(&serde_yaml::to_string(&described)?, "workload")?;
        let mut faults = vec![];
        for (time, expected) in &self.expect {
            let until = match time.as_str() {
                "end" => None,
                time => Some((time.trim_end_matches('s').parse::<f64>()? * 1000.0) as u64),
            };
            let (policy, nodes) = (config.policy.clone(), workload.nodes.clone());
            let run = simulate(
                policy,
                nodes,
                &workload.jobs,
                &workload.drains,
                until,
                |scheduler, _| {
                    faults.extend(scheduler.audit().err());
                },
            )?;
            compare(time, expected, &view::of(&run), &mut faults);
        }
        Ok(faults)
    }
}

/// A map may leave keys out, except that an empty one stands for itself.
fn compare(path: &str, expected: &Value, found: &Value, faults: &mut Vec<String>) {
    match (expected, found) {
        (Value::Object(expected), Value::Object(found)) if !expected.is_empty() => {
            for (key, expected) in expected {
                match found.get(key) {
                    Some(found) => compare(&format!("{path} {key}"), expected, found, faults),
                    None => faults.push(format!("{path} has no {key}: {}", json!(found))),
                }
            }
        }
        (Value::String(_), Value::Object(reason)) if reason.contains_key("code") => {
            compare(path, expected, &reason["code"], faults);
        }
        (Value::Number(expected), Value::Number(found)) if expected.as_f64() == found.as_f64() => {}
        _ if expected == found => {}
        _ => faults.push(format!("{path} is {found}, not {expected}")),
    }
}

#[test]
fn every_scenario_holds() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/scenarios");
    let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let (mut count, mut report) = (0, vec![]);
    for file in files.filter(|file| file.extension().is_some_and(|end| end == "yaml")) {
        let (text, name) = (std::fs::read_to_string(&file).unwrap(), file.file_name().unwrap());
        for document in serde_yaml::Deserializer::from_str(&text) {
            let scenario =
                Scenario::deserialize(document).unwrap_or_else(|error| panic!("{name:?}: {error}"));
            let faults = scenario.faults().unwrap_or_else(|error| vec![error.to_string()]);
            if !faults.is_empty() {
                report.push(format!("{name:?}: {}\n    {}", scenario.rule, faults.join("\n    ")));
            }
            count += 1;
        }
    }
    assert!(count > 0, "there are no scenarios in {folder}");
    assert!(report.is_empty(), "{} of {count} fail:\n{}", report.len(), report.join("\n"));
}
