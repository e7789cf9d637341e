//! A new policy over live jobs.

use crate::harness::Harness;
use allot_scheduler::*;

#[test]
fn a_lower_max_ends_nothing_and_a_higher_one_starts_what_waits() {
    let mut run = Harness::new("queues: {q: }", "cpu: 8");
    let job = run.submit("tasks: 20");
    run.now = 1_000;
    run.configure("queues: {q: {max: 50%}}");
    assert_eq!((run.running(job), run.code(job)), (8, Some(Code::QueueMax)));
    (0..5).for_each(|_| run.end(job, Exit::Code(0)));
    assert_eq!(run.running(job), 4);
    run.now = 3_000;
    run.configure("queues: {q: {max: 75%}}");
    assert_eq!(run.running(job), 6);
    let waited: Vec<_> = run.scheduler.job(job).unwrap().waited.spans().collect();
    assert_eq!(waited, [(Code::QueueMax, 2_000), (Code::NoRoom, 1_000)]);
}

#[test]
fn a_queue_that_is_left_out_drains_and_then_goes() {
    let mut run = Harness::new("queues: {old: {user_limit_factor: 2}, kept: }", "cpu: 1");
    let job = run.submit("queue: old, tasks: 2");
    run.configure("queues: {kept: }");
    assert_eq!(run.queue("old").unwrap().state, QueueState::Draining);
    assert_eq!(run.queue("kept").unwrap().capacity[Resource::CPU], UNIT);
    assert_eq!(run.try_submit("queue: old"), Err(Refusal::Stopped { queue: "root.old".into() }));
    (0..2).for_each(|_| run.end(job, Exit::Code(0)));
    assert_eq!(run.finished(job).unwrap().state, JobState::Succeeded);
    assert_eq!(run.queue("old"), None);
}

#[test]
fn a_draining_queue_that_comes_back_keeps_its_jobs() {
    let mut run = Harness::new("queues: {a: , b: }", "cpu: 2");
    run.submit("queue: a");
    run.configure("queues: {b: }");
    run.configure("queues: {a: , b: }");
    let queue = run.queue("a").unwrap();
    assert_eq!((queue.state, queue.usage.running_tasks), (QueueState::Open, 1));
}

#[test]
fn a_leaf_that_is_given_children_drains_beside_them() {
    let mut run = Harness::new("queues: {team: }", "cpu: 2");
    let old = run.submit("queue: team");
    run.configure("queues: {team: {queues: {dev: }}}");
    let new = run.submit("queue: team.dev");
    assert!(matches!(run.try_submit("queue: team"), Err(Refusal::NotALeaf { .. })));
    assert_eq!((run.running(old), run.running(new)), (1, 1));
    run.end(old, Exit::Code(0));
    assert_eq!(run.scheduler.queues().len(), 3);
}

#[test]
fn a_new_job_limit_counts_the_jobs_that_already_run() {
    let mut run = Harness::new("queues: {q: }", "cpu: 2");
    let [first, second, third] = [(); 3].map(|()| run.submit("cpu: 1"));
    run.configure("queues: {q: {max_running_jobs: 1}}");
    run.end(first, Exit::Code(0));
    assert_eq!(run.code(third), Some(Code::JobLimit));
    run.end(second, Exit::Code(0));
    assert_eq!(run.running(third), 1);
}

#[test]
fn a_shorter_interval_brings_the_next_round_forward() {
    let config = |interval| {
        format!("{{queues: {{a: , b: }}, preemption: {{enabled: true, interval: {interval}}}}}")
    };
    let mut run = Harness::new(&config("1h"), "cpu: 2");
    run.submit("queue: a, tasks: 2");
    run.submit("queue: b");
    run.configure(&config("1s"));
    assert_eq!(run.scheduler.next_deadline(), Some(1_000));
}
