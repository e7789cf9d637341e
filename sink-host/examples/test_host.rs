//! The host that this crate's tests start. Its journal is made up on demand, and
//! begins at the number in the file `oldest`, if the state folder has one.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use allot_sink_host::{Batch, BuiltIn, EventSource, host_main};
use anyhow::Result;

const TIME_MS: i64 = 1_767_225_600_000;
const MESSAGE: &str = "task 17 of job 4211 started on node-3, in root.research.train, for u1";
const FIELDS: &str = r#""time":"2026-01-01T00:00:00.000Z","type":"task_started","job":4211,"task":17,"queue":"root.research.train","user":"u1","node":"node-3""#;

struct MadeUp {
    oldest_file: PathBuf,
}

impl EventSource for MadeUp {
    fn read(&mut self, after: u64, upto: u64, batch: &mut Batch) -> Result<()> {
        let oldest = std::fs::read_to_string(&self.oldest_file).map_or(Ok(1), |seq| seq.parse())?;
        for seq in oldest.max(after + 1)..=upto {
            batch.push(seq, TIME_MS, "task_started", MESSAGE, |message, json| {
                Ok(write!(json, r#"{{"seq":{seq},{FIELDS},"message":"{message}"}}"#)?)
            })?;
            if batch.is_full() {
                break;
            }
        }
        Ok(())
    }
}

fn main() -> ExitCode {
    let built_ins =
        [BuiltIn::new::<allot_history::History>("history"), BuiltIn::new::<allot_csv::Csv>("csv")];
    host_main(&built_ins, |state_dir| Ok(MadeUp { oldest_file: state_dir.join("oldest") }))
}
