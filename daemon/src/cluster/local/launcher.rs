//! What a job's tasks are started from.

use super::scripts::Scripts;
use crate::cluster::output::{self, OutputFile, Stream};
use crate::cluster::pattern::Pattern;
use crate::journal::Stored;
use crate::state_dir::StateDir;
use allot_runner::{Output, Program};
use allot_scheduler::{JobId, TaskId};
use anyhow::{Context, Result};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;
use std::sync::Arc;

pub struct Launcher {
    programs: Vec<Arc<Program>>,
    /// Of the user, the commands, the folder and the environment, as they were submitted.
    hash: u64,
    logs: Option<PathBuf>,
    pattern: Option<Pattern>,
}

impl Launcher {
    pub fn new(
        state_dir: &StateDir,
        scripts: &mut Scripts,
        job: JobId,
        Stored { private, submitted, .. }: Stored,
    ) -> Result<Self> {
        let logs = private.keeps_output.then(|| state_dir.output(job, submitted));
        logs.iter()
            .try_for_each(|folder| output::make_folder(folder, private.uid))
            .context("cannot make the folder for its output")?;
        let work = (
            private.uid,
            &private.commands,
            &private.script,
            &private.folder,
            &private.environment,
        );
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(work);
        let mut commands = private.commands;
        if let Some(script) = &private.script {
            let start =
                scripts.write(job, script, private.uid).context("cannot write its script")?;
            for command in &mut commands {
                command.splice(..1, start.clone());
            }
        }
        let program = |argv| {
            Arc::new(Program {
                argv,
                env: private.environment.clone(),
                cwd: private.folder.clone().into(),
                umask: private.umask,
                uid: private.uid,
                gid: private.gid,
                limits: private.limits.clone(),
            })
        };
        let programs = commands.into_iter().map(program).collect();
        Ok(Self { programs, hash, logs, pattern: private.output })
    }

    pub fn program(&self, task: TaskId) -> Result<Arc<Program>> {
        self.programs.get(usize::from(task.group)).cloned().context("the job has no command")
    }

    /// Equal for tasks of one user that run the same thing.
    pub fn work(&self, task: TaskId) -> u64 {
        self.hash ^ u64::from(task.group)
    }

    pub fn output(&self, TaskId { job, group, index, .. }: TaskId) -> Option<Output> {
        if let Some(pattern) = &self.pattern {
            let file = pattern.expand(job, Some(group), Some(index));
            return Some(Output { stdout: file.clone(), stderr: file, is_users_own: true });
        }
        let folder = self.logs.as_ref()?;
        let [stdout, stderr] = [Stream::Out, Stream::Err]
            .map(|stream| folder.join(OutputFile { group, index, stream }.name()));
        Some(Output { stdout, stderr, is_users_own: false })
    }
}
