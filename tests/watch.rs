//! Reloading when the file is saved.

use crate::harness::*;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;

fn with_queue(name: &str) -> String {
    format!("queues:\n  {name}: {{}}\n")
}

#[track_caller]
fn await_queue(rig: &Rig, name: &str) {
    wait_until(name, || !rig.queue(&format!("root.{name}")).is_null());
}

#[test]
fn a_save_in_place_counts_once_the_file_is_closed() {
    let rig = Rig::new(&with_queue("old"));
    let mut file = File::create(rig.path(Rig::CONFIG)).unwrap();
    file.write_all(with_queue("half").as_bytes()).unwrap();
    // Neither another file's save nor the time that a job takes makes it count.
    rig.write("etc/allot/other.yaml", "");
    rig.allot("run --cpu 0.1 --time 0.3s sleep 1000").fails(&["time limit"]);
    assert_eq!(rig.queue("root.half"), Value::Null);
    file.write_all(b"  whole: {}\n").unwrap();
    drop(file);
    await_queue(&rig, "whole");
}

#[test]
fn an_editors_rename_reloads_every_time() {
    let rig = Rig::new(&with_queue("old"));
    let rename = |from, to| fs::rename(rig.path(from), rig.path(to)).unwrap();
    for name in ["first", "second"] {
        rig.write("etc/allot/.new", &with_queue(name));
        rename("etc/allot/.new", Rig::CONFIG);
        await_queue(&rig, name);
    }
    rename(Rig::CONFIG, "etc/allot/allot.yaml~");
    rig.write(Rig::CONFIG, &with_queue("third"));
    await_queue(&rig, "third");
}

#[test]
fn a_config_maps_symlink_swap_reloads_every_time() {
    let mut rig = Rig::stopped("");
    let folder = rig.path("etc/allot");
    let publish = |rig: &Rig, name: &str| {
        let old = fs::read_link(folder.join("..data"));
        rig.write(&format!("etc/allot/..{name}/allot.yaml"), &with_queue(name));
        symlink(format!("..{name}"), folder.join("..data_tmp")).unwrap();
        fs::rename(folder.join("..data_tmp"), folder.join("..data")).unwrap();
        old.iter().for_each(|old| fs::remove_dir_all(folder.join(old)).unwrap());
    };
    publish(&rig, "old");
    fs::remove_file(rig.path(Rig::CONFIG)).unwrap();
    symlink("..data/allot.yaml", rig.path(Rig::CONFIG)).unwrap();
    rig.start();
    for name in ["first", "second", "third"] {
        publish(&rig, name);
        await_queue(&rig, name);
    }
}

#[test]
fn a_bad_save_is_reported_until_a_good_one() {
    let rig = Rig::new(&with_queue("old"));
    for (text, cause) in [("", "empty"), ("queues:\n  new: {capacty: 1}", "allot.yaml:2")] {
        rig.write(Rig::CONFIG, text);
        rig.daemon().await_stderr(cause);
        assert_contains(&rig.ok("queues"), &["old", cause]);
    }
    rig.write(Rig::CONFIG, &with_queue("new"));
    wait_until("the error to go", || !rig.ok("queues").contains("refused"));
    await_queue(&rig, "new");
}

#[test]
fn with_watch_off_a_save_changes_nothing() {
    let settings =
        format!("{ONE_CPU}watch: false\nsinks: {{history: {{snapshot_interval: 0.1s}}}}\n");
    let rig = Rig::new(&settings);
    rig.submit("", FOREVER);
    rig.write(Rig::CONFIG, &(settings + &with_queue("new")));
    rig.await_more_snapshots();
    assert_eq!(rig.queue("root.new"), Value::Null);
}
