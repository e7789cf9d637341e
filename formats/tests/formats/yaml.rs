//! What all YAML files have in common, shown on the configuration.

use crate::{assert_refused, config, queue};
use allot_formats::config::{Config, MAX_FILE_BYTES};

fn load(bytes: &[u8]) -> Result<Config, allot_formats::Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Config::load(file)
}

#[test]
fn encodings_and_line_endings_make_no_difference() {
    let text = "watch: false\nqueues:\n  équipe: {capacity: 70%}\n";
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let saved = [
        windows.clone().into_bytes(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        [b"# caf\xe9\n---\n", text.as_bytes()].concat(),
    ];
    for bytes in saved {
        assert_eq!(load(&bytes), Ok(config(text)));
    }
    let error = load(b"queues:\n  caf\xe9: {}").unwrap_err();
    assert_eq!((error.line, error.cause.contains("UTF-8")), (Some(2), true));
}

#[test]
fn merge_keys_chain_and_own_keys_win() {
    let config = config(
        "queues:
           a: &a {priority: 1, ordering: FAIR, max_running_jobs: 5}
           b: &b {<<: *a, priority: 2}
           c: {max_running_jobs: 7, <<: [*b, *a]}",
    );
    let merged = queue(&config, "root.c");
    assert_eq!((merged.priority, merged.max_running_jobs), (2, Some(7)));
    assert_eq!(merged.ordering, allot_scheduler::Ordering::Fair);
}

#[test]
fn scalars_keep_their_spelling() {
    let config = config("labels: {python: 3.10, 007: 0x10, ssd: True}");
    let labels: Vec<_> =
        config.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
    assert_eq!(labels, ["007=0x10", "python=3.10", "ssd=True"]);
}

#[test]
fn malformed_files_are_refused_with_their_line() {
    assert_refused(
        Config::parse,
        &[
            ("", "f: the file is empty"),
            ("# nothing\n---\n", "f: the file is empty"),
            ("queues:\n  a: {}\n  a: {}", "f:3: queues.a: is given twice"),
            ("resources:\n  cpu: 1\n  CPU: 2", "f:3: resources.CPU: is given twice"),
            ("queues:\n\ta: {}", "indent with spaces"),
            ("```yaml\nwatch: true", "Markdown fence"),
            ("watch:\u{a0}true\nlog: {}", "no-break space"),
            ("submit: *", "put quotes around"),
            ("queues:\n  a:\n    capacity:", "f:3: queues.a.capacity: has no value"),
            ("watch: true\nlog: {level: info", "f:2: unclosed"),
            ("watch: true\n\nlog: \0", "f:3: control characters"),
            ("watch: !x true", "without a !tag"),
            ("- a", "f:1: expected `key: value` pairs, found a list"),
            ("watch: true\n---\nwatch: false", "more than one document"),
            ("\"\\e[2J\": 1", r"f:1: \u{1b}[2J: unknown key"),
        ],
    );
}

#[test]
fn input_past_the_limits_is_refused() {
    let aliases = format!("a: &a [{}]\nb: [{}]", "x,".repeat(2000), "*a,".repeat(2000));
    let long_aliases = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(2000));
    assert_refused(
        Config::parse,
        &[
            (&aliases, "too many values"),
            (&long_aliases, "too many values"),
            (&long_aliases.replace('x', "1").replace("&a ", "&a 0."), "too many values"),
            ("a: &a [*a]", "inside its own anchor"),
            (&"[".repeat(1_000_000), "nested more than 64 deep"),
            (&"#".repeat(MAX_FILE_BYTES + 1), "larger than the limit of 4 MiB"),
        ],
    );
    assert!(Config::load("/dev/zero").unwrap_err().cause.contains("limit"));
}
