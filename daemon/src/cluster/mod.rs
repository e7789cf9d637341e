//! Where tasks run.

mod kubernetes;
mod local;
pub mod output;
pub mod pattern;
mod simulated;

pub use kubernetes::KubernetesCluster;
pub use local::{LocalCluster, RUNNER_ROLE, Ticket, Visit, detect, listed_gpus, local_node};
pub use simulated::SimulatedCluster;

use crate::journal::Stored;
use allot_formats::config::Config;
use allot_runner::machine::Machine;
use allot_scheduler::{Exit, JobId, Millis, NodeSpec, Resources, TaskId};
use std::pin::Pin;
use std::time::Duration;

/// The simulated nodes, or else this machine. Kubernetes reports its own.
pub fn nodes(machine: &Machine, config: &Config) -> Vec<NodeSpec> {
    match &config.simulated {
        Some(cluster) => cluster.specs(),
        None if config.kubernetes.is_some() => Vec::new(),
        None => vec![local_node(machine, config)],
    }
}

/// A daemon and its journal keep to one.
pub fn kind(config: &Config) -> &'static str {
    match (&config.simulated, &config.kubernetes) {
        (Some(_), _) => "simulated",
        (_, Some(_)) => "Kubernetes",
        _ => "real",
    }
}

pub enum Report {
    /// A Kubernetes cluster has something to tell the scheduler.
    News,
    /// The cluster has taken a task, this long after it was asked to.
    Accepted(Duration),
    Ended(TaskId, Exit, allot_runner::Usage),
    /// The client that the job is attached to has gone.
    Abandoned(JobId),
    /// More or fewer GPUs than before can be handed out.
    GpusChanged,
    /// These jobs have failed at once on this GPU, though they run elsewhere.
    FailingGpu(u32, Vec<JobId>),
}

/// Starts and ends tasks, and reports their ends. Calls only buffer; none of them waits.
pub trait Cluster {
    /// Starting a task that the cluster knows does nothing. `job` is called the first time that the
    /// cluster needs the job's command.
    fn start(
        &mut self,
        task: TaskId,
        request: &Resources,
        job: &dyn Fn() -> anyhow::Result<Stored>,
    );

    /// SIGTERM, and SIGKILL after `grace`.
    fn stop(&mut self, task: TaskId, grace: Millis);

    /// A signal that the task has asked for, which is not meant to end it.
    fn signal(&mut self, task: TaskId, signal: i32);

    /// These ends are durable in the journal, so the cluster may forget them.
    fn acknowledge(&mut self, tasks: &[TaskId]);

    /// The job has finished, and will start no more tasks.
    fn forget(&mut self, job: JobId);

    /// Sends what has been buffered.
    fn flush(&mut self);

    /// Waits for at least one report. Nothing is lost if the future is dropped.
    fn reports<'a>(
        &'a mut self,
        into: &'a mut Vec<Report>,
    ) -> Pin<Box<dyn Future<Output = ()> + 'a>>;

    fn reconfigure(&mut self, _: &Config) {}

    fn local(&mut self) -> Option<&mut LocalCluster> {
        None
    }

    fn kubernetes(&mut self) -> Option<&mut KubernetesCluster> {
        None
    }

    /// Whether requests are enforced, and why not.
    fn enforcement(&self) -> allot_runner::Enforcement;
}
