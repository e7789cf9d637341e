//! What passes between the daemon and a host: lines of JSON on a socket. Both ends are the same
//! binary, so the protocol has no version.

use std::io::{BufRead, Write};
use std::path::PathBuf;
use std::time::Duration;

use allot_plugin_api::{Gap, Wants};
use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The first line that a host reads.
#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Load the plugin, check the settings if there are any, answer and exit.
    Probe {
        settings: Option<Value>,
    },
    Run(Run),
}

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub sink: String,
    /// Absent where the plugin is the library on standard input.
    pub built_in: Option<String>,
    pub state_dir: PathBuf,
    pub settings: Value,
    pub stall_timeout: Duration,
    pub synced: u64,
}

/// The lines after [`Order::Run`]. The end of the stream tells the host to stop.
#[derive(Serialize, Deserialize)]
pub enum Input {
    Synced(u64),
    Snapshot(String),
    Record { kind: String, json: String },
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    Probed(Wants),
    /// The sink has flushed up to `cursor`, and is done with this many inputs.
    Flushed {
        cursor: u64,
        inputs: u64,
    },
    Missed(Gap),
    Failed(String),
}

pub fn encode(message: &impl Serialize) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

pub fn send(mut to: impl Write, message: &impl Serialize) -> Result<()> {
    Ok(to.write_all(&encode(message)?)?)
}

/// Returns nothing at the end of the stream, which may fall within a line.
pub fn receive<T: DeserializeOwned>(from: &mut impl BufRead) -> Result<Option<T>> {
    let mut line = Vec::new();
    from.read_until(b'\n', &mut line)?;
    Ok(line.ends_with(b"\n").then(|| serde_json::from_slice(&line)).transpose()?)
}
