use super::Collect;
use crate::serve::Health;
use allot_sink_host::{SinkState, SinkStatus};

pub fn daemon_metrics(health: &Health, out: &mut impl Collect) {
    let Health { journal, reloads, sinks, .. } = health;
    out.metric("allot_build_info", "The daemon's version.").add(&[("version", health.version)], 1);
    out.metric("allot_start_time_seconds", "When the daemon started.")
        .add(&[], health.started.as_second());
    out.metric("allot_log_lines_lost_total", "Lines that the log could not take.")
        .add(&[], health.log_lines_lost);

    out.metric("allot_journal_writable", "Whether the journal's last write succeeded.")
        .add(&[], u8::from(journal.error.is_none()));
    out.metric("allot_journal_events_total", "Events recorded since the journal was made.")
        .add(&[], journal.events);
    out.metric("allot_journal_unsynced_events", "Events that are not yet durable.")
        .add(&[], journal.unsynced_events);
    out.metric("allot_journal_size_bytes", "The size of the journal's file.")
        .add(&[], journal.bytes);

    out.metric("allot_reloads_total", "Reloads of the configuration.");
    out.add(&[("result", "success")], reloads.succeeded);
    out.add(&[("result", "failure")], reloads.failed);
    out.metric("allot_last_reload_successful", "Whether the last reload was applied.")
        .add(&[], u8::from(reloads.error.is_none()));
    out.metric("allot_reload_error", "Why the last reload was refused, while that stands.");
    reloads.error.iter().for_each(|error| out.add(&[("error", error)], 1));

    let mut per_sink = |name, help, value: fn(&SinkStatus) -> u64| {
        out.metric(name, help);
        let enabled = sinks.iter().filter(|sink| sink.state != SinkState::Disabled);
        enabled.for_each(|sink| out.add(&[("sink", &sink.name)], value(sink)));
    };
    per_sink("allot_sink_up", "Whether the sink runs, or has no need to.", |sink| {
        matches!(sink.state, SinkState::Running | SinkState::Idle).into()
    });
    per_sink("allot_sink_lag_events", "Events that the sink has yet to flush.", |sink| sink.lag);
    per_sink("allot_sink_restarts_total", "Restarts after a failure.", |sink| sink.restarts);
    per_sink("allot_sink_missed_events_total", "Events that retention removed first.", |sink| {
        sink.missed
    });
    per_sink("allot_sink_dropped_records_total", "Snapshots that found its pipe full.", |sink| {
        sink.dropped
    });
}
