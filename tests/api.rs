//! The OpenAPI document.

use crate::harness::*;
use crate::yarn::busy_cluster;
use std::net::{Shutdown, TcpListener};
use std::os::unix::net::UnixStream;
use std::process::Command;

#[test]
fn the_ports_document_has_only_routes_that_read_and_each_answers() {
    let rig = busy_cluster();
    let document = rig.get_json("openapi.json");
    let paths = document["paths"].as_object().unwrap();
    assert_has(
        &paths["/api/v1/jobs/{job}"]["get"]["parameters"],
        json!([{"name": "job"}, {"name": "wait_ms"}]),
    );
    assert_has(
        &document["components"]["schemas"]["JobView"],
        json!({"properties": {"state": {"type": "string"}}}),
    );
    for (path, methods) in paths {
        assert_eq!(Vec::from_iter(methods.as_object().unwrap().keys()), ["get"], "{path}");
        let path = path.replace("{job}", "3").replace("{node}", "n-1").replace("{queue}", "ops");
        if path.starts_with("/api/v1/pods/") {
            let (_, refusal) = rig.ask_port("localhost", "GET /api/v1/pods/lab/train/why");
            assert_contains(&refusal, &["does not schedule pods"]);
        } else {
            rig.get(path.strip_prefix("/api/v1/").unwrap());
        }
    }
}

/// The cluster is simulated, so no command that it makes up is run.
fn run_schemathesis(rig: &Rig, address: &str) {
    rig.write("schemathesis.toml", include_str!("schemathesis.toml"));
    let mut command = Command::new("schemathesis");
    command.args(["run", &format!("http://{address}/api/v1/openapi.json")]);
    let outcome = command.current_dir(rig.path("")).output().unwrap();
    let printed = [outcome.stdout, outcome.stderr].concat();
    assert!(outcome.status.success(), "{}", String::from_utf8_lossy(&printed));
}

#[test]
#[ignore = "needs schemathesis; .ci/run runs it"]
fn schemathesis_passes_on_the_port() {
    let rig = busy_cluster();
    run_schemathesis(&rig, &rig.address());
}

#[test]
#[ignore = "needs schemathesis; .ci/run runs it"]
fn schemathesis_passes_on_the_socket() {
    let rig = busy_cluster();
    // It speaks only TCP.
    let (relay, socket) = (TcpListener::bind("127.0.0.1:0").unwrap(), rig.path("state/allot.sock"));
    let address = relay.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for client in relay.incoming().flatten() {
            let daemon = UnixStream::connect(&socket).unwrap();
            client.set_nodelay(true).unwrap();
            let (mut requests, mut to) = (client.try_clone().unwrap(), daemon.try_clone().unwrap());
            std::thread::spawn(move || std::io::copy(&mut requests, &mut to).ok());
            std::thread::spawn(move || {
                std::io::copy(&mut &daemon, &mut &client).ok();
                client.shutdown(Shutdown::Both).ok()
            });
        }
    });
    run_schemathesis(&rig, &address);
}
