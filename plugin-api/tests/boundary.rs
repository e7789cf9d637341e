use std::path::Path;

use allot_plugin_api::abi::Plugin;
use allot_plugin_api::file::FileSettings;
use allot_plugin_api::serde_json::json;
use allot_plugin_api::testing::Harness;
use allot_plugin_api::{Context, Events, Result, Sink};

struct Panicky;

impl Sink for Panicky {
    type Settings = FileSettings;

    fn open(_: FileSettings, _: &Context) -> Result<Self> {
        Ok(Self)
    }

    fn events(&mut self, events: Events<'_>) -> Result<()> {
        panic!("at {} events", events.len())
    }
}

impl Drop for Panicky {
    fn drop(&mut self) {
        panic!("while dropped")
    }
}

#[test]
fn panics_stay_inside_the_plugin() {
    let mut sink = Harness::open::<Panicky>(json!(null), Path::new("")).unwrap();
    let error = sink.events([json!({"seq": 1}), json!({"seq": 2})]).unwrap_err();
    assert_eq!(error.to_string(), "panicked: at 2 events");
}

#[test]
fn unknown_messages_and_fields_are_passed_over() {
    let mut sink = Plugin::of::<Panicky>().open_sink(&json!({}), &Context::new("a", "")).unwrap();
    assert!(sink.message("of a later daemon", "[]").is_ok());
    assert!(sink.snapshot(r#"{"later": 1, "queues": [{"later": 2}]}"#).is_ok());
}

#[test]
fn bad_settings_name_their_key() {
    for (key, value) in [("pth", json!("a")), ("max_size", json!("big")), ("max_total", json!(0))] {
        let error = Plugin::of::<Panicky>().check_settings(&json!({key: value})).unwrap_err();
        assert!(error.to_string().starts_with(&format!("{key}: ")), "{error}");
    }
}
