use serde_json::Value;
use std::time::{Duration, Instant};

/// Only a test that is about to fail waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep((began.elapsed() / 8).clamp(Duration::from_millis(1), PATIENCE / 600));
    }
}

/// Whether `value` has all the fields of `wanted`, at every depth.
pub fn has(value: &Value, wanted: &Value) -> bool {
    match (value, wanted) {
        (_, Value::Object(fields)) => {
            fields.iter().all(|(key, wanted)| value.get(key).is_some_and(|it| has(it, wanted)))
        }
        (Value::Array(values), Value::Array(wanted)) => {
            values.len() == wanted.len() && values.iter().zip(wanted).all(|(a, b)| has(a, b))
        }
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        _ => value == wanted,
    }
}

#[track_caller]
pub fn assert_has(value: &Value, wanted: Value) {
    assert!(has(value, &wanted), "wanted {wanted} in {value}");
}

#[track_caller]
pub fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "wanted {part:?} in:\n{text}");
    }
}

#[track_caller]
pub fn assert_consecutive(numbers: impl IntoIterator<Item = u64>, last: u64) {
    let mut count = 0;
    for number in numbers {
        count += 1;
        assert_eq!(number, count, "one is missing or repeated");
    }
    assert_eq!(count, last);
}

#[track_caller]
pub fn items(array: Value) -> Vec<Value> {
    serde_json::from_value(array).unwrap()
}

pub fn of_type<'a>(events: &'a [Value], kind: &str) -> Vec<&'a Value> {
    events.iter().filter(|event| event["type"] == kind).collect()
}
