use super::{assert_contains, wait_until};
use rustix::process::{Pid, Signal, kill_process};
use std::process::{Child, Command, Stdio};
use tempfile::NamedTempFile;

/// A child whose output can be read while it runs.
pub struct Process {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// One that has already gone is passed over.
pub fn send_signal(pid: u64, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).ok();
}

fn text(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&std::fs::read(file).unwrap()).into()
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        command.stdin(Stdio::null());
        command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        Self { child: command.spawn().unwrap(), stdout, stderr }
    }

    pub fn id(&self) -> u64 {
        self.child.id().into()
    }

    pub fn stdout(&self) -> String {
        text(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        text(&self.stderr)
    }

    #[track_caller]
    pub fn await_stdout(&self, part: &str) {
        wait_until(part, || self.stdout().contains(part));
    }

    #[track_caller]
    pub fn await_stderr(&self, part: &str) {
        wait_until(part, || self.stderr().contains(part));
    }

    pub fn signal(&self, signal: Signal) {
        send_signal(self.id(), signal);
    }

    pub fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    #[track_caller]
    pub fn finish(mut self) -> Outcome {
        wait_until("a command to exit", || self.has_exited());
        let status = self.child.wait().unwrap().code();
        Outcome { status, stdout: self.stdout(), stderr: self.stderr() }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

impl Outcome {
    /// The standard output of a command that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, Some(0), "{self:?}");
        self.stdout
    }

    /// It must have failed with this message, and printed no result.
    #[track_caller]
    pub fn fails(self, parts: &[&str]) {
        assert!(self.status.is_some_and(|status| status != 0), "{self:?}");
        assert_eq!(self.stdout, "");
        assert_contains(&self.stderr, parts);
    }
}
