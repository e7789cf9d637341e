//! A journal that is damaged, or is not this version's.

use super::{report, setting};
use crate::harness::*;
use rusqlite::Connection;
use std::fs;

const JOURNAL: &str = "state/journal.db";
const LOG: &str = "state/journal.db-wal";
const FILES: [&str; 3] = [JOURNAL, LOG, "state/journal.db-mark"];
const CONFIG: &str = "resources: {cpu: 4}\nsinks: {history: {enabled: false}}\n";

/// The journal's files, as a daemon left them.
#[derive(PartialEq)]
struct Files([Vec<u8>; 3]);

impl Files {
    fn of(rig: &Rig) -> Self {
        Self(FILES.map(|file| fs::read(rig.path(file)).unwrap_or_default()))
    }

    fn put_back(&self, rig: &Rig) {
        fs::remove_file(rig.path("state/journal.db-shm")).ok();
        FILES
            .iter()
            .zip(&self.0)
            .for_each(|(file, bytes)| fs::write(rig.path(file), bytes).unwrap());
    }
}

fn journal(rig: &Rig) -> Connection {
    Connection::open(rig.path(JOURNAL)).unwrap()
}

/// A finished job in a page, a checkpoint, and after it a held job and a finished one.
fn crashed() -> Rig {
    let mut rig = Rig::new(&format!("{CONFIG}retention: {{max_age: 1m}}"));
    rig.ok("run true");
    let count =
        || journal(&rig).query_row("SELECT count(*) FROM checkpoints", [], |row| row.get(0));
    wait_until("a checkpoint", || count() != Ok(0));
    rig.reload(CONFIG).ok();
    rig.submit("", FOREVER);
    rig.submit("--after-any 2", "echo the command");
    rig.ok("hold 3");
    rig.ok("cancel 2");
    rig.await_job(2, json!({"state": "killed"}));
    rig.history("");
    rig.stop(Signal::KILL);
    rig
}

#[track_caller]
fn assert_refused(rig: &Rig, words: &[&str]) {
    let before = Files::of(rig);
    rig.allot(Rig::SERVE).fails(&[&["journal.db"], words].concat());
    assert!(Files::of(rig) == before, "the journal has changed");
}

fn flip_a_bit(rig: &Rig, (table, column): (&str, &str), row: &str) {
    let (db, row) = (journal(rig), format!("WHERE rowid = (SELECT {row} FROM {table})"));
    let sql = format!("SELECT {column} FROM {table} {row}");
    let mut blob: Vec<u8> = db.query_row(&sql, [], |row| row.get(0)).unwrap();
    let middle = blob.len() / 2;
    blob[middle] ^= 1;
    db.execute(&format!("UPDATE {table} SET {column} = ? {row}"), [blob]).unwrap();
}

#[test]
fn each_kind_is_named_and_left_alone() {
    let rig = crashed();
    let sound = Files::of(&rig);
    let edit = |file, change: fn(&mut Vec<u8>)| {
        let mut bytes = fs::read(rig.path(file)).unwrap();
        change(&mut bytes);
        fs::write(rig.path(file), bytes).unwrap();
    };
    let run = |sql| journal(&rig).execute_batch(sql).unwrap();
    let settled = |change| {
        run("PRAGMA wal_checkpoint(TRUNCATE)");
        edit(JOURNAL, change)
    };
    let kinds: [(&dyn Fn(), &str); 11] = [
        (&|| fs::remove_file(rig.path(LOG)).unwrap(), "-wal file is lost"),
        (&|| edit(LOG, |log| log.truncate(20_000)), "-wal file is lost or damaged"),
        (&|| edit(LOG, |log| log[10_000] ^= 1), "-wal file is lost or damaged"),
        (&|| fs::remove_file(rig.path(JOURNAL)).unwrap(), "missing or empty"),
        (&|| edit(JOURNAL, Vec::clear), "missing or empty"),
        (&|| settled(|bytes| bytes.truncate(bytes.len() / 2)), "malformed"),
        (&|| settled(|bytes| bytes.fill(b'x')), "not a database"),
        (&|| settled(|bytes| bytes[8_192..].fill(b'x')), "malformed"),
        (&|| flip_a_bit(&rig, ("checkpoints", "data"), "max(rowid)"), "the checkpoint at event"),
        (&|| flip_a_bit(&rig, ("events", "data"), "max(rowid)"), "checksum"),
        (
            &|| run("DELETE FROM events WHERE first_seq = (SELECT max(first_seq) FROM events)"),
            "ends at event",
        ),
    ];
    for (damage, cause) in kinds {
        damage();
        assert_refused(&rig, &["is damaged", cause, "allot restore"]);
        sound.put_back(&rig);
    }
    for (sql, cause) in [
        ("PRAGMA user_version = 99", "newer allot"),
        ("PRAGMA application_id = 7", "not a journal"),
    ] {
        run(sql);
        assert_refused(&rig, &[cause]);
        rig.allot("backup copy.db").fails(&[cause]);
        sound.put_back(&rig);
    }
    report(format_args!("{} kinds of damage and 2 foreign files were refused", kinds.len()));
}

#[test]
fn damage_that_recovery_does_not_read_is_named_where_it_is_met() {
    let mut rig = crashed();
    flip_a_bit(&rig, ("events", "data"), "min(rowid)");
    flip_a_bit(&rig, ("jobs", "private"), "3");
    rig.start();
    rig.allot("history").fails(&[]);
    rig.daemon().await_stderr("the events after number 0 are damaged");
    assert_contains(&rig.ok("history --job 2"), &["cancelled"]);
    rig.allot("backup copy.db").fails(&["is damaged", "row 1 of events"]);
    assert!(!rig.path("copy.db").exists());
    rig.ok("release 3");
    rig.await_job(3, json!({"state": "failed"}));
    assert_contains(&rig.job(3)["cause"].to_string(), &["damaged"]);
    assert_eq!(rig.ok("run echo new"), "new\n");
}

#[test]
fn no_flipped_byte_crashes_the_daemon() {
    let (rig, flips) = (crashed(), setting("ALLOT_FLIPS", 25));
    journal(&rig).execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    let (sound, mut random) = (Files::of(&rig), fastrand::Rng::with_seed(setting("ALLOT_SEED", 1)));
    let used: Vec<_> = (0..sound.0[0].len()).filter(|&at| sound.0[0][at] != 0).collect();
    let mut refused = 0;
    for _ in 0..flips {
        let mut flipped = Files(sound.0.clone());
        let at = *random.choice(&used).unwrap();
        flipped.0[0][at] ^= 1 << random.u8(..8);
        flipped.put_back(&rig);
        let mut daemon = rig.spawn(Rig::SERVE);
        wait_until("a verdict", || daemon.has_exited() || daemon.stderr().contains("ready"));
        if daemon.has_exited() {
            refused += 1;
            assert!(
                Files::of(&rig) == flipped,
                "byte {at}: the journal has changed: {}",
                daemon.stderr()
            );
        } else {
            ["jobs", "history", "why 1", "show 3"]
                .into_iter()
                .for_each(|line| drop(rig.allot(line)));
            assert!(!daemon.has_exited(), "byte {at}: {}", daemon.stderr());
        }
        assert!(!daemon.stderr().contains("panicked"), "byte {at}: {}", daemon.stderr());
    }
    report(format_args!(
        "of {flips} flipped bits, {refused} were refused at the start, and none crashed it"
    ));
}
