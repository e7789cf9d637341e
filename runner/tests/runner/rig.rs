use std::collections::HashMap;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use allot_runner::{Adopted, Client, Exit, Launch, Output, Program, Report, RunId};
use rustix::process::{Pid, Signal};
use tempfile::TempDir;

pub const PATIENCE: Duration = Duration::from_secs(60);
pub const FOREVER: Duration = Duration::MAX;
/// Shell code that waits until the test makes the file `go`, or removes the folder.
pub const AWAIT_GO: &str = "while [ -e runner ] && [ ! -e go ]; do sleep 0.02; done";

pub struct Rig {
    pub home: TempDir,
    client: Option<Client>,
    ended: HashMap<RunId, Exit>,
}

pub fn run(job: u64) -> RunId {
    RunId { job, group: 0, index: 0, attempt: 0, guest: 0 }
}

pub fn example(name: &str) -> PathBuf {
    let path =
        std::env::current_exe().unwrap().parent().unwrap().with_file_name("examples").join(name);
    assert!(path.exists(), "run `cargo test` without `--test`, so that it builds the examples");
    path
}

pub fn runner_command(dir: &Path) -> Command {
    let mut command = Command::new(example("runner"));
    command.arg(dir).env("DAEMONS_OWN", "secret");
    command
}

pub fn is_root_or_left_out() -> bool {
    let is_root = rustix::process::geteuid().is_root();
    if !is_root {
        eprintln!("left out: it needs root");
    }
    is_root
}

pub async fn until<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "waited in vain for {what}");
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}

pub fn stat(pid: i32) -> Option<procfs::process::Stat> {
    procfs::process::Process::new(pid).and_then(|process| process.stat()).ok()
}

pub fn is_alive(pid: i32) -> bool {
    stat(pid).is_some_and(|stat| stat.state != 'Z')
}

pub fn signal(pid: i32, signal: Signal) {
    rustix::process::kill_process(Pid::from_raw(pid).unwrap(), signal).unwrap();
}

pub async fn kill(pid: i32) {
    signal(pid, Signal::KILL);
    until("a killed process to end", || (!is_alive(pid)).then_some(())).await;
}

impl Rig {
    pub fn unconnected() -> Self {
        let home = tempfile::tempdir().unwrap();
        fs::set_permissions(home.path(), fs::Permissions::from_mode(0o755)).unwrap();
        Self { home, client: None, ended: HashMap::new() }
    }

    pub async fn new() -> Self {
        let mut rig = Self::unconnected();
        assert_eq!(rig.connect().await, Adopted::default());
        rig
    }

    pub async fn connect(&mut self) -> Adopted {
        self.connect_with(runner_command(&self.path("runner"))).await
    }

    pub async fn connect_with(&mut self, command: Command) -> Adopted {
        self.disconnect().await;
        let (client, adopted) = Client::connect(&self.path("runner"), command).await.unwrap();
        self.client = Some(client);
        adopted
    }

    pub async fn disconnect(&mut self) {
        if let Some(mut client) = self.client.take() {
            client.flush().await;
        }
    }

    pub fn client(&mut self) -> &mut Client {
        self.client.as_mut().unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn go(&self) {
        File::create(self.path("go")).unwrap();
    }

    /// Waits for a task to write a pid to this file.
    pub async fn pid_in(&self, name: &str) -> i32 {
        until(name, || self.read(name).strip_suffix('\n')?.parse().ok()).await
    }

    /// Learns it from a task of its own.
    pub async fn runner_pid(&mut self, job: u64) -> i32 {
        self.start(job, "echo $PPID >runner.pid").await;
        assert_eq!(self.exit(job).await, Exit::Code(0));
        self.client().acknowledge(&[run(job)]);
        self.client().flush().await;
        self.pid_in("runner.pid").await
    }

    pub async fn runner_has_left(&self) {
        until("the runner to leave", || File::open(self.path("runner")).unwrap().try_lock().ok())
            .await
    }

    pub fn launch(&self, job: u64, argv: &[&str]) -> Launch {
        let program = Program {
            argv: argv.iter().map(Into::into).collect(),
            env: vec![("PATH".into(), "/nowhere:/usr/bin:/bin".into())],
            cwd: self.home.path().into(),
            umask: 0o022,
            uid: rustix::process::geteuid().as_raw(),
            gid: rustix::process::getegid().as_raw(),
            limits: Default::default(),
        };
        Launch {
            run: run(job),
            program: Arc::new(program),
            env: Vec::new(),
            output: Some(Output {
                stdout: self.path("out"),
                stderr: self.path("err"),
                is_users_own: false,
            }),
            cpu_millis: 1000,
            memory: None,
            gpus: vec![job as u32],
            devices: None,
            attachment: None,
        }
    }

    pub fn script(&self, job: u64, script: &str) -> Launch {
        self.launch(job, &["sh", "-c", script])
    }

    pub async fn start(&mut self, job: u64, script: &str) {
        let launch = self.script(job, script);
        self.client().start(launch);
        self.client().flush().await;
    }

    pub async fn stop(&mut self, job: u64, grace: Duration) {
        self.client().stop(run(job), grace);
        self.client().flush().await;
    }

    pub async fn complete(&mut self, launch: Launch) -> Exit {
        let job = launch.run.job;
        self.client().start(launch);
        self.exit(job).await
    }

    pub async fn reports(&mut self) -> Vec<Report> {
        let mut reports = Vec::new();
        let waiting = tokio::time::timeout(PATIENCE, self.client().reports(&mut reports));
        waiting.await.expect("no report came").unwrap();
        reports
    }

    pub async fn exit(&mut self, job: u64) -> Exit {
        while !self.ended.contains_key(&run(job)) {
            for report in self.reports().await {
                if let Report::Ended(run, exit, _) = report {
                    assert_eq!(self.ended.insert(run, exit), None, "{run} ended twice");
                }
            }
        }
        self.ended[&run(job)].clone()
    }
}

pub fn program(launch: &mut Launch) -> &mut Program {
    Arc::make_mut(&mut launch.program)
}
