//! Work follows change, not size.

use crate::harness::{Harness, submission};
use allot_scheduler::*;
use allot_simulator::stress::{self, Churn, Shape};

#[test]
fn the_cost_of_a_submission_does_not_grow_with_the_backlog() {
    let mut run = Harness::new("queues: {q: {max: 50%}}", "cpu: 2");
    run.submit("tasks: 2");
    let job = submission("cpu: 1");
    for _ in 0..20 {
        let (events, attempts) = (run.events.len(), run.scheduler.counts().attempts[0]);
        run.input(|scheduler, now| {
            for _ in 0..500 {
                scheduler.submit(now, job.clone(), |_| None).unwrap();
                assert_eq!(scheduler.next_placement(), None);
            }
        });
        assert_eq!(run.events.len() - events, 500);
        assert_eq!(run.scheduler.counts().attempts[0] - attempts, 500);
    }
    assert!(matches!(
        run.events.last(),
        Some(Event::JobSubmitted { waits: Some(Code::QueueMax), .. })
    ));
}

#[test]
fn a_reason_that_changes_for_many_jobs_is_one_event() {
    let mut run = Harness::new("queues: {q: {max: 50%}}", "cpu: 2");
    let jobs: Vec<_> = (0..100).map(|user| run.submit(&format!("user: u{user}"))).collect();
    run.events.clear();
    run.configure("queues: {q: {max: 25%}}");
    run.end(jobs[0], Exit::Code(0));
    run.configure("queues: {q: }");
    assert_eq!(run.code(jobs[99]), Some(Code::NoRoom));
    assert_eq!(run.events.iter().filter(|event| matches!(event, Event::Waiting { .. })).count(), 1);
}

#[test]
fn a_scheduler_with_nothing_to_decide_has_no_deadline() {
    let mut run = Harness::new("{queues: {a: , b: }, preemption: {enabled: true}}", "cpu: 2");
    run.submit("queue: a, tasks: 1000000");
    run.events.clear();
    run.wait_for_deadline();
    assert_eq!((run.events.len(), run.scheduler.next_deadline()), (0, None));
}

#[test]
fn the_benchmark_keeps_a_cluster_full_and_its_books_right() {
    let shape = Shape { nodes: 40, fanout: &[2, 3], jobs: 400, ..Shape::MIXED };
    let mut churn = Churn::new(&shape);
    let measured = churn.run(5_000);
    assert!(measured.placements >= 5_000 && measured.reservations > 0, "{measured:?}");
    assert_eq!(churn.scheduler().live_jobs(), 400);
    churn.scheduler().audit().unwrap();
    let round = stress::preemption_round(&shape);
    assert!(round.running_tasks == 400 && round.victims > 0, "{round:?}");
}
