//! This machine as a cluster of one node, whose tasks are children of the runner.

mod clients;
mod faults;
mod gpus;
mod inventory;
mod launcher;
mod scripts;
mod starts;
mod strays;
mod survey;

pub use clients::Ticket;
pub use inventory::{detect, listed_gpus, local_node};
pub use starts::Visit;

use super::{Cluster, Report};
use crate::journal::Stored;
use crate::state_dir::StateDir;
use crate::view::GpusView;
use allot_formats::config::Config;
use allot_runner::machine::Machine;
use allot_runner::{Attachment, Client, Process, RunId, Usage};
use allot_scheduler::{Exit, JobId, Millis, NodeSpec, Resource, Resources, TaskId, UNIT};
use anyhow::{Context, Result};
use clients::Clients;
use faults::Faults;
use gpus::{Gpus, LOOK_PATIENCE, Missing};
use launcher::Launcher;
use scripts::Scripts;
use starts::Start;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::os::unix::process::CommandExt;
use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, Instant};
use survey::{Sample, Surveyor};

/// The first argument that makes this binary the runner.
pub const RUNNER_ROLE: &str = "runner";

pub struct LocalCluster {
    pub clients: Clients,
    runner: Client,
    machine: Arc<Machine>,
    state_dir: StateDir,
    launchers: HashMap<JobId, Launcher>,
    scripts: Scripts,
    pub gpus: Gpus,
    faults: Faults,
    surveyor: Surveyor,
    /// What the scheduler was last told.
    missing_gpus: Missing,
    held: Vec<Start>,
    /// What the runner knew when this daemon began, and has not been asked to start again.
    adopted: HashSet<TaskId>,
    ready: Vec<Report>,
    received: Vec<allot_runner::Report>,
}

fn run_of(task: TaskId) -> RunId {
    let TaskId { job, group, index, attempt } = task;
    RunId { job: job.0, group, index, attempt, guest: 0 }
}

fn task_of(run: RunId) -> TaskId {
    TaskId { job: JobId(run.job), group: run.group, index: run.index, attempt: run.attempt }
}

fn exit_of(exit: allot_runner::Exit) -> Exit {
    use allot_runner::Exit as Seen;
    match exit {
        Seen::Code(code) => Exit::Code(code),
        Seen::Signal(signal) => Exit::Signal(signal),
        Seen::OutOfMemory => Exit::OutOfMemory,
        Seen::CannotStart(cause) => Exit::CannotStart(cause.into()),
        Seen::Refused(cause) => Exit::Refused(cause.into()),
        Seen::StatusLost => Exit::StatusLost,
        Seen::MachineDown => Exit::MachineDown,
    }
}

impl LocalCluster {
    /// Adopts the runner's tasks. `running` is what the journal has as running. Also returns the
    /// tasks that ended while no daemon was there, which must be applied before anything is decided.
    pub async fn connect(
        state_dir: StateDir,
        machine: Arc<Machine>,
        running: &BTreeSet<TaskId>,
    ) -> Result<(Self, Vec<(TaskId, Exit, Usage)>)> {
        // This path still leads to the running binary after an upgrade has replaced the file.
        let mut command = std::process::Command::new("/proc/self/exe");
        command.arg0("allot").arg(RUNNER_ROLE).arg(state_dir.runner());
        let (mut runner, mut found) = Client::connect(&state_dir.runner(), command)
            .await
            .context("cannot start the runner")?;
        strays::end(&mut runner, &mut found, running).await?;
        let mut ended = Vec::new();
        for (run, exit, usage) in found.ended {
            if running.contains(&task_of(run)) {
                ended.push((task_of(run), exit_of(exit), usage));
            } else {
                // A power cut may have taken its start from the journal, which will then start it anew.
                runner.acknowledge(&[run]);
            }
        }
        let adopted: HashSet<_> = found
            .running
            .iter()
            .map(|task| task_of(task.run))
            .chain(ended.iter().map(|&(task, ..)| task))
            .collect();
        // Otherwise a task that the runner does not know has yet to be started.
        let unknown = match state_dir.restored_note().exists() {
            true => Some(Exit::StatusLost),
            false => found.machine_went_down.then_some(Exit::MachineDown),
        };
        if let Some(exit) = unknown {
            ended.extend(
                running
                    .iter()
                    .filter(|task| !adopted.contains(task))
                    .map(|&task| (task, exit.clone(), Usage::default())),
            );
        }
        let holders = found
            .running
            .iter()
            .flat_map(|task| task.gpus.iter().map(|&gpu| (gpu, task_of(task.run))))
            .collect();
        inventory::remember(&state_dir, &machine.gpus);
        let runs = |job| running.iter().any(|task| task.job == job);
        let mut cluster = Self {
            clients: Clients::default(),
            runner,
            launchers: HashMap::new(),
            scripts: Scripts::open(state_dir.scripts(), runs),
            gpus: Gpus::new(&machine.gpus, holders),
            surveyor: Surveyor::start(machine.gpus.len())?,
            missing_gpus: Missing::default(),
            faults: Faults::default(),
            held: Vec::new(),
            adopted,
            ready: Vec::new(),
            received: Vec::new(),
            machine,
            state_dir,
        };
        if let Ok(Some(sample)) = tokio::time::timeout(LOOK_PATIENCE, cluster.surveyor.next()).await
        {
            cluster.absorb(sample);
        }
        Ok((cluster, ended))
    }

    /// This machine, with the GPUs that cannot be handed out.
    pub fn node(&mut self, config: &Config) -> NodeSpec {
        self.gpus.configure(config);
        self.missing_gpus = self.gpus.missing();
        let gpus = |count| (count > 0).then(|| ("gpu".into(), count * UNIT)).into_iter().collect();
        let Missing { outside, vanished } = self.missing_gpus;
        NodeSpec {
            foreign: gpus(outside),
            unavailable: gpus(vanished),
            ..local_node(&self.machine, config)
        }
    }

    /// Since [`Self::node`] was last called.
    pub fn have_gpus_changed(&self) -> bool {
        self.gpus.missing() != self.missing_gpus
    }

    pub fn describe_gpus(&self) -> GpusView {
        let are_known = self.gpus.devices(&[]).ok_or("NVML does not name the GPUs' devices".into());
        let (gpus, enforced) = (self.gpus.views(), are_known.and(self.enforcement().gpus));
        GpusView {
            gpus_enforced: enforced.is_ok(),
            gpus_not_enforced_because: enforced.err().filter(|_| !gpus.is_empty()),
            gpus_unseen_seconds: self.gpus.silent_for().map(|silence| silence.as_secs()),
            gpus,
        }
    }

    pub fn main_processes(&self, job: JobId) -> Vec<(RunId, Process)> {
        let first = run_of(TaskId { job, group: 0, index: 0, attempt: 0 });
        self.runner.main_processes(first..RunId { job: job.0 + 1, ..first }).collect()
    }

    /// `started` is told when the client's job runs.
    pub fn arrive(
        &mut self,
        ticket: Ticket,
        attachment: Attachment,
        started: tokio::sync::oneshot::Sender<()>,
    ) {
        self.clients.arrive(ticket, attachment, started);
        self.retry_held();
    }

    fn absorb(&mut self, sample: Sample) {
        let main = |task| self.runner.main_processes(run_of(task)..=run_of(task)).next();
        self.gpus.absorb(sample, |task| main(task).map(|(_, main)| main.pid));
    }

    /// Waits for anything that may lead to a report.
    async fn listen(&mut self) {
        let looks = self.held.iter().filter_map(|start| Some(start.asked? + LOOK_PATIENCE));
        let deadline = looks.chain(self.clients.deadline()).min();
        let alarm = async {
            tokio::time::sleep_until(deadline?.into()).await;
            Some(())
        };
        tokio::select! {
            biased;
            Some(sample) = self.surveyor.next() => self.absorb(sample),
            Some(()) = alarm => {}
            outcome = self.runner.reports(&mut self.received) => if let Err(error) = outcome {
                tracing::error!("cannot reach the runner, and will try again: {error}");
            },
        }
        self.ready.extend(self.received.drain(..).map(|report| match report {
            allot_runner::Report::Started(_, took, _) => Report::Accepted(took),
            allot_runner::Report::Ended(run, exit, usage) => {
                let (task, exit) = (task_of(run), exit_of(exit));
                self.gpus.release(task);
                self.faults.ended(task, &exit, Instant::now());
                Report::Ended(task, exit, usage)
            }
        }));
        if let Some((gpu, jobs)) = self.faults.verdict(Instant::now()) {
            self.ready.push(Report::FailingGpu(gpu, jobs.into_iter().collect()));
        }
        self.ready
            .extend(std::iter::from_fn(|| self.clients.next_abandoned()).map(Report::Abandoned));
        self.retry_held();
    }
}

impl Cluster for LocalCluster {
    fn start(&mut self, task: TaskId, request: &Resources, job: &dyn Fn() -> Result<Stored>) {
        if !self.adopted.is_empty() && self.adopted.remove(&task) {
            return drop(self.clients.start(task.job));
        }
        let asked = (request[Resource::GPU] > 0).then(Instant::now);
        asked.inspect(|_| self.surveyor.prompt());
        match self.prepare(task.job, job) {
            Ok(()) => self.start_or_hold(Start { task, request: *request, asked }),
            Err(error) => self.refuse(task, &error),
        }
    }

    fn stop(&mut self, task: TaskId, grace: Millis) {
        if self.held.extract_if(.., |start| start.task == task).count() > 0 {
            let exit = Exit::Signal(rustix::process::Signal::TERM.as_raw());
            self.ready.push(Report::Ended(task, exit, Usage::default()));
        }
        self.faults.stopped(task);
        self.runner.stop(run_of(task), Duration::from_millis(grace));
    }

    fn signal(&mut self, task: TaskId, signal: i32) {
        self.runner.signal(run_of(task), signal);
    }

    fn acknowledge(&mut self, tasks: &[TaskId]) {
        self.runner.acknowledge(&tasks.iter().copied().map(run_of).collect::<Vec<_>>());
    }

    fn forget(&mut self, job: JobId) {
        self.launchers.remove(&job);
        self.scripts.remove(job);
        self.clients.forget(job);
    }

    fn flush(&mut self) {
        self.runner.try_flush();
    }

    fn reports<'a>(
        &'a mut self,
        into: &'a mut Vec<Report>,
    ) -> Pin<Box<dyn Future<Output = ()> + 'a>> {
        Box::pin(async move {
            while self.ready.is_empty() && !self.have_gpus_changed() {
                self.listen().await;
            }
            into.extend(self.have_gpus_changed().then_some(Report::GpusChanged));
            into.append(&mut self.ready);
        })
    }

    fn reconfigure(&mut self, config: &Config) {
        self.gpus.configure(config);
    }

    fn local(&mut self) -> Option<&mut LocalCluster> {
        Some(self)
    }

    fn enforcement(&self) -> allot_runner::Enforcement {
        self.runner.enforcement()
    }
}
