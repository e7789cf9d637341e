//! This machine as a cluster of one node, whose tasks are children of the runner.

use super::output::{self, OutputFile, Stream};
use super::{Cluster, Report};
use crate::journal::Stored;
use crate::state_dir::StateDir;
use allot_formats::config::Config;
use allot_runner::machine::Machine;
use allot_runner::{Client, Launch, Output, Program, RunId};
use allot_scheduler::{Amounts, Exit, JobId, Millis, NodeSpec, Resource, Resources, TaskId, UNIT};
use anyhow::{Context, Result};
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

/// The first argument that makes this binary the runner.
pub const RUNNER_ROLE: &str = "runner";

/// What the machine offers: what is configured, and what was detected for the rest.
pub fn local_node(machine: &Machine, config: &Config) -> NodeSpec {
    let detected = [
        ("cpu", machine.cpu_millis),
        ("memory", machine.memory_bytes),
        ("gpu", machine.gpus.len() as u64 * UNIT),
    ];
    let left_out = |&(name, amount): &(&str, u64)| {
        amount > 0 && config.resources.iter().all(|(configured, _)| configured != name)
    };
    let mut resources: Amounts =
        detected.into_iter().filter(left_out).map(|(name, amount)| (name.into(), amount)).collect();
    resources.extend(config.resources.iter().cloned());
    resources.sort_unstable();
    NodeSpec {
        name: machine.hostname.as_str().into(),
        resources,
        labels: config.labels.clone(),
        ..NodeSpec::default()
    }
}

/// What a job's tasks are started from.
struct Launcher {
    programs: Vec<Arc<Program>>,
    output: Option<PathBuf>,
}

pub struct LocalCluster {
    runner: Client,
    machine: Arc<Machine>,
    state_dir: StateDir,
    launchers: HashMap<JobId, Launcher>,
    /// The task that holds each GPU, by its position.
    gpus: BTreeMap<u32, TaskId>,
    /// What the runner knew when this daemon began, and has not been asked to start again.
    adopted: HashSet<TaskId>,
    ready: Vec<Report>,
    received: Vec<allot_runner::Report>,
}

fn run_of(task: TaskId) -> RunId {
    RunId { job: task.job.0, group: task.group, index: task.index, attempt: task.attempt }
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
    ) -> Result<(Self, Vec<(TaskId, Exit)>)> {
        // This path still leads to the running binary after an upgrade has replaced the file.
        let mut command = std::process::Command::new("/proc/self/exe");
        command.arg0("allot").arg(RUNNER_ROLE).arg(state_dir.runner());
        let (mut runner, found) = Client::connect(&state_dir.runner(), command)
            .await
            .context("cannot start the runner")?;
        let mut ended = Vec::new();
        for (run, exit) in found.ended {
            if running.contains(&task_of(run)) {
                ended.push((task_of(run), exit_of(exit)));
            } else {
                // A power cut may have taken its start from the journal, which will then start it anew.
                runner.acknowledge(&[run]);
            }
        }
        let adopted: HashSet<_> = found
            .running
            .iter()
            .map(|task| task_of(task.run))
            .chain(ended.iter().map(|&(task, _)| task))
            .collect();
        if found.machine_went_down {
            ended.extend(
                running
                    .iter()
                    .filter(|task| !adopted.contains(task))
                    .map(|&task| (task, Exit::MachineDown)),
            );
        }
        let gpus = found
            .running
            .iter()
            .flat_map(|task| task.gpus.iter().map(|&gpu| (gpu, task_of(task.run))))
            .collect();
        let cluster = Self {
            runner,
            machine,
            state_dir,
            launchers: HashMap::new(),
            gpus,
            adopted,
            ready: Vec::new(),
            received: Vec::new(),
        };
        Ok((cluster, ended))
    }

    fn launch(
        &mut self,
        task: TaskId,
        request: &Resources,
        job: &dyn Fn() -> Result<Stored>,
    ) -> Result<Launch> {
        let launcher = match self.launchers.entry(task.job) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Launcher::new(&self.state_dir, task.job, job()?)?),
        };
        let program = launcher
            .programs
            .get(usize::from(task.group))
            .context("the job has no command")?
            .clone();
        let file = |folder: &PathBuf, stream| {
            folder.join(OutputFile { group: task.group, index: task.index, stream }.name())
        };
        let output = launcher.output.as_ref().map(|folder| Output {
            stdout: file(folder, Stream::Out),
            stderr: file(folder, Stream::Err),
        });
        let free = (0..).filter(|position| !self.gpus.contains_key(position));
        let gpus: Vec<_> = free.take((request[Resource::GPU] / UNIT) as usize).collect();
        self.gpus.extend(gpus.iter().map(|&gpu| (gpu, task)));
        let env = vec![
            ("ALLOT_JOB_ID".into(), task.job.to_string()),
            ("ALLOT_TASK_ID".into(), task.index.to_string()),
            ("ALLOT_ATTEMPT".into(), task.attempt.to_string()),
            ("CUDA_VISIBLE_DEVICES".into(), self.machine.visible_devices(&gpus)),
        ];
        let memory = Some(request[Resource::MEMORY]).filter(|&bytes| bytes > 0);
        Ok(Launch {
            run: run_of(task),
            program,
            env,
            output,
            cpu_millis: request[Resource::CPU],
            memory,
            gpus,
        })
    }
}

impl Launcher {
    fn new(
        state_dir: &StateDir,
        job: JobId,
        Stored { private, submitted, .. }: Stored,
    ) -> Result<Self> {
        let output = private.keeps_output.then(|| state_dir.output(job, submitted));
        output
            .iter()
            .try_for_each(|folder| output::make_folder(folder, private.uid))
            .context("cannot make the folder for its output")?;
        let program = |argv| {
            let (env, cwd) = (private.environment.clone(), private.folder.clone().into());
            Arc::new(Program {
                argv,
                env,
                cwd,
                umask: private.umask,
                uid: private.uid,
                gid: private.gid,
            })
        };
        Ok(Self { programs: private.commands.iter().cloned().map(program).collect(), output })
    }
}

impl Cluster for LocalCluster {
    fn start(&mut self, task: TaskId, request: &Resources, job: &dyn Fn() -> Result<Stored>) {
        if !self.adopted.is_empty() && self.adopted.remove(&task) {
            return;
        }
        match self.launch(task, request, job) {
            Ok(launch) => self.runner.start(launch),
            Err(error) => {
                self.ready.push(Report::Ended(task, Exit::Refused(format!("{error:#}").into())))
            }
        }
    }

    fn stop(&mut self, task: TaskId, grace: Millis) {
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
    }

    fn flush(&mut self) {
        self.runner.try_flush();
    }

    fn reports<'a>(
        &'a mut self,
        into: &'a mut Vec<Report>,
    ) -> Pin<Box<dyn Future<Output = ()> + 'a>> {
        Box::pin(async move {
            into.append(&mut self.ready);
            while into.is_empty() {
                if let Err(error) = self.runner.reports(&mut self.received).await {
                    tracing::error!("cannot reach the runner, and will try again: {error}");
                }
                into.extend(self.received.drain(..).map(|report| match report {
                    allot_runner::Report::Started(_, took) => Report::Accepted(took),
                    allot_runner::Report::Ended(run, exit) => {
                        self.gpus.retain(|_, holder| *holder != task_of(run));
                        Report::Ended(task_of(run), exit_of(exit))
                    }
                }));
            }
        })
    }

    fn enforcement(&self) -> allot_runner::Enforcement {
        self.runner.enforcement()
    }
}
