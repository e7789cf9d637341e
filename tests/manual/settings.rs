//! Parses YAML as the kind of file that its keys show it to be.

use super::{Verdict, succeeds};
use crate::harness::*;
use allot_formats::config::Config;
use allot_formats::job::JobFile;
use allot_formats::workload::Workload;

#[derive(PartialEq)]
pub enum Kind {
    Configuration,
    Job,
    Workload,
    Prometheus,
    SnakemakeProfile,
}

pub fn kind(yaml: &str) -> Kind {
    let has = |key| yaml.lines().any(|line| line.split(':').next() == Some(key));
    match () {
        () if has("scrape_configs") => Kind::Prometheus,
        () if has("executor") => Kind::SnakemakeProfile,
        () if has("jobs") => Kind::Workload,
        () if has("command") || has("groups") => Kind::Job,
        () => Kind::Configuration,
    }
}

pub fn yaml(rig: &Rig, text: &str) -> Verdict {
    match kind(text) {
        Kind::Configuration => {
            rig.write("example.yaml", text);
            succeeds(rig, r#""$0" config check example.yaml"#)?;
            let warnings = Config::parse(text, "example.yaml").unwrap().warnings;
            warnings.into_iter().next().map_or(Ok(()), Err)
        }
        Kind::Job => JobFile::parse(text, "job").map(drop).map_err(|it| it.to_string()),
        Kind::Workload => Workload::parse(text, "workload").map(drop).map_err(|it| it.to_string()),
        // Their own programs read these, in tests that need them installed.
        Kind::Prometheus | Kind::SnakemakeProfile => Ok(()),
    }
}

/// `key: value` in prose must be valid somewhere in a configuration or a job file.
pub fn inline(text: &str) -> Verdict {
    let is_key = |key: &str| key.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    if !text.split_once(": ").is_some_and(|(key, _)| is_key(key)) || text.contains('…') {
        return Ok(());
    }
    let as_setting = |place: &str| Config::parse(&place.replace('@', text), "setting").map(drop);
    let places = ["@", "preemption: {@}", "log: {@}", "mappings: [{queue: default, @}]"];
    let is_valid = places.into_iter().any(|place| as_setting(place).is_ok())
        || JobFile::parse(&format!("command: x\n{text}"), "job").is_ok();
    if is_valid { Ok(()) } else { as_setting("queues: {q: {@}}").map_err(|it| it.to_string()) }
}
