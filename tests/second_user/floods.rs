//! One user's flood is bounded, and the others are served meanwhile.

use super::*;
use rustix::process::{Pid, Resource, Rlimit};
use std::net::{TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::time::Duration;

/// With 512 descriptors a user has 32 connections, and 16 of them may be streams.
fn with_few_descriptors() -> Option<(Rig, Client, Client)> {
    let users = with_users(FOUR_CPUS)?;
    let (daemon, most) = (Pid::from_raw(users.0.daemon().id() as i32), Some(512));
    rustix::process::prlimit(daemon, Resource::Nofile, Rlimit { current: most, maximum: most })
        .unwrap();
    Some(users)
}

#[track_caller]
fn assert_served(rig: &Rig, owner: &Client) {
    assert_eq!(owner.shell(r#"echo served | "$0" run cat"#).ok(), "served\n");
    assert_contains(&owner.ok("history"), &["succeeded"]);
    owner.ok("report");
    rig.ok("why 1");
}

#[test]
fn silent_connections() {
    let Some((rig, owner, other)) = with_few_descriptors() else { return };
    let mut silent: Vec<_> = (0..32).map(|_| connect_as(&rig, OTHER, "allot.sock")).collect();
    other.allot("jobs").fails(&["you have too many connections"]);
    for socket in ["allot.sock", "attach.sock"].repeat(300) {
        let stream = connect_as(&rig, OTHER, socket);
        // The tests share this process's descriptors.
        silent.extend((silent.len() < 100).then_some(stream));
    }
    assert_eq!(status(&silent[98]), None);
    assert_served(&rig, &owner);
    drop(silent);
    wait_until("the user to be served again", || other.allot("jobs").status == Some(0));
}

#[test]
fn requests_that_never_end() {
    let Some((rig, owner, _)) = with_few_descriptors() else { return };
    let head = "POST /api/v1/jobs HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: 99\r\n\r\n{";
    let begin = |start: &str| {
        let mut stream = connect_as(&rig, OTHER, "allot.sock");
        stream.write_all(start.as_bytes()).unwrap();
        stream
    };
    let _begun: Vec<_> = [head, head, "GET /api"].repeat(10).into_iter().map(begin).collect();
    assert_served(&rig, &owner);
}

#[test]
fn streams_and_heavy_reads() {
    let Some((rig, owner, _)) = with_few_descriptors() else { return };
    let get = |path: &str| send_as(&rig, OTHER, &format!("GET {path}"), "");
    let streams: Vec<_> = (0..16).map(|_| get("/api/v1/history?follow=true")).collect();
    streams.iter().for_each(|stream| assert_eq!(status(stream), Some(200)));
    for path in ["/api/v1/history", "/api/v1/recording", "/api/v1/report"] {
        assert_eq!(status(&get(path)), Some(503));
    }
    let paths = ["/ws/v1/cluster/apps", "/api/v1/jobs", "/metrics", "/api/v1/queues/default/why"];
    let requests: String = paths.map(|path| format!("GET {path} HTTP/1.1\r\n\r\n")).concat();
    let crowd: Vec<_> = (0..12).map(|_| connect_as(&rig, OTHER, "allot.sock")).collect();
    crowd.iter().for_each(|mut it| it.write_all(requests.repeat(100).as_bytes()).unwrap());
    assert_served(&rig, &owner);
    crowd.iter().for_each(|stream| assert_eq!(status(stream), Some(200)));
}

/// Whoever closes it last waits for as long as its other end, which comes second, stays open.
fn slow_to_close() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut stream = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    stream.set_nonblocking(true).unwrap();
    while stream.write(&[0; 1 << 16]).is_ok() {}
    socket2::SockRef::from(&stream).set_linger(Some(Duration::from_secs(600))).unwrap();
    (stream, listener.accept().unwrap().0)
}

#[test]
fn descriptors_that_are_slow_to_close() {
    let Some((rig, owner, _)) = with_few_descriptors() else { return };
    // Stopped, so that the daemon's copies are the last.
    rig.daemon().signal(Signal::STOP);
    let running = format!("cat /proc/{}/task/*/status | grep '^State:.[^T]'", rig.daemon().id());
    wait_until("every thread to stop", || rig.shell(&running).stdout.is_empty());
    let send = |socket| {
        let ((slow, other_end), stream) = (slow_to_close(), connect_as(&rig, OTHER, socket));
        allot_runner::descriptors::send(&stream, b"G", &[slow.as_fd()]).unwrap();
        (other_end, stream)
    };
    let _within_the_limit = ["allot.sock", "attach.sock"].map(send);
    let _filling: Vec<_> = (0..80).map(|_| connect_as(&rig, OTHER, "allot.sock")).collect();
    let _past_it = send("allot.sock");
    rig.daemon().signal(Signal::CONT);
    assert_served(&rig, &owner);
}

#[test]
fn submissions_with_huge_environments() {
    let config = format!("{FOUR_CPUS}retention: {{max_size: 100Mi}}");
    let Some((mut rig, owner, other)) = with_users(&config) else { return };
    let gate = rig.submit("", FOREVER);
    // Counted once for each group, these come to 9 MB a job.
    rig.write("job.yaml", &format!("groups: [{}]", "{command: a},".repeat(90)));
    let submit = || {
        let mut command = other.command(&format!("submit -f job.yaml --after {gate}"));
        Process::spawn(command.env("LARGE", "x".repeat(100_000))).finish()
    };
    let refusal = ["your jobs take", "16 MiB"];
    submit().ok();
    submit().ok();
    submit().fails(&refusal);
    assert_served(&rig, &owner);
    rig.crash_and_restart();
    other.allot("submit true").fails(&refusal);
    other.ok("cancel all");
    other.allot("retry last").fails(&refusal);
}

#[test]
fn output_past_the_retention_is_taken_from_the_user_who_keeps_most() {
    let Some((mut rig, owner, other)) = with_users(ONE_CPU) else { return };
    owner.ok("run echo kept");
    other.submit("", "head -c 8000000 /dev/urandom");
    other.ok("wait 2");
    let large = rig.path(rig.job(2)["output"].as_str().unwrap());
    rig.stop(Signal::TERM).ok();
    let journal = rusqlite::Connection::open(rig.path("state/journal.db")).unwrap();
    journal.execute("UPDATE jobs SET finished = finished - 7200000", []).unwrap();
    drop(journal);
    rig.start();
    rig.reload(&format!("{ONE_CPU}retention: {{max_size: 4Mi}}")).ok();
    wait_until("the large output to go", || !large.exists());
    assert_eq!(owner.ok("logs 1"), "kept\n");
}

#[test]
fn an_output_folder_deeper_than_there_are_descriptors_is_removed_and_no_link_followed() {
    let Some((rig, _, other)) = with_few_descriptors() else { return };
    other.ok("run true");
    rig.write("kept/file", "kept");
    let output = rig.path(rig.job(1)["output"].as_str().unwrap());
    let (kept, levels) = (rig.path("kept"), "d/".repeat(600));
    other.shell(&format!("cd {output:?} && ln -s {kept:?} link && mkdir -p {levels}")).ok();
    rig.reload(&format!("{ONE_CPU}retention: {{max_age: 1s}}")).ok();
    wait_until("the folder to go", || !output.exists());
    assert_eq!(rig.read("kept/file"), "kept");
    other.ok("run true");
}

#[test]
fn commands_under_exec() {
    let Some((rig, owner, other)) = with_users(FOUR_CPUS) else { return };
    for (user, job) in [(&other, 1), (&owner, 2)] {
        user.submit("", &format!("echo $PPID; {FOREVER}"));
        wait_until("the task", || user.ok(&format!("logs {job}")).ends_with('\n'));
    }
    // A third of the runner's descriptors are for such commands, and half of those for one user.
    let (runner, most) = (Pid::from_raw(rig.ok("logs 1").trim().parse().unwrap()), Some(60));
    rustix::process::prlimit(runner, Resource::Nofile, Rlimit { current: most, maximum: most })
        .unwrap();
    let held: Vec<_> =
        (0..10).map(|_| other.spawn_job("exec 1", &format!("echo in; {FOREVER}"))).collect();
    held.iter().for_each(|command| command.await_stdout("in"));
    other.allot("exec 1 true").fails(&["a user may have at most 10"]);
    owner.ok("exec 2 true");
}
