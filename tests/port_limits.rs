//! Slow and greedy clients of the port are bounded, and scheduling and the socket go on.

use crate::harness::*;
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;

const SIMULATED: &str = "simulated: {nodes: [{name: n, resources: {cpu: 1000}}]}";
const FOLLOW: &str = "/api/v1/history?follow=true";

fn send(rig: &Rig, path: &str) -> TcpStream {
    let mut stream = TcpStream::connect(rig.address()).unwrap();
    stream.write_all(format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").as_bytes()).ok();
    stream
}

/// `None` if the daemon hung up.
fn status(stream: &TcpStream) -> Option<u16> {
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line).ok()?;
    line.split(' ').nth(1)?.parse().ok()
}

fn is_closed(mut stream: &TcpStream) -> bool {
    stream.set_nonblocking(true).unwrap();
    !stream.read_to_end(&mut Vec::new()).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

/// With 128 descriptors the port has 32 connections, and 8 of them may linger.
fn with_few_descriptors() -> Rig {
    let mut rig = Rig::stopped(SIMULATED);
    let (serve, mut shell) = (rig.command(Rig::SERVE), std::process::Command::new("sh"));
    shell.args(["-c", r#"ulimit -n 128 && exec "$@""#, "sh"]).arg(serve.get_program());
    shell
        .args(serve.get_args())
        .current_dir(rig.path(""))
        .env("ALLOT_STATE_DIR", rig.path("state"));
    rig.start_as(&mut shell);
    rig
}

#[test]
fn silent_connections_are_few_and_short_and_leave_the_socket_its_descriptors() {
    let rig = with_few_descriptors();
    let idle = send(&rig, "/api/v1/nodes");
    assert_eq!(status(&idle), Some(200));
    let mut silent: Vec<_> = (0..150).map(|_| TcpStream::connect(rig.address()).unwrap()).collect();
    silent[0].write_all(b"GET /metrics HTTP/1.1\r\nHost: loc").unwrap();
    assert_eq!(status(&silent[149]), Some(503));
    rig.ok("run true");
    silent.push(idle);
    wait_until("every connection to be closed", || silent.iter().all(is_closed));
    wait_until("the port to answer", || status(&send(&rig, "/metrics")) == Some(200));
}

#[test]
fn streams_and_long_polls_are_few_and_keep_nothing_else_out() {
    let rig = with_few_descriptors();
    rig.ok("submit sleep infinity");
    let mut followers: Vec<_> = (0..8).map(|_| send(&rig, FOLLOW)).collect();
    followers.iter().for_each(|follower| assert_eq!(status(follower), Some(200)));
    for path in [FOLLOW, "/api/v1/jobs/1?wait_ms=1", "/api/v1/changes"] {
        let (status, body) = rig.ask_port("localhost", &format!("GET {path}"));
        assert_eq!(
            (status, &*body),
            (503, r#"{"error":"the port has too many streams and long polls"}"#)
        );
    }
    assert_eq!(rig.ask_port("localhost", "GET /api/v1/jobs/1").0, 200);
    assert!(!rig.history("").is_empty());
    // One that hangs up gives back its place, though no event comes.
    followers.pop();
    wait_until("a place", || status(&send(&rig, FOLLOW)) == Some(200));
}

#[test]
fn a_reader_that_stalls_is_dropped() {
    let rig = with_few_descriptors();
    rig.ok("submit --array 1-5000 true");
    rig.ok("wait 1");
    let stalled: Vec<_> = (0..8).map(|_| send(&rig, FOLLOW)).collect();
    stalled.iter().for_each(|follower| assert_eq!(status(follower), Some(200)));
    assert_eq!(status(&send(&rig, FOLLOW)), Some(503));
    rig.ok("run true");
    wait_until("a place", || status(&send(&rig, "/api/v1/changes")) == Some(200));
}

#[test]
fn a_crowd_of_heavy_reads_is_answered_in_turn_while_jobs_run() {
    let rig = Rig::new(SIMULATED);
    rig.ok("run --array 1-200 true");
    let paths =
        ["/ws/v1/cluster/scheduler/bulk-activities?activitiesCount=50", "/api/v1/jobs", "/metrics"];
    let crowd: Vec<_> = paths.iter().cycle().take(60).map(|path| send(&rig, path)).collect();
    rig.ok("run true");
    crowd.iter().for_each(|client| assert_eq!(status(client), Some(200)));
    let long_head = format!("/metrics?{}", "x".repeat(100_000));
    assert!(matches!(status(&send(&rig, &long_head)), Some(414 | 431) | None));
}

#[test]
fn every_error_is_json() {
    let rig = Rig::new(SIMULATED);
    let on_port = |request| rig.ask_port("localhost", request);
    let on_socket = |path, body| rig.post(path, &body).unwrap();
    for ((status, body), wanted, part) in [
        (on_port("GET /api/v1/nothing"), 404, "GET /api/v1/nothing"),
        (on_port("DELETE /api/v1/jobs"), 405, "DELETE /api/v1/jobs"),
        (on_port("GET /api/v1/jobs/one"), 400, "one"),
        (on_port("GET /api/v1/jobs?limit=many"), 400, "limit"),
        (rig.ask_port("elsewhere.invalid", "GET /api/v1/jobs"), 403, "localhost"),
        (on_socket("jobs", json!({"colour": 1})), 422, "colour"),
        (on_socket("queues", json!({})), 405, "POST /api/v1/queues"),
        (on_socket("nothing", json!({})), 404, "POST /api/v1/nothing"),
    ] {
        assert_eq!(status, wanted, "{body}");
        assert_contains(
            serde_json::from_str::<Value>(&body).unwrap()["error"].as_str().unwrap(),
            &[part],
        );
    }
}
