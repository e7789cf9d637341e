//! Shows how far a long run has come: a bar at a terminal, and otherwise a line now and then.

use crate::cli::print;
use allot_formats::units::printable;
use allot_scheduler::Scheduler;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::io::IsTerminal;
use std::time::{Duration, Instant};

/// The clock is read after so many inputs.
const INPUTS_PER_LOOK: u64 = 256;
const REDRAW: Duration = Duration::from_millis(250);
const LINE_INTERVAL: Duration = Duration::from_secs(10);

pub struct Progress {
    label: String,
    last_job: u64,
    /// The jobs that had finished before the run began.
    before: Option<u64>,
    inputs: u64,
    interval: Duration,
    shown: Instant,
    bar: Option<ProgressBar>,
}

impl Progress {
    /// `last_job` is the id that the last job will have.
    pub fn new(config: Option<&str>, last_job: u64) -> Self {
        Self {
            label: config
                .map_or("simulating".into(), |name| format!("simulating {}", printable(name))),
            last_job,
            before: None,
            inputs: 0,
            interval: if std::io::stderr().is_terminal() { REDRAW } else { LINE_INTERVAL },
            shown: Instant::now(),
            bar: None,
        }
    }

    pub fn note(&mut self, state: &Scheduler) {
        let finished = state.last_job().saturating_sub(state.live_jobs() as u64);
        let before = *self.before.get_or_insert(finished);
        self.inputs += 1;
        if self.inputs.is_multiple_of(INPUTS_PER_LOOK) && self.shown.elapsed() >= self.interval {
            self.shown = Instant::now();
            self.show(finished.saturating_sub(before), self.last_job - before);
        }
    }

    fn show(&mut self, done: u64, all: u64) {
        if self.interval == LINE_INTERVAL {
            return print::message(format!("{}: {done} of {all} jobs have finished", self.label));
        }
        let new = || {
            let template = "{prefix} [{bar:30}] {human_pos}/{human_len} jobs, {eta} left";
            let style = ProgressStyle::with_template(template).expect("the template is valid");
            ProgressBar::new(all)
                .with_style(style.progress_chars("=> "))
                .with_prefix(self.label.clone())
                .with_finish(ProgressFinish::AndClear)
        };
        self.bar.get_or_insert_with(new).set_position(done);
    }
}
