//! A victim that the cluster will not stop.

use allot_scheduler::*;
use std::sync::Arc;

#[test]
fn one_that_holds_a_drained_gpu_leaves_the_books_sound() {
    let amounts = |gpus| Amounts::from_iter([("cpu".into(), UNIT), ("gpu".into(), gpus * UNIT)]);
    let lent = QueuePolicy { capacity: Capacity::Percent(Ppm::ZERO), ..QueuePolicy::new("root.a") };
    let preemption = Preemption { enabled: true, ..Preemption::default() };
    let policy = Policy { preemption, ..Policy::with_queues([lent, QueuePolicy::new("root.b")]) };
    let mut scheduler = Scheduler::new();
    scheduler.configure(0, Arc::new(policy));
    let node = NodeSpec { name: "n1".into(), resources: amounts(1), ..NodeSpec::default() };
    scheduler.update_nodes(0, vec![node], &[]).unwrap();
    for (queue, gpus) in [("a", 1), ("b", 0)] {
        let (queue, groups) = (Some(queue.into()), [Group::new(1, amounts(gpus))].into());
        scheduler.submit(0, Submission { queue, groups, ..Default::default() }, |_| None).unwrap();
        while scheduler.next_placement().is_some() {}
    }
    let victim = scheduler.running_tasks(JobId(1))[0].task;
    let (reason, by, holder) = ("repair".into(), "u1".into(), Some(victim));
    scheduler.drain(0, Drain { node: NodeId(0), gpu: Some(0), planned: None, reason, by, holder });
    scheduler.tick(3_000);
    while scheduler.next_placement().is_some() {}
    assert!(scheduler.is_preempted(victim));

    scheduler.refuse_stop(3_000, victim, "a budget forbids it");
    while scheduler.next_placement().is_some() {}
    assert!(!scheduler.is_preempted(victim));
    scheduler.audit().unwrap();
}
