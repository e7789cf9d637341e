//! Notices that the configuration has been saved: closed after writing, renamed into place, or
//! reached through a link that now leads elsewhere.

use anyhow::Result;
use notify::event::{AccessKind, AccessMode, ModifyKind, RenameMode};
use notify::{EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// A save that takes several steps is acted on after its last.
const QUIET: Duration = Duration::from_millis(50);

/// Changes with every write.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamp {
    inode: u64,
    size: u64,
    modified: (i64, i64),
}

impl Stamp {
    pub fn of(file: &Path) -> Option<Self> {
        let found = file.metadata().ok()?;
        Some(Self {
            inode: found.ino(),
            size: found.size(),
            modified: (found.mtime(), found.mtime_nsec()),
        })
    }
}

struct Watch {
    file: PathBuf,
    /// Where its links led when last followed.
    target: Option<PathBuf>,
    folders: Vec<PathBuf>,
    watcher: RecommendedWatcher,
}

pub fn start(file: PathBuf, saved: impl Fn(Stamp) + Send + 'static) -> Result<()> {
    let (events, inbox) = mpsc::channel();
    let kinds = EventKindMask::CREATE
        | EventKindMask::MODIFY_DATA
        | EventKindMask::MODIFY_NAME
        | EventKindMask::ACCESS_CLOSE;
    let watcher =
        RecommendedWatcher::new(events, notify::Config::default().with_event_kinds(kinds))?;
    let mut watch = Watch { target: file.canonicalize().ok(), file, folders: Vec::new(), watcher };
    watch.arm();
    std::thread::Builder::new().name("config-watch".into()).spawn(move || {
        let mut pending: Option<(Instant, Stamp)> = None;
        loop {
            let wait = pending
                .map_or(Duration::MAX, |(due, _)| due.saturating_duration_since(Instant::now()));
            match inbox.recv_timeout(wait) {
                // Its writer's close is still to come.
                Ok(Ok(event)) if matches!(event.kind, EventKind::Modify(ModifyKind::Data(_))) => {
                    pending.take_if(|_| watch.target.as_ref() == event.paths.first());
                }
                Ok(Ok(event)) if watch.is_save(&event) => {
                    pending = Stamp::of(&watch.file).map(|stamp| (Instant::now() + QUIET, stamp))
                }
                Err(mpsc::RecvTimeoutError::Disconnected) => return,
                _ => {}
            }
            if let Some((_, stamp)) = pending.take_if(|(due, _)| *due <= Instant::now()) {
                saved(stamp);
            }
        }
    })?;
    Ok(())
}

impl Watch {
    /// A watch on the file itself would die with the first rename, so the folders are watched: its
    /// own, its target's, and the one above in case its own is replaced.
    fn arm(&mut self) {
        for folder in self.folders.drain(..) {
            self.watcher.unwatch(&folder).ok();
        }
        let wanted = self
            .file
            .ancestors()
            .skip(1)
            .take(2)
            .chain(self.target.as_deref().and_then(Path::parent));
        for folder in wanted.filter_map(|folder| folder.canonicalize().ok()) {
            if !self.folders.contains(&folder)
                && self.watcher.watch(&folder, RecursiveMode::NonRecursive).is_ok()
            {
                self.folders.push(folder);
            }
        }
    }

    fn is_save(&mut self, event: &notify::Event) -> bool {
        if matches!(event.kind, EventKind::Access(kind) if kind != AccessKind::Close(AccessMode::Write))
        {
            return false;
        }
        let names = |path: Option<&Path>| {
            path.is_some_and(|path| event.paths.iter().any(|named| named == path))
        };
        let target = self.file.canonicalize().ok();
        let relinked = target.is_some() && self.target.is_some() && target != self.target;
        let new_folder =
            names(self.file.parent().and_then(|folder| folder.canonicalize().ok()).as_deref());
        let finished = matches!(
            event.kind,
            EventKind::Access(_) | EventKind::Modify(ModifyKind::Name(RenameMode::To))
        ) && names(target.as_deref());
        self.target = target.or(self.target.take());
        if relinked || new_folder {
            self.arm();
        }
        finished || relinked || new_folder || event.need_rescan()
    }
}
