//! Whatever a user calls things, it stays text in every output.

use crate::harness::*;
use allot_formats::units::is_unsafe;

/// A formula, a terminal's commands, a forged line, a way out of quotes, and text that runs backwards.
const NAME: &str = "=1+1\u{1b}[2J\r\nforged\u{7}\u{7f}\u{9b}2J\",}\\\u{202e}\u{200f}\u{2028}";

#[track_caller]
fn assert_text(what: &str, output: &str) {
    let stray = output.chars().find(|&c| is_unsafe(c) && c != '\n');
    assert_eq!(stray, None, "{what}: {output:?}");
    assert!(!output.contains("\nforged"), "{what}: {output}");
}

#[track_caller]
fn assert_csv(what: &str, output: &str) {
    assert_text(what, &output.replace("\r\n", "\n"));
    for row in csv::Reader::from_reader(output.as_bytes()).records() {
        let is_formula = |cell: &str| cell.starts_with(['=', '+', '@']);
        assert!(!row.unwrap().iter().any(is_formula), "{what}: {output}");
    }
}

#[test]
fn in_the_terminal_the_history_the_log_the_csv_and_the_metrics() {
    let rig = Rig::new(
        "resources: {cpu: 1}\nlog: {level: debug}\npreemption: {enabled: true, interval: 50ms}\n\
         sinks: {history: {snapshot_interval: 50ms}}\n\
         queues: {default: , made: {template: {}}}\nmappings: [{job_name: 'q*', queue: 'made.{name}'}]",
    );
    let (word, text) = (shell_words::quote(NAME), json!(NAME).to_string());
    let text = text.replace('\u{7f}', r"\x7f").replace('\u{9b}', r"\x9b");
    rig.write("job.yaml", &format!("{{name: {text}, kind: {text}, command: [sleep, '1000']}}"));
    let job = format!("{{name: {text}, user: {text}, kind: {text}, duration: 1s}}");
    rig.write(
        "work.yaml",
        &format!("nodes: [{{name: {text}, resources: {{cpu: 1}}}}]\njobs: [{job}, {job}]"),
    );
    rig.write("bad.yaml", &format!("{text}: 1"));
    rig.allot(&format!("run -- {word} {word}"));
    rig.ok("submit -f job.yaml");
    rig.ok(&format!("submit --name {word} --output {word} -- echo {word}"));
    // A queue is made only for a name without control characters.
    rig.ok("submit --name 'q=\u{202e}\u{200f}\",' true");
    rig.ok("simulate work.yaml --save run");
    assert_eq!(rig.job(3)["name"], NAME);

    let lines = format!(
        "submit --name q{word} true; submit -q {word} true; submit --selector a={word} true; \
         submit --dry-run --name {word} true; submit -f {word}; \
         update 3 -q {word}; drain --reason {word}; resume --node {word}; wait 1; logs 1; \
         jobs; jobs --user {word}; jobs -q {word}; show 1; show 2; show 3; why 1; why 3 --timeline; \
         why --queue default; why --node {word}; queues --users; nodes; history; history --type {word}; \
         report --users; config check bad.yaml; reload --dry-run bad.yaml; simulate work.yaml --users; \
         --state-dir run jobs; --state-dir run nodes; --state-dir run history; --state-dir run why 2"
    );
    for line in lines.split("; ").flat_map(|line| [line.into(), format!("--json {line}")]) {
        let outcome = rig.allot(&line);
        assert!(matches!(outcome.status, Some(0 | 1)), "{line}: {outcome:?}");
        assert_text(&line, &(outcome.stdout + &outcome.stderr));
    }
    assert_csv("a simulation", &rig.ok("simulate work.yaml --users --csv"));
    assert_csv("a report", &rig.ok("--state-dir run report --users --csv"));
    rig.reload(&rig.read("bad.yaml")).fails(&["unknown key"]);
    rig.daemon().await_stderr("unknown key");
    assert_text("the log", &rig.log());
    assert_text("the metrics", &rig.metrics());
    rig.await_file("state/history.log", "drained");
    rig.await_more_snapshots();
    assert_text("history.log", &rig.read("state/history.log"));
    rig.await_file("state/queuestate.csv", "root.made.q");
    assert_text("queuestate.csv", &rig.read("state/queuestate.csv"));
}
