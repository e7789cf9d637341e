//! The one thread that owns the scheduler: it applies inputs, writes the events, and acts on them.

mod allowance;
mod commit;
mod controls;
mod handle;
mod jobs;
mod kubernetes;
mod local;
mod nodes;
mod saved;
mod startup;
mod steps;
mod timers;

pub use handle::Handle;
pub use jobs::admit;
pub use nodes::set_nodes;
pub use startup::{Parts, start};

use crate::clock::now;
use crate::cluster::{Cluster, Report};
use crate::journal::{Callback, Housekeeper, Private, Syncer, Writer};
use crate::timings::Timings;
use allot_formats::config::Config;
use allot_runner::Usage;
use allot_scheduler::{Event, Exit, JobId, NodeSpec, Scheduler, TaskId, Time, TooManyResources};
use allot_sink_host::Supervisor;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};

/// So many requests may share one commit.
const REQUESTS_PER_TURN: usize = 256;

/// The error of a request that the engine will not answer. Clients that wait know it, and try again.
pub const STOPPING: &str = "the daemon is stopping";

type Request = Box<dyn FnOnce(&mut Engine) + Send>;

pub struct Engine {
    pub scheduler: Scheduler,
    pub config: Arc<Config>,
    pub journal: Writer,
    pub cluster: Box<dyn Cluster>,
    /// Why the journal cannot be written, while that is so.
    pub journal_error: Option<String>,
    handle: Handle,
    syncer: Syncer,
    housekeeper: Housekeeper,
    sinks: Supervisor,
    timings: Timings,
    timers: timers::Timers,
    steps: steps::Steps,

    /// Events that the cluster must hear of once they are written.
    outbox: Vec<Event>,
    after_commit: Vec<Callback>,
    after_sync: Vec<Callback>,
    /// Ends that the cluster may forget once they are durable.
    unacknowledged: Vec<TaskId>,
    watchers: HashMap<JobId, Vec<oneshot::Sender<()>>>,
    allowances: allowance::Allowances,
    stopped: bool,
    /// Nothing is placed or preempted, since the cluster's state is not known.
    paused: bool,
}

impl Engine {
    async fn run(mut self, mut inbox: mpsc::UnboundedReceiver<Request>) {
        let mut reports = Vec::new();
        let mut alarm = std::pin::pin!(tokio::time::sleep(Duration::ZERO));
        let mut alarm_at = None;
        while !self.stopped {
            // An alarm that rings early costs one turn, which is cheaper than moving it on each.
            if let Some(deadline) =
                self.next_deadline().filter(|&deadline| alarm_at.is_none_or(|set| deadline < set))
            {
                alarm.as_mut().reset(deadline.into());
                alarm_at = Some(deadline);
            }
            tokio::select! {
                Some(request) = inbox.recv() => self.serve(request),
                () = self.cluster.reports(&mut reports) => self.take_reports(&mut reports),
                () = &mut alarm, if alarm_at.is_some() => alarm_at = None,
            }
            // However busy the cluster is, no request waits for more than one turn.
            for request in std::iter::from_fn(|| inbox.try_recv().ok()).take(REQUESTS_PER_TURN) {
                self.serve(request);
            }
            self.run_due_timers();
            self.commit();
        }
    }

    fn serve(&mut self, request: Request) {
        self.follow_clock();
        self.scheduler.advance(now());
        request(self);
    }

    fn take_reports(&mut self, reports: &mut Vec<Report>) {
        let time = now();
        let began = self.timings.node_update.begin(time);
        let is_input = reports.iter().any(|report| !matches!(report, Report::Accepted(_)));
        for report in reports.drain(..) {
            match report {
                Report::Accepted(took) => self.timings.commit_success.record(time, took),
                Report::Ended(task, exit, usage) => self.task_ended(time, task, exit, usage),
                Report::News => self.take_news(),
                Report::Abandoned(job) => self.abandon(job),
                Report::GpusChanged => self.recount_gpus(),
                Report::FailingGpu(gpu, jobs) => self.drain_failing(gpu, &jobs),
            }
        }
        if is_input {
            self.decide(None);
            self.timings.node_update.end(began);
        }
    }

    fn task_ended(&mut self, time: Time, task: TaskId, mut exit: Exit, usage: Usage) {
        if let Exit::CannotStart(cause) = &mut exit
            && let Some(job) = self.scheduler.spec(task.job)
        {
            *cause = allot_runner::public_cause(cause, &job.name).into();
        }
        self.journal.add_usage(task.job, usage);
        if usage.cut_outputs > 0 {
            tracing::warn!(
                "the end of the output of task {}.{} could not be written",
                task.job,
                task.index
            );
        }
        if matches!(exit, Exit::Refused(_) | Exit::CannotStart(_)) {
            let started = self.scheduler.started(task).unwrap_or(time);
            self.timings
                .commit_failure
                .record(time, Duration::from_millis(time.saturating_sub(started)));
        }
        self.scheduler.task_ended(time, task, exit);
        self.unacknowledged.push(task);
    }

    /// Follows every input. `private` belongs to the job that the input submitted.
    fn decide(&mut self, mut private: Option<Private>) {
        if self.share_drains() {
            self.recount_gpus();
        }
        let (time, timing) = (self.scheduler.now(), &self.timings.allocate);
        let mut began = timing.begin(time);
        while !self.paused && self.scheduler.next_placement().is_some() {
            timing.end(began);
            began = timing.begin(time);
        }
        let events: Vec<_> = self.scheduler.drain_events().collect();
        for (time, event) in events {
            self.journal.append(time, &event, self.scheduler.names(), || {
                private.take().unwrap_or_default()
            });
            if matches!(
                event,
                Event::TaskStarted(_)
                    | Event::TaskStopping { .. }
                    | Event::TaskWarned { .. }
                    | Event::JobFinished(_)
            ) {
                self.outbox.push(event);
            }
        }
    }

    /// Takes a configuration whole, or not at all.
    pub fn reconfigure(
        &mut self,
        config: Arc<Config>,
        nodes: Vec<NodeSpec>,
    ) -> Result<(), TooManyResources> {
        let local = self.cluster.local().map(|local| vec![local.node(&config)]);
        if config.kubernetes.is_none() {
            self.set_nodes(local.unwrap_or(nodes))?;
        }
        self.cluster.reconfigure(&config);
        if *self.scheduler.policy() != config.policy {
            self.scheduler.configure(now(), config.policy.clone());
        }
        let retention_changed = config.retention != self.config.retention;
        self.config = config;
        self.timers.reconfigured(&self.config, retention_changed);
        self.decide(None);
        Ok(())
    }

    /// Ends the loop after this turn.
    pub fn stop(&mut self) {
        self.stopped = true;
    }
}
