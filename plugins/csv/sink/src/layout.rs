//! The two ways to write a record. Both keep YARN's order of columns.

use std::io::Write;

use allot_plugin_api::{Amounts, Result};
use jiff::Timestamp;
use serde::Deserialize;

const MIB: f64 = 1024.0 * 1024.0;
const COLUMNS: [&str; 6] = ["used", "pending", "guarantee", "ideal", "excess", "target"];

#[derive(Deserialize)]
pub struct Record {
    time_ms: i64,
    queues: Vec<Queue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Queue {
    path: String,
    used: Amounts,
    pending: Amounts,
    guarantee: Amounts,
    ideal: Amounts,
    excess: Amounts,
    target: Amounts,
}

impl Queue {
    /// Whole MiB of memory and CPUs, for each of [`COLUMNS`].
    fn pairs(&self) -> [(u64, f64); 6] {
        let amount = |amounts: &Amounts, resource| amounts.get(resource).copied().unwrap_or(0.0);
        [&self.used, &self.pending, &self.guarantee, &self.ideal, &self.excess, &self.target]
            .map(|amounts| ((amount(amounts, "memory") / MIB) as u64, amount(amounts, "cpu")))
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    /// A header, and a row for each queue.
    #[default]
    Csv,
    /// YARN's line: one for each record.
    Yarn,
}

impl Layout {
    pub fn header(self) -> String {
        match self {
            Self::Csv => {
                let pairs = COLUMNS.map(|column| format!("{column}_memory_mb,{column}_cpu"));
                format!("time,queue,{}\n", pairs.join(","))
            }
            Self::Yarn => String::new(),
        }
    }

    pub fn lines(self, mut record: Record) -> Result<Vec<u8>> {
        record.queues.sort_by(|a, b| a.path.cmp(&b.path));
        match self {
            Self::Csv => csv_rows(&record),
            Self::Yarn => yarn_line(&record),
        }
    }
}

fn csv_rows(record: &Record) -> Result<Vec<u8>> {
    let time = format!("{:.3}", Timestamp::from_millisecond(record.time_ms)?);
    let mut rows = csv::Writer::from_writer(Vec::new());
    for queue in &record.queues {
        rows.write_field(&time)?;
        rows.write_field(as_text(&queue.path))?;
        let pairs = queue.pairs().map(|(memory, cpu)| [memory.to_string(), cpu.to_string()]);
        rows.write_record(pairs.as_flattened())?;
    }
    Ok(rows.into_inner()?)
}

fn yarn_line(record: &Record) -> Result<Vec<u8>> {
    let mut line = format!(" QUEUESTATE: {}", record.time_ms).into_bytes();
    for queue in &record.queues {
        // This layout has no quoting.
        write!(line, ", {}", as_text(&queue.path).replace(',', "_"))?;
        for (memory, cpu) in queue.pairs() {
            // YARN's vcores are whole; rounding up keeps a fraction from reading as nothing.
            write!(line, ", {memory}, {}", cpu.ceil())?;
        }
    }
    line.push(b'\n');
    Ok(line)
}

/// Keeps a name on its line, and keeps a spreadsheet from running it as a formula.
fn as_text(name: &str) -> String {
    let name = name.replace(allot_plugin_api::file::is_unsafe, " ");
    if name.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{name}") } else { name }
}
