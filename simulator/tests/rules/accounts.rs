//! The ledger, against sums that are worked out in other ways.

use crate::busy;
use allot_scheduler::*;
use allot_simulator::accounts::{Figures, Ledger, Spread, Statement, Work};
use allot_simulator::{Outcome, Simulation};

/// `watch` sees the state after each input.
fn accounts(
    config: &str,
    workload: &str,
    mut watch: impl FnMut(&Scheduler),
) -> (Statement, Simulation, Vec<(Time, Event)>) {
    let mut ledger = None;
    let (run, events) = busy::run(config, workload, |state, events| {
        let ledger = ledger.get_or_insert_with(|| Ledger::open(state));
        ledger.record(state, events.iter().map(|(_, event)| event));
        watch(state);
    });
    (ledger.unwrap().close(&run.scheduler, "root"), run, events)
}

/// As a report does it, from stored events. The period ends just before `until`, or at `end`.
fn stored_accounts(events: &[(Time, Event)], since: Time, until: Time, end: Time) -> Statement {
    let (mut replay, rest) = busy::cut(events, since);
    let mut ledger = Ledger::open(replay.state());
    for (time, event) in rest.iter().take_while(|(time, _)| *time < until) {
        replay.apply(*time, event).unwrap();
        ledger.record(replay.state(), [event]);
    }
    replay.advance(until.min(end));
    ledger.close(replay.state(), "root")
}

fn queue<'a>(statement: &'a Statement, path: &str) -> &'a Figures {
    &statement.queues.iter().find(|it| statement.names.queue(it.id) == path).unwrap().figures
}

fn cpu_seconds(work: &Work) -> f64 {
    work.get(Resource::CPU) / 1e6
}

#[test]
fn one_preemption_has_known_figures() {
    let (statement, ..) = accounts(
        "queues: {a: {capacity: 50%}, b: {capacity: 50%}}
preemption: {enabled: true, interval: 5s, grace: 2s}",
        "nodes: [{resources: {cpu: 4}}]
jobs:
- {user: u1, queue: a, tasks: 2, cpu: 2, duration: 100s, linger: 1h}
- {user: u2, queue: b, at: 11s, cpu: 2, duration: 20s}",
        |_| {},
    );
    // The round is at 15 s, the victim exits at 17 s, and it runs again from 37 s to 137 s.
    let (a, b) = (queue(&statement, "root.a"), queue(&statement, "root.b"));
    assert_eq!((statement.until, cpu_seconds(&statement.offered)), (137_000, 548.0));
    assert_eq!((cpu_seconds(&a.used), cpu_seconds(&a.lost), a.tasks_preempted), (434.0, 34.0, 1));
    assert_eq!((a.over_capacity, a.under_capacity, a.tasks_started), (80_000, 0, 3));
    assert_eq!((cpu_seconds(&b.used), b.over_capacity, b.under_capacity), (40.0, 0, 6_000));
    assert_eq!(b.waited.spans().collect::<Vec<_>>(), [(Code::NoRoom, 6_000)]);
    assert_eq!((b.wait.unwrap().worst, b.slowdown.unwrap().mean), (6_000.0, 1.3));
    assert_eq!(statement.users, [("u1".into(), a.clone()), ("u2".into(), b.clone())]);
}

#[test]
fn percentiles_are_by_nearest_rank() {
    let mut values: Vec<_> = (1..=40).rev().map(f64::from).collect();
    let spread = Spread { mean: 20.5, median: 20.0, p95: 38.0, worst: 40.0 };
    assert_eq!((Spread::of(&mut values), Spread::of(&mut [])), (Some(spread), None));
}

#[test]
fn the_figures_agree_with_the_scheduler_at_every_instant() {
    for seed in 0..25 {
        let mut states = Vec::new();
        let (statement, run, _) = accounts(busy::CONFIG, &busy::workload(seed), |state| {
            states.push((state.now(), state.queues()));
        });
        for queue in &statement.queues {
            let (mut used, mut under) = (0.0, 0);
            for ((from, queues), (until, _)) in states.iter().zip(&states[1..]) {
                let QueueStatus { capacity, usage, .. } =
                    queues.iter().find(|it| it.id == queue.id).unwrap();
                used += (usage.used[Resource::CPU] * (until - from)) as f64;
                let below = capacity.present().all(|(at, amount)| usage.used[at] < amount);
                under += if below && !usage.pending.is_zero() { until - from } else { 0 };
            }
            let over = run.scheduler.counts().queues[queue.id.index()].over_capacity;
            let Figures { over_capacity, under_capacity, .. } = queue.figures;
            assert_eq!((over_capacity, under_capacity), (over, under), "seed {seed}");
            assert_eq!(queue.figures.used.get(Resource::CPU), used, "seed {seed}");
            let drawn = queue.points.iter().map(|point| point.used.get(Resource::CPU)).sum::<f64>();
            assert_eq!(drawn, used, "seed {seed}");
            assert_eq!(queue.points.iter().map(|point| point.span).sum::<u64>(), statement.until);
            assert!((60..=300).contains(&queue.points.len()), "{}", queue.points.len());
        }
        let waited = |job: Outcome| match job {
            Outcome::Accepted(status) => status.waited.0.iter().sum(),
            Outcome::Rejected(_) => 0,
        };
        let root = queue(&statement, "root");
        assert_eq!(root.waited.0.iter().sum::<u64>(), run.jobs.iter().map(waited).sum::<u64>());
    }
}

/// All that must add up over periods.
fn sums(figures: &Figures) -> Vec<u64> {
    let (jobs, cpu) = (figures.jobs, |work: &Work| work.get(Resource::CPU) as u64);
    let mut sums = vec![jobs.submitted, jobs.started, jobs.succeeded, jobs.failed, jobs.killed];
    sums.extend([figures.tasks_started, figures.tasks_preempted, cpu(&figures.used)]);
    sums.extend([cpu(&figures.lost), figures.over_capacity, figures.under_capacity]);
    sums.extend(figures.waited.0);
    sums
}

#[test]
fn periods_that_cut_through_runs_and_waits_add_up_to_the_whole() {
    for seed in 0..25 {
        let (whole, _, events) = accounts(busy::CONFIG, &busy::workload(seed), |_| {});
        let mut dice = fastrand::Rng::with_seed(seed);
        let mut cuts =
            [0, dice.u64(..whole.until), events[dice.usize(..events.len())].0, Time::MAX];
        cuts.sort_unstable();
        let parts: Vec<_> = cuts
            .windows(2)
            .map(|ends| stored_accounts(&events, ends[0], ends[1], whole.until))
            .collect();
        let rows = |statement: &Statement| -> Vec<(String, Vec<u64>)> {
            let of_queue = |queue: &allot_simulator::accounts::QueueStatement| {
                let path = statement.names.queue(queue.id);
                let users =
                    queue.users.iter().map(|(user, it)| (format!("{path} {user}"), sums(it)));
                users.chain([(path.into(), sums(&queue.figures))]).collect::<Vec<_>>()
            };
            statement.queues.iter().flat_map(of_queue).collect()
        };
        for (name, mut left) in rows(&whole) {
            for (_, part) in parts.iter().flat_map(rows).filter(|(other, _)| *other == name) {
                left.iter_mut().zip(part).for_each(|(left, part)| *left = left.wrapping_sub(part));
            }
            assert!(left.iter().all(|&left| left == 0), "seed {seed}, {name}: {left:?}");
        }
    }
}

#[test]
fn a_job_that_is_moved_leaves_its_wait_so_far_behind() {
    let (statement, ..) = accounts(
        "queues: {a: {}, b: {}}",
        "nodes: [{resources: {cpu: 1}}]
jobs:
- {queue: a, duration: 100s}
- {queue: a, at: 10s, duration: 5s, changes: [{at: 40s, queue: b}]}",
        |_| {},
    );
    let (a, b) = (queue(&statement, "root.a"), queue(&statement, "root.b"));
    let waited = |figures: &Figures| figures.waited.0.iter().sum::<u64>();
    assert_eq!((waited(a), a.jobs.submitted, a.jobs.started), (30_000, 2, 1));
    assert_eq!((waited(b), b.jobs.submitted, b.wait.unwrap().worst), (60_000, 0, 90_000.0));
}

#[test]
fn an_eviction_that_ends_its_job_is_lost_work() {
    let (statement, ..) = accounts(
        "queues: {a: {}, b: {}}\npreemption: {enabled: true, interval: 5s}",
        "nodes: [{resources: {cpu: 2}}]
jobs: [{queue: a, cpu: 2, duration: 100s, requeue: false}, {queue: b, at: 11s, duration: 5s}]",
        |_| {},
    );
    let a = queue(&statement, "root.a");
    assert_eq!((a.tasks_preempted, cpu_seconds(&a.lost), cpu_seconds(&a.used)), (1, 30.0, 30.0));
}
