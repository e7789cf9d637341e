//! Wakes those who follow a job's output when one of its files grows.

use parking_lot::Mutex;
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use std::collections::HashMap;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::OnceLock;
use tokio::sync::watch;

/// A user may have only 128 instances of inotify, so all followers share one.
struct Watcher {
    inotify: OwnedFd,
    armed: Mutex<HashMap<i32, watch::Sender<()>>>,
}

fn watcher() -> Option<&'static Watcher> {
    static WATCHER: OnceLock<Option<&'static Watcher>> = OnceLock::new();
    *WATCHER.get_or_init(|| {
        let inotify = inotify::init(CreateFlags::CLOEXEC).ok()?;
        let watcher = &*Box::leak(Box::new(Watcher { inotify, armed: Mutex::default() }));
        let ring = move || {
            let mut buffer = [MaybeUninit::uninit(); 4096];
            let mut events = inotify::Reader::new(&watcher.inotify, &mut buffer);
            while let Ok(event) = events.next() {
                watcher.armed.lock().remove(&event.wd());
            }
        };
        std::thread::Builder::new().name("output".into()).spawn(ring).ok().map(|_| watcher)
    })
}

/// Resolves at the first write in the folder after this call, or never if that cannot be watched.
pub fn next_write(folder: Option<&Path>) -> impl Future<Output = ()> + use<> {
    let armed = folder.and_then(|folder| {
        let (watcher, flags) = (watcher()?, WatchFlags::MODIFY | WatchFlags::ONESHOT);
        let mut armed = watcher.armed.lock();
        let watch = inotify::add_watch(&watcher.inotify, folder, flags).ok()?;
        // The folders of jobs that ended in silence.
        let unwanted = armed.extract_if(|&other, bell| other != watch && bell.is_closed());
        unwanted
            .for_each(|(other, _)| inotify::remove_watch(&watcher.inotify, other).unwrap_or(()));
        Some(armed.entry(watch).or_default().subscribe())
    });
    async move {
        match armed {
            Some(mut bell) => bell.changed().await.unwrap_or(()),
            None => std::future::pending().await,
        }
    }
}
