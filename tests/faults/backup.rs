//! The ways forward from a damaged journal.

use super::{assert_sinks_complete, rig_with_sinks};
use crate::harness::*;
use std::fs;
use std::os::unix::fs::PermissionsExt;

#[test]
fn a_backup_taken_under_load_has_every_job_that_was_acknowledged() {
    let rig = Rig::new(FOUR_CPUS);
    rig.submit("--array 1-100000 --no-output", "true");
    let last = rig.submit("--after 1", "true");
    rig.ok("backup copy.db");
    assert_eq!(rig.path("copy.db").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    rig.allot("backup copy.db").fails(&["exists"]);
    rig.allot("restore copy.db").fails(&["stop the daemon first"]);

    let mut elsewhere = Rig::stopped(FOUR_CPUS);
    elsewhere.ok(&format!("restore {}", rig.path("copy.db").display()));
    elsewhere.start();
    assert_has(&elsewhere.job(last), json!({"state": "pending"}));
    assert_has(&elsewhere.job(1), json!({"running": 0, "reason": {"code": "held"}}));
}

#[test]
fn after_a_restore_nothing_runs_twice_unasked_and_nothing_runs_unseen() {
    let mut rig = rig_with_sinks("resources: {cpu: 2}");
    rig.start();
    let (early, late, note) = (rig.gate(), rig.gate(), "echo $ALLOT_JOB_ID >> ran");
    let outlasts = rig.submit("", &format!("{note}; {late}"));
    let ends = rig.submit("", &format!("{note}; {early}"));
    let waits = rig.submit("", note);
    rig.ok("backup copy.db");
    early.open();
    rig.ok(&format!("wait {ends} {waits}"));
    rig.submit("", &format!("echo $$ > stray; {FOREVER}"));
    rig.await_file("stray", "\n");
    rig.stop(Signal::KILL);
    rig.write("state/journal.db", "garbage");
    rig.write("state/journal.db-wal", "garbage");
    rig.allot(Rig::SERVE).fails(&["is damaged"]);

    rig.allot("restore state/journal.db").fails(&["is damaged"]);
    let aside = rig.json("restore copy.db")["replaced"].as_str().unwrap().to_owned();
    assert_eq!(rig.read(&format!("{aside}/journal.db")), "garbage");
    // They hold the events that the backup lacks, under numbers that will be given again.
    rig.shell("rm state/history.log state/events.jsonl").ok();
    rig.start();
    assert!(!rig.started_processes().contains(&rig.read("stray").trim().parse().unwrap()));
    assert_has(&rig.job(outlasts), json!({"state": "running"}));
    assert!(rig.job(ends)["finished"].is_string());
    assert_has(&rig.job(waits), json!({"reason": {"code": "held"}}));
    assert_eq!(rig.ok("run echo new"), "new\n");
    late.open();
    rig.ok(&format!("wait {outlasts}"));
    assert_eq!(rig.read("ran").lines().count(), 3);

    rig.submit("", FOREVER);
    let next = rig.submit("--cpu 2", "true");
    rig.crash_and_restart();
    assert_has(&rig.job(next), json!({"reason": {"code": "no_room"}}));
    assert_sinks_complete(&rig);
}

#[test]
fn without_a_backup_it_goes_on_from_what_is_left_or_from_nothing() {
    let mut rig = Rig::new(ONE_CPU);
    rig.ok("run true");
    rig.stop(Signal::KILL);
    let settle = rusqlite::Connection::open(rig.path("state/journal.db")).unwrap();
    settle.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    drop(settle);
    rig.start();
    rig.ok("run true");
    rig.stop(Signal::KILL);
    fs::remove_file(rig.path("state/journal.db-wal")).unwrap();
    rig.allot(Rig::SERVE).fails(&["is damaged"]);

    for (line, jobs) in [("restore state/journal.db", 1), ("restore --empty", 0)] {
        assert_contains(&rig.ok(line), &[".\nThe next daemon"]);
        rig.start();
        assert_eq!(items(rig.json("jobs")).len(), jobs);
        assert_eq!(rig.ok("run echo new"), "new\n");
        rig.stop(Signal::TERM).ok();
    }
}
