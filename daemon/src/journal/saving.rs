//! Writes a simulation's events as a journal, which can then be asked about like a daemon's.

use super::housekeeper::store_checkpoint;
use super::jobs::{Change, Private};
use super::{Seq, Writer, schema};
use crate::state_dir::StateDir;
use allot_scheduler::{Event, Scheduler, Time};
use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;

/// What such a journal has in place of a kind of cluster, so that no daemon schedules on it.
pub const SAVED: &str = "saved";
const COMMIT_EVENTS: Seq = 16_384;
const CHECKPOINT_EVENTS: Seq = 250_000;
const NOTE: &str = "This folder holds a run of `allot simulate`. Try: allot --state-dir . jobs\n";

impl StateDir {
    /// The file that marks the folder as a saved simulation.
    fn saved_note(&self) -> std::path::PathBuf {
        self.path().join("SIMULATION")
    }

    pub fn is_saved(&self) -> bool {
        self.saved_note().exists()
    }
}

pub struct Saver {
    state_dir: StateDir,
    writer: Writer,
    checkpoint: Seq,
}

impl Saver {
    /// Refuses a folder that holds anything, before time is spent on a run.
    pub fn check(state_dir: &StateDir) -> Result<()> {
        state_dir.check_owner()?;
        let is_used = state_dir.path().read_dir().is_ok_and(|mut entries| entries.next().is_some());
        ensure!(
            !is_used,
            "cannot save the run in {}: the folder is not empty",
            state_dir.path().display()
        );
        Ok(())
    }

    /// `start` is the state before the first event, where that is not the empty one.
    pub fn create(state_dir: StateDir, start: Option<&Scheduler>) -> Result<Self> {
        Self::check(&state_dir)?;
        (DirBuilder::new().recursive(true).mode(0o755).create(state_dir.path()))
            .with_context(|| format!("cannot make the folder {}", state_dir.path().display()))?;
        state_dir.check_owner()?;
        start.map(|start| begin_at(&state_dir, start)).transpose()?;
        let (writer, ..) = Writer::open(&state_dir.journal())?;
        writer.keep_to_cluster(SAVED)?;
        Ok(Self { state_dir, writer, checkpoint: 0 })
    }

    /// Takes the events of one input, with the state that they led to.
    pub fn record(&mut self, state: &Scheduler, events: &[(Time, Event)]) -> Result<()> {
        for (time, event) in events {
            self.writer.append(*time, event, state.names(), Private::default);
        }
        let last = self.writer.last_seq();
        if last - self.checkpoint >= CHECKPOINT_EVENTS.max(4 * state.live_jobs() as u64) {
            self.store(state)
        } else if last - self.writer.committed() >= COMMIT_EVENTS {
            self.writer.commit(state.names())
        } else {
            Ok(())
        }
    }

    fn store(&mut self, state: &Scheduler) -> Result<()> {
        self.writer.end_page();
        self.writer.commit(state.names())?;
        self.checkpoint = self.writer.last_seq();
        store_checkpoint(&self.writer.db, self.checkpoint, state)
    }

    /// The folder counts as a saved run only from here on.
    pub fn finish(mut self, state: &Scheduler) -> Result<()> {
        self.store(state)?;
        Ok(std::fs::write(self.state_dir.saved_note(), NOTE)?)
    }
}

/// Makes the journal look as one does after retention: a checkpoint, and the jobs that are live in it.
fn begin_at(state_dir: &StateDir, start: &Scheduler) -> Result<()> {
    let db = Mutex::new(schema::open_to_write(&state_dir.journal())?);
    store_checkpoint(&db, 1, start)?;
    let db = db.into_inner();
    let transaction = db.unchecked_transaction()?;
    for status in start.job_ids().into_iter().filter_map(|job| start.job(job)) {
        let (job, time, name) = (status.id, status.submitted, status.spec.name);
        let (user, queue) = (status.spec.user, start.names().queue(status.spec.queue).into());
        Change::Submitted { job, seq: 2, time, name, user, queue, private: Box::default() }
            .write(&db)?;
    }
    Ok(transaction.commit()?)
}
