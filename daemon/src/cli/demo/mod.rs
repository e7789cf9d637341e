//! `allot demo`: two teams share a machine, with a real daemon and real commands.

mod keeper;
mod stage;

pub use keeper::{KEEPER_ROLE, keep};

use super::print;
use anyhow::Result;
use stage::{Interrupted, Stage};
use std::io::IsTerminal;
use std::time::Duration;

const QUEUES: &str = "\
resources: {cpu: 8}
queues:
  research: {capacity: 50%}
  analytics: {capacity: 50%}
";
const PREEMPTION: &str = "preemption: {enabled: true, interval: 1s, grace: 1s}\n";
/// Unwatched, so that it is `allot reload` that finds the change and prints it.
const QUIET: &str = "watch: false\nstop_grace: 1s\n";

/// How long someone at a terminal is given to read a step.
const READING_TIME: Duration = Duration::from_secs(3);

/// What the teams go on submitting while the demo stays, and the seconds until the next.
const ROUTINE: [(&str, u64); 6] = [
    ("-q analytics --name import --array 1-6 --time 1m -- sleep 7", 6),
    ("-q research --name sweep --array 1-10 --time 1m -- sleep 9", 5),
    ("-q analytics --name rollup --cpu 4 --time 1m -- sleep 8", 2),
    ("-q analytics --name publish --after last -- sleep 3", 14),
    ("-q research --name evaluate --cpu 6 --time 1m -- sleep 6", 4),
    ("-q analytics --name query --array 1-3 --time 1m -- sleep 5", 12),
];

struct Demo {
    stage: Stage,
    at_terminal: bool,
}

pub fn run() -> Result<()> {
    let mut demo = Demo { stage: Stage::new()?, at_terminal: std::io::stdout().is_terminal() };
    match demo.play() {
        Err(error) if error.is::<Interrupted>() => {}
        outcome => outcome?,
    }
    drop(demo);
    print::raw("\nThe demo has ended. Its daemon, its jobs and its folder are gone.\n")
}

impl Demo {
    fn play(&mut self) -> Result<()> {
        self.stage.folder.configure(&[QUEUES, QUIET].concat())?;
        let address = self.stage.serve()?;
        self.heading("Two teams share 8 CPUs, and each is guaranteed half.")?;
        print::raw(format!("{QUEUES}\nThe console is at {address}\n"))?;

        self.step("1. Borrowing. Analytics is idle, so research may use its half too.")?;
        self.show("submit -q research --name train --array 1-8 -- sleep 40")?;
        self.show("queues")?;

        self.step(
            "2. A wait. Analytics now wants its half, and allot says why it cannot have it.",
        )?;
        self.show("submit -q analytics --name report --array 1-2 --cpu 2 -- sleep 2")?;
        self.stage.pause(Duration::from_secs(1))?;
        self.show("why 2")?;

        self.step("3. A reload. The configuration gains one line, and nothing restarts.")?;
        print::raw(PREEMPTION)?;
        self.stage.folder.configure(&[QUEUES, QUIET, PREEMPTION].concat())?;
        self.show("reload")?;

        self.step("4. A preemption. Research gives back what it borrowed, and the report runs.")?;
        self.show("wait 2")?;
        self.show("history --type task_stopping --last 1")?;
        self.show("why 2")?;
        self.show("jobs")?;
        if self.at_terminal { self.stay(&address) } else { Ok(()) }
    }

    fn stay(&self, address: &str) -> Result<()> {
        self.step("The teams keep working until you press Ctrl-C.")?;
        let state_dir = self.stage.folder.state_dir();
        print::line(format!("Watch them at {address}, or join in from another terminal:"))?;
        print::line(format!(
            "  allot --state-dir {} run -q research -- echo hello",
            shell_words::quote(&state_dir.to_string_lossy())
        ))?;
        ROUTINE.iter().cycle().try_for_each(|(job, seconds)| {
            // A visitor may have stopped the queue, which is no reason to end.
            self.stage
                .folder
                .allot(&format!("submit {job}"))
                .or_else(|_| self.stage.folder.allot("nodes"))?;
            self.stage.pause(Duration::from_secs(*seconds))
        })
    }

    fn heading(&self, text: &str) -> Result<()> {
        let (bold, plain) = if self.at_terminal { ("\x1b[1m", "\x1b[0m") } else { ("", "") };
        print::raw(format!("{bold}{text}{plain}\n"))
    }

    fn step(&self, heading: &str) -> Result<()> {
        self.stage.pause(if self.at_terminal { READING_TIME } else { Duration::ZERO })?;
        print::raw("\n")?;
        self.heading(heading)
    }

    fn show(&self, line: &str) -> Result<()> {
        print::line(format!("$ allot {line}"))?;
        print::raw(self.stage.folder.allot(line)?)
    }
}
