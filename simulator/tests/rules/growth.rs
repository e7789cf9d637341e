//! The history of a job that gained its tasks one by one, as pods come.

use allot_formats::config::Config;
use allot_scheduler::*;
use allot_simulator::history::{Recorder, Trial};

fn cpus(count: u64) -> Amounts {
    [("cpu".into(), count * UNIT)].into_iter().collect()
}

/// On one CPU, tasks come at 0, 5 and 25 s. Two take 10 and 20 s, and the third is cancelled at 35 s.
fn history() -> Vec<(Time, Event)> {
    let policy = Config::parse("resources: {cpu: 1}", "config").unwrap().policy;
    let (mut scheduler, mut events) = (Scheduler::new(), Vec::new());
    scheduler.configure(0, policy);
    let (job, tasks) = (JobId(1), Group::new(1, cpus(1)));
    let who = Identity { user: "u1".into(), groups: Vec::new() };
    let task = |index| TaskId { job, group: 0, index, attempt: 1 };
    for now in [0, 5_000, 10_000, 25_000, 30_000, 35_000] {
        match now {
            0 => {
                let node = NodeSpec { name: "n".into(), resources: cpus(1), ..NodeSpec::default() };
                scheduler.update_nodes(now, vec![node], &[]).unwrap();
                let (who, groups) = (who.clone(), [tasks.clone()].into());
                let submission = Submission { who, groups, ..Submission::default() };
                scheduler.submit(now, submission, |_| None).unwrap();
            }
            5_000 | 25_000 => drop(scheduler.add_tasks(now, job, &who, &tasks).unwrap()),
            10_000 => assert!(scheduler.task_ended(now, task(0), Exit::Code(0))),
            30_000 => assert!(scheduler.task_ended(now, task(1), Exit::Code(0))),
            _ => {
                scheduler.cancel_task(now, job, task(2).task(), "u1").unwrap();
                assert!(scheduler.task_ended(now, task(2), Exit::Signal(15)));
            }
        }
        while scheduler.next_placement().is_some() {}
        events.extend(scheduler.drain_events());
    }
    events
}

/// When each task started and ended, in seconds.
fn runs_on(size: u64) -> Vec<(Time, Time)> {
    let events = history();
    let (replay, rest) = crate::busy::cut(&events, 0);
    let mut recorder = Recorder::new(replay, Time::MAX);
    rest.iter().for_each(|(time, event)| recorder.push(*time, event).unwrap());
    let mut runs = Vec::new();
    let observe = |_: &Scheduler, events: &[(Time, Event)]| {
        for (time, event) in events {
            if let Event::TaskEnded(end) = event {
                runs.push(((time - end.ran) / 1000, time / 1000));
            }
        }
    };
    let trial = Trial { resources: cpus(size), ..Trial::default() };
    recorder.finish(100_000).0.replay(&trial, None, observe).unwrap();
    runs
}

#[test]
fn tasks_that_a_job_gained_are_replayed_even_where_it_has_finished_by_then() {
    assert_eq!(runs_on(1), [(0, 10), (10, 30), (30, 35)]);
    assert_eq!(runs_on(2), [(0, 10), (5, 25), (25, 35)]);
}
