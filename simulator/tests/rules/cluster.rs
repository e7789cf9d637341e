//! What the cluster reports.

use crate::harness::{Harness, node};
use allot_scheduler::*;

const ONE_QUEUE: &str = "queues: {default: }";

#[test]
fn a_task_that_cannot_start_does_not_hog_the_turn() {
    let mut run = Harness::new(ONE_QUEUE, "cpu: 4, gpu: 1");
    let (refused, next) = (run.submit("gpu: 1"), run.submit("gpu: 1"));
    run.end(refused, Exit::Refused("over quota".into()));
    assert_eq!(run.running(next), 1);
    let backoff = Reason::Backoff { until: 1_000, message: "over quota".into() };
    assert_eq!(run.scheduler.reasons(refused)[..], [backoff]);

    run.end(next, Exit::Code(0));
    for _ in 0..9 {
        run.wait_for_deadline();
        run.end(refused, Exit::Refused("over quota".into()));
    }
    run.wait_for_deadline();
    run.end(refused, Exit::Code(0));
    let status = run.finished(refused).unwrap();
    assert_eq!(status.state, JobState::Succeeded);
    assert_eq!(status.waited.spans().collect::<Vec<_>>(), [(Code::Backoff, 31_000 + 5 * 32_000)]);
}

#[test]
fn usage_does_not_leak_when_jobs_are_cancelled() {
    let mut run = Harness::new("queues: {q: {capacity: 50%, user_limit_factor: 1}}", "cpu: 8");
    for round in 0..100 {
        let job = run.submit("tasks: 10");
        let first = run.scheduler.running_tasks(job)[0].task;
        run.input(|scheduler, now| {
            if round % 3 > 0 {
                scheduler.task_ended(now, first, Exit::Code(0));
            }
            if round % 3 > 1 {
                scheduler.next_placement();
            }
            scheduler.cancel(now, job, "user");
        });
        while run.running(job) > 0 {
            run.end(
                job,
                if round % 2 == 0 { Exit::Signal(15) } else { Exit::Refused("no".into()) },
            );
        }
        assert!(!run.input(|scheduler, now| scheduler.task_ended(now, first, Exit::Code(0))));
        assert_eq!(run.finished(job).unwrap().state, JobState::Killed);
    }
    assert!(run.scheduler.queues().iter().all(|queue| queue.usage == Usage::default()));
    assert!(run.scheduler.nodes()[0].used.is_zero());
    let next = run.submit("tasks: 10");
    assert_eq!(run.running(next), 4);
}

#[test]
fn a_lost_status_is_not_retried_and_a_machine_going_down_costs_no_retry() {
    let mut run = Harness::new(ONE_QUEUE, "cpu: 2");
    let (lost, interrupted) = (run.submit("retries: 3"), run.submit("retries: 0"));
    run.end(lost, Exit::StatusLost);
    run.end(interrupted, Exit::MachineDown);
    assert_eq!(run.finished(lost).unwrap().state, JobState::Failed);
    assert_eq!(run.scheduler.running_tasks(interrupted)[0].task.attempt, 2);
}

#[test]
fn a_task_that_is_too_large_starts_once_a_node_can_hold_it() {
    let mut run = Harness::new(ONE_QUEUE, "cpu: 2");
    let job = run.submit("cpu: 4");
    assert_eq!(run.code(job), Some(Code::TooLarge));
    run.set_node(NodeSpec { foreign: node("m", "cpu: 1").resources, ..node("m", "cpu: 4") });
    assert_eq!(run.code(job), Some(Code::NoRoom));
    run.set_node(node("m", "cpu: 4"));
    assert_eq!(run.running(job), 1);
}

#[test]
fn a_node_that_goes_takes_its_reservation_and_leaves_its_tasks() {
    let mut run = Harness::new(ONE_QUEUE, "cpu: 4");
    let (first, large, small) = (run.submit("cpu: 2"), run.submit("cpu: 4"), run.submit("cpu: 1"));
    assert_eq!(run.code(small), Some(Code::Reserved));
    let replacement = vec![node("m", "cpu: 2")];
    run.input(|scheduler, now| scheduler.update_nodes(now, replacement, &["n".into()])).unwrap();
    assert_eq!((run.running(first), run.running(small)), (1, 1));
    assert_eq!(
        (run.code(large), run.scheduler.reservation_of(large)),
        (Some(Code::TooLarge), None)
    );
}

#[test]
fn backfill_does_not_delay_a_reservation_whose_blocker_is_on_its_way_out() {
    let mut run = Harness::new(ONE_QUEUE, "cpu: 4");
    let (blocker, large) = (run.submit("cpu: 2"), run.submit("cpu: 4"));
    run.submit("time: 2h");
    run.input(|scheduler, now| scheduler.cancel(now, blocker, "user"));
    let short = run.submit("time: 30m");
    run.end(blocker, Exit::Signal(15));
    assert_eq!((run.running(large), run.running(short)), (1, 0));
}

#[test]
fn room_promised_later_does_not_keep_an_earlier_promise_waiting() {
    let config = "{queues: {a: {capacity: 0%}, b: , c: }, preemption: {enabled: true}}";
    let mut run = Harness::new(config, "cpu: 8");
    let (small, large) =
        (run.submit("queue: a, cpu: 2"), run.submit("queue: a, cpu: 4, priority: 1"));
    let first = run.submit("queue: b, cpu: 4");
    run.wait_for_deadline();
    let second = run.submit("queue: c, cpu: 2");
    run.wait_for_deadline();
    run.end(small, Exit::Signal(9));
    assert_eq!((run.running(first), run.running(second)), (1, 0));
    run.end(large, Exit::Signal(9));
    assert_eq!(run.running(second), 1);
}
