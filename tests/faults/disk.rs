//! A disk that is really full: a small tmpfs, in a mount namespace of the test's own.

use super::{acknowledged, assert_sinks_complete, report, rig_with_sinks};
use crate::harness::*;
use rustix::io::Errno;
use std::fs::{self, File};
use std::io;
use std::process::Command;

const IN_NAMESPACE: &str = "ALLOT_TEST_IN_NAMESPACE";

/// Runs the calling test again where it may mount, and there calls `test`.
fn in_namespace(test: fn()) {
    if std::env::var_os(IN_NAMESPACE).is_some() {
        return test();
    }
    // Anyone else stays who they are, since a root daemon could not change groups in a user namespace.
    let flags =
        if rustix::process::geteuid().is_root() { &["-m"][..] } else { &["-cm", "--keep-caps"] };
    let (folder, mut mount) = (tempfile::tempdir().unwrap(), Command::new("unshare"));
    mount.args(flags).args(["mount", "-t", "tmpfs", "none"]).arg(folder.path());
    if !mount.output().is_ok_and(|output| output.status.success()) {
        return left_out("it needs a mount namespace");
    }
    let mut again = Command::new("unshare");
    again.args(flags).arg(std::env::current_exe().unwrap()).env(IN_NAMESPACE, "1");
    let output = again.args(["--exact", std::thread::current().name().unwrap()]).output().unwrap();
    let [told, counts] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(told.contains("1 passed"), "{told}{counts}");
    io::Write::write_all(&mut io::stderr(), counts.as_bytes()).unwrap();
}

/// Holds the state folder.
struct Disk(Client);

impl Disk {
    fn mount(rig: &Client) -> Self {
        rig.shell("mkdir state && mount -t tmpfs -o size=32m,mode=711 none state").ok();
        Self(rig.clone())
    }

    fn fill(&self) {
        let mut filler =
            File::options().create(true).append(true).open(self.0.path("state/filler")).unwrap();
        let error = io::copy(&mut io::repeat(1), &mut filler).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::StorageFull);
    }

    fn make_room(&self) {
        fs::remove_file(self.0.path("state/filler")).unwrap();
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        self.0.shell("umount -l state");
    }
}

#[test]
fn jobs_are_refused_tasks_go_on_and_all_recovers() {
    in_namespace(|| {
        let mut rig =
            rig_with_sinks("resources: {cpu: 4}\nstop_grace: 0.2s\nlog: {path: daemon.log}");
        let (disk, gate) = (Disk::mount(&rig), rig.gate());
        rig.start();
        let after_gate = |script| format!("echo $ALLOT_JOB_ID >> up; {gate}; {script}");
        let small = rig.submit("", &after_gate("seq 100000; echo done > small"));
        let large = rig.submit("", &after_gate("seq 1000000"));
        let cancelled =
            rig.submit("", &after_gate("seq 100000; echo done > cancelled; sleep 1000"));
        let quiet = rig.submit("--no-output", &after_gate("true"));
        let waiting = rig.submit("", "echo ran >> waiting; echo late");
        wait_until("the tasks to run", || rig.read("up").lines().count() == 4);

        disk.fill();
        rig.allot("submit true").fails(&["the disk of the state folder is full"]);
        gate.open();
        rig.await_file("small", "done");
        rig.await_file("cancelled", "done");
        rig.ok(&format!("wait {quiet}"));
        rig.ok(&format!("cancel {cancelled}"));
        rig.await_job(cancelled, json!({"state": "killed", "cut_outputs": 1}));
        for verb in ["show", "logs"] {
            let said = rig.allot(&format!("{verb} {cancelled}"));
            assert_contains(&(said.stdout + &said.stderr), &["the output of 1 task lacks its end"]);
        }

        let toggle = |round: &u64| {
            let verb = ["hold", "release"][*round as usize % 2];
            acknowledged(&rig, &format!("jobs/{large}/{verb}"), &json!({})).is_some()
        };
        let mut in_reserve = 0;
        // A sink that cuts off a torn line may free a page for a moment.
        wait_until("the journal to fail", || {
            in_reserve += (0..).take_while(toggle).count();
            let refusal = rig.allot("reload").stderr;
            refusal.contains("the journal cannot be written: database or disk is full")
                && rig.ok("queues").contains("cannot be written")
        });

        disk.make_room();
        wait_until("changes to be taken", || rig.allot("reload").status == Some(0));
        rig.ok(&format!("wait {small} {large} {waiting}"));
        for (job, lines) in [(small, 100_000), (large, 1_000_000)] {
            let output = rig.ok(&format!("logs {job}"));
            assert_consecutive(output.lines().map(|line| line.parse().unwrap()), lines);
            assert_has(&rig.job(job), json!({"cut_outputs": 0}));
        }
        assert_eq!([rig.read("waiting"), rig.ok(&format!("logs {waiting}"))], ["ran\n", "late\n"]);
        assert_sinks_complete(&rig);
        rig.await_file("state/daemon.log", "the journal can be written again");
        let history = rig.history("");
        rig.crash_and_restart();
        assert!(rig.history("") == history, "the history has changed");
        report(format_args!(
            "{in_reserve} changes were written on the full disk, and 1,100,000 lines held back and none lost"
        ));
    });
}

#[test]
fn a_daemon_that_crashes_on_a_full_disk_comes_back() {
    in_namespace(|| {
        let mut rig = Rig::stopped("sinks: {history: {enabled: false}}");
        let (disk, gate) = (Disk::mount(&rig), rig.gate());
        rig.start();
        rig.submit("--cpu 0.1", &format!("echo up > up; {gate}; exit 3"));
        rig.await_file("up", "up");
        disk.fill();
        rig.crash_and_restart();
        gate.open();
        rig.await_job(1, json!({"exit_code": 3}));
        disk.make_room();
        assert_eq!(rig.ok("run --cpu 0.1 echo again"), "again\n");
    });
}

/// As on a network or copy-on-write file system, which finds itself full only then.
#[test]
fn a_sync_that_lacks_room_is_waited_out_and_any_other_failure_stops_the_daemon() {
    let mut rig = Rig::with_shim(FOUR_CPUS);
    rig.submit("", FOREVER);
    rig.order("sync-error", Errno::NOSPC.raw_os_error().into());
    for line in ["priority 1 1", "submit true"] {
        rig.allot(line).fails(&["the journal cannot be written", "No space left"]);
    }
    rig.order("sync-error", 0);
    wait_until("changes to be taken", || rig.allot("priority 1 2").status == Some(0));

    rig.order("sync-error", Errno::IO.raw_os_error().into());
    rig.allot("priority 1 3").fails(&[]);
    rig.daemon().await_stderr("cannot sync the journal");
    rig.crash_and_restart();
    assert_has(&rig.json("jobs"), json!([{"state": "running"}]));
}

#[test]
fn one_users_runaway_output_leaves_room_for_the_journal_and_for_others() {
    if !is_root() {
        return;
    }
    in_namespace(|| {
        let mut rig = Rig::stopped("resources: {cpu: 4}\nstop_grace: 0.2s");
        let _disk = Disk::mount(&rig);
        rig.start();
        let [greedy, other] = [3_000_001, 3_000_002].map(|id| rig.as_user(id, id));
        greedy.submit("--array 1-3", "exec yes");
        let number = |script| rig.shell(script).ok().trim().parse::<u64>().unwrap();
        let free = || number("df -k --output=avail state | tail -1");
        wait_until("half of the room to go", || number("du -sk state/output | cut -f1") >= free());
        assert_eq!(other.ok("run seq 100000").lines().count(), 100_000);
        assert!(free() > 8 << 10);
        assert_has(&rig.job(1), json!({"running": 3}));
    });
}

#[test]
fn output_takes_no_more_than_its_tasks_memory_on_a_tmpfs_nor_passes_its_ulimit() {
    in_namespace(|| {
        let mut rig = Rig::stopped(ONE_CPU);
        let _disk = Disk::mount(&rig);
        rig.start();
        let submit = r#""$0" submit --memory 8Mi --output state/a head -c 20000000 /dev/zero &&
            ulimit -f 2 && "$0" submit --output b head -c 1000000 /dev/zero"#;
        rig.shell(submit).ok();
        rig.ok("wait 1 2");
        let size = |file| rig.path(file).metadata().unwrap().len();
        assert!((8 << 20..9 << 20).contains(&size("state/a")), "{}", size("state/a"));
        assert!(matches!(size("b"), 1024 | 2048), "{}", size("b"));
    });
}
