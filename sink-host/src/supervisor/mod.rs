//! The daemon's handle on its sinks. The work happens on one thread of its own.

mod catalog;
mod folder_watch;
mod reconcile;
mod session;
mod sink;
mod snapshots;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use anyhow::Result;
use tokio::sync::watch;

use crate::launcher::Plugin;
use crate::{Launcher, Settings, SinkStatus};
use catalog::Catalog;
use sink::Sink;
pub use snapshots::SnapshotRequest;

/// Cheap to clone. Only [`check`](Self::check) and [`shutdown`](Self::shutdown) block. Dropping
/// the last clone stops the sinks without waiting for them.
#[derive(Clone)]
pub struct Supervisor {
    shared: Arc<Shared>,
    /// Holds nothing once the sinks are to stop.
    settings: watch::Sender<Option<Settings>>,
    thread: Arc<Mutex<Option<JoinHandle<()>>>>,
}

struct Shared {
    launcher: Launcher,
    state_dir: PathBuf,
    ask_for_snapshot: Box<dyn Fn(SnapshotRequest) + Send + Sync>,
    synced: watch::Sender<u64>,
    catalog: Mutex<Catalog>,
    sinks: Mutex<BTreeMap<String, Arc<Sink>>>,
}

impl Supervisor {
    /// `synced` is the journal's last durable event: a cursor beyond it starts over.
    /// `ask_for_snapshot` is called on the supervisor's thread, and must not block.
    pub fn start(
        launcher: Launcher,
        state_dir: PathBuf,
        settings: Settings,
        synced: u64,
        ask_for_snapshot: impl Fn(SnapshotRequest) + Send + Sync + 'static,
    ) -> Result<Self> {
        let shared = Arc::new(Shared {
            launcher,
            state_dir,
            ask_for_snapshot: Box::new(ask_for_snapshot),
            synced: watch::Sender::new(synced),
            catalog: Mutex::default(),
            sinks: Mutex::default(),
        });
        let (settings, changes) = watch::channel(Some(settings));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let supervise = reconcile::run(Arc::clone(&shared), changes);
        // A host dies with the thread that started it, so this one starts them all.
        let thread = std::thread::Builder::new().name("sinks".into()).spawn(move || {
            runtime.block_on(supervise);
            runtime.shutdown_background();
        })?;
        Ok(Self { shared, settings, thread: Arc::new(Mutex::new(Some(thread))) })
    }

    /// As [`Launcher::check`], but settings pass if either the newest versions of the plugins or
    /// those that are running accept them.
    pub fn check(&self, settings: &Settings) -> Result<()> {
        let catalog = locked(&self.shared.catalog).clone();
        let is_same_folder = catalog.folder == settings.plugin_dir;
        let check = |version: fn(&Catalog, &str) -> Option<Plugin>| {
            self.shared
                .launcher
                .check_with(settings, |name| version(&catalog, name).filter(|_| is_same_folder))
        };
        check(Catalog::newest).or_else(|_| check(Catalog::plugin))
    }

    /// Applies settings that have passed the check. Sinks that they leave alike are not disturbed.
    pub fn configure(&self, settings: Settings) {
        self.settings.send_modify(|current| {
            if let Some(current) = current {
                *current = settings;
            }
        });
    }

    /// The journal is durable up to `seq`. Calls in quick succession wake no thread.
    pub fn synced(&self, seq: u64) {
        self.shared.synced.send_if_modified(|synced| {
            let is_news = seq > *synced;
            *synced = seq.max(*synced);
            is_news
        });
    }

    /// Sends a record to the sinks that want its kind.
    pub fn record(&self, kind: &str, json: &str) {
        for sink in locked(&self.shared.sinks).values() {
            sink.offer_record(kind, json);
        }
    }

    /// Sorted by name.
    pub fn status(&self) -> Vec<SinkStatus> {
        let synced = *self.shared.synced.borrow();
        locked(&self.shared.sinks).values().map(|sink| sink.status(synced)).collect()
    }

    /// Lets healthy sinks finish and flush, and kills the rest. Blocks for two seconds at most.
    pub fn shutdown(&self) {
        self.settings.send_replace(None);
        if let Some(thread) = locked(&self.thread).take() {
            let _ = thread.join();
        }
    }
}

/// Every update under these locks leaves the value whole, so poison means nothing.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
