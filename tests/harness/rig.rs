use super::gate::Gate;
use super::process::Outcome;
use super::{Client, Process, Signal, send_signal, wait_until};
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::process::Command;
use tempfile::TempDir;

/// A temporary folder, a daemon on it, and the daemon's own user as a client.
pub struct Rig {
    client: Client,
    daemon: Option<Process>,
    _folder: TempDir,
}

impl std::ops::Deref for Rig {
    type Target = Client;
    fn deref(&self) -> &Client {
        &self.client
    }
}

/// For a test that must be several users. For anyone else it says so, and passes.
pub fn is_root() -> bool {
    let is_root = rustix::process::geteuid().is_root();
    if !is_root {
        left_out("it needs root");
    }
    is_root
}

pub fn left_out(why: &str) {
    // Not `eprintln!`, which the test runner would hide.
    let test = std::thread::current();
    writeln!(std::io::stderr(), "{} is left out: {why}", test.name().unwrap()).ok();
}

impl Rig {
    pub const CONFIG: &str = "etc/allot/allot.yaml";
    pub const SERVE: &str = "serve --listen 127.0.0.1:0 --config etc/allot/allot.yaml";

    pub fn stopped(config: &str) -> Self {
        // Other users must read what a test writes, and root takes no configuration that they can write.
        rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
        let folder = TempDir::new().unwrap();
        // Other users' tasks write here too.
        fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();
        let root = folder.path().canonicalize().unwrap();
        // Such as a release build, by its absolute path.
        let binary = std::env::var_os("ALLOT_TEST_BINARY");
        let binary = binary.unwrap_or(env!("CARGO_BIN_EXE_allot").into()).into();
        let client = Client { root, binary, ids: None };
        client.write(Self::CONFIG, config);
        Self { client, daemon: None, _folder: folder }
    }

    pub fn new(config: &str) -> Self {
        let mut rig = Self::stopped(config);
        rig.start();
        rig
    }

    pub fn start(&mut self) {
        self.start_as(&mut self.command(Self::SERVE));
    }

    pub fn start_as(&mut self, serve: &mut Command) {
        let mut daemon = Process::spawn(serve);
        wait_until("the daemon to listen", || {
            assert!(!daemon.has_exited(), "the daemon did not start: {}", daemon.stderr());
            UnixStream::connect(self.path("state/allot.sock")).is_ok()
        });
        self.daemon = Some(daemon);
    }

    pub fn stop(&mut self, signal: Signal) -> Outcome {
        self.daemon().signal(signal);
        self.daemon.take().unwrap().finish()
    }

    pub fn crash_and_restart(&mut self) {
        self.stop(Signal::KILL);
        self.start();
    }

    pub fn daemon(&self) -> &Process {
        self.daemon.as_ref().unwrap()
    }

    pub fn log(&self) -> String {
        self.daemon().stderr()
    }

    pub fn reload(&self, config: &str) -> Outcome {
        self.write(Self::CONFIG, config);
        self.allot("reload")
    }

    pub fn gate(&self) -> Gate {
        Gate::closed(&self.root)
    }

    /// Only root can be someone else.
    pub fn as_user(&self, uid: u32, gid: u32) -> Client {
        // The build folder may be closed to others. A copy written by this process could still be
        // open in a child that another test is starting, and so be too busy to run.
        let binary = self.path("allot");
        if !binary.exists() {
            self.shell(r#"install -m 755 "$0" allot && chmod -R a+rX etc"#).ok();
        }
        Client { binary, ids: Some((uid, gid)), ..self.client.clone() }
    }

    /// The runner and the tasks are no children of ours, but each was given this state folder.
    pub fn started_processes(&self) -> Vec<u64> {
        let state = self.path("state");
        let mark = state.as_os_str().as_bytes();
        let is_ours = |pid: &u64| {
            ["environ", "cmdline"].iter().any(|file| {
                let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
                bytes.windows(mark.len()).any(|window| window == mark)
            })
        };
        let entries = fs::read_dir("/proc").unwrap().flatten();
        entries.filter_map(|it| it.file_name().to_str()?.parse().ok()).filter(is_ours).collect()
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if let Some(daemon) = self.daemon.take().filter(|_| std::thread::panicking()) {
            let log = daemon.stderr();
            eprintln!(
                "the daemon's log ends:\n{}",
                &log[log.floor_char_boundary(log.len().saturating_sub(2_000))..]
            );
        }
        wait_until("every process to end", || {
            let left = self.started_processes();
            left.iter().for_each(|&pid| send_signal(pid, Signal::KILL));
            left.is_empty()
        });
    }
}
