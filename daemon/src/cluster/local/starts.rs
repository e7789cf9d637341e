//! Turns a placement into a launch, once the job's client is there and the GPUs have been looked at.

use super::launcher::Launcher;
use super::{LocalCluster, run_of};
use crate::cluster::Report;
use crate::journal::{Damaged, Stored};
use allot_runner::{Attachment, Launch, Program};
use allot_scheduler::{Exit, JobId, Resource, Resources, TaskId, UNIT};
use anyhow::{Context, Result, ensure};
use std::collections::hash_map::Entry;
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Instant;

/// A placement that the runner has not heard of yet.
pub struct Start {
    pub task: TaskId,
    pub request: Resources,
    /// When the GPUs were asked about, while the answer is awaited.
    pub asked: Option<Instant>,
}

/// A command to run inside a task.
pub struct Visit {
    pub command: Vec<OsString>,
    /// The caller's `TERM`.
    pub terminal_type: Option<String>,
    pub attachment: Attachment,
}

impl LocalCluster {
    pub(super) fn prepare(
        &mut self,
        job: JobId,
        stored: &dyn Fn() -> Result<Stored>,
    ) -> Result<()> {
        if let Entry::Vacant(new) = self.launchers.entry(job) {
            new.insert(Launcher::new(&self.state_dir, &mut self.scripts, job, stored()?)?);
        }
        Ok(())
    }

    pub(super) fn refuse(&mut self, task: TaskId, error: &anyhow::Error) {
        let exit = if error.is::<Damaged>() { Exit::CannotStart } else { Exit::Refused };
        let exit = exit(format!("{error:#}").into());
        self.ready.push(Report::Ended(task, exit, Default::default()));
    }

    pub(super) fn start_or_hold(&mut self, mut start: Start) {
        start.asked.take_if(|asked| self.gpus.is_fresh_for(*asked));
        if start.asked.is_some() || self.clients.is_awaited(start.task.job) {
            return self.held.push(start);
        }
        match self.launch(&start) {
            Ok(launch) => self.runner.start(launch),
            Err(error) => self.refuse(start.task, &error),
        }
    }

    pub(super) fn retry_held(&mut self) {
        std::mem::take(&mut self.held).into_iter().for_each(|start| self.start_or_hold(start));
    }

    fn launch(&mut self, &Start { task, ref request, .. }: &Start) -> Result<Launch> {
        let launcher = self.launchers.get(&task.job).context("the job has finished")?;
        let (program, output) = (launcher.program(task)?, launcher.output(task));
        let count = (request[Resource::GPU] / UNIT) as usize;
        let gpus = self.gpus.take(task, count, &self.faults.suspects());
        let gpus =
            gpus.context("a GPU has just been taken outside allot, been drained or vanished")?;
        self.faults.started(task, launcher.work(task), &gpus, Instant::now());
        Ok(Launch {
            run: run_of(task),
            program,
            env: self.variables(task, &gpus),
            output,
            cpu_millis: request[Resource::CPU],
            memory: Some(request[Resource::MEMORY]).filter(|&bytes| bytes > 0),
            devices: self.gpus.devices(&gpus),
            gpus,
            attachment: self.clients.start(task.job),
        })
    }

    fn variables(&self, task: TaskId, gpus: &[u32]) -> Vec<(String, String)> {
        vec![
            ("ALLOT_JOB_ID".into(), task.job.to_string()),
            ("ALLOT_TASK_ID".into(), task.index.to_string()),
            ("ALLOT_ATTEMPT".into(), task.attempt.to_string()),
            ("CUDA_VISIBLE_DEVICES".into(), self.gpus.visible_devices(gpus)),
        ]
    }

    /// From here on the runner answers `caller`, so a restart of the daemon does not disturb it.
    pub fn visit(
        &mut self,
        task: TaskId,
        stored: &dyn Fn() -> Result<Stored>,
        visit: Visit,
        caller: OwnedFd,
    ) -> Result<()> {
        ensure!(self.held.iter().all(|start| start.task != task), "the task is only just starting");
        self.prepare(task.job, stored)?;
        let program = self.launchers[&task.job].program(task)?;
        let mut env = self.variables(task, &self.gpus.held_by(task));
        env.extend(visit.terminal_type.map(|name| ("TERM".into(), name)));
        let launch = Launch {
            run: run_of(task),
            program: Arc::new(Program { argv: visit.command, ..Program::clone(&program) }),
            env,
            output: None,
            cpu_millis: 0,
            memory: None,
            gpus: Vec::new(),
            devices: None,
            attachment: Some(visit.attachment.into()),
        };
        self.runner.visit(&launch, caller);
        Ok(())
    }
}
