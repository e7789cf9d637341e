//! `simulate`: runs a workload or the daemon's history in virtual time, and reports on it.

mod args;
mod compare;
mod history;
mod progress;
mod results;
mod setup;
mod side_by_side;
mod subject;

pub use args::SimulateArgs;

use super::client::Client;
use super::print;
use crate::api::recording::RecordingQuery;
use crate::journal::Saver;
use crate::state_dir::StateDir;
use allot_formats::workload::Workload;
use anyhow::{Context, Result, ensure};
use compare::Comparison;
use results::{Jobs, Results};
use setup::Setup;
use std::path::Path;
use subject::Subject;

pub fn run(args: SimulateArgs, state_dir: Option<StateDir>, json: bool) -> Result<()> {
    args.form.check(json)?;
    let mappings = args.mappings();
    ensure!(
        mappings.is_empty() || args.config.is_some(),
        "a mapping needs --config, for the queues that it names"
    );
    let setup = Setup::load(args.config.as_deref(), &mappings)?;
    let other =
        args.compare.as_deref().map(|file| Setup::load(Some(file), &mappings)).transpose()?;
    let save = args.save.as_ref().map(StateDir::at);
    save.iter().try_for_each(Saver::check)?;
    let subject = load(&args, state_dir)?;
    other.iter().chain([&setup]).try_for_each(|setup| subject.check(setup))?;
    let skipped = subject.skipped();
    let what = if args.history { "jobs" } else { "rows" };
    skipped
        .iter()
        .for_each(|(cause, count)| print::message(format!("{what} skipped ({cause}): {count}")));

    let run = subject.run(&setup, args.until, save)?;
    results::warn(&run, "");
    let other = other.map(|other| subject.run(&other, args.until, None)).transpose()?;
    let compare = other.map(|other| {
        results::warn(&other, &format!("{}: ", other.name.as_deref().unwrap_or_default()));
        Comparison::new(&run, other)
    });
    let unnamed = if args.history { "as it was" } else { "default" };
    if let Some(file) = &args.html {
        let page = crate::console::report_page(&serde_json::json!({
            "workload": args.workload.as_deref().map_or("The history".into(), Path::to_string_lossy),
            "config": run.name.as_deref().unwrap_or(unnamed),
            "report": run.report,
            "compare": compare,
        }));
        std::fs::write(file, page).with_context(|| format!("cannot write {}", file.display()))?;
    }
    let results = Results {
        config: run.name.as_deref(),
        seconds: &run.report.seconds,
        report: &run.report,
        skipped,
        guessed_tasks: run.guessed,
        recorded: subject.recorded_waits(&run),
        compare,
        queues: results::queues_at_end(&run.simulation),
        jobs: Jobs(&run.simulation),
    };
    let printed = if json {
        print::json(&results)
    } else if args.form.csv {
        print::raw(run.report.to_csv()?)
    } else {
        results.print(unnamed, args.form.users)
    };
    // The process is about to end, and freeing millions of jobs one by one takes a while.
    drop(results);
    std::mem::forget((subject, run));
    printed
}

fn load(args: &SimulateArgs, state_dir: Option<StateDir>) -> Result<Subject> {
    if let Some(path) = &args.workload {
        return Ok(Subject::Workload(path.clone(), Workload::load(path)?));
    }
    let query = RecordingQuery { since_ms: args.since, until_ms: args.to };
    let fetch = async { history::fetch(&mut Client::connect(state_dir).await?, query).await };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    Ok(Subject::History(Box::new(runtime.block_on(fetch)?)))
}
