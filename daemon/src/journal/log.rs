//! How long SQLite's log may grow. The writer waits for the disk each time that the log is emptied, so
//! under heavy load a long one is better. Otherwise it stays within what the syncer has allocated,
//! where syncs are quickest.

use super::{Seq, Writer};
use allot_scheduler::{Millis, Time};

const INTERVAL: Millis = 100;
const HEAVY_EVENTS_PER_MILLI: u64 = 40;
const SHORT_PAGES: u32 = 1_000;
const LONG_PAGES: u32 = 8_000;

#[derive(Default)]
pub struct LogLength {
    last_look: (Seq, Time),
    is_long: bool,
}

impl LogLength {
    pub fn follow_load(&mut self, journal: &Writer, now: Time) {
        let ((seq, time), committed) = (self.last_look, journal.committed());
        if now < time + INTERVAL {
            return;
        }
        self.last_look = (committed, now);
        let is_heavy = (committed - seq) / (now - time) >= HEAVY_EVENTS_PER_MILLI;
        if std::mem::replace(&mut self.is_long, is_heavy) != is_heavy {
            let pages = if is_heavy { LONG_PAGES } else { SHORT_PAGES };
            journal.db.lock().pragma_update(None, "wal_autocheckpoint", pages).ok();
        }
    }
}
