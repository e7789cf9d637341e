//! `config` and `sinks`.

use super::client::Client;
use super::print;
use crate::api::wire::ConfigView;
use crate::serve;
use allot_sink_host::SinkStatus;
use anyhow::Result;
use serde_json::json;
use std::path::Path;

pub fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| print::message(format!("warning: {warning}")));
}

pub fn check(file: &Path, json: bool) -> Result<()> {
    let checked = serve::check(file, &allot_runner::machine::detect());
    if let (true, Err(error)) = (json, &checked) {
        print::json(&json!({"valid": false, "error": format!("{error:#}")}))?;
    }
    let config = checked?;
    let leaves: Vec<_> =
        config.policy.queues.iter().filter(|queue| queue.leaf).map(|queue| &queue.path).collect();
    if json {
        return print::json(&json!({"valid": true, "queues": leaves, "warnings": config.warnings}));
    }
    warn(&config.warnings);
    print::line(format!("{} is valid; queues that take jobs: {}", file.display(), leaves.len()))
}

pub fn import(xml: &Path, json: bool) -> Result<()> {
    let imported = allot_formats::yarn::import(xml)?;
    if json {
        let left_out: Vec<_> = imported
            .left_out
            .iter()
            .map(|left| json!({"key": left.key, "why": left.why}))
            .collect();
        return print::json(
            &json!({"yaml": imported.yaml, "left_out": left_out, "notes": imported.notes}),
        );
    }
    print::raw(imported.yaml)?;
    imported
        .left_out
        .iter()
        .for_each(|left| print::message(format!("left out {}: {}", left.key, left.why)));
    imported.notes.iter().for_each(print::message);
    Ok(())
}

pub async fn show(client: &mut Client, json: bool) -> Result<()> {
    let config: ConfigView = client.get("config").await?;
    if json { print::json(&config.json) } else { print::raw(config.yaml) }
}

pub async fn sinks(client: &mut Client, json: bool) -> Result<()> {
    let sinks: Vec<SinkStatus> = client.get("sinks").await?;
    if json {
        return print::json(&sinks);
    }
    let row = |sink: &SinkStatus| {
        let counts =
            [sink.lag, sink.restarts, sink.missed, sink.dropped].map(|count| count.to_string());
        let pid = sink.pid.map_or("-".into(), |pid| pid.to_string());
        [sink.name.clone(), sink.plugin.clone(), sink.state.to_string(), pid]
            .into_iter()
            .chain(counts)
            .collect()
    };
    print::table(
        &["SINK", "PLUGIN", "STATE", "PID", "LAG", "RESTARTS", "MISSED", "DROPPED"],
        sinks.iter().map(row),
    )?;
    let errors = sinks.iter().filter_map(|sink| {
        Some(format!("Last error of {}: {}", sink.name, sink.last_error.as_ref()?))
    });
    errors.into_iter().try_for_each(print::line)
}
