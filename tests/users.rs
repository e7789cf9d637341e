//! Several Unix users. Only root can be them, so for anyone else these tests say so and pass.

use crate::harness::*;

/// Numbers that no account has.
const FIRST: u32 = 3_000_001;
const SECOND: u32 = 3_000_002;
const TEAM: u32 = 3_000_100;

#[test]
fn a_task_runs_as_its_submitter() {
    if !is_root() {
        return;
    }
    let rig = Rig::new(ONE_CPU);
    let identity = "run sh -c 'id -u; id -G; stat -Lc %u /dev/stdout'";
    assert_eq!(rig.as_user(FIRST, TEAM).ok(identity), format!("{FIRST}\n{TEAM}\n{FIRST}\n"));
    assert_has(&rig.job(1), json!({"user": FIRST.to_string()}));

    let nobody = nix::unistd::User::from_name("nobody").unwrap().unwrap();
    let client = rig.as_user(nobody.uid.as_raw(), nobody.gid.as_raw());
    assert_eq!(client.ok("run id -G"), rig.shell("id -G nobody").ok());
    assert_has(&rig.job(2), json!({"user": "nobody"}));
}

#[test]
fn only_the_owner_and_administrators_control_a_job() {
    if !is_root() {
        return;
    }
    let rig = Rig::new(&format!(
        "{FOUR_CPUS}queues: {{default: {{administer: {{groups: ['{TEAM}']}}}}}}\n\
         sinks: {{remote: {{enabled: false, token: secret}}}}"
    ));
    let (owner, other) = (rig.as_user(FIRST, FIRST), rig.as_user(SECOND, SECOND));
    owner.submit("", &format!("echo secret; {FOREVER}"));
    wait_until("the output", || owner.ok("logs 1") == "secret\n");
    for line in [
        "cancel 1",
        "priority 1 5",
        "hold 1",
        "release 1",
        "update 1 --time 1h",
        "retry 1 --failed",
        "drain --reason x",
        "resume",
        "logs 1",
        "reload",
        "reload --dry-run",
    ] {
        other.allot(line).fails(&["permission denied"]);
    }
    for line in ["show 1", "show 1 --json", "jobs --json", "why 1", "history", "config show"] {
        assert!(!other.ok(line).contains("secret"), "{line}");
    }
    let output = rig.job(1)["output"].as_str().unwrap().to_owned();
    for file in [&format!("{output}/0.0.out"), "state/journal.db", "state/journal.db-wal"] {
        assert!(rig.path(file).exists(), "{file}");
        other.shell(&format!("cat {file}")).fails(&["Permission denied"]);
    }
    other.ok("cancel all");
    assert_has(&rig.job(1), json!({"state": "running", "priority": 0}));

    let administrator = rig.as_user(SECOND, TEAM);
    assert_eq!(administrator.ok("logs 1"), "secret\n");
    administrator.allot("reload").fails(&["permission denied"]);
    administrator.ok("cancel 1");
    owner.allot("wait 1").fails(&["killed", &SECOND.to_string()]);
}

#[test]
fn an_owner_cannot_undo_an_administrators_hold() {
    if !is_root() {
        return;
    }
    let rig = Rig::new(ONE_CPU);
    let owner = rig.as_user(FIRST, FIRST);
    owner.submit("--array 1-2", FOREVER);
    owner.ok("hold 1");
    owner.ok("release 1");
    rig.ok("hold 1");
    owner.ok("hold 1");
    owner.allot("release 1").fails(&["held by root", "only an administrator"]);
    rig.ok("release 1");
    rig.ok("hold 1.2");
    for target in ["1.2", "1"] {
        owner.allot(&format!("release {target}")).fails(&["held by root", "only an administrator"]);
    }
    rig.ok("release 1.2");
}

#[test]
fn a_link_in_an_output_folder_neither_reads_nor_writes_anothers_file() {
    if !is_root() {
        return;
    }
    let rig = Rig::new(ONE_CPU);
    rig.shell("umask 077; echo secret > private").ok();
    let (user, gate) = (rig.as_user(FIRST, FIRST), rig.gate());
    user.submit("--array 1-2", &format!("{gate}; echo mine"));
    let (output, private) = (rig.job(1)["output"].clone(), rig.path("private"));
    user.shell(&format!("cd {output} && ln -s {private:?} 0.2.out && mkfifo 0.3.out")).ok();
    gate.open();
    user.allot("wait 1").fails(&["failed"]);
    assert_eq!(user.ok("logs 1"), "mine\n");
    assert_eq!(rig.read("private"), "secret\n");
}

#[test]
fn a_queue_admits_those_on_its_list() {
    if !is_root() {
        return;
    }
    let rig = Rig::new(&format!(
        "{FOUR_CPUS}submit: {{}}\nqueues:\n  team: {{submit: {{groups: ['{TEAM}']}}}}\n  own: {{submit: {{users: ['{SECOND}']}}}}"
    ));
    let (member, other) = (rig.as_user(FIRST, TEAM), rig.as_user(SECOND, SECOND));
    assert_has(&member.json("run true"), json!({"queue": "root.team"}));
    other.allot("submit -q team true").fails(&["may not submit to root.team", "root.own"]);
    assert_has(&other.json("run true"), json!({"queue": "root.own"}));
    assert_has(&rig.json(&format!("jobs --user {FIRST}")), json!([{"id": 1}]));
}

#[test]
fn a_daemon_that_is_not_root_serves_only_its_user() {
    if !is_root() {
        return;
    }
    let mut rig = Rig::stopped(ONE_CPU);
    let owner = rig.as_user(FIRST, FIRST);
    rig.start_as(&mut owner.command(Rig::SERVE));
    assert_eq!(owner.ok("run id -u"), format!("{FIRST}\n"));
    rig.as_user(SECOND, FIRST).allot("jobs").fails(&["Permission denied"]);
    rig.allot("submit true").fails(&["serves only the user who runs it"]);
}

#[test]
fn a_client_finds_its_users_own_daemon() {
    if !is_root() {
        return;
    }
    let rig = Rig::stopped(ONE_CPU);
    let user = rig.as_user(FIRST, FIRST);
    let at_home = |line| {
        Process::spawn(
            user.command(line).env_remove("ALLOT_STATE_DIR").env("HOME", rig.path("state")),
        )
    };
    let daemon = at_home(Rig::SERVE);
    daemon.await_stderr("ready, with the state folder");
    assert!(rig.path("state/.local/state/allot/journal.db").exists());
    assert_eq!(at_home("run echo hi").finish().ok(), "hi\n");
}

#[test]
fn a_renamed_machine_is_not_booked_twice() {
    let renames = || std::process::Command::new("unshare").args(["--uts", "true"]).status();
    if !is_root() || !renames().is_ok_and(|status| status.success()) {
        return;
    }
    let mut rig = Rig::new(ONE_CPU);
    rig.submit("--array 1-2", FOREVER);
    rig.stop(Signal::TERM);
    let serve = rig.command(Rig::SERVE);
    let mut renamed = std::process::Command::new("unshare");
    renamed.args([
        "--uts",
        "sh",
        "-c",
        r#"echo renamed > /proc/sys/kernel/hostname && exec "$@""#,
        "sh",
    ]);
    renamed.arg(serve.get_program()).args(serve.get_args());
    renamed.envs(serve.get_envs().filter_map(|(name, value)| Some((name, value?))));
    rig.start_as(renamed.current_dir(rig.path("")));
    assert_has(&rig.job(1), json!({"running": 1, "pending": 1}));
}
