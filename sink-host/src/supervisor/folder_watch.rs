//! Tells when `plugin_dir` has changed and settled.

use std::path::Path;
use std::time::Duration;

use notify::event::EventKindMask;
use notify::{Config, Event, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::watch;
use tokio::time::timeout;

const QUIET: Duration = Duration::from_millis(50);
/// A new file is normally closed by its writer, which ends this wait. A new link never is.
const QUIET_AFTER_CREATION: Duration = Duration::from_millis(500);

pub struct FolderWatch {
    /// Holds how long the folder must stay quiet after its latest change.
    changes: watch::Receiver<Duration>,
    _watcher: RecommendedWatcher,
}

impl FolderWatch {
    /// Also watches the nearest folder above, to see this one appear or be replaced. So a watch
    /// serves for one change, and must then be made again.
    pub fn new(folder: &Path) -> notify::Result<Self> {
        let folder = std::path::absolute(folder)?;
        let (sender, changes) = watch::channel(QUIET);
        let watched = folder.clone();
        let on_event = move |event: notify::Result<Event>| {
            let Ok(event) = event else { return };
            let matters = |path: &Path| watched.starts_with(path) || path.starts_with(&watched);
            if event.need_rescan() || event.paths.iter().any(|path| matters(path)) {
                let is_creation = event.kind.is_create();
                sender.send_replace(if is_creation { QUIET_AFTER_CREATION } else { QUIET });
            }
        };
        // Writes are left out: a file counts once its writer has closed it.
        let kinds =
            (EventKindMask::CORE - EventKindMask::MODIFY_DATA) | EventKindMask::ACCESS_CLOSE;
        let mut watcher =
            RecommendedWatcher::new(on_event, Config::default().with_event_kinds(kinds))?;
        let mut watched_above = None;
        // Repeats if a nearer folder appeared before the watch was in place.
        while let Some(above) = folder.ancestors().skip(1).find(|above| above.is_dir())
            && watched_above.replace(above) != Some(above)
        {
            watcher.watch(above, RecursiveMode::NonRecursive)?;
        }
        if folder.is_dir() {
            watcher.watch(&folder, RecursiveMode::NonRecursive)?;
        }
        Ok(Self { changes, _watcher: watcher })
    }

    pub async fn settled_after_change(&mut self) {
        let _ = self.changes.changed().await;
        loop {
            let quiet = *self.changes.borrow_and_update();
            if !matches!(timeout(quiet, self.changes.changed()).await, Ok(Ok(()))) {
                return;
            }
        }
    }
}
