//! A scheduler that is driven by hand, with inputs written as in a user's files.

use allot_formats::config::Config;
use allot_formats::workload::Workload;
use allot_scheduler::*;

pub struct Harness {
    pub scheduler: Scheduler,
    pub now: Time,
    pub events: Vec<Event>,
}

pub fn submission(keys: &str) -> Submission {
    let text = format!("jobs: [{{duration: 1s, {keys}}}]");
    Workload::parse(&text, "job").unwrap().jobs.job(0).submission.clone()
}

pub fn node(name: &str, resources: &str) -> NodeSpec {
    let text = format!("{{nodes: [{{name: {name}, resources: {{{resources}}}}}], jobs: []}}");
    Workload::parse(&text, "node").unwrap().nodes.remove(0)
}

impl Harness {
    /// With one node, `n`.
    pub fn new(config: &str, resources: &str) -> Self {
        let mut harness = Self { scheduler: Scheduler::new(), now: 0, events: vec![] };
        harness.configure(config);
        harness.set_node(node("n", resources));
        harness
    }

    pub fn input<T>(&mut self, input: impl FnOnce(&mut Scheduler, Time) -> T) -> T {
        let answer = input(&mut self.scheduler, self.now);
        while self.scheduler.next_placement().is_some() {}
        self.events.extend(self.scheduler.drain_events().map(|(_, event)| event));
        self.scheduler.audit().unwrap();
        answer
    }

    pub fn configure(&mut self, config: &str) {
        let policy = Config::parse(config, "config").unwrap().policy;
        self.input(|scheduler, now| scheduler.configure(now, policy));
    }

    pub fn set_node(&mut self, node: NodeSpec) {
        self.input(|scheduler, now| scheduler.update_nodes(now, vec![node], &[])).unwrap();
    }

    pub fn try_submit(&mut self, keys: &str) -> Result<JobId, Refusal> {
        self.input(|scheduler, now| scheduler.submit(now, submission(keys), |_| None))
    }

    pub fn submit(&mut self, keys: &str) -> JobId {
        self.try_submit(keys).unwrap()
    }

    /// Ends the job's first running task.
    pub fn end(&mut self, job: JobId, exit: Exit) {
        let task = self.scheduler.running_tasks(job)[0].task;
        assert!(self.input(|scheduler, now| scheduler.task_ended(now, task, exit)));
    }

    pub fn wait_for_deadline(&mut self) {
        self.now = self.scheduler.next_deadline().unwrap();
        self.input(Scheduler::tick);
    }

    pub fn running(&self, job: JobId) -> usize {
        self.scheduler.running_tasks(job).len()
    }

    pub fn code(&self, job: JobId) -> Option<Code> {
        self.scheduler.reasons(job).first().map(Reason::code)
    }

    pub fn finished(&self, job: JobId) -> Option<&JobStatus> {
        self.events.iter().find_map(|event| match event {
            Event::JobFinished(status) if status.id == job => Some(&**status),
            _ => None,
        })
    }

    pub fn queue(&self, name: &str) -> Option<QueueStatus> {
        let id = *self.scheduler.find_queues(name).first()?;
        self.scheduler.queues().into_iter().find(|queue| queue.id == id)
    }
}
