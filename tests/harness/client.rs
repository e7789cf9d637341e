use super::process::Outcome;
use super::{Process, has, items, wait_until};
use serde_json::{Value, json};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

/// The command line, as one user has it. Lines are split as a shell would split them.
#[derive(Clone)]
pub struct Client {
    pub(super) root: PathBuf,
    pub(super) binary: PathBuf,
    pub(super) ids: Option<(u32, u32)>,
}

impl Client {
    /// Commands and tasks run in the folder that these paths start from.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub fn write(&self, relative: &str, text: &str) {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    /// Empty if there is no such file.
    pub fn read(&self, relative: &str) -> String {
        std::fs::read_to_string(self.path(relative)).unwrap_or_default()
    }

    #[track_caller]
    pub fn await_file(&self, relative: &str, part: &str) {
        wait_until(&format!("{part:?} in {relative}"), || self.read(relative).contains(part));
    }

    /// For showing that nothing happens: snapshots are the daemon's own sign that time has passed.
    pub fn await_more_snapshots(&self) {
        let snapshots = || self.read("state/history.log").matches("snapshot:").count();
        let enough = snapshots() + 4;
        wait_until("several snapshots", || snapshots() >= enough);
    }

    pub fn program(&self, program: &std::path::Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command.env("ALLOT_STATE_DIR", self.path("state"));
        if let Some((uid, gid)) = self.ids {
            command.uid(uid).gid(gid);
        }
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(&self.binary);
        command.args(shell_words::split(line).unwrap());
        command
    }

    /// A script, in which `$0` is the binary.
    pub fn shell(&self, script: &str) -> Outcome {
        self.spawn_shell(script).finish()
    }

    pub fn spawn_shell(&self, script: &str) -> Process {
        Process::spawn(self.program("sh".as_ref()).args(["-c", script]).arg(&self.binary))
    }

    pub fn spawn(&self, line: &str) -> Process {
        Process::spawn(&mut self.command(line))
    }

    /// `script` is the command, for `sh`.
    pub fn spawn_job(&self, line: &str, script: &str) -> Process {
        Process::spawn(self.command(line).args(["--", "sh", "-c", script]))
    }

    #[track_caller]
    pub fn allot(&self, line: &str) -> Outcome {
        self.spawn(line).finish()
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        self.allot(line).ok()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("--json {line}"))).unwrap()
    }

    #[track_caller]
    pub fn submit(&self, flags: &str, script: &str) -> u64 {
        let printed = self.spawn_job(&format!("submit {flags}"), script).finish().ok();
        printed.strip_suffix('\n').unwrap().parse().unwrap()
    }

    #[track_caller]
    pub fn job(&self, id: u64) -> Value {
        self.json(&format!("show {id}"))
    }

    #[track_caller]
    pub fn await_job(&self, id: u64, wanted: Value) {
        wait_until(&format!("job {id} to have {wanted}"), || has(&self.job(id), &wanted));
    }

    #[track_caller]
    pub fn history(&self, flags: &str) -> Vec<Value> {
        items(self.json(&format!("history {flags}")))
    }

    /// Null if there is none.
    pub fn queue(&self, path: &str) -> Value {
        self.find("queues", json!({"path": path}))
    }

    /// Null if there is none.
    pub fn sink(&self, name: &str) -> Value {
        self.find("sinks", json!({"name": name}))
    }

    #[track_caller]
    pub fn await_sink(&self, name: &str, wanted: Value) {
        wait_until(&format!("sink {name} to have {wanted}"), || has(&self.sink(name), &wanted));
    }

    fn find(&self, line: &str, key: Value) -> Value {
        items(self.json(line)).into_iter().find(|item| has(item, &key)).unwrap_or_default()
    }
}
