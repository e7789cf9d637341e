//! Jobs that could never run here, and who may do what.

use crate::harness::{Harness, submission};
use allot_scheduler::*;

#[test]
fn a_job_that_can_never_run_is_refused_with_the_bound_that_it_is_over() {
    let config = "queues: {open: , p: {max: 50%, queues: {a: }}, capped: {user_limit_factor: 1}, shut: {max_running_jobs: 0}}";
    let run = Harness::new(config, "cpu: 8");
    let vet = |keys| run.scheduler.vet(&submission(keys));
    let over = |ceiling, asked, limit| {
        let (asked, limit) = (asked * UNIT, limit * UNIT);
        Err(Refusal::TooLarge { tasks: 1, ceiling, resource: Resource::CPU, asked, limit })
    };
    assert_eq!(vet("queue: open, cpu: 8"), Ok(()));
    assert_eq!(vet("queue: open, cpu: 9"), over(Ceiling::LargestNode, 9, 8));
    assert_eq!(vet("queue: a, cpu: 5"), over(Ceiling::QueueMax("root.p".into()), 5, 4));
    assert_eq!(vet("queue: capped, cpu: 3"), over(Ceiling::UserCap("root.capped".into()), 3, 2));
    assert_eq!(vet("queue: shut"), Err(Refusal::NoJobsAllowed { queue: "root.shut".into() }));
    assert!(matches!(vet("queue: open, selector: {disk: ssd}"), Err(Refusal::NoNode { .. })));
}

#[test]
fn a_malformed_job_is_refused() {
    let mut run = Harness::new("queues: {q: }", "cpu: 8");
    let mut refusal = |edit: fn(&mut Submission)| {
        let mut job = submission("cpu: 1");
        edit(&mut job);
        run.input(|scheduler, now| scheduler.submit(now, job, |_| None)).unwrap_err()
    };
    let malformed = Refusal::Malformed;
    assert_eq!(refusal(|job| job.groups.clear()), malformed(Malformed::Groups));
    assert_eq!(refusal(|job| job.groups[0].request[0].1 = 0), malformed(Malformed::EmptyRequest));
    assert_eq!(
        refusal(|job| job.groups[0].request[0].1 = u64::MAX),
        malformed(Malformed::HugeRequest)
    );
    assert_eq!(refusal(|job| job.groups[0].after.push(0)), malformed(Malformed::GroupOrder));
    assert_eq!(
        refusal(|job| job.groups[0].indexes = Indexes::range(u32::MAX, 2)),
        malformed(Malformed::Indexes)
    );
    assert_eq!(
        refusal(|job| job.groups[0].indexes = Indexes::range(0, u32::MAX)),
        malformed(Malformed::Tasks)
    );
    assert_eq!(refusal(|job| job.after.push(JobId(7))), Refusal::UnknownJob { job: JobId(7) });
}

#[test]
fn administrators_are_inherited_and_a_refusal_lists_the_queues_that_would_do() {
    let config = "{submit: {}, queues: {lab: {administer: {groups: [leads]}, queues: {gpu: }}, open: {submit: '*'}}}";
    let mut run = Harness::new(config, "cpu: 8");
    let lead = Identity { user: "u1".into(), groups: vec!["leads".into()] };
    assert!(run.scheduler.administers(&lead, run.queue("gpu").unwrap().id));
    assert!(!run.scheduler.administers(&lead, run.queue("open").unwrap().id));
    let (queue, user, usable) = ("root.lab.gpu".into(), "u2".into(), vec!["root.open".into()]);
    assert_eq!(
        run.try_submit("queue: gpu, user: u2"),
        Err(Refusal::NotAllowed { queue, user, usable })
    );
}
