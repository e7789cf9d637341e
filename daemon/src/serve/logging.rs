//! The daemon's own log, which is about the daemon. Decisions are in the journal.

use crate::state_dir::StateDir;
use allot_formats::config;
use allot_formats::units::printable;
use allot_plugin_api::file::{Limits, RollingFile};
use anyhow::{Context, Result};
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::{ErrorCounter, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Registry, fmt, reload};

/// So that a log that nobody reads never holds up the daemon. Lines beyond these are counted and lost.
const BUFFERED_LINES: usize = 2_000;

pub struct Log {
    level: reload::Handle<LevelFilter, Registry>,
    dropped: ErrorCounter,
    failed: Arc<AtomicU64>,
}

/// Counts the errors that the appender's thread would swallow.
struct Counting(Box<dyn Write + Send>, Arc<AtomicU64>);

impl Write for Counting {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.0.write_all(line).is_err() {
            self.1.fetch_add(1, Ordering::Relaxed);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

pub fn start(settings: &config::Log, state_dir: &StateDir) -> Result<(Log, WorkerGuard)> {
    let target: Box<dyn Write + Send> = match &settings.path {
        Some(path) => {
            let (path, limits) = (
                state_dir.path().join(path),
                Limits::new(Some(settings.max_size.div_ceil(5)), Some(settings.max_size)),
            );
            Box::new(
                RollingFile::new(&path, limits)
                    .open()
                    .with_context(|| format!("cannot open the log {}", path.display()))?,
            )
        }
        None => Box::new(io::stderr()),
    };
    let failed = Arc::<AtomicU64>::default();
    let (writer, guard) = NonBlockingBuilder::default()
        .buffered_lines_limit(BUFFERED_LINES)
        .finish(Counting(target, failed.clone()));
    let (filter, level) = reload::Layer::new(LevelFilter::from_level(settings.level));
    let log = Log { level, dropped: writer.error_counter(), failed };
    let as_text =
        fmt::format::debug_fn(|line, _, value| line.write_str(&printable(&format!("{value:?}"))));
    tracing_subscriber::registry()
        .with(filter)
        .with(fmt::layer().with_target(false).fmt_fields(as_text).with_writer(writer))
        .try_init()?;
    Ok((log, guard))
}

impl Log {
    pub fn set_level(&self, level: config::Level) {
        self.level.reload(level).ok();
    }

    pub fn lines_lost(&self) -> u64 {
        self.dropped.dropped_lines() as u64 + self.failed.load(Ordering::Relaxed)
    }
}
