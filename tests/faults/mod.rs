//! What allot promises under each fault; see docs/faults.md.

mod backup;
mod clock;
mod damage;
mod descriptors;
mod disk;
mod kills;
mod layout;
mod processes;
mod shim;
mod soak;
mod stored;

use crate::harness::*;
use std::io::Write;

/// For the long form of a test.
fn setting(variable: &str, short_form: u64) -> u64 {
    std::env::var(variable).map_or(short_form, |text| text.parse().expect(variable))
}

fn report(counts: std::fmt::Arguments) {
    // Not `eprintln!`, which the test runner would hide.
    let test = std::thread::current();
    writeln!(std::io::stderr(), "{}: {counts}", test.name().unwrap()).ok();
}

/// With the `jsonl` plugin, beside the built-in `history`.
fn rig_with_sinks(config: &str) -> Rig {
    let rig = Rig::stopped(&format!("{config}\nplugin_dir: ../../plugins\n"));
    allot_sink_fixtures::install("jsonl", &rig.path("plugins"), "jsonl");
    rig
}

#[track_caller]
fn assert_sinks_complete(rig: &Rig) {
    crate::sinks::assert_complete(rig, "history", "history.log");
    crate::sinks::assert_complete(rig, "jsonl", "events.jsonl");
}

/// For a request that a test sends to the socket itself.
fn new_job(rig: &Client, group: Value) -> Value {
    let path = std::env::var("PATH").unwrap();
    let environment = json!([["ALLOT_STATE_DIR", rig.path("state")], ["PATH", path]]);
    json!({"groups": [group], "folder": rig.path(""), "environment": environment})
}

/// The reply, if the daemon acknowledged the request.
fn acknowledged(rig: &Client, path: &str, body: &Value) -> Option<Value> {
    rig.post(path, body).filter(|(status, _)| *status == 200)?.1.parse().ok()
}
