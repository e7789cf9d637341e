//! Removing the past.

use crate::harness::*;

fn await_removal(rig: &Rig, job: u64) {
    wait_until("a job to be removed", || {
        rig.allot(&format!("show {job}")).stderr.contains("past the retention")
    });
}

/// A reading that retention overtakes is broken off.
fn history_unless_overtaken(rig: &Rig) -> Option<Vec<Value>> {
    serde_json::from_str(&rig.allot("--json history").stdout).ok()
}

#[test]
fn old_jobs_go_with_their_output_and_live_ones_stay() {
    let mut rig = Rig::new(FOUR_CPUS);
    let gate = rig.gate();
    rig.submit("", &format!("echo before; {gate}"));
    rig.submit("--after 1", "printenv ALLOT_STATE_DIR");
    rig.ok("run echo old");
    let output = rig.path(rig.job(3)["output"].as_str().unwrap());
    assert!(output.exists());
    rig.reload(&format!("{FOUR_CPUS}retention: {{max_age: 1s}}")).ok();
    await_removal(&rig, 3);
    assert!(!output.exists());
    rig.allot("submit --after 3 true").fails(&["job 3"]);

    rig.write(Rig::CONFIG, FOUR_CPUS);
    rig.crash_and_restart();
    assert_has(&rig.json("jobs"), json!([{"state": "running"}, {"state": "pending"}]));
    gate.open();
    assert_eq!(rig.ok("logs -f 1"), "before\n");
    assert_eq!(rig.ok("logs -f 2").trim(), rig.path("state").to_str().unwrap());
    assert_eq!(rig.submit("", "true"), 4);
}

#[test]
fn a_full_journal_loses_its_oldest_part() {
    let mut rig = Rig::new(&format!("{FOUR_CPUS}retention: {{max_size: 16Ki}}"));
    rig.submit("", FOREVER);
    rig.submit("", "echo old");
    rig.submit("--array 1-1100 --no-output", "true");
    wait_until("the array", || items(rig.json("jobs --state live")).len() == 1);
    await_removal(&rig, 2);
    wait_until("the first events to go", || {
        history_unless_overtaken(&rig)
            .is_some_and(|all| all.first().is_none_or(|it| it["seq"] != 1))
    });
    let resume =
        |seq: u64| rig.ask_port("localhost", &format!("GET /api/v1/history?after_seq={seq}"));
    let (status, error) = resume(3);
    assert_eq!(status, 410);
    assert_contains(&error, &["past the retention"]);
    assert_eq!(resume(1_000_000).0, 422);
    assert_eq!(std::fs::read_dir(rig.path("state/output")).unwrap().count(), 1);

    rig.crash_and_restart();
    assert_has(&rig.job(1), json!({"state": "running"}));
    rig.ok("history --job 1");
    assert_eq!(rig.submit("", "true"), 4);
}

#[test]
fn a_sink_that_retention_overtakes_is_told_the_gap() {
    let config = |enabled, age| {
        format!(
            "{ONE_CPU}retention: {{max_age: {age}}}\nsinks: {{history: {{enabled: {enabled}}}}}"
        )
    };
    let mut rig = Rig::new(&config(true, "1d"));
    let seen = rig.history("").len();
    rig.await_sink("history", json!({"cursor": seen}));
    rig.reload(&config(false, "1d")).ok();
    rig.await_sink("history", json!({"state": "disabled"}));
    rig.ok("run true");
    let last = rig.history("").len();
    rig.reload(&config(false, "1s")).ok();
    wait_until("every event to go", || history_unless_overtaken(&rig) == Some(Vec::new()));

    rig.write(Rig::CONFIG, &config(true, "1d"));
    rig.crash_and_restart();
    rig.await_sink("history", json!({"gaps": 1, "missed": last - seen, "lag": 0}));
    rig.await_file("state/history.log", &format!("removed events {} to {last}", seen + 1));
    assert_eq!(rig.submit("", "true"), 2);
    rig.await_file("state/history.log", &format!("#{} job_submitted", last + 1));
}
