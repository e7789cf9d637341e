//! `backup` and `restore`, which work on the journal's file and need no daemon.

use super::print;
use crate::journal;
use crate::state_dir::StateDir;
use anyhow::Result;
use serde_json::json;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(after_help = "\
Stop the daemon first. The journal that is there is kept, in a new folder in the state folder.

When the daemon starts, it holds the jobs that were waiting, since they may have run after the
backup; `allot release` lets them go. It ends the running tasks that the journal does not know.

If only the end of the journal is lost, give the journal's own path to go on from what is left.")]
pub struct RestoreArgs {
    /// What `allot backup` wrote
    #[arg(required_unless_present = "empty")]
    file: Option<PathBuf>,
    /// Start again with no jobs and no history
    #[arg(long, conflicts_with = "file")]
    empty: bool,
}

/// Like a client, it takes the system's daemon where the user has none.
pub fn back_up(state_dir: Option<StateDir>, file: &Path, json: bool) -> Result<()> {
    let own = || StateDir::own().filter(|own| own.journal().exists());
    let state_dir = state_dir.or_else(own).unwrap_or_else(StateDir::system);
    let last = journal::back_up(&state_dir, file)?;
    if json {
        return print::json(&json!({"last_event": last}));
    }
    print::line(format!("{} has the journal up to event {last}.", file.display()))
}

pub fn restore(state_dir: StateDir, args: RestoreArgs, json: bool) -> Result<()> {
    let (last, aside) = journal::restore(state_dir, args.file.as_deref())?;
    if json {
        return print::json(&json!({"last_event": last, "replaced": aside.to_string_lossy()}));
    }
    print::line(format!(
        "The journal now ends at event {last}, and the one that was there is in {}.",
        aside.display()
    ))?;
    print::line(
        "The next daemon holds the waiting jobs, and ends the running tasks that it does not know.",
    )
}
