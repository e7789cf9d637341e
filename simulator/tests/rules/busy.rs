//! Seeded runs in which much happens: borrowing, preemption, limits, failures, changes and a drain.

use allot_formats::config::Config;
use allot_formats::workload::Workload;
use allot_scheduler::{Event, Replay, Scheduler, Time};
use allot_simulator::{Simulation, simulate};
use std::fmt::Write;

pub const CONFIG: &str = "
queues:
  a: {capacity: 50%, queues: {x: {capacity: 60%, max_running_jobs: 3}, y: {capacity: 40%}}}
  b: {capacity: 50%, max: 75%, user_limit_factor: 1}
preemption: {enabled: true, interval: 3s, grace: 4s}";

pub fn workload(seed: u64) -> String {
    let mut dice = fastrand::Rng::with_seed(seed);
    let mut text = String::from("nodes: [{count: 2, resources: {cpu: 8, memory: 16Gi}}]\n");
    let at = dice.u64(..100_000);
    let (from, until) = (at + dice.u64(..20_000), at + 30_001);
    writeln!(
        text,
        "drains: [{{node: node-1, at: {at}ms, from: {from}ms, until: {until}ms}}]\njobs:"
    )
    .unwrap();
    let mut at = 0;
    for job in 0..30 {
        at += dice.u64(1..8_000);
        let (queue, user) = (["x", "y", "b"][dice.usize(..3)], dice.u8(1..=3));
        let (tasks, cpu, memory) = (dice.u8(1..6), dice.u8(1..=6), dice.u8(1..5));
        let (duration, linger) = (dice.u64(1..30_000), dice.u64(..6_000));
        write!(
            text,
            "- {{name: j{job}, at: {at}ms, queue: {queue}, user: u{user}, tasks: {tasks}, cpu: {cpu}, \
             memory: {memory}Gi, duration: {duration}ms, linger: {linger}ms"
        )
        .unwrap();
        match dice.u8(..18) {
            0 if job > 0 => write!(text, ", after: j{}", dice.usize(..job)),
            1 => write!(text, ", cancel_at: {}ms", at + dice.u64(1..40_000)),
            2 => write!(text, ", fail_first: 1, retries: {}", dice.u8(..2)),
            3 | 4 => write!(text, ", time: {}ms", dice.u64(1..40_000)),
            5 => write!(text, ", priority_changes: [{{at: {}ms, priority: 5}}]", at + 4_321),
            6 => write!(
                text,
                ", changes: [{{at: {at}ms, hold: job}}, {{at: {}ms, release: job}}]",
                at + 9_876
            ),
            7 => {
                write!(text, ", changes: [{{at: {}ms, queue: y, cpu: 2}}]", at + dice.u64(1..9_000))
            }
            8 => write!(text, ", changes: [{{at: {}ms, cancel: 0}}]", at + dice.u64(1..9_000)),
            9 => write!(text, ", requeue: false"),
            10 if job > 0 => write!(text, ", after_any: j{}", dice.usize(..job)),
            _ => Ok(()),
        }
        .unwrap();
        text += "}\n";
    }
    text
}

/// With all its events.
pub fn run(
    config: &str,
    workload: &str,
    mut observe: impl FnMut(&Scheduler, &[(Time, Event)]),
) -> (Simulation, Vec<(Time, Event)>) {
    let policy = Config::parse(config, "config").unwrap().policy;
    let (Workload { nodes, jobs, drains, .. }, mut all) =
        (Workload::parse(workload, "work").unwrap(), vec![]);
    let run = simulate(policy, nodes, &jobs, &drains, None, |state, events| {
        all.extend_from_slice(events);
        observe(state, events);
    });
    (run.unwrap(), all)
}

/// The state just before `time`, and the events from then on.
pub fn cut(events: &[(Time, Event)], time: Time) -> (Replay, &[(Time, Event)]) {
    let (before, after) = events.split_at(events.partition_point(|(at, _)| *at < time));
    let mut replay = Replay::default();
    before.iter().for_each(|(at, event)| replay.apply(*at, event).unwrap());
    replay.advance(time);
    (replay, after)
}
