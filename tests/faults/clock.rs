//! The time of day steps, for the daemon alone.

use crate::harness::*;
use jiff::Timestamp;

const HOUR: i64 = 3_600_000;
const DAY: i64 = 24 * HOUR;
/// A sink would roll its file at each write, since the file system keeps the true time.
const NO_SINKS: &str = "resources: {cpu: 4}\nsinks: {history: {enabled: false}}\n";

/// Bounds on how far the daemon's time is ahead of the true one, in milliseconds.
fn lead(rig: &Rig) -> std::ops::RangeInclusive<i64> {
    let before = Timestamp::now().as_millisecond();
    let job = rig.job(rig.submit("", "true"));
    let recorded =
        job["submitted"].as_str().unwrap().parse::<Timestamp>().unwrap().as_millisecond();
    recorded - Timestamp::now().as_millisecond()..=recorded - before
}

#[test]
fn a_step_forward_counts_against_no_time_limit_and_no_grace() {
    let mut rig = Rig::with_shim(&format!("{NO_SINKS}stop_grace: 30m"));
    let gate = rig.gate();
    let limited = rig.submit("--time 30m --signal TERM@20m", &gate.to_string());
    let stopping = rig.submit("", &format!("trap '' TERM; echo up > up; {gate}; echo done > done"));
    rig.await_file("up", "up");
    rig.post(&format!("jobs/{stopping}/cancel"), &json!({})).unwrap();

    rig.order("offset", HOUR);
    assert!(lead(&rig).contains(&HOUR));
    rig.stop(Signal::KILL);
    rig.order("offset", DAY);
    rig.start_with_shim();
    assert!(lead(&rig).contains(&DAY));
    rig.crash_and_restart();

    gate.open();
    rig.ok(&format!("wait {limited}"));
    rig.await_file("done", "done");
    let steps = rig.history("--type clock_stepped");
    let hours = steps.iter().map(|step| (step["seconds"].as_f64().unwrap() / 3_600.0).round());
    assert_eq!(hours.collect::<Vec<_>>(), [1.0, 23.0]);
    let end = &rig.history(&format!("--job {limited} --type task_ended"))[0];
    assert!(end["seconds"].as_f64().unwrap() < 1_800.0, "{end}");
}

#[test]
fn a_step_forward_removes_no_history() {
    let mut rig = Rig::with_shim(NO_SINKS);
    rig.ok("run echo kept");
    // A change of the retention brings a turn of housekeeping, which begins with a checkpoint.
    let keep_house = |rig: &Rig, days: i64| {
        let last = rig.history("").len();
        rig.reload(&format!("{NO_SINKS}retention: {{max_age: {days}d}}")).ok();
        let journal = rusqlite::Connection::open(rig.path("state/journal.db")).unwrap();
        let sql = "SELECT coalesce(max(seq), 0) FROM checkpoints";
        let latest = || journal.query_row(sql, [], |row| row.get::<_, usize>(0)).unwrap();
        wait_until("a checkpoint", || latest() >= last);
    };
    for (step, is_running) in [(1, true), (2, true), (3, false), (4, true), (5, true)] {
        if !is_running {
            rig.stop(Signal::KILL);
        }
        rig.order("offset", step * 100 * DAY);
        if !is_running {
            rig.start_with_shim();
        }
        assert!(lead(&rig).contains(&(step * 100 * DAY)));
        rig.ok("wait all");
        rig.order("offset", step * 100 * DAY + 10 * DAY);
        keep_house(&rig, 30 + step);
    }
    assert_eq!(rig.ok("logs 1"), "kept\n");
    assert_eq!(rig.history("")[0]["seq"], 1);

    rig.reload(&format!("{NO_SINKS}retention: {{max_age: 1s}}")).ok();
    wait_until("time that did pass to count", || rig.allot("show 1").stderr.contains("retention"));
}

#[test]
fn after_a_step_back_timers_work_and_times_converge() {
    let rig = Rig::with_shim(NO_SINKS);
    rig.order("offset", -300);
    wait_until("the times to meet", || *lead(&rig).start() <= -300 && *lead(&rig).end() < 0);

    rig.order("offset", -HOUR);
    let limited = rig.submit("--time 0.2s", FOREVER);
    rig.allot(&format!("wait {limited}")).fails(&["time limit"]);
    let times: Vec<_> = rig.history("").iter().map(|event| event["time"].to_string()).collect();
    assert!(times.is_sorted());
}
