use super::*;
use allot_scheduler::*;
use std::collections::BTreeMap;
use std::sync::Arc;

struct Run(Scheduler);

impl Run {
    /// Two queues of two CPUs each, and preemption with a grace of 2 s.
    fn new() -> Self {
        let limited = QueuePolicy { max_running_jobs: Some(1), ..QueuePolicy::new("root.b") };
        let mut policy = Policy::with_queues([QueuePolicy::new("root.a"), limited]);
        (policy.preemption.enabled, policy.preemption.interval) = (true, 10_000);
        policy.preemption.grace = 2_000;
        let resources = [("cpu".into(), 4 * UNIT), ("memory".into(), 32 << 30)].into();
        let node = NodeSpec { name: "n".into(), resources, ..NodeSpec::default() };
        let mut run = Self(Scheduler::new());
        run.0.configure(0, Arc::new(policy));
        run.0.update_nodes(0, vec![node], &[]).unwrap();
        run.place();
        run
    }

    fn place(&mut self) {
        while self.0.next_placement().is_some() {}
    }

    fn submit(&mut self, now: Time, [queue, user, kind]: [&str; 3], tasks: u32, gib: u64) -> JobId {
        let request = [("cpu".into(), UNIT), ("memory".into(), gib << 30)].into();
        let submission = Submission {
            who: Identity { user: user.into(), groups: vec![] },
            queue: Some(queue.into()),
            groups: [Group { kind: kind.into(), ..Group::new(tasks, request) }].into(),
            ..Submission::default()
        };
        let job = self.0.submit(now, submission, |_| None).unwrap();
        self.place();
        job
    }

    /// The task that has been told to stop, if there is one.
    fn end(&mut self, now: Time, job: JobId, status: i32) {
        let running = self.0.running_tasks(job).into_iter().max_by_key(|task| task.stopping);
        self.0.task_ended(now, running.unwrap().task, Exit::Code(status));
        self.place();
    }

    fn series(&self) -> BTreeMap<String, String> {
        let mut out = Exposition::default();
        scheduler_metrics(&self.0, &mut out);
        let samples = out.text.lines().filter(|line| !line.starts_with('#'));
        let all: Vec<_> = samples.map(|line| line.rsplit_once(' ').unwrap()).collect();
        let distinct: BTreeMap<_, _> =
            all.iter().map(|&(series, value)| (series.into(), value.into())).collect();
        assert_eq!(distinct.len(), all.len(), "a series stands twice");
        distinct
    }
}

/// Every series that is not named here must be 0.
const KNOWN_ANSWER: &str = r#"
cluster_resources{resource="cpu"} 4
cluster_resources{resource="memory"} 34359738368
job_activation_skips_total{queue="root.b"} 1
job_priority_changes_total{queue="root.b"} 1
job_waited_seconds_total{queue="root.a",reason="no_room"} 4.5
job_waited_seconds_total{queue="root.b",reason="job_limit"} 2
job_waited_seconds_total{queue="root.b",reason="no_room"} 11
jobs_finished_total{queue="root.b",state="failed"} 1
jobs_finished_total{queue="root.b",state="killed"} 1
jobs_started_total{queue="root.a"} 1
jobs_started_total{queue="root.b"} 2
jobs_submitted_total{queue="root.a"} 1
jobs_submitted_total{queue="root.b"} 2
large_tasks_scheduled_total{queue="root.b"} 1
offers_total{result="idle"} 2
offers_total{result="used"} 4
offers_total{result="wasted"} 2
preempted_task_seconds_total{queue="root.a"} 12
preemptions_total{queue="root.a"} 1
queue_guaranteed_resources{queue="root.a",resource="cpu"} 2
queue_guaranteed_resources{queue="root.a",resource="memory"} 17179869184
queue_guaranteed_resources{queue="root.b",resource="cpu"} 2
queue_guaranteed_resources{queue="root.b",resource="memory"} 17179869184
queue_max_resources{queue="root.a",resource="cpu"} 4
queue_max_resources{queue="root.a",resource="memory"} 34359738368
queue_max_resources{queue="root.b",resource="cpu"} 4
queue_max_resources{queue="root.b",resource="memory"} 34359738368
queue_over_capacity_seconds_total{queue="root.a"} 20
queue_used_resources{queue="root.a",resource="cpu"} 3
queue_used_resources{queue="root.a",resource="memory"} 3221225472
running_tasks{queue="root.a"} 3
schedule_attempts_total{kind="map"} 6
schedule_attempts_total{kind="reduce"} 2
schedule_attempts_total{kind="task"} 2
task_skips_total{queue="root.a",reason="no_room"} 1
task_skips_total{queue="root.b",reason="job_limit"} 1
task_skips_total{queue="root.b",reason="no_room"} 1
task_wait_seconds_bucket{queue="root.a",le="+Inf"} 4
task_wait_seconds_bucket{queue="root.a",le="1"} 4
task_wait_seconds_bucket{queue="root.a",le="10"} 4
task_wait_seconds_bucket{queue="root.a",le="21600"} 4
task_wait_seconds_bucket{queue="root.a",le="3600"} 4
task_wait_seconds_bucket{queue="root.a",le="60"} 4
task_wait_seconds_bucket{queue="root.a",le="600"} 4
task_wait_seconds_bucket{queue="root.a",le="86400"} 4
task_wait_seconds_bucket{queue="root.b",le="+Inf"} 2
task_wait_seconds_bucket{queue="root.b",le="10"} 1
task_wait_seconds_bucket{queue="root.b",le="21600"} 2
task_wait_seconds_bucket{queue="root.b",le="3600"} 2
task_wait_seconds_bucket{queue="root.b",le="60"} 2
task_wait_seconds_bucket{queue="root.b",le="600"} 2
task_wait_seconds_bucket{queue="root.b",le="86400"} 2
task_wait_seconds_count{queue="root.a"} 4
task_wait_seconds_count{queue="root.b"} 2
task_wait_seconds_sum{queue="root.b"} 13
tasks_finished_total{queue="root.a",state="preempted"} 1
tasks_finished_total{queue="root.a",state="succeeded"} 1
tasks_finished_total{queue="root.b",state="failed"} 1
tasks_finished_total{queue="root.b",state="killed"} 1
tasks_scheduled_over_user_limit_total{queue="root.a"} 3
tasks_scheduled_total{queue="root.a",kind="map"} 5
tasks_scheduled_total{queue="root.b",kind="reduce"} 1
tasks_scheduled_total{queue="root.b",kind="task"} 1
user_running_tasks{queue="root.a",user="u1"} 3
"#;

#[test]
fn every_metric_has_its_exact_value() {
    let mut run = Run::new();
    let borrower = run.submit(0, ["a", "u1", "map"], 4, 1);
    let large = run.submit(1_000, ["b", "u2", "reduce"], 1, 9);
    let pending = r#"allot_queue_pending_resources{queue="root.b",resource="cpu"}"#;
    let series = run.series();
    assert_eq!([&series[pending], &series[r#"allot_pending_tasks{queue="root.b"}"#]], ["1", "1"]);
    run.0.set_priority(2_000, large, 1, "u2");
    run.0.tick(10_000);
    run.place();
    run.end(12_000, borrower, 143);
    let second = run.submit(13_000, ["b", "u2", "task"], 1, 1);
    run.end(15_000, large, 1);
    run.0.cancel(16_000, second, "u2");
    run.end(16_500, second, 143);
    run.end(18_000, borrower, 0);
    run.0.advance(20_000);

    let series = run.series();
    let not_zero = series.iter().filter(|(_, value)| *value != "0");
    let found: String = not_zero.map(|(name, value)| format!("{} {value}\n", &name[6..])).collect();
    assert!(found == KNOWN_ANSWER[1..], "the metrics are\n{found}");
}

#[test]
fn a_restart_counts_no_earlier_waiting() {
    let mut run = Run::new();
    run.submit(0, ["a", "u1", "map"], 5, 1);
    run.0.advance(7_000);
    let waited = r#"allot_job_waited_seconds_total{queue="root.a",reason="no_room"}"#;
    assert_eq!(run.series()[waited], "7");
    run.0 = Replay::from_checkpoint(run.0.checkpoint()).unwrap().finish();
    run.0.advance(8_000);
    assert_eq!(run.series()[waited], "1");
}

#[test]
fn labels_are_bounded_and_stay_text() {
    let mut run = Run::new();
    for kind in [r"a\", r"a\\", "a\\\"\n}", "a\"\n}", "(others)"] {
        run.submit(0, ["a", "(others)", kind], 1, 1);
    }
    let mut lengths = Vec::new();
    for number in 0..200 {
        run.submit(0, ["a", &format!("u{number}"), &format!("k{number}")], 1, 1);
        lengths.push(run.series().len());
    }
    assert_eq!(lengths[30], lengths[199]);
    let series = run.series();
    assert_eq!(series[r#"allot_tasks_scheduled_total{queue="root.a",kind="a\\\"\\n}"}"#], "1");
    assert_eq!(series[r#"allot_user_running_tasks{queue="root.a",user="(others)"}"#], "4");
}
