//! Journals that earlier versions wrote, one folder for each format, which every later one must open.
//! `ALLOT_STORE_JOURNAL=1 cargo test --workspace --test end_to_end faults::stored` writes
//! this format's.

use super::layout::Layout;
use super::report;
use crate::harness::*;
use allot_scheduler::{Checkpoint, Event, JobStatus, Time};
use rusqlite::Connection;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/faults/journals");
const CONFIG: &str = "\
simulated: {nodes: [{name: n, count: 2, resources: {cpu: 4, memory: 8Gi, gpu: 1}, labels: {zone: a}}]}
preemption: {enabled: true, interval: 0.1s, grace: 0.1s}
sinks: {history: {enabled: false}}
queues:
  a: {capacity: 50%, administer: {users: [u1]}}
  b: {capacity: 40%, max_running_jobs: 2}
  users: {capacity: 10%, template: {user_limit: {cpu: 2}}}
";
const FOR_EVER: &str = "retention: {max_age: 36500d}\n";

/// Some of these fail on purpose. Nothing that they leave may fall due, however late it is opened.
const BEFORE_THE_CHECKPOINT: &str = "\
    submit -q a --array 1-3 --memory 1Gi --output out-%j-%a -- sleep 0.1
    submit -q b --retries 1 --after 1.2 -- sh -c 'exit 3'
    submit -q b --after 2 -- true
    submit -q nowhere -- true
    submit -q users.u2 --time 2s --signal USR1@1s --selector zone=a -- sleep infinity
    wait all
    submit -q a --name borrower --array 1-8 -- sleep infinity
    run -q b --name preemptor --cpu 2 -- sleep 0.1
    submit -q a --name large --cpu 4 --priority 1 -- sleep infinity
    cancel 5.1
    submit -q a --name gang --gang --array 1-2 --cpu 2 -- sleep infinity
    submit -q a --name small --array 1-5%2 --time 1h -- sleep infinity
    hold 9
    release 9
    hold 9.3
    priority 9 -1
    update 9 --time none
    drain --node n-1 --at 1h --reason planned
    resume --node n-1
    drain --node n-1 --gpu 0 --at 0.5s --reason fan
    run -q b --name waiter -- sleep 1";
const AFTER_THE_CHECKPOINT: &str = "\
    cancel 7 8
    run -q b --name last -- true
    submit -q b --name dependent --after-any 5 -- true";

/// From no folder and with no environment, since both are stored.
fn play(rig: &Rig, lines: &str) {
    for line in lines.lines() {
        let mut command =
            rig.command(&format!("--state-dir {} {line}", rig.path("state").display()));
        let outcome = Process::spawn(command.env_clear().current_dir("/")).finish();
        assert_ne!(outcome.status, Some(2), "{outcome:?}");
    }
}

/// Without sentences, which may be reworded, and without this machine's paths.
fn facts(value: Value) -> Option<Value> {
    match value {
        Value::String(text) if text.contains(' ') || text.contains("/state/") => None,
        Value::Array(values) => values.into_iter().map(facts).collect(),
        Value::Object(fields) => {
            let kept = fields
                .into_iter()
                .filter(|(key, _)| !key.starts_with("output_") || key == "output_file");
            Some(kept.filter_map(|(key, value)| Some((key, facts(value)?))).collect())
        }
        value => Some(value),
    }
}

/// Commands, each with facts that its answer must have for good.
fn answers(rig: &Rig) -> Vec<(String, Value)> {
    let mut answers = Vec::new();
    for job in items(rig.json("jobs")) {
        let (show, why) = (format!("show {}", job["id"]), format!("why {}", job["id"]));
        let mut shown = facts(rig.json(&show)).unwrap();
        if job["finished"].is_string() {
            answers.push((why.clone(), json!({"waited": rig.json(&why)["waited"]})));
        } else {
            shown.as_object_mut().unwrap().remove("waited");
        }
        answers.push((show, shown));
    }
    let submitted = rig.job(6)["submitted"].as_str().unwrap().to_owned();
    let past = format!("why 6 --brief --at {submitted}");
    answers.push((past.clone(), facts(rig.json(&past)).unwrap()));
    answers
}

fn layout() -> BTreeSet<String> {
    let mut layout = Layout::default();
    layout.add::<(Time, Event)>("an event");
    layout.add::<Checkpoint>("a checkpoint");
    layout.add::<JobStatus>("a summary");
    layout.lines
}

fn format_of(journal: &Path) -> u32 {
    Connection::open(journal)
        .unwrap()
        .query_row("PRAGMA user_version", [], |row| row.get(0))
        .unwrap()
}

fn write_lines(path: PathBuf, lines: impl IntoIterator<Item = impl ToString>) {
    fs::write(path, lines.into_iter().map(|line| line.to_string() + "\n").collect::<String>())
        .unwrap();
}

fn store() {
    let rig = Rig::with_shim(&format!("{CONFIG}{FOR_EVER}"));
    play(&rig, BEFORE_THE_CHECKPOINT);
    rig.order("offset", 2_000);
    // A checkpoint is due after a thirtieth of this.
    rig.reload(&format!("{CONFIG}retention: {{max_age: 2m}}")).ok();
    let journal = Connection::open(rig.path("state/journal.db")).unwrap();
    wait_until("a checkpoint", || {
        journal.query_row("SELECT count(*) FROM checkpoints", [], |row| row.get(0)) != Ok(0)
    });
    rig.reload(&format!("{CONFIG}{FOR_EVER}")).ok();
    play(&rig, AFTER_THE_CHECKPOINT);
    rig.ok("backup journal.db");

    let folder = Path::new(FOLDER).join(format_of(&rig.path("journal.db")).to_string());
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("journal.db"), fs::read(rig.path("journal.db")).unwrap()).unwrap();
    fs::write(folder.join("allot.yaml"), format!("{CONFIG}{FOR_EVER}")).unwrap();
    write_lines(folder.join("history.jsonl"), rig.history("").into_iter().filter_map(facts));
    write_lines(folder.join("answers.jsonl"), answers(&rig).iter().map(|answer| json!(answer)));
    write_lines(folder.join("layout.txt"), layout());
}

/// Returns the format that the journal has afterwards.
fn assert_it_opens_whole(folder: &Path) -> u32 {
    let read = |file| fs::read_to_string(folder.join(file)).unwrap();
    let values =
        |file| read(file).lines().map(|line| line.parse().unwrap()).collect::<Vec<Value>>();
    let mut rig = Rig::stopped(&read("allot.yaml"));
    rig.shell("mkdir -m 700 state").ok();
    fs::copy(folder.join("journal.db"), rig.path("state/journal.db")).unwrap();
    rig.start();

    let (stored, history) = (values("history.jsonl"), rig.history(""));
    assert!(history.len() >= stored.len());
    history.iter().zip(&stored).for_each(|(event, stored)| assert_has(event, stored.clone()));
    for answer in values("answers.jsonl") {
        assert_has(&rig.json(answer[0].as_str().unwrap()), answer[1].clone());
    }
    let jobs = items(rig.json("jobs"));
    rig.ok("cancel 5");
    let dependent = &jobs[jobs.len() - 1]["id"];
    rig.ok(&format!("wait {dependent}"));
    assert_eq!(rig.submit("-q b", "true"), jobs.len() as u64 + 1);
    rig.ok("backup copy.db");

    let types: BTreeSet<_> = stored.iter().filter_map(|event| event["type"].as_str()).collect();
    report(format_args!(
        "{} jobs, and {} events of {} types",
        jobs.len(),
        stored.len(),
        types.len()
    ));
    format_of(&rig.path("copy.db"))
}

#[test]
fn every_stored_journal_opens_and_this_formats_types_lie_as_they_did() {
    if std::env::var_os("ALLOT_STORE_JOURNAL").is_some() {
        store();
    }
    let folders = fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().path());
    let format = folders.map(|folder| assert_it_opens_whole(&folder)).max().unwrap();

    let stored = fs::read_to_string(format!("{FOLDER}/{format}/layout.txt"));
    let (stored, present) = (stored.expect("this format needs a stored journal"), layout());
    let gone: Vec<_> = stored.lines().filter(|line| !present.contains(*line)).collect();
    assert!(
        gone.is_empty(),
        "Format {format} would be misread. Only a variant at the end of an enum may be added; all else \
         needs a new format and a migration, except a rename, which is mended in layout.txt. Gone: {gone:#?}"
    );
}
