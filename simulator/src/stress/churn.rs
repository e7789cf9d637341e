//! A full cluster on which tasks end and start.

use super::shape::{Jobs, Shape};
use allot_scheduler::{Event, Exit, Id, JobId, Scheduler, Submission, TaskId, Time};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// In virtual time, each node reports this often.
const HEARTBEAT: Time = 1_000;
/// A run is given up once every node has reported this often in vain.
const PATIENCE: u64 = 100;
const NODES_AT_ONCE: usize = 1_000;

/// A task's job, index and attempt, in half the space.
#[derive(Clone, Copy)]
struct Running(u32, u32, u32);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Throughput {
    pub placements: u64,
    pub events: u64,
    pub reservations: u64,
    pub preemptions: u64,
    /// A round of preemption, where one was held.
    pub longest_tick: Duration,
    /// With the little that it takes to make up the jobs and to follow the events.
    pub elapsed: Duration,
}

impl Throughput {
    pub fn placements_per_second(&self) -> f64 {
        self.placements as f64 / self.elapsed.as_secs_f64()
    }
}

/// The nodes take turns to end their oldest tasks. A task that is told to stop ends at once, and a
/// job that finishes is replaced by a new one.
pub struct Churn {
    shape: Shape,
    pub(super) scheduler: Scheduler,
    pub(super) jobs: Jobs,
    /// For each node, oldest first. Those that were stopped stay until their turn comes.
    running: Vec<VecDeque<Running>>,
    ends: Vec<(TaskId, Exit)>,
    stopping: Vec<TaskId>,
    vacancies: u32,
    /// The jobs up to this id are the borrower's.
    last_endless: u64,
    heartbeats: u64,
    counted: Throughput,
}

impl Churn {
    /// Submits the shape's jobs, and then fills its nodes.
    pub fn new(shape: &Shape) -> Self {
        let mut churn = Self::without_nodes(shape);
        for job in churn.jobs.endless() {
            churn.last_endless += 1;
            churn.submit(job);
        }
        churn.submit_missing();
        churn.add_nodes();
        churn
    }

    pub(super) fn without_nodes(shape: &Shape) -> Self {
        let (mut scheduler, policy) = (Scheduler::new(), shape.policy());
        let jobs = Jobs::new(shape, &policy);
        scheduler.configure(0, Arc::new(policy));
        Self {
            shape: *shape,
            scheduler,
            jobs,
            running: vec![VecDeque::new(); shape.nodes as usize],
            ends: vec![],
            stopping: vec![],
            vacancies: shape.jobs,
            last_endless: 0,
            heartbeats: 0,
            counted: Throughput::default(),
        }
    }

    pub(super) fn add_nodes(&mut self) {
        // All at once, the events of filling them would outweigh the state.
        for nodes in self.shape.node_specs().chunks(NODES_AT_ONCE) {
            let added = self.scheduler.update_nodes(0, nodes.to_vec(), &[]);
            added.expect("they offer built-in resources");
            self.place();
        }
    }

    pub fn scheduler(&self) -> &Scheduler {
        &self.scheduler
    }

    /// Goes on until at least this many more tasks have been placed, or none can be.
    pub fn run(&mut self, placements: u64) -> Throughput {
        self.counted = Throughput::default();
        let began = Instant::now();
        let mut in_vain = 0;
        while self.counted.placements < placements && in_vain < PATIENCE * self.running.len() as u64
        {
            let before = self.counted.placements;
            self.heartbeat();
            in_vain = if self.counted.placements == before { in_vain + 1 } else { 0 };
        }
        Throughput { elapsed: began.elapsed(), ..self.counted }
    }

    fn heartbeat(&mut self) {
        let nodes = u64::from(self.shape.nodes);
        let (now, node) = (self.heartbeats * HEARTBEAT / nodes, self.heartbeats % nodes);
        self.heartbeats += 1;
        let tasks = &mut self.running[node as usize];
        let ended = tasks.drain(..self.shape.ends_per_offer.min(tasks.len()));
        self.ends.clear();
        self.ends.extend(ended.map(|Running(job, index, attempt)| {
            (TaskId { job: JobId(job.into()), group: 0, index, attempt }, Exit::Code(0))
        }));
        self.scheduler.tasks_ended(now, &self.ends);
        self.place();
        if self.scheduler.next_deadline().is_some_and(|due| due <= now) {
            let began = Instant::now();
            self.scheduler.tick(now);
            self.place();
            self.counted.longest_tick = self.counted.longest_tick.max(began.elapsed());
        }
        while let Some(task) = self.stopping.pop() {
            self.scheduler.task_ended(now, task, Exit::Signal(15));
            self.place();
        }
        let (next, interval) =
            (self.heartbeats * HEARTBEAT / nodes, self.scheduler.policy().preemption.interval);
        if !self.shape.borrower || next / interval > now / interval {
            self.submit_missing();
        }
    }

    pub(super) fn submit_missing(&mut self) {
        while self.vacancies > 0 {
            self.vacancies -= 1;
            let job = self.jobs.draw();
            self.submit(job);
        }
    }

    fn submit(&mut self, job: Submission) {
        self.scheduler.submit(self.scheduler.now(), job, |_| None).expect("the job is valid");
        self.place();
    }

    /// Ends an input, and returns how many tasks are stopping.
    pub(super) fn place(&mut self) -> usize {
        while self.scheduler.next_placement().is_some() {}
        for (_, event) in self.scheduler.drain_events() {
            self.counted.events += 1;
            match event {
                Event::TaskStarted(start) => {
                    self.counted.placements += 1;
                    let TaskId { job, index, attempt, .. } = start.task;
                    if job.0 > self.last_endless {
                        self.running[start.node.index()].push_back(Running(
                            job.0 as u32,
                            index,
                            attempt,
                        ));
                    }
                }
                Event::TaskStopping { task, .. } => self.stopping.push(task),
                Event::Promised { victims, .. } => self.counted.preemptions += u64::from(victims),
                Event::Reserved { .. } => self.counted.reservations += 1,
                Event::JobFinished(_) => self.vacancies += 1,
                _ => {}
            }
        }
        self.stopping.len()
    }
}
