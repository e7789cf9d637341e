//! The counts behind the metrics.

use crate::harness::Harness;
use allot_scheduler::*;

fn counts_of(run: &Harness, queue: &str) -> QueueCounts {
    run.scheduler.counts().queues.swap_remove(run.queue(queue).unwrap().id.index())
}

#[test]
fn offers_attempts_and_endings_are_counted_exactly() {
    let mut run = Harness::new("queues: {q: }", "cpu: 2");
    let maps = run.submit("kind: map, tasks: 2");
    let wide = run.submit("kind: reduce, cpu: 2");
    run.input(|scheduler, now| scheduler.set_priority(now, wide, 1, "user"));
    run.end(maps, Exit::Code(0));
    run.end(maps, Exit::Code(1));
    run.end(wide, Exit::Code(0));

    let counts = run.scheduler.counts();
    // Used by each job; wasted on the wide one when it came and when one CPU was free.
    assert_eq!((counts.offers_used, counts.offers_wasted, counts.offers_idle), (2, 2, 2));
    assert_eq!(counts.attempts, [2, 2]);
    let mut expected = QueueCounts {
        scheduled: vec![2, 1],
        priority_changes: 1,
        jobs_submitted: 2,
        jobs_started: 2,
        jobs_finished: Endings { succeeded: 1, failed: 1, ..Endings::default() },
        tasks_finished: Endings { succeeded: 2, failed: 1, ..Endings::default() },
        ..QueueCounts::default()
    };
    expected.wait_times.counts[0] = 3;
    expected.skips[Code::NoRoom as usize] = 1;
    assert_eq!(counts_of(&run, "q"), expected);
}

#[test]
fn a_task_is_large_for_its_memory_or_for_its_reservation() {
    let mut run = Harness::new("queues: {q: }", "cpu: 2, memory: 32Gi");
    let roomy = run.submit("memory: 9Gi");
    run.submit("cpu: 2");
    run.submit("cpu: 1");
    let counts = counts_of(&run, "q");
    assert_eq!(counts.scheduled_large, 1);
    assert_eq!(counts.skips[Code::Reserved as usize], 1);
    run.end(roomy, Exit::Code(0));
    assert_eq!(counts_of(&run, "q").scheduled_large, 2);
}

#[test]
fn starts_past_a_share_and_users_passed_over_are_counted() {
    let mut run = Harness::new("queues: {q: {capacity: 50%}}", "cpu: 4");
    let early = run.submit("user: u1, tasks: 9");
    assert_eq!(counts_of(&run, "q").scheduled_over_share, 2);
    let late = run.submit("user: u2");
    run.end(early, Exit::Code(0));
    assert_eq!((run.running(late), counts_of(&run, "q").share_skips), (1, 1));
}

#[test]
fn each_job_held_by_a_job_limit_is_counted_once() {
    let mut run = Harness::new("queues: {q: {max_running_jobs: 1}}", "cpu: 4");
    for job in [(); 3].map(|()| run.submit("cpu: 1")) {
        run.now += 1_000;
        run.end(job, Exit::Code(0));
    }
    assert_eq!(counts_of(&run, "q").activation_skips, 2);
}

#[test]
fn kinds_past_the_bound_share_one_count() {
    let mut run = Harness::new("queues: {q: }", "cpu: 1000");
    for kind in 0..COUNTED_KINDS + 10 {
        run.submit(&format!("kind: k{kind}"));
    }
    assert_eq!(counts_of(&run, "q").scheduled[COUNTED_KINDS - 1..], [1, 10]);
}
