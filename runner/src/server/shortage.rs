//! Without a descriptor the runner cannot tell a live process from a dead one, or signal it. So it
//! waits for one. What it keeps open is bounded well below its limit, so the wait is not for itself.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use rustix::process::Resource;

use crate::descriptors::is_shortage;

pub const PAUSE: Duration = Duration::from_millis(100);
/// Enough for a connection and the files of one request.
const WORKING_SET: usize = 8;

/// The daemon looks at processes with the same code, and must not wait.
static IS_RUNNER: AtomicBool = AtomicBool::new(false);

pub fn wait_from_now_on() {
    IS_RUNNER.store(true, Relaxed);
}

pub fn patiently<T>(mut open: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match open() {
            Err(error) if IS_RUNNER.load(Relaxed) && is_shortage(&error) => {
                std::thread::sleep(PAUSE)
            }
            outcome => return outcome,
        }
    }
}

pub fn read(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    patiently(|| fs::read(&path))
}

pub fn read_text(path: impl AsRef<Path>) -> io::Result<String> {
    patiently(|| fs::read_to_string(&path))
}

pub fn await_working_set() {
    let open = |_| File::open("/");
    let _ = patiently(|| (0..WORKING_SET).map(open).collect::<io::Result<Vec<_>>>());
}

/// How many descriptors each of the two things that keep them, adopted tasks and guests, may have.
pub fn allowance() -> usize {
    rustix::process::getrlimit(Resource::Nofile).current.map_or(usize::MAX, |limit| limit as usize)
        / 3
}
