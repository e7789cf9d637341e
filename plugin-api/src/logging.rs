//! A plugin's log lines travel on its host's standard error, each behind its level.

use std::io::Write;

use log::{Level, LevelFilter, Log, Metadata, Record};

struct ToStandardError;

impl Log for ToStandardError {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &Record<'_>) {
        for line in record.args().to_string().lines() {
            let _ = std::io::stderr().write_all(format!("{}: {line}\n", record.level()).as_bytes());
        }
    }

    fn flush(&self) {}
}

pub(crate) fn install() {
    if log::set_logger(&ToStandardError).is_ok() {
        log::set_max_level(LevelFilter::Info);
    }
}

/// Splits a line of a host's output. What has no level, such as a panic's message, is a warning.
pub fn split_level(line: &str) -> (Level, &str) {
    line.split_once(": ")
        .and_then(|(level, text)| Some((level.parse().ok()?, text)))
        .unwrap_or((Level::Warn, line))
}
