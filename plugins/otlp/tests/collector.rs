//! What the sink sends is read back with the protocol's official types.

use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use allot_plugin_api::serde_json::{Value, json};
use allot_plugin_api::testing::Harness;
use allot_sink_otlp::Otlp;
use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value::{
    IntValue, KvlistValue, StringValue,
};
use opentelemetry_proto::tonic::logs::v1::LogRecord;
use opentelemetry_proto::tonic::metrics::v1::metric::Data;
use opentelemetry_proto::tonic::metrics::v1::number_data_point::Value::AsDouble;
use prost::Message;
use tiny_http::{Header, Response, Server};

/// The path and body of each request that the collector accepted.
type Accepted = Receiver<(String, Vec<u8>)>;

fn connect(mut status_of: impl FnMut(&[u8]) -> u16 + Send + 'static) -> (Harness, Accepted) {
    let server = Server::http("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}/", server.server_addr());
    let (accept, accepted) = mpsc::channel();
    thread::spawn(move || {
        for mut request in server.incoming_requests() {
            let mut body = Vec::new();
            request.as_reader().read_to_end(&mut body).unwrap();
            let has_token = request.headers().iter().any(|header| header.value == "Bearer t");
            let status = if has_token { status_of(&body) } else { 401 };
            if status == 200 {
                accept.send((request.url().to_owned(), body)).unwrap();
            }
            let protobuf = Header::from_bytes("Content-Type", "application/x-protobuf").unwrap();
            request.respond(Response::empty(status).with_header(protobuf)).unwrap();
        }
    });
    let settings = json!({"endpoint": endpoint, "headers": {"authorization": "Bearer t"}});
    (Harness::open::<Otlp>(settings, Path::new("")).unwrap(), accepted)
}

fn records(body: &[u8]) -> Vec<LogRecord> {
    let mut request = ExportLogsServiceRequest::decode(body).unwrap();
    request.resource_logs.remove(0).scope_logs.remove(0).log_records
}

fn attribute(attributes: &[KeyValue], key: &str) -> Value {
    let found = attributes.iter().find(|attribute| attribute.key == key);
    match found.and_then(|attribute| attribute.value.clone()?.value) {
        Some(StringValue(text)) => json!(text),
        Some(IntValue(number)) => json!(number),
        Some(KvlistValue(list)) => list
            .values
            .iter()
            .map(|field| (&field.key, attribute(&list.values, &field.key)))
            .collect(),
        _ => Value::Null,
    }
}

fn seqs(body: &[u8]) -> Vec<Value> {
    records(body).iter().map(|record| attribute(&record.attributes, "seq")).collect()
}

fn snapshot() -> Value {
    json!({
        "time": "2026-01-01T00:00:00.000Z",
        "queues": [{"path": "root.a", "used": {"cpu": 1.5}}],
        "metrics": [{"name": "allot_offers_total", "kind": "counter", "labels": {"result": "wasted"}, "value": 3}],
    })
}

#[test]
fn an_event_is_a_log_record() {
    let (mut sink, accepted) = connect(|_| 200);
    let reason = json!({"code": "no_room"});
    sink.events([json!({"seq": 4, "type": "waiting", "message": "it waits", "reason": reason})])
        .unwrap();
    let (path, body) = accepted.try_recv().unwrap();
    assert_eq!(path, "/v1/logs");
    let [record] = &records(&body)[..] else { panic!("expected one record") };
    assert_eq!(record.time_unix_nano, 1_767_225_600_000_000_000);
    assert_eq!(record.event_name, "allot.waiting");
    assert_eq!(record.body.clone().unwrap().value, Some(StringValue("it waits".into())));
    assert_eq!(attribute(&record.attributes, "seq"), 4);
    assert_eq!(attribute(&record.attributes, "reason"), reason);
}

#[test]
fn a_snapshot_is_gauges_and_sums() {
    let (mut sink, accepted) = connect(|_| 200);
    sink.snapshot(snapshot()).unwrap();
    let (path, body) = accepted.try_recv().unwrap();
    assert_eq!(path, "/v1/metrics");
    let all = ExportMetricsServiceRequest::decode(&body[..]).unwrap().resource_metrics.remove(0);
    assert_eq!(attribute(&all.resource.unwrap().attributes, "service.name"), "allot");
    let data = |name| all.scope_metrics[0].metrics.iter().find(|m| m.name == name)?.data.clone();
    let Some(Data::Gauge(used)) = data("allot.queue.used") else { panic!("expected a gauge") };
    assert_eq!(used.data_points[0].value, Some(AsDouble(1.5)));
    assert_eq!(attribute(&used.data_points[0].attributes, "queue"), "root.a");
    assert_eq!(attribute(&used.data_points[0].attributes, "resource"), "cpu");
    let Some(Data::Sum(offers)) = data("allot_offers_total") else { panic!("expected a sum") };
    assert!(offers.is_monotonic);
    assert_eq!(offers.data_points[0].value, Some(AsDouble(3.0)));
}

#[test]
fn an_outage_holds_events_back_and_skips_snapshots() {
    let mut statuses = [503, 503, 404].into_iter();
    let (mut sink, accepted) = connect(move |_| statuses.next().unwrap_or(200));
    sink.snapshot(snapshot()).unwrap();
    for status in ["503", "404"] {
        assert!(sink.events([json!({"seq": 1})]).unwrap_err().to_string().contains(status));
    }
    sink.events([json!({"seq": 1})]).unwrap();
    assert_eq!(accepted.try_iter().flat_map(|(_, body)| seqs(&body)).collect::<Vec<_>>(), [1]);
}

#[test]
fn a_refused_batch_is_split_and_only_the_bad_event_is_lost() {
    let (mut sink, accepted) = connect(|body| match seqs(body) {
        seqs if seqs.len() > 2 => 413,
        seqs if seqs.contains(&json!(3)) => 400,
        _ => 200,
    });
    sink.events((1..=7).map(|seq| json!({"seq": seq}))).unwrap();
    let sent: Vec<_> = accepted.try_iter().flat_map(|(_, body)| seqs(&body)).collect();
    assert_eq!(sent, [1, 2, 4, 5, 6, 7]);
}

#[test]
fn bad_settings_are_refused_by_key() {
    for (key, value) in [
        ("endpoint", json!("127.0.0.1:4318")),
        ("endpoint", json!("http://user:secret@127.0.0.1:4318")),
        ("headers", json!({"a b": "c"})),
    ] {
        let error = Harness::open::<Otlp>(json!({key: value}), Path::new("")).err().unwrap();
        assert!(error.to_string().starts_with(key), "{error}");
    }
}
