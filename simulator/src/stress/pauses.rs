//! The inputs that hold the scheduler longest, and what a waiting job costs to keep.

use super::shape::{NODE_CPUS, amounts};
use super::{Churn, Shape};
use allot_scheduler::{Capacity, Group, Max, Policy, Ppm, QueuePolicy, Submission};
use std::sync::Arc;
use std::time::{Duration, Instant};

const TASKS_PER_NODE: u32 = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Round {
    pub running_tasks: u64,
    pub victims: usize,
    pub elapsed: Duration,
}

/// One round of preemption. Every leaf but one has borrowed, so that each node runs ten tasks, and
/// that one asks for its whole capacity back.
pub fn preemption_round(shape: &Shape) -> Round {
    let mut churn = Churn::without_nodes(&Shape { preemption: true, ..*shape });
    let cpus = NODE_CPUS / u64::from(TASKS_PER_NODE);
    let job = |churn: &mut Churn, tasks, leaf: usize| {
        let groups = [Group::new(tasks, amounts(cpus, 1 << 30))].into();
        let queue = churn.jobs.leaves.get(leaf).cloned();
        let submission = Submission { groups, queue, ..churn.jobs.draw() };
        churn.scheduler.submit(0, submission, |_| None).expect("the job is valid");
        churn.place();
    };
    let borrowers = churn.jobs.leaves.len().saturating_sub(1).max(1);
    for at in 0..shape.nodes as usize {
        job(&mut churn, TASKS_PER_NODE, 1 + at % borrowers);
    }
    churn.add_nodes();
    job(&mut churn, shape.nodes * TASKS_PER_NODE, 0);
    let running_tasks = churn.scheduler.queues()[0].usage.running_tasks;
    let began = Instant::now();
    churn.scheduler.tick(churn.scheduler.next_deadline().unwrap_or(0));
    let victims = churn.place();
    Round { running_tasks, victims, elapsed: began.elapsed() }
}

/// How long a new policy takes to apply, up to the end of the input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reloads {
    /// The weight of a queue below the root is doubled, which moves every capacity.
    pub changed_capacity: Duration,
    /// That queue gets a max.
    pub added_max: Duration,
}

pub fn reloads(shape: &Shape) -> Reloads {
    let mut churn = Churn::new(shape);
    let mut reload = |edit: fn(&mut QueuePolicy)| {
        let mut policy = Policy::clone(churn.scheduler.policy());
        policy.queues.iter_mut().for_each(|queue| *queue = Arc::new(QueuePolicy::clone(queue)));
        edit(Arc::make_mut(&mut policy.queues[1]));
        let began = Instant::now();
        churn.scheduler.configure(0, Arc::new(policy));
        churn.place();
        began.elapsed()
    };
    Reloads {
        changed_capacity: reload(|queue| queue.capacity = Capacity::Weight(Ppm(2 * Ppm::ONE.0))),
        added_max: reload(|queue| queue.max = Max::Percent(Ppm(Ppm::ONE.0 / 2))),
    }
}

/// How far the process grows for each job that waits. Memory that it has freed before hides growth,
/// so measure this first. `None` where the system does not say.
pub fn bytes_per_pending_job(shape: &Shape) -> Option<u64> {
    let mut churn = Churn::without_nodes(shape);
    let before = resident_bytes()?;
    churn.submit_missing();
    resident_bytes()?.saturating_sub(before).checked_div(shape.jobs.into())
}

fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let amount = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(amount.trim_end_matches("kB").trim().parse::<u64>().ok()? << 10)
}
