//! `allot why`: the present, the past, and what would help.

use crate::harness::*;
use jiff::{SignedDuration, Timestamp};

fn why(rig: &Rig, flags: &str) -> Value {
    rig.json(&format!("why {flags}"))
}

fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

/// The answer, once the job has waited a moment on this code. Nothing else happens in its millisecond.
#[track_caller]
fn once_it_waits_on(rig: &Rig, job: u64, code: &str) -> Value {
    let mut answer = Value::Null;
    wait_until(&format!("job {job} to wait on {code}"), || {
        answer = why(rig, &job.to_string());
        let spans = items(answer["waited"].clone());
        answer["reason"]["code"] == code && spans.iter().any(|span| span["code"] == code)
    });
    wait_until("a later millisecond", || why(rig, &job.to_string())["at"] != answer["at"]);
    answer
}

#[track_caller]
fn remedy(rig: &Rig, job: u64, kind: &str) -> Value {
    let answer = why(rig, &job.to_string());
    let found = items(answer["remedies"].clone()).into_iter().find(|remedy| remedy["kind"] == kind);
    found.unwrap_or_else(|| panic!("no {kind} in {answer}"))
}

#[track_caller]
fn follow(rig: &Rig, job: u64, remedy: &Value) {
    rig.ok(remedy["command"].as_str().unwrap().strip_prefix("allot ").unwrap());
    assert_has(&rig.job(job), json!({"state": "running"}));
}

#[test]
fn a_wait_is_remembered_whole_after_the_job_has_ended_and_the_daemon_has_restarted() {
    let mut rig = Rig::new("resources: {cpu: 3}\nqueues: {a: , b: {max_running_jobs: 1}}");
    let gates = [(); 3].map(|()| rig.gate());
    let before = rig.submit("-q a --cpu 0.5", &gates[0].to_string());
    rig.submit("-q b --cpu 0.5", &gates[1].to_string());
    rig.submit("-q a --cpu 2", &gates[2].to_string());
    let job = rig.submit(&format!("-q b --cpu 2 --after {before}"), "true");
    let codes = ["dependency", "job_limit", "no_room"];
    let mut live = Vec::new();
    for (code, gate) in codes.iter().zip(&gates) {
        live.push(once_it_waits_on(&rig, job, code));
        gate.open();
    }
    rig.ok(&format!("wait {job}"));
    rig.crash_and_restart();

    let (shown, answer) = (rig.job(job), why(&rig, &format!("{job} --timeline")));
    assert_has(&answer, json!({"reason": null, "waited": codes.map(|code| json!({"code": code}))}));
    let mut reached = time(&shown["submitted"]);
    for (span, stretch) in
        items(answer["waited"].clone()).iter().zip(items(answer["timeline"].clone()))
    {
        assert_eq!((&stretch["code"], time(&stretch["from"])), (&span["code"], reached));
        reached +=
            SignedDuration::from_millis((span["seconds"].as_f64().unwrap() * 1e3).round() as i64);
        assert_eq!(time(&stretch["to"]), reached);
    }
    assert_eq!(reached, time(&shown["started"]));
    assert_has(&live[1], json!({"also": [{"code": "no_room"}]}));
    for answer in &live {
        assert_eq!(&why(&rig, &format!("{job} --at {}", time(&answer["at"]))), answer);
    }
    let into = time(&live[1]["at"]).duration_since(time(&shown["submitted"])).as_millis();
    let text = rig.ok(&format!("why {job} --at +{into}ms"));
    assert_contains(&text, &["At 20", "waits on job_limit", "job 2 (sh)", "Also no_room"]);
    assert_has(&why(&rig, &format!("{job} --at 0s")), json!({"state": "succeeded"}));
    rig.allot(&format!("why {job} --at 1h")).fails(&["was not submitted until"]);
    rig.allot(&format!("why {job} --at 2999-01-01")).fails(&["in the future"]);
}

#[test]
fn a_smaller_request_and_another_queue_start_the_job_as_promised() {
    let queues = "a: {capacity: 25%, max: 50%}, b: {capacity: 25%}, c: {capacity: 50%, submit: {users: [u9]}}";
    let rig = Rig::new(&format!("resources: {{cpu: 8, memory: 16Gi}}\nqueues: {{{queues}}}"));
    rig.submit("-q a --cpu 2 --memory 6Gi", FOREVER);
    let job = rig.submit("-q a --cpu 3 --memory 4Gi", FOREVER);
    let moves = items(why(&rig, "last")["remedies"].clone())
        .into_iter()
        .filter_map(|it| it.get("queue").cloned());
    assert_eq!(moves.collect::<Vec<_>>(), ["root.b"], "only a queue that the user may use");
    let smaller = remedy(&rig, job, "request");
    assert_has(&smaller, json!({"resources": {"cpu": 2, "memory": 2u64 << 30}}));
    follow(&rig, job, &smaller);
    let job = rig.submit("-q a --cpu 3", FOREVER);
    follow(&rig, job, &remedy(&rig, job, "queue"));
    let job = rig.submit("-q b", FOREVER);
    let stuck = rig.submit("-q b", FOREVER);
    assert_has(
        &why(&rig, &stuck.to_string()),
        json!({"reason": {"code": "no_room"}, "remedies": [], "estimate": null}),
    );
    assert_has(&why(&rig, &job.to_string()), json!({"reason": null, "remedies": []}));
}

#[test]
fn settings_are_raised_far_enough_for_those_ahead_too() {
    let config = |max: &str, jobs: &str| {
        format!(
            "resources: {{cpu: 10}}\nqueues: {{p: {{capacity: 10%, max: {max}, queues: {{a: {{max_running_jobs: {jobs}}}}}}}}}"
        )
    };
    let rig = Rig::new(&config("20%", "1"));
    let [_, ahead, job, behind] = [(); 4].map(|()| rig.submit("--cpu 2", FOREVER));
    let answer = why(&rig, &job.to_string());
    assert_has(
        &answer,
        json!({"ahead": {"jobs": 1, "first": [ahead]}, "also": [{"code": "queue_max", "queue": "root.p"}]}),
    );
    let outcomes = ["passed", "stopped", "stopped", "passed", "passed", "passed"];
    assert_has(&answer["path"], json!(outcomes.map(|outcome| json!({"outcome": outcome}))));
    let settings = json!([
        {"queue": "root.p", "key": "max", "value": "60%"},
        {"queue": "root.p.a", "key": "max_running_jobs", "value": "3"},
    ]);
    assert_eq!(remedy(&rig, job, "settings")["settings"], settings);
    rig.reload(&config("60%", "3")).ok();
    assert_eq!([job, behind].map(|job| rig.job(job)["state"].clone()), ["running", "pending"]);
}

#[test]
fn a_time_limit_lets_it_backfill_and_time_limits_give_an_estimate() {
    let rig = Rig::new(FOUR_CPUS);
    let first = rig.submit("--cpu 3 --time 2h", FOREVER);
    let wide = rig.submit("--cpu 4 --time 1h", FOREVER);
    let job = rig.submit("", FOREVER);
    let started = time(&rig.job(first)["started"]);
    for (job, hours) in [(wide, 2), (job, 3)] {
        let estimate = &why(&rig, &job.to_string())["estimate"];
        assert_eq!(time(&estimate["start"]), started + SignedDuration::from_hours(hours));
    }
    assert_contains(
        &rig.ok("why last"),
        &["reserved for job 2", "Estimated start: in ", "--time 1h5"],
    );
    follow(&rig, job, &remedy(&rig, job, "time_limit"));
}

#[test]
fn a_queue_and_a_node_say_why_they_are_not_busy() {
    let rig =
        Rig::new("resources: {cpu: 4}\nqueues: {a: {capacity: 50%, max: 75%}, b: {capacity: 50%}}");
    let node = rig.json("nodes")[0]["name"].as_str().unwrap().to_owned();
    assert_contains(
        &rig.ok("why --queue b"),
        &["root.b is under its capacity", "No task of it waits"],
    );
    assert_contains(&rig.ok(&format!("why --node {node}")), &["runs 0 tasks", "No task waits"]);
    rig.submit("-q a --array 1-5", FOREVER);
    let job = rig.submit("-q b --cpu 2", FOREVER);
    let text = rig.ok("why --queue b");
    assert_contains(
        &text,
        &["uses 0 of 2 cpu", "1 task waits on no_room", "borrowed by root.a", "Preemption is off"],
    );
    assert_has(
        &remedy(&rig, job, "settings"),
        json!({"settings": [{"key": "preemption.enabled"}], "preempts": 1}),
    );
    once_it_waits_on(&rig, job, "no_room");
    let live =
        ["--queue a".to_owned(), format!("--node {node}")].map(|flags| (why(&rig, &flags), flags));
    assert_contains(live[0].0["notes"][0].as_str().unwrap(), &["over its capacity"]);
    let waiting = json!([
        {"tasks": 2, "oldest": 1, "reason": {"code": "queue_max"}},
        {"tasks": 1, "oldest": job, "reason": {"code": "no_room", "asked": 2, "free": 1}},
    ]);
    assert_has(&live[1].0["waiting"], waiting);
    once_it_waits_on(&rig, job, "no_room");
    rig.ok("cancel all");
    for (answer, flags) in live {
        assert_eq!(why(&rig, &format!("{flags} --at {}", time(&answer["at"]))), answer);
    }
    rig.allot("why --queue c").fails(&["no queue"]);
    rig.allot("why --node a/b").fails(&["no node a/b"]);
}
