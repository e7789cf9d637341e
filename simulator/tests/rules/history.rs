//! Replays of recorded events.

use crate::busy;
use allot_formats::config::Config;
use allot_scheduler::*;
use allot_simulator::Outcome;
use allot_simulator::history::{Recorder, Recording, Trial};

fn record(events: &[(Time, Event)], since: Time, until: Time) -> Recording {
    let (replay, rest) = busy::cut(events, since);
    let mut recorder = Recorder::new(replay, until);
    rest.iter().for_each(|(time, event)| recorder.push(*time, event).unwrap());
    recorder.finish(events.last().unwrap().0).0
}

fn starts(events: &[(Time, Event)]) -> Vec<(Time, TaskId, NodeId)> {
    let start = |(time, event): &(Time, Event)| match event {
        Event::TaskStarted(start) => Some((*time, start.task, start.node)),
        _ => None,
    };
    events.iter().filter_map(start).collect()
}

#[test]
fn any_period_replayed_under_its_own_configuration_starts_the_same_tasks_at_the_same_times() {
    for seed in 0..60 {
        let (run, events) = busy::run(busy::CONFIG, &busy::workload(seed), |_, _| {});
        let (end, mut dice) = (run.scheduler.now(), fastrand::Rng::with_seed(seed));
        let since = dice.u64(..end / 2) * (seed % 2);
        let until = dice.u64(since + 1..end);
        // The journal may end with the period, while tasks run, or go on.
        let known = if seed % 3 == 0 { until } else { Time::MAX };
        let events = &events[..events.partition_point(|(time, _)| *time < known)];
        let (recording, mut again) = (record(events, since, until), Vec::new());
        let observe = |state: &Scheduler, events: &[(Time, Event)]| {
            state.audit().unwrap();
            again.extend(starts(events));
        };
        recording.replay(&Trial::default(), None, observe).unwrap();
        let mut recorded = starts(events);
        recorded.retain(|(time, ..)| (since..until).contains(time));
        again.retain(|(time, ..)| *time < until);
        assert_eq!(again, recorded, "seed {seed}");
    }
}

/// When each job started and finished, in seconds, and how many tasks' lengths were guessed.
fn tried(config: &str, workload: &str, other: &str) -> (Vec<[Option<Time>; 2]>, u64) {
    let (_, mut events) = busy::run(config, workload, |_, _| {});
    events.push((1_000_000, Event::NodesChanged { present: vec![], gone: vec![] }));
    let Config { policy, resources, .. } = Config::parse(other, "other").unwrap();
    let trial = Trial { policy: Some(policy), resources, nodes: None };
    let (run, guessed) = record(&events, 0, Time::MAX).replay(&trial, None, |_, _| {}).unwrap();
    let times = |job: Outcome| match job {
        Outcome::Accepted(job) => [job.started, job.finished].map(|time| Some(time? / 1000)),
        Outcome::Rejected(_) => [None; 2],
    };
    (run.jobs.iter().map(times).collect(), guessed)
}

#[test]
fn a_task_that_was_preempted_takes_as_long_as_its_whole_run_did() {
    let queues = "queues: {a: {capacity: 50%}, b: {capacity: 50%}}\n";
    let work = "nodes: [{resources: {cpu: 2}}]
jobs: [{queue: a, cpu: 2, duration: 100s}, {queue: b, at: 1s, duration: 10s}]";
    let (jobs, guessed) = tried(&format!("{queues}preemption: {{enabled: true}}"), work, queues);
    assert_eq!((jobs, guessed), (vec![[Some(0), Some(100)], [Some(100), Some(110)]], 0));
}

#[test]
fn more_room_and_moved_queues_are_tried_and_tasks_that_never_ran_are_guessed() {
    let work = "nodes: [{resources: {cpu: 1}}]
jobs:
- {name: first, queue: a, tasks: 3, duration: 10s, cancel_at: 15s}
- {queue: b, at: 1s, duration: 5s}
- {queue: a, at: 2s, duration: 5s, after: first}";
    let other = "resources: {cpu: 4}\nqueues: {default: {}, team: {queues: {a: {}}}}";
    let (jobs, guessed) =
        tried("queues: {a: {capacity: 99%}, b: {capacity: 1%, priority: -1}}", work, other);
    assert_eq!(jobs, [[Some(0), Some(10)], [Some(1), Some(6)], [Some(10), None]]);
    assert_eq!(guessed, 3);
}

#[test]
fn a_job_that_is_now_refused_takes_those_after_it_along_and_leaves_the_rest_alone() {
    let work = "nodes: [{resources: {cpu: 4}}]
jobs:
- {name: big, cpu: 4, duration: 10s}
- {at: 1s, duration: 5s, after: big}
- {at: 2s, duration: 7s}";
    let (jobs, _) = tried("queues: {default: {}}", work, "queues: {default: {max_task: {cpu: 2}}}");
    assert_eq!(jobs, [[None, None], [None, None], [Some(2), Some(9)]]);
}
