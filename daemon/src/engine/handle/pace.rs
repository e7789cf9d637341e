//! Keeps a thread that serves strangers from taking much of the engine's time.

use std::cell::OnceCell;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::{Mutex, OwnedMutexGuard};

/// Its questions get at most one part in this many of the time.
const PARTS: u32 = 10;
/// Time that it leaves unused is saved up to this much, so that a few questions never wait.
const SAVINGS: Duration = Duration::from_millis(200);

thread_local! {
    /// When this thread may next ask.
    static PACE: OnceCell<Arc<Mutex<Instant>>> = const { OnceCell::new() };
}

pub fn begin() {
    PACE.with(|pace| drop(pace.set(Arc::new(Mutex::new(Instant::now())))));
}

/// The right to put one question. On a thread that is not paced it costs nothing.
pub struct Turn(Option<OwnedMutexGuard<Instant>>);

impl Turn {
    pub async fn wait() -> Self {
        let Some(pace) = PACE.with(|pace| pace.get().cloned()) else { return Self(None) };
        let next = pace.lock_owned().await;
        if *next > Instant::now() {
            tokio::time::sleep_until((*next).into()).await;
        }
        Self(Some(next))
    }

    pub fn spend<T>(self, question: impl FnOnce() -> T) -> T {
        let Some(mut next) = self.0 else { return question() };
        let began = Instant::now();
        let answer = question();
        *next = next_turn(*next, began, began.elapsed());
        answer
    }
}

fn next_turn(due: Instant, began: Instant, took: Duration) -> Instant {
    began.checked_sub(SAVINGS).map_or(due, |saved| saved.max(due)) + took * PARTS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_greedy_thread_gets_a_tenth_and_its_savings() {
        let (start, took) = (Instant::now(), Duration::from_millis(5));
        let (mut due, mut now, mut asked) = (start, start + Duration::from_secs(60), 0);
        while now < start + Duration::from_secs(70) {
            due = next_turn(due, now, took);
            (now, asked) = (due.max(now + took), asked + 1);
        }
        assert_eq!(took * asked, (Duration::from_secs(10) + SAVINGS) / PARTS);
    }
}
