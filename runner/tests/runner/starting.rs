use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Command;

use allot_runner::{Client, Exit, Launch, Output, Report};
use rustix::fs::{CWD, FileType, Mode};

use crate::rig::*;

#[tokio::test]
async fn a_start_and_then_its_end_are_reported() {
    let mut rig = Rig::new().await;
    rig.start(1, AWAIT_GO).await;
    assert!(matches!(rig.reports().await[..], [Report::Started(id, ..)] if id == run(1)));
    rig.go();
    assert!(
        matches!(rig.reports().await[..], [Report::Ended(id, Exit::Code(0), _)] if id == run(1))
    );
    assert_eq!(rig.complete(rig.script(2, "exit 3")).await, Exit::Code(3));
    assert_eq!(rig.complete(rig.script(3, "kill -KILL $$")).await, Exit::Signal(9));
    assert_eq!(rig.complete(rig.script(4, "kill -TERM $$")).await, Exit::Signal(15));
}

#[tokio::test]
async fn the_environment_is_the_submitters_with_the_tasks_own_on_top() {
    let mut rig = Rig::new().await;
    let mut launch = rig.launch(1, &["env"]);
    program(&mut launch).env = vec![("A".into(), "old".into()), ("AB".into(), "kept".into())];
    launch.env = vec![("A".into(), "new".into())];
    assert_eq!(rig.complete(launch).await, Exit::Code(0));
    assert_eq!(rig.read("out").split_once('@').unwrap().0, "AB=kept\nA=new\nALLOT_RUN=1.0.0.0");
}

#[tokio::test]
async fn bytes_that_are_not_utf8_survive() {
    let mut rig = Rig::new().await;
    let odd = OsString::from_vec(b"a\xff".into());
    let folder = rig.home.path().join(&odd);
    fs::create_dir(&folder).unwrap();
    let mut launch = rig.script(1, r#"printf '%s %s' "$0" "$V""#);
    program(&mut launch).argv.push(odd.clone());
    program(&mut launch).env.push(("V".into(), odd.clone()));
    program(&mut launch).cwd = folder.clone();
    launch.output = Some(Output {
        stdout: odd.clone().into(),
        stderr: odd.clone().into(),
        is_users_own: false,
    });
    assert_eq!(rig.complete(launch).await, Exit::Code(0));
    assert_eq!(fs::read(folder.join(odd)).unwrap(), b"a\xff a\xff");
}

#[tokio::test]
async fn a_task_inherits_nothing_from_a_careless_daemon() {
    let mut rig = Rig::unconnected();
    let mut command = Command::new("sh");
    command.args(["-c", r#"trap '' HUP INT USR1; umask 777; exec "$0" "$1" 7</"#]);
    command.arg(example("runner")).arg(rig.path("runner"));
    rig.connect_with(command).await;

    let mut launch = rig.launch(1, &["sleep", "60"]);
    program(&mut launch).umask = 0o027;
    rig.client().start(launch);
    let runner = rig.runner_pid(2).await;
    let is_it = |task: &procfs::process::Process| {
        task.stat().is_ok_and(|s| s.ppid == runner && s.comm == "sleep" && s.state == 'S')
    };
    let task =
        until("the task", || procfs::process::all_processes().ok()?.flatten().find(is_it)).await;

    let status = task.status().unwrap();
    assert_eq!((status.sigblk, status.sigign, status.umask), (0, 0, Some(0o027)));
    assert_eq!(task.stat().unwrap().session, task.pid);
    assert_eq!(stat(runner).unwrap().session, runner);
    let fds = fs::read_dir(format!("/proc/{}/fd", task.pid)).unwrap();
    let targets: Vec<_> = fds.map(|fd| fs::read_link(fd.unwrap().path()).unwrap()).collect();
    let kinds: Vec<_> = targets.iter().filter_map(|to| to.to_str()?.split(':').next()).collect();
    assert_eq!(kinds, ["/dev/null", "pipe", "pipe"]);
    assert_eq!(fs::metadata(rig.path("out")).unwrap().mode() & 0o777, 0o600);
    assert_eq!(fs::metadata(rig.path("runner")).unwrap().mode() & 0o777, 0o700);
    rig.stop(1, FOREVER).await;
    assert_eq!(rig.exit(1).await, Exit::Signal(15));
}

#[tokio::test]
async fn output_is_appended_or_discarded() {
    let mut rig = Rig::new().await;
    let script = "echo out; echo err >&2";
    rig.complete(rig.script(1, script)).await;
    rig.complete(rig.script(2, script)).await;
    assert_eq!(rig.complete(Launch { output: None, ..rig.script(3, script) }).await, Exit::Code(0));
    assert_eq!([rig.read("out"), rig.read("err")], ["out\nout\n", "err\nerr\n"]);
}

#[tokio::test]
async fn a_script_without_a_first_line_is_found_in_the_submitters_path() {
    let mut rig = Rig::new().await;
    // Written by another process, since a file that any process holds open for writing cannot run.
    rig.complete(rig.script(1, "mkdir bin; echo 'exit $1' >bin/tool; chmod +x bin/tool")).await;
    let mut launch = rig.launch(2, &["tool", "7"]);
    program(&mut launch).env = vec![("PATH".into(), "/nowhere:bin".into())];
    assert_eq!(rig.complete(launch).await, Exit::Code(7));
}

#[tokio::test]
async fn a_command_that_cannot_start_says_why() {
    let mut rig = Rig::new().await;
    fs::write(rig.path("plain"), "").unwrap();
    let mut lost = rig.launch(1, &["true"]);
    program(&mut lost).cwd = rig.path("absent");
    let output = Some(Output {
        stdout: rig.path("out"),
        stderr: rig.path("absent/err"),
        is_users_own: false,
    });
    let cases = [
        (lost, "cannot enter the working folder: no such folder"),
        (rig.launch(2, &["no-such-program"]), "cannot run no-such-program: not found"),
        (rig.launch(3, &["./plain"]), "cannot run plain: permission denied"),
        (rig.launch(4, &[]), "the command is empty"),
        (rig.launch(5, &["a\0"]), "the command, its environment or a path holds a NUL byte"),
        (rig.launch(6, &["true", &"x".repeat(1 << 22)]), "cannot run true: argument list too long"),
        (
            Launch { output, ..rig.launch(7, &["true"]) },
            "cannot open the file for standard error: no such folder",
        ),
    ];
    for (launch, cause) in cases {
        assert_eq!(rig.complete(launch).await, Exit::CannotStart(cause.into()));
    }
}

#[tokio::test]
async fn a_start_that_hangs_holds_up_neither_other_tasks_nor_a_new_runner() {
    let mut rig = Rig::new().await;
    rustix::fs::mknodat(CWD, rig.path("fifo"), FileType::Fifo, Mode::RWXU, 0).unwrap();
    let output =
        Some(Output { stdout: rig.path("fifo"), stderr: rig.path("err"), is_users_own: false });
    for job in [1, 2] {
        let launch = Launch { output: output.clone(), ..rig.launch(job, &["true"]) };
        rig.client().start(launch);
    }
    let runner = rig.runner_pid(3).await;
    rig.stop(1, FOREVER).await;
    assert_eq!(rig.exit(1).await, Exit::Signal(15));
    kill(runner).await;
    rig.stop(2, FOREVER).await;
    assert_eq!(rig.exit(2).await, Exit::StatusLost);
}

#[tokio::test]
async fn a_root_runner_does_everything_as_the_user() {
    if !is_root_or_left_out() {
        return;
    }
    let mut rig = Rig::new().await;
    for (name, mode) in [("open", 0o777), ("closed", 0o700)] {
        fs::create_dir(rig.path(name)).unwrap();
        fs::set_permissions(rig.path(name), Permissions::from_mode(mode)).unwrap();
    }
    let as_user = |job, uid, cwd: &str, stdout: &str| {
        let mut launch = rig.script(job, "id -ru; id -u; id -G");
        launch.output = Some(Output {
            stdout: rig.path(stdout),
            stderr: "/dev/null".into(),
            is_users_own: false,
        });
        let program = program(&mut launch);
        (program.uid, program.gid, program.cwd) = (uid, 54322, rig.path(cwd));
        launch
    };
    let denied = |what| Exit::CannotStart(format!("cannot {what}: permission denied"));
    let nobody = nix::unistd::User::from_name("nobody").unwrap().unwrap();
    let cases = [
        (as_user(1, 54321, "open", "open/unlisted"), Exit::Code(0)),
        (as_user(2, nobody.uid.as_raw(), "open", "open/listed"), Exit::Code(0)),
        (as_user(3, 54321, "closed", "open/out"), denied("enter the working folder")),
        (as_user(4, 54321, "open", "closed/out"), denied("open the file for standard output")),
        (
            as_user(5, u32::MAX, "open", "open/out"),
            Exit::CannotStart("user 0 cannot run a task as 4294967295:54322".into()),
        ),
    ];
    for (launch, exit) in cases {
        assert_eq!(rig.complete(launch).await, exit);
    }
    assert_eq!(rig.read("open/unlisted"), "54321\n54321\n54322\n");
    assert_eq!(rig.read("open/listed"), format!("{0}\n{0}\n54322 {1}\n", nobody.uid, nobody.gid));
    assert_eq!(fs::metadata(rig.path("open/unlisted")).unwrap().uid(), 54321);
}

#[tokio::test]
async fn both_sides_may_have_much_to_send() {
    let mut rig = Rig::new().await;
    let jobs = 1..=20_000;
    for job in jobs.clone() {
        let launch = rig.launch(job, &[]);
        rig.client().start(launch);
    }
    rig.client().flush().await;
    assert!(matches!(rig.exit(*jobs.end()).await, Exit::CannotStart(_)));
    assert_eq!(rig.connect().await.ended.len(), jobs.count());
}

#[tokio::test]
async fn a_long_path_works() {
    let rig = Rig::unconnected();
    let dir = rig.path(&"long/".repeat(60));
    let (mut client, _) = Client::connect(&dir, runner_command(&dir)).await.unwrap();
    client.start(rig.launch(1, &["true"]));
    let mut reports = Vec::new();
    client.reports(&mut reports).await.unwrap();
    assert!(matches!(reports[0], Report::Started(..)));
}

#[tokio::test]
async fn a_runner_that_cannot_start_says_why() {
    let rig = Rig::unconnected();
    let outcome = Client::connect(&rig.path("runner"), runner_command(&rig.path("absent"))).await;
    assert!(outcome.err().unwrap().to_string().contains("No such file"));
}
