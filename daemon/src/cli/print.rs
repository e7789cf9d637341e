//! Writes results. Whatever may hold a user's text is escaped here, on its way to the terminal.

use crate::view::{Amounts, Moment, Span, into_simulation};
use allot_formats::units::{Amount, Elapsed, printable};
use anyhow::Result;
use comfy_table::{ColumnConstraint, Table, Width, presets};
use std::fmt::Display;
use std::io::{self, Write};

const TABLE_WIDTH: u16 = 100;
const GUTTER: u16 = 2;

/// Nobody reads the output any more.
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
pub struct Closed;

fn closed(error: io::Error) -> anyhow::Error {
    if error.kind() == io::ErrorKind::BrokenPipe { Closed.into() } else { error.into() }
}

pub fn bytes(mut to: impl Write, bytes: &[u8]) -> Result<()> {
    to.write_all(bytes).and_then(|()| to.flush()).map_err(closed)
}

/// For text that is already safe.
pub fn raw(text: impl AsRef<[u8]>) -> Result<()> {
    bytes(io::stdout().lock(), text.as_ref())
}

pub fn line(text: impl Display) -> Result<()> {
    raw(format!("{}\n", printable(&text.to_string())))
}

pub fn message(text: impl Display) {
    bytes(io::stderr().lock(), format!("allot: {}\n", printable(&text.to_string())).as_bytes())
        .ok();
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    let mut out = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    value
        .serialize(&mut crate::view::json::serializer(&mut out))
        .map_err(|error| closed(error.into()))?;
    bytes(out, b"\n")
}

/// With no header, the rows stand alone, and none is clipped.
pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Result<()> {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING);
    if !header.is_empty() {
        table.set_header(header);
    }
    table.add_rows(
        rows.into_iter()
            .map(|row| row.iter().map(|cell| printable(cell).into_owned()).collect::<Vec<_>>()),
    );
    for column in table.column_iter_mut() {
        column.set_padding((0, GUTTER));
    }
    if !header.is_empty() {
        fit(&mut table);
    }
    raw(table.trim_fmt() + "\n")
}

/// Clips the widest columns until the table is narrow enough.
fn fit(table: &mut Table) {
    let widths = table.column_max_content_widths();
    let clipped_to = |most: u16| widths.iter().map(move |&width| width.min(most) + GUTTER);
    let fits = |&most: &u16| clipped_to(most).sum::<u16>() - GUTTER <= TABLE_WIDTH;
    let most = (1..=TABLE_WIDTH).rfind(fits).unwrap_or(1);
    table.set_constraints(clipped_to(most).map(|it| ColumnConstraint::Absolute(Width::Fixed(it))));
    // No cell holds this delimiter, so a cell is cut where its room ends and not after a word.
    table.set_delimiter('\0').set_truncation_indicator("…");
    for row in table.row_iter_mut() {
        row.max_height(1);
    }
}

pub fn clipped(text: &str, width: usize) -> String {
    let text = printable(text);
    if text.chars().count() <= width {
        text.into()
    } else {
        text.chars().take(width - 1).chain(['…']).collect()
    }
}

pub fn short_queue(path: &str) -> &str {
    path.strip_prefix("root.").unwrap_or(path)
}

/// "2 cpu, 4 GiB memory", without the zeros.
pub fn amounts(amounts: &Amounts) -> String {
    let present = amounts.0.iter().filter(|(_, amount)| *amount > 0);
    present
        .map(|(name, amount)| format!("{} {name}", Amount(name, *amount)))
        .collect::<Vec<_>>()
        .join(", ")
}

pub fn local_time(time: jiff::Timestamp, format: &str) -> String {
    time.to_zoned(jiff::tz::TimeZone::system()).strftime(format).to_string()
}

pub fn moment(moment: Moment) -> String {
    match moment {
        Moment::Clock(time) => into_simulation(time).unwrap_or_else(|| local_time(time, "%F %T")),
        Moment::Virtual(_) => Elapsed(moment.millis()).to_string(),
    }
}

/// "5s: 2s on job_limit, 3s on no_room".
pub fn waited(spans: &[Span]) -> String {
    let parts: Vec<_> = spans
        .iter()
        .map(|span| format!("{} on {}", Elapsed(span.millis()), span.code.as_str()))
        .collect();
    match &parts[..] {
        [only] => only.clone(),
        _ => format!("{}: {}", Elapsed(spans.iter().map(Span::millis).sum()), parts.join(", ")),
    }
}
