//! Nobody gets a file opened as root, or inherits anything of the daemon's.

use super::*;

const ONLY_ROOTS: &str = "umask 077; mkdir closed; echo 'echo s3cret' | tee closed/file > file; \
    chmod +x file closed/file; ln -s file link; ln -s closed way; ln -s closed/new dangling";

#[test]
fn a_jobs_paths_are_opened_with_its_users_rights() {
    let Some((rig, _, other)) = with_users(ONE_CPU) else { return };
    rig.shell(ONLY_ROOTS).ok();
    let outputs = ["file", "link", "dangling", "way/new", "closed/%j/new", "state/journal.db"];
    let of_the_runner = ["/proc/self/mem", "/proc/self/environ", "/proc/self/cwd/file"];
    for output in outputs.iter().chain(&of_the_runner) {
        let job = other.submit(&format!("--output {output}"), "echo overwritten");
        other.allot(&format!("wait {job}")).fails(&["cannot open the file for standard output"]);
    }
    for line in ["run ./link", "run way/file", "submit --script link", "submit -f link"] {
        other.allot(line).fails(&["ermission denied"]);
    }
    let job = other.submit("--output mine", "ln -sf file mine");
    other.ok(&format!("wait {job}"));
    other.allot(&format!("logs {job}")).fails(&["Permission denied"]);
    assert_eq!(rig.shell("cat file; ls closed").ok(), "echo s3cret\nfile\n");

    let gate = rig.gate();
    rig.submit("", &gate.to_string());
    let swap =
        r#"mkdir here && (cd here && "$0" submit cat file) && rmdir here && ln -s closed here"#;
    let job = other.shell(swap).ok();
    gate.open();
    other.allot(&format!("wait {job}")).fails(&["cannot enter the working folder: permission"]);
}

#[test]
fn nothing_private_in_the_state_folder_can_be_read_and_nothing_written() {
    let Some((rig, owner, other)) = with_users(ONE_CPU) else { return };
    rig.write("script", &format!("echo s3cret; {FOREVER}"));
    owner.ok("submit --script script");
    wait_until("the output", || owner.ok("logs 1") == "s3cret\n");
    let all = rig.shell("find state ! -type s").ok();
    assert_contains(&all, &["scripts/1", "0.0.out", "journal.db"]);
    let probe = format!(
        r#"for path in {}; do test -w "$path" && echo "$path"; test -f "$path" && grep -sl s3cret "$path"; done; true"#,
        all.replace('\n', " ")
    );
    assert_eq!(other.shell(&probe).ok(), "");
}

#[test]
fn a_draft_opens_and_runs_nothing() {
    let admins = format!("{ONE_CPU}admins: {{users: ['{OTHER}']}}\n");
    let Some((rig, _, other)) = with_users(&admins) else { return };
    rig.shell(ONLY_ROOTS).ok();
    let (new, file) = (rig.path("closed/new"), rig.path("file"));
    let sinks =
        format!("sinks: {{history: {{path: {new:?}}}, csv: {{path: {file:?}}}, plugin: {{}}}}");
    rig.write("draft.yaml", &format!("{admins}plugin_dir: {:?}\n{sinks}", rig.path("closed")));
    assert_contains(&other.ok("reload --dry-run draft.yaml"), &["sinks"]);
    other.allot("reload --dry-run link").fails(&["Permission denied"]);
    assert_eq!(rig.shell("cat file; ls closed").ok(), "echo s3cret\nfile\n");
}

#[test]
fn root_takes_no_configuration_that_anyone_may_write() {
    let Some((rig, ..)) = with_users(ONE_CPU) else { return };
    rig.shell(&format!("chmod o+w {}", Rig::CONFIG)).ok();
    rig.reload(FOUR_CPUS).fails(&["anyone may write it"]);
}

#[test]
fn root_keeps_no_state_in_a_folder_where_others_can_plant_a_link() {
    let Some((rig, _, other)) = with_users(ONE_CPU) else { return };
    rig.write("work.yaml", "{nodes: [{resources: {cpu: 1}}], jobs: [{duration: 1s}]}");
    other.ok("simulate work.yaml --save run");
    other.shell("mkdir theirs && ln -s ../planted run/cluster-id").ok();
    rig.shell("mkdir -m 1777 open").ok();
    for line in [
        "--state-dir run jobs",
        "--state-dir run serve --listen 127.0.0.1:0",
        "--state-dir theirs serve --listen 127.0.0.1:0",
        "--state-dir open serve --listen 127.0.0.1:0",
        "simulate work.yaml --save theirs",
    ] {
        rig.allot(line).fails(&["another user may write to"]);
    }
    assert!(!rig.path("planted").exists());
    assert_eq!(rig.shell("find theirs open -mindepth 1").ok(), "");
}

#[test]
fn a_task_has_none_of_the_daemons_descriptors_variables_groups_or_capabilities() {
    if !is_root() {
        return;
    }
    let mut rig = Rig::stopped(ONE_CPU);
    let (serve, mut shell) = (rig.command(Rig::SERVE), rig.program("sh".as_ref()));
    shell.args(["-c", r#"exec "$@" 7>held 8<."#, "sh"]).arg(serve.get_program());
    rig.start_as(shell.args(serve.get_args()).env("DAEMONS", "s3cret"));
    let other = rig.as_user(OTHER, OTHER);
    other.submit("", FOREVER);
    other.await_job(1, json!({"running": 1}));
    rig.reload(FOUR_CPUS).ok();
    let look = "ls /proc/$$/fd; id -G; grep -E 'Cap(Prm|Eff|Amb)' /proc/$$/status | cut -f2 | uniq; \
        env | grep s3cret; cat /proc/$PPID/environ 2>/dev/null; true";
    for verb in ["run", "exec 1"] {
        let seen = other.spawn_job(verb, look).finish().ok();
        assert_eq!(seen, format!("0\n1\n2\n{OTHER}\n0000000000000000\n"), "{verb}");
    }
}
