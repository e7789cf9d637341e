use super::{Bounds, Seq, Writer, blob, retention};
use crate::state_dir::StateDir;
use allot_scheduler::Scheduler;
use anyhow::Result;
use parking_lot::Mutex;
use rusqlite::{Connection, params};
use std::sync::mpsc;

pub struct Chore {
    /// A copy of the state after this event, to store as a checkpoint.
    pub checkpoint: Option<(Seq, Box<Scheduler>)>,
    pub bounds: Bounds,
}

/// Stores checkpoints and removes the past, on a thread of its own.
pub struct Housekeeper(mpsc::SyncSender<Chore>);

impl Housekeeper {
    pub fn start(writer: &Writer, state_dir: StateDir) -> Result<Self> {
        let db = writer.db.clone();
        let (chores, inbox) = mpsc::sync_channel::<Chore>(1);
        std::thread::Builder::new().name("housekeeper".into()).spawn(move || {
            for Chore { checkpoint, bounds } in inbox {
                if let Err(error) = checkpoint
                    .map_or(Ok(()), |(seq, scheduler)| store_checkpoint(&db, seq, &scheduler))
                {
                    tracing::error!("cannot store a checkpoint: {error:#}");
                }
                if let Err(error) = retention::enforce(&db, &state_dir, bounds) {
                    tracing::error!("cannot remove what is past the retention: {error:#}");
                }
            }
        })?;
        Ok(Self(chores))
    }

    /// One chore waits at most, and a further one is dropped.
    pub fn give(&self, chore: Chore) {
        self.0.try_send(chore).ok();
    }
}

pub(super) fn store_checkpoint(
    db: &Mutex<Connection>,
    seq: Seq,
    scheduler: &Scheduler,
) -> Result<()> {
    let data = blob::compress(&postcard::to_stdvec(&scheduler.checkpoint())?);
    db.lock().execute(
        "INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?)",
        params![seq, scheduler.now(), data],
    )?;
    Ok(())
}
