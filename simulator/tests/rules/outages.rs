//! GPUs that are drained under a task, or that a node cannot give.

use crate::harness::{Harness, node, submission};
use allot_scheduler::*;

#[test]
fn preemption_passes_over_a_task_whose_gpu_is_drained() {
    let config = "{queues: {a: {capacity: 0%}, b: {}}, preemption: {enabled: true}}";
    let mut harness = Harness::new(config, "cpu: 8, gpu: 2");
    let useful = harness.submit("queue: a, gpu: 1");
    let cheapest = harness.submit("queue: a, gpu: 1, priority: -1");
    let RunningTask { task, node, .. } = harness.scheduler.running_tasks(cheapest)[0];
    let (reason, by) = ("fan".into(), "u1".into());
    let drain = Drain { node, gpu: Some(1), planned: None, reason, by, holder: Some(task) };
    assert!(harness.input(|scheduler, now| scheduler.drain(now, drain)));
    let owner = harness.submit("queue: b, gpu: 1");
    harness.wait_for_deadline();
    let is_stopping = |job| harness.scheduler.running_tasks(job)[0].stopping;
    assert_eq!([useful, cheapest].map(is_stopping), [true, false]);
    harness.end(useful, Exit::Signal(15));
    assert_eq!(harness.running(owner), 1);
    harness.end(cheapest, Exit::Code(0));
    assert_eq!(harness.code(useful), Some(Code::Drain));
}

#[test]
fn a_job_that_needs_an_unavailable_gpu_is_accepted_and_holds_nobody_up() {
    let (mut harness, healthy) =
        (Harness::new("{}", "cpu: 8, gpu: 2"), node("n", "cpu: 8, gpu: 2"));
    let unavailable = [("gpu".into(), UNIT)].into_iter().collect();
    harness.set_node(NodeSpec { unavailable, ..healthy.clone() });
    assert_eq!(harness.scheduler.vet(&submission("gpu: 2")), Ok(()));
    assert!(harness.scheduler.vet(&submission("gpu: 3")).is_err());
    let (both, one) = (harness.submit("gpu: 2"), harness.submit("gpu: 1"));
    assert_eq!((harness.code(both), harness.running(one)), (Some(Code::Unavailable), 1));
    harness.end(one, Exit::Code(0));
    harness.set_node(healthy);
    assert_eq!(harness.running(both), 1);
}
