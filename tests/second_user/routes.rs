//! Nobody reads, changes or impersonates another's job.

use super::*;
use std::io::Read;

const SECRET: &str = "s3cret";
/// They make a job of the caller's own.
const OPEN_CHANGES: [&str; 2] = ["/api/v1/jobs", "/api/v1/dry-run"];
const CLOSED_READS: [&str; 2] = ["/api/v1/jobs/{job}/private", "/api/v1/jobs/{job}/output"];

fn ask_as(rig: &Rig, id: u32, request: &str, body: &Value) -> (u16, String) {
    let (body, mut reply) = (if body.is_null() { String::new() } else { body.to_string() }, vec![]);
    send_as(rig, id, request, &body).read_to_end(&mut reply).unwrap();
    let reply = String::from_utf8_lossy(&reply);
    let (head, body) = reply.split_once("\r\n\r\n").unwrap();
    (head.split(' ').nth(1).unwrap().parse().unwrap(), body.into())
}

/// Job 1 runs and waits, and job 2 could not start. All that is private of them has the secret in it.
fn submit_secrets(rig: &Rig, owner: &Client) {
    rig.write(&format!("{SECRET}/{SECRET}.sh"), &format!("echo {SECRET}; {FOREVER}"));
    let script = format!(
        r#"cd {SECRET} && export KEY={SECRET} && {{ "$0" run --name second ./{SECRET}; true; }} &&
           "$0" submit --name first --array 1-2 --script {SECRET}.sh -- {SECRET}"#
    );
    owner.shell(&script).ok();
    wait_until("the output", || owner.ok("logs 2").contains(SECRET));
}

#[test]
fn every_route_in_the_document_refuses_or_tells_nothing_private() {
    let sinks = format!("sinks: {{history: {{path: lock/{SECRET}/history.log}}}}");
    let Some((rig, owner, other)) = with_users(&format!("{ONE_CPU}{sinks}")) else { return };
    submit_secrets(&rig, &owner);
    wait_until("the sink's error", || rig.ok("sinks").contains(SECRET));
    let (before, node) = (rig.history(""), rig.json("nodes")[0]["name"].clone());
    let document = ask_as(&rig, OTHER, "GET /api/v1/openapi.json", &Value::Null).1;
    let document: Value = serde_json::from_str(&document).unwrap();
    let paths = document["paths"].as_object().unwrap();
    assert!(paths.len() > 25);
    for (route, methods) in paths {
        for (method, job) in methods
            .as_object()
            .unwrap()
            .keys()
            .flat_map(|it| ["1", "2", "2.1"].map(|job| (it, job)))
        {
            let body = match (method.as_str(), route.rsplit('/').next().unwrap()) {
                ("get", _) => Value::Null,
                _ if OPEN_CHANGES.contains(&route.as_str()) => continue,
                (_, "priority") => json!({"priority": 5}),
                (_, "drain") => json!({"devices": {}, "reason": "x"}),
                _ => json!({}),
            };
            let path = route
                .replace("{job}", job)
                .replace("{queue}", "default")
                .replace("{namespace}/{pod}", "a/b");
            let request = format!(
                "{} {}",
                method.to_uppercase(),
                path.replace("{node}", node.as_str().unwrap())
            );
            let (status, reply) = ask_as(&rig, OTHER, &request, &body);
            let is_closed = method != "get" || CLOSED_READS.contains(&route.as_str());
            let takes_no_task = job == "2.1" && matches!(status, 400 | 422);
            let is_for_kubernetes = route.contains("/pods/") && status == 404;
            assert!(
                takes_no_task || is_for_kubernetes || status == if is_closed { 403 } else { 200 },
                "{request}: {reply}"
            );
            assert!(!reply.contains(SECRET), "{request}: {reply}");
        }
    }
    let apps = ask_as(&rig, OTHER, "GET /ws/v1/cluster/apps", &Value::Null).1;
    assert_contains(&apps, &["first", "cannot run its program: not found"]);
    assert!(!(apps + &rig.metrics()).contains(SECRET));
    other.allot("exec 2.1 true").fails(&["permission denied"]);
    assert_eq!(rig.history(""), before);
}

#[test]
fn a_job_is_its_submitters_whatever_the_request_claims() {
    let Some((rig, _, other)) = with_users(ONE_CPU) else { return };
    let claims = format!("USER={OWNER} LOGNAME={OWNER} SUDO_UID={OWNER}");
    assert_eq!(other.shell(&format!(r#"{claims} "$0" run id -u"#)).ok(), format!("{OTHER}\n"));
    assert_has(&rig.job(1), json!({"user": OTHER.to_string()}));
    for field in ["user", "uid", "gid", "who", "limits"] {
        let job = json!({"folder": "/", "groups": [{"command": ["id"]}], field: OWNER});
        let (status, reply) = ask_as(&rig, OTHER, "POST /api/v1/jobs", &job);
        assert_eq!((status, reply.contains("unknown field")), (422, true), "{reply}");
    }
    // This process is root's, so a job from one of its threads would have root's resource limits.
    let job = json!({"folder": "/", "groups": [{"command": ["id"]}]});
    assert_contains(&ask_as(&rig, OTHER, "POST /api/v1/jobs", &job).1, &["resource limits"]);
}
