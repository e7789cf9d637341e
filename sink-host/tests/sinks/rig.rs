//! A supervisor in a folder of its own.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use allot_sink_host::{
    BuiltIn, Launcher, Settings, SinkSettings, SinkState, SinkStatus, SnapshotRequest, Supervisor,
};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};

const BUILT_INS: &[BuiltIn] =
    &[BuiltIn::new::<allot_history::History>("history"), BuiltIn::new::<allot_csv::Csv>("csv")];

static LOG: LazyLock<NamedTempFile> = LazyLock::new(|| {
    let log = NamedTempFile::new().unwrap();
    tracing_subscriber::fmt().with_writer(Arc::new(log.reopen().unwrap())).init();
    log
});

/// What the daemon would know.
#[derive(Default)]
pub struct Daemon {
    pub synced: AtomicU64,
    pub has_live_jobs: AtomicBool,
    pub snapshots_asked: AtomicU64,
}

pub struct Rig {
    pub supervisor: Supervisor,
    pub daemon: Arc<Daemon>,
    pub settings: Settings,
    dir: TempDir,
}

pub fn launcher() -> Launcher {
    let program = std::env::current_exe().unwrap().parent().unwrap().join("../examples/test_host");
    assert!(program.exists(), "run `cargo build -p allot-sink-host --examples` first");
    Launcher { program, args: Vec::new(), built_ins: BUILT_INS }
}

pub fn entry(settings: Value) -> SinkSettings {
    SinkSettings { settings, ..SinkSettings::default() }
}

#[track_caller]
pub fn wait_until(what: &str, mut is_met: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_met() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}\n{}", log());
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The log of all the tests in this process.
pub fn log() -> String {
    fs::read_to_string(LOG.path()).unwrap()
}

pub fn signal(pid: Option<u32>, signal: Signal) {
    kill_process(Pid::from_raw(pid.unwrap() as i32).unwrap(), signal).unwrap();
}

fn start(dir: &TempDir, settings: &Settings, daemon: &Arc<Daemon>) -> Supervisor {
    let (synced, daemon) = (daemon.synced.load(SeqCst), Arc::clone(daemon));
    let answer = move |request: SnapshotRequest| {
        daemon.snapshots_asked.fetch_add(1, SeqCst);
        let seq = daemon.synced.load(SeqCst);
        let json = json!({"time": "T", "seq": seq}).to_string();
        request.reply(seq, daemon.has_live_jobs.load(SeqCst), json);
    };
    Supervisor::start(launcher(), dir.path().into(), settings.clone(), synced, answer).unwrap()
}

impl Rig {
    pub fn new() -> Self {
        LazyLock::force(&LOG);
        let (dir, daemon) = (tempfile::tempdir().unwrap(), Arc::default());
        let plugin_dir = Some(dir.path().join("lib/plugins"));
        let settings = Settings { plugin_dir, ..Settings::default() };
        Self { supervisor: start(&dir, &settings, &daemon), daemon, settings, dir }
    }

    pub fn restart(&mut self) {
        self.supervisor.shutdown();
        self.supervisor = start(&self.dir, &self.settings, &self.daemon);
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn install(&self, fixture: &str, name: &str) -> PathBuf {
        allot_sink_fixtures::install(fixture, &self.path("lib/plugins"), name)
    }

    pub fn configure(&mut self, sink: &str, entry: SinkSettings) {
        self.settings.sinks.insert(sink.to_owned(), entry);
        self.supervisor.check(&self.settings).unwrap();
        self.supervisor.configure(self.settings.clone());
    }

    pub fn add_events(&self, count: u64) {
        self.supervisor.synced(self.daemon.synced.fetch_add(count, SeqCst) + count);
    }

    pub fn status(&self, sink: &str) -> Option<SinkStatus> {
        self.supervisor.status().into_iter().find(|status| status.name == sink)
    }

    #[track_caller]
    pub fn wait_for(&self, sink: &str, is_met: impl Fn(&SinkStatus) -> bool) -> SinkStatus {
        let mut found = None;
        wait_until(&format!("{sink} is as expected"), || {
            found = self.status(sink).filter(&is_met);
            found.is_some()
        });
        found.unwrap()
    }

    #[track_caller]
    pub fn caught_up(&self, sink: &str) -> SinkStatus {
        self.wait_for(sink, |status| status.state == SinkState::Running && status.lag == 0)
    }

    #[track_caller]
    pub fn assert_each_event_once(&self, jsonl: &str) {
        let seq_of = |line| serde_json::from_str::<Value>(line).unwrap()["seq"].as_u64().unwrap();
        let text = self.read(jsonl);
        assert!(text.lines().map(seq_of).eq(1..=self.daemon.synced.load(SeqCst)), "in {jsonl}");
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.supervisor.shutdown();
    }
}
