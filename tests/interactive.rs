//! Input, terminals and `exec`.

use crate::harness::*;

const SHELL: &str = "env PS1=ready: sh -i";

fn shell(client: &Client, verb: &str) -> Screen {
    let mut screen = Screen::run(client.command(&format!("{verb} -- {SHELL}")));
    screen.expect("ready:");
    screen
}

fn await_end(rig: &Rig, pid_file: &str) {
    let process = format!("/proc/{}", rig.read(pid_file).trim());
    wait_until("the process to end", || !std::path::Path::new(&process).exists());
}

#[test]
fn input_is_not_given_to_a_job_that_may_be_retried() {
    let rig = Rig::new(ONE_CPU);
    rig.shell(r#"echo once | "$0" run --retries 1 cat"#).fails(&["same input again"]);
    assert_eq!(rig.ok("run --retries 1 cat"), "");
}

#[test]
fn run_forwards_a_pipe_and_a_file_and_needs_no_input() {
    let rig = Rig::new(ONE_CPU);
    let count = r#"head -c 5000000 /dev/zero | tee big | "$0" run wc -c; "$0" run wc -c <big"#;
    assert_eq!(rig.shell(count).ok(), "5000000\n5000000\n");
    assert_eq!(rig.shell(r#""$0" run cat <&- && "$0" run cat </dev/null"#).ok(), "");
    assert_eq!(rig.shell(r#"yes | "$0" run head -1"#).ok(), "y\n");
    assert_eq!(rig.shell(r#"echo one | "$0" run --array 1-2 cat"#).ok(), "");
}

#[test]
fn run_leaves_the_input_that_its_task_does_not_read() {
    let rig = Rig::new(ONE_CPU);
    rig.write("list", "a\nb\nc\nd\n");
    let each = r#"while read x; do "$0" run sh -c 'read y; echo $0$y' $x; done"#;
    assert_eq!(rig.shell(&format!("{each} <list; cat list | {each}")).ok(), "ab\ncd\nab\ncd\n");
}

#[test]
fn run_takes_keys_only_in_the_foreground() {
    let rig = Rig::new(FOUR_CPUS);
    let mut shell = rig.program("sh".as_ref());
    shell.arg("-i").env("allot", rig.command("").get_program());
    let mut screen = Screen::run(shell);
    screen.press("$allot run sh -c 'cat; echo got-$((1+1))' & wait\n");
    screen.expect("got-2");
    screen.press("$allot run sh -c 'echo up-$((1+2)); exec sed -u s/^/task-/'\n");
    screen.expect("up-3");
    screen.press("first\n");
    screen.expect("task-first");
    screen.press("\x1a");
    screen.expect("Stopped");
    screen.press("bg\necho shell-$((2+2))\n");
    screen.expect("shell-4");
    screen.press("fg\nsecond\n\x04");
    screen.expect("task-second");
    rig.await_job(2, json!({"state": "succeeded"}));
}

#[test]
fn a_terminal_resizes_and_takes_ctrl_c() {
    let rig = Rig::new(ONE_CPU);
    let mut screen = shell(&rig, "run --pty");
    screen.press("stty size </dev/tty\n");
    screen.expect("24 100");
    screen.resize(30, 90);
    screen.press("until stty size | grep 90; do sleep 0.01; done\n");
    screen.expect("30 90");
    screen.press("sh -c 'echo up-$((1+1)); exec sleep 1000'\n");
    screen.expect("up-2");
    screen.press("\x03");
    screen.expect("ready:");
    screen.press("echo last-$((1+2)); exit 5\n");
    assert_eq!(screen.finish(), Some(5));
    screen.expect("last-3");
    assert!(!screen.is_raw());
    assert_contains(&rig.shell(r#"echo hi | "$0" run --pty tr a-z A-Z"#).ok(), &["HI"]);
    rig.allot("run --pty --array 1-2 sh").fails(&["one task"]);
}

#[test]
fn ctrl_c_cancels_a_shell_that_still_waits() {
    let rig = Rig::new(ONE_CPU);
    rig.submit("", FOREVER);
    let mut screen = Screen::run(rig.command("run --pty sh"));
    screen.expect("waits on no_room");
    screen.press("\x03");
    assert_eq!(screen.finish(), Some(130));
    assert_has(&rig.job(2), json!({"state": "killed"}));
}

#[test]
fn an_attached_job_ends_with_its_client() {
    let rig = Rig::new(ONE_CPU);
    let deaf = "run --pty sh -c 'trap \"\" HUP; echo up; exec sleep 1000'";
    let mut running = Screen::run(rig.command(deaf));
    running.expect("up");
    let mut waiting = Screen::run(rig.command("run cat"));
    waiting.expect("no_room");
    for (job, client) in [(2, waiting), (1, running)] {
        client.signal(Signal::KILL);
        rig.await_job(job, json!({"state": "killed", "cause": "cancelled by its client's exit"}));
    }
}

#[test]
fn a_preempted_shell_is_not_queued_again() {
    let rig = Rig::new(&format!(
        "{TWO_QUEUES}preemption: {{enabled: true, interval: 0.1s, grace: 0.1s}}"
    ));
    let mut screen = shell(&rig, "run -q a --cpu 4 --pty");
    let shown = screen.text();
    assert!(shown.contains("borrowed room") && shown.ends_with("\r\nready:"), "{shown:?}");
    rig.ok("run -q b true");
    assert_eq!(screen.finish(), Some(137));
    screen.expect("killed: preempted");
    rig.allot("retry 1").fails(&["start it again with `allot run`"]);
}

#[test]
fn sessions_outlast_a_restart_unless_their_client_did_not() {
    let mut rig = Rig::new(ONE_CPU);
    let (mut host, mut guest) = (shell(&rig, "run --pty"), shell(&rig, "exec 1"));
    let [mut waiting, gone] = [(); 2].map(|()| {
        let mut screen = Screen::run(rig.command("run --pty sed s/^/got-/"));
        screen.expect("no_room");
        screen
    });
    rig.stop(Signal::KILL);
    gone.signal(Signal::KILL);
    for (screen, status) in [(&mut guest, 3), (&mut host, 4)] {
        screen.press(&format!("echo alive-$((1+1)); exit {status}\n"));
        screen.expect("alive-2");
    }
    assert_eq!(guest.finish(), Some(3));
    wait_until("the terminal to be given back", || !host.is_raw());
    rig.start();
    assert_eq!(host.finish(), Some(4));
    wait_until("the next shell", || waiting.is_raw());
    waiting.press("it\n\x04");
    waiting.expect("got-it");
    assert_eq!(waiting.finish(), Some(0));
    rig.await_job(3, json!({"state": "killed"}));
}

#[test]
fn exec_has_the_tasks_surroundings_and_the_callers_streams() {
    let rig = Rig::new("resources: {cpu: 2, gpu: 2}");
    rig.shell(
        r#"mkdir work; cd work; umask 027; MARK=m "$0" submit --gpu 1 --array 4-5 sleep 1000"#,
    )
    .ok();
    let look =
        "echo $MARK $ALLOT_TASK_ID $CUDA_VISIBLE_DEVICES ${PWD##*/} $(umask); cat >&2; exit 3";
    let outcome = rig.shell(&format!(r#"echo in | "$0" exec 1.5 -- sh -c '{look}'"#));
    assert_eq!(
        (outcome.status, &*outcome.stdout, &*outcome.stderr),
        (Some(3), "m 5 1 work 0027\n", "in\n")
    );
    assert_eq!(of_type(&rig.history("--job 1.5"), "task_entered").len(), 1);
    rig.allot("exec 1 true").fails(&["2 running tasks"]);
    rig.allot("exec 1.4 absent").fails(&["cannot run absent: not found"]);
    rig.submit("", "true");
    rig.allot("exec 2 true").fails(&["job 2 is not running"]);
    rig.allot("exec 3 true").fails(&["there is no job 3"]);
}

#[test]
fn exec_ends_with_its_caller_or_its_task() {
    let rig = Rig::new(ONE_CPU);
    let gate = rig.gate();
    rig.submit("", &gate.to_string());
    let [left, stays] = ["left", "stays"].map(|name| {
        let guest =
            rig.spawn_job("exec 1", &format!("sleep 1000 & echo $! >{name}; echo up; wait"));
        guest.await_stdout("up");
        guest
    });
    left.signal(Signal::KILL);
    await_end(&rig, "left");
    gate.open();
    rig.ok("wait 1");
    assert_eq!(stays.finish().status, Some(143));
    await_end(&rig, "stays");
}

#[test]
fn exec_is_for_the_owner_alone() {
    if !is_root() {
        return;
    }
    let rig = Rig::new(ONE_CPU);
    let [owner, other] = [3_000_001, 3_000_002].map(|id| rig.as_user(id, id));
    owner.submit("", FOREVER);
    assert_eq!(owner.ok("exec 1 id -u"), "3000001\n");
    other.allot("exec 1 id -u").fails(&["permission denied"]);
    rig.allot("exec 1 id -u").fails(&["permission denied"]);
}
