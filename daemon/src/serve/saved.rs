//! Answers for a saved simulation, in the process that asks.

use super::{Daemon, logging};
use crate::api;
use crate::journal::Reader;
use crate::state_dir::StateDir;
use allot_formats::config::{Config, Level};
use anyhow::{Context, Result};
use std::sync::Arc;
use tokio::net::UnixStream;

/// From here on it is, in this process, the moment at which the run ended.
pub fn stop_clock(state_dir: &StateDir) -> Result<()> {
    state_dir.check_owner()?;
    let end = Reader::open(&state_dir.journal())?.last_checkpoint_time();
    crate::clock::stop_clock(end.context("the saved simulation cannot be read")?);
    Ok(())
}

/// A connection to a daemon of this process's own, with no lock or socket, so that any number of
/// commands may read the folder at once.
pub fn connect(state_dir: &StateDir) -> Result<UnixStream> {
    state_dir.check_owner()?;
    let mut config = Config::default();
    config.log.level = Level::ERROR;
    let (log, _) = logging::start(&config.log, state_dir)?;
    let machine = Arc::new(crate::cluster::detect(state_dir));
    api::serve_own_process(Daemon::start(
        state_dir.clone(),
        machine,
        (None, Arc::new(config)),
        log,
        drop,
    )?)
}
