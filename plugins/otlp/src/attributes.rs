//! What logs and metrics have in common.

use std::collections::BTreeMap;

use allot_plugin_api::serde_json::Value as Json;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{
    AnyValue, ArrayValue, InstrumentationScope, KeyValue, KeyValueList,
};
use opentelemetry_proto::tonic::resource::v1::Resource;

pub fn resource(configured: BTreeMap<String, String>) -> Resource {
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let mut all =
        BTreeMap::from([("service.name".into(), "allot".into()), ("host.name".into(), host)]);
    all.extend(configured);
    Resource { attributes: attributes(all), ..Resource::default() }
}

pub fn scope() -> Option<InstrumentationScope> {
    Some(InstrumentationScope { name: "allot".into(), ..InstrumentationScope::default() })
}

pub fn nanoseconds(time_ms: i64) -> u64 {
    u64::try_from(time_ms).unwrap_or(0).saturating_mul(1_000_000)
}

/// Leaves out the fields that are null.
pub fn attributes(
    fields: impl IntoIterator<Item = (impl Into<String>, impl Into<Json>)>,
) -> Vec<KeyValue> {
    let fields = fields.into_iter().map(|(key, json)| (key.into(), any_value(json.into())));
    fields
        .filter(|(_, any)| any.value.is_some())
        .map(|(key, any)| KeyValue { key, value: Some(any), ..KeyValue::default() })
        .collect()
}

pub fn any_value(json: Json) -> AnyValue {
    let value = match json {
        Json::Null => None,
        Json::Bool(flag) => Some(Value::BoolValue(flag)),
        Json::Number(number) => {
            number.as_i64().map(Value::IntValue).or(number.as_f64().map(Value::DoubleValue))
        }
        Json::String(text) => Some(Value::StringValue(text)),
        Json::Array(items) => Some(Value::ArrayValue(ArrayValue {
            values: items.into_iter().map(any_value).collect(),
        })),
        Json::Object(fields) => {
            Some(Value::KvlistValue(KeyValueList { values: attributes(fields) }))
        }
    };
    AnyValue { value }
}
