use super::args::SimulateArgs;
use super::{jobs, print, queues};
use crate::view::{JobView, QueueView, Words};
use allot_formats::config::Config;
use allot_formats::units::Elapsed;
use allot_formats::workload::Workload;
use allot_scheduler::NodeSpec;
use allot_simulator::{Outcome, Simulation, simulate};
use anyhow::{Result, ensure};
use std::collections::BTreeMap;

/// A longer run is summed up, and `--json` has its jobs.
const JOB_ROWS: usize = 50;

#[derive(serde::Serialize)]
struct Report {
    /// The virtual time at which it stopped.
    seconds: f64,
    jobs: Vec<JobView>,
    queues: Vec<QueueView>,
    /// Rows of the trace that are no job, by cause.
    skipped: BTreeMap<String, u64>,
}

pub fn run(args: SimulateArgs, json: bool) -> Result<()> {
    let config = args.config.map_or(Ok(Config::default()), Config::load)?;
    let mut workload = Workload::load(&args.workload)?;
    if workload.nodes.is_empty() {
        ensure!(
            !config.resources.is_empty(),
            "{}: nodes: give some here, or give `resources` in the configuration",
            args.workload.display()
        );
        workload.nodes.push(NodeSpec {
            name: "node".into(),
            resources: config.resources.clone(),
            labels: config.labels.clone(),
            ..NodeSpec::default()
        });
    }
    config.check_resources(
        &workload
            .nodes
            .iter()
            .flat_map(|node| &node.resources)
            .map(|(name, _)| name.as_str())
            .collect::<Vec<_>>(),
    )?;
    let skipped = workload.skipped.iter().map(|(cause, &rows)| (cause.to_string(), rows)).collect();

    let Simulation { scheduler, jobs } =
        simulate(config.policy.clone(), workload, args.until, |_, _| {})?;
    let words = Words::simulated(&scheduler);
    let view = |outcome: Outcome| match outcome {
        Outcome::Accepted(status) => JobView::new(&status, words),
        Outcome::Rejected { submission, at, refusal } => {
            JobView::rejected(&submission, at, &refusal, words)
        }
    };
    let report = Report {
        seconds: scheduler.now() as f64 / 1000.0,
        jobs: jobs.into_iter().map(view).collect(),
        queues: scheduler
            .queues()
            .iter()
            .map(|queue| QueueView::new(queue, scheduler.total(), words))
            .collect(),
        skipped,
    };
    report
        .skipped
        .iter()
        .for_each(|(cause, rows)| print::message(format!("rows skipped ({cause}): {rows}")));
    let rejected = report.jobs.iter().filter(|job| job.id.is_none()).take(5);
    rejected.for_each(|job| {
        print::message(format!(
            "job {} was rejected: {}",
            job.name,
            job.cause.as_deref().unwrap_or_default()
        ))
    });
    if json { print::json(&report) } else { summarise(&report, scheduler.now()) }
}

fn summarise(report: &Report, now: u64) -> Result<()> {
    let mut states = BTreeMap::<_, u64>::new();
    report.jobs.iter().for_each(|job| *states.entry(job.state.as_str()).or_default() += 1);
    let states: Vec<_> = states.iter().map(|(state, count)| format!("{count} {state}")).collect();
    print::line(format!(
        "Jobs after {}: {}",
        Elapsed(now),
        if states.is_empty() { "none".into() } else { states.join(", ") }
    ))?;
    if (1..=JOB_ROWS).contains(&report.jobs.len()) {
        print::raw("\n")?;
        jobs::table(&report.jobs, now)?;
    }
    let mut waits = BTreeMap::<_, Vec<_>>::new();
    for job in &report.jobs {
        waits
            .entry(&job.queue)
            .or_default()
            .extend(job.started.map(|started| started.millis() - job.submitted.millis()));
    }
    let row = |(queue, mut waits): (&allot_scheduler::Name, Vec<u64>)| {
        waits.sort_unstable();
        let last = waits.len().checked_sub(1)?;
        let at =
            |percent: usize| Elapsed(waits[(waits.len() * percent / 100).min(last)]).to_string();
        Some(vec![
            print::short_queue(queue).into(),
            waits.len().to_string(),
            at(50),
            at(95),
            at(100),
        ])
    };
    let rows: Vec<_> = waits.into_iter().filter_map(row).collect();
    if !rows.is_empty() {
        print::raw("\n")?;
        print::table(&["QUEUE", "JOBS STARTED", "MEDIAN WAIT", "P95", "WORST"], rows)?;
    }
    if report.jobs.iter().any(|job| job.id.is_some() && job.finished.is_none()) {
        print::raw("\n")?;
        queues::table(&report.queues, false)?;
    }
    Ok(())
}
