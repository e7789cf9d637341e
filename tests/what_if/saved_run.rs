//! `allot simulate --save`.

use crate::harness::*;

const WORK: &str = "jobs:\n\
    - {name: first, user: u1, queue: a, cpu: 4, duration: 60s}\n\
    - {name: second, user: u2, at: 10s, queue: b, duration: 5m}\n\
    - {name: third, user: u2, at: 70s, queue: b, cpu: 4, duration: 5s}";

fn saved() -> Rig {
    let rig = Rig::stopped(TWO_QUEUES);
    rig.write("work.yaml", WORK);
    rig.ok(&format!("simulate -c {} work.yaml --until 100s --save state", Rig::CONFIG));
    rig
}

#[test]
fn it_answers_with_no_daemon_as_of_its_end() {
    let rig = saved();
    assert_has(&rig.json("why 2"), json!({"waited": [{"code": "no_room", "seconds": 50}]}));
    assert_has(
        &rig.json("why 3"),
        json!({"reason": {"code": "no_room"}, "waited": [{"seconds": 30}]}),
    );
    assert_has(
        &rig.json("why 2 --at 1970-01-01T00:00:30Z"),
        json!({"reason": {"code": "no_room"}, "waited": [{"seconds": 20}]}),
    );
    assert_eq!(
        of_type(&rig.history("--job 2"), "task_started")[0]["time"],
        "1970-01-01T00:01:00.000Z"
    );
    assert_eq!(of_type(&rig.history("--since 35s"), "job_submitted").len(), 1);
    assert_has(
        &rig.json("jobs"),
        json!([{"state": "succeeded"}, {"state": "running"}, {"state": "pending"}]),
    );
    assert_contains(&rig.ok("jobs"), &["50s", "40s", "30s"]);
    let simulated = rig.json(&format!("simulate -c {} work.yaml --until 100s", Rig::CONFIG));
    assert_eq!(rig.json("report")["queues"], simulated["report"]["queues"]);
    assert_contains(&rig.ok("history --follow"), &["+1m10s  job 3"]);
    for line in ["show 1", "queues", "nodes", "config show", "report", "why 2 --timeline"] {
        let shown = rig.ok(line);
        assert!(!shown.contains("1970") && !shown.contains("journal"), "{line}: {shown}");
    }
}

#[test]
fn nothing_can_be_started_on_it() {
    let mut rig = saved();
    let before = rig.history("");
    for served in [false, true] {
        if served {
            rig.start_as(&mut rig.command("serve --listen 127.0.0.1:0"));
            let (_, job) = rig.ask_port("localhost", "GET /api/v1/jobs/3");
            assert_has(&serde_json::from_str(&job).unwrap(), json!({"waited": [{"seconds": 30}]}));
            assert_eq!(rig.post_job("touch ran"), None);
        }
        for line in ["submit -q a touch ran", "cancel 2", "priority 3 1", "wait 2"] {
            rig.allot(line).fails(&["saved"]);
        }
    }
    rig.stop(Signal::TERM).ok();
    assert_eq!(rig.history(""), before);
    for made in ["state/runner", "state/history.log", "ran"] {
        assert!(!rig.path(made).exists(), "{made}");
    }

    std::fs::remove_file(rig.path("state/SIMULATION")).unwrap();
    rig.allot(Rig::SERVE).fails(&["saved"]);
}

#[test]
fn a_folder_that_is_in_use_is_left_alone() {
    let rig = Rig::new(TWO_QUEUES);
    rig.write("work.yaml", WORK);
    rig.allot(&format!("simulate -c {} work.yaml --save state", Rig::CONFIG)).fails(&["not empty"]);
    rig.ok("run -q a true");
}

#[test]
fn a_saved_history_has_the_jobs_that_were_live_when_it_began() {
    let rig = Rig::new(ONE_CPU);
    let gate = rig.gate();
    rig.submit("", &gate.to_string());
    let since = rig.job(1)["started"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let since = since + jiff::SignedDuration::from_millis(1);
    wait_until("time to pass", || {
        jiff::Timestamp::now() > since + jiff::SignedDuration::from_millis(5)
    });
    rig.submit("", "true");
    gate.open();
    rig.ok("wait 1 2");
    rig.write("larger.yaml", FOUR_CPUS);
    rig.ok(&format!("simulate --history --since {since} -c larger.yaml --save run"));
    assert_eq!(rig.json("--state-dir run show 1")["finished"], rig.job(1)["finished"]);
    assert_has(&rig.json("--state-dir run why 2"), json!({"state": "succeeded", "waited": []}));
    assert_eq!(of_type(&items(rig.json("--state-dir run history --job 1")), "task_ended").len(), 1);
}
