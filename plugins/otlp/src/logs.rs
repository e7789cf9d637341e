//! Events as log records.

use allot_plugin_api::serde_json::{Map, Value};
use allot_plugin_api::{Event, Result};
use jiff::Timestamp;
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::logs::v1::{LogRecord, ResourceLogs, ScopeLogs, SeverityNumber};
use opentelemetry_proto::tonic::resource::v1::Resource;

use crate::attributes::{any_value, attributes, nanoseconds, scope};

pub fn request(resource: &Resource, events: &[Event<'_>]) -> Result<ExportLogsServiceRequest> {
    let observed = nanoseconds(Timestamp::now().as_millisecond());
    let log_records = events.iter().map(|event| record(event, observed)).collect::<Result<_>>()?;
    let logs = ResourceLogs {
        resource: Some(resource.clone()),
        scope_logs: vec![ScopeLogs { scope: scope(), log_records, ..ScopeLogs::default() }],
        ..ResourceLogs::default()
    };
    Ok(ExportLogsServiceRequest { resource_logs: vec![logs] })
}

fn record(event: &Event<'_>, observed_time_unix_nano: u64) -> Result<LogRecord> {
    let mut fields: Map<String, Value> = event.parse()?;
    fields.retain(|key, _| key != "time" && key != "message");
    Ok(LogRecord {
        time_unix_nano: nanoseconds(event.time_ms),
        observed_time_unix_nano,
        severity_number: SeverityNumber::Info.into(),
        severity_text: "INFO".into(),
        event_name: format!("allot.{}", event.kind),
        body: Some(any_value(event.message.into())),
        attributes: attributes(fields),
        ..LogRecord::default()
    })
}
