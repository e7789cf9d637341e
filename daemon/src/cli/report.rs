//! `report`, and the tables that `simulate` shares with it.

use super::client::{Client, with_query};
use super::print;
use super::times::moment;
use crate::api::report::ReportQuery;
use crate::view::report::{FiguresView, Quantities, ReportView, SpreadView, UserReport};
use allot_formats::units::{Amount, Elapsed, is_size};
use allot_scheduler::{Time, UNIT};
use anyhow::{Result, ensure};

/// Without `--users`, the tables have so many, those who used most.
const USER_ROWS: usize = 10;

#[derive(clap::Args)]
pub struct ReportArgs {
    /// A time (2027-01-31 14:00), or how long ago (7d) [default: a day before the end]
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Time>,
    /// Where the period ends [default: now]
    #[arg(long, alias = "to", value_name = "TIME", value_parser = moment)]
    until: Option<Time>,
    /// Only this queue and those below it
    #[arg(short, long)]
    queue: Option<String>,
    /// Only this user's rows
    #[arg(short, long)]
    user: Option<String>,
    #[command(flatten)]
    form: Form,
}

#[derive(Clone, Copy, clap::Args)]
pub struct Form {
    /// Add a row for each user in each queue
    #[arg(long)]
    pub users: bool,
    /// Print CSV
    #[arg(long)]
    pub csv: bool,
}

impl Form {
    pub fn check(self, json: bool) -> Result<()> {
        ensure!(!(json && self.csv), "give either --json or --csv");
        Ok(())
    }
}

pub async fn report(client: &mut Client, args: ReportArgs, json: bool) -> Result<()> {
    let ReportArgs { since, until, queue, user, form } = args;
    form.check(json)?;
    let query = ReportQuery { since_ms: since, until_ms: until, queue, user, ..Default::default() };
    let report: ReportView = client.get(&with_query("report", &query)?).await?;
    if since.is_some_and(|since| since < report.from.millis()) {
        print::message(format!("the history begins at {}", print::moment(report.from)));
    }
    if let Some(user) = query.user.as_ref().filter(|_| report.users.is_empty()) {
        print::message(format!("{user} had no job in the period"));
    }
    if json {
        return print::json(&report);
    }
    if form.csv {
        return print::raw(report.to_csv()?);
    }
    print::line(format!(
        "From {} to {} ({})",
        print::moment(report.from),
        print::moment(report.until),
        Elapsed(report.until.millis() - report.from.millis())
    ))?;
    tables(&report, form.users || query.user.is_some())
}

pub fn duration(seconds: f64) -> String {
    Elapsed((seconds * 1000.0).round() as u64).to_string()
}

pub fn percent(part: f64) -> String {
    format!("{:.1}%", part * 100.0)
}

pub fn or_dash(text: Option<String>) -> String {
    text.unwrap_or("-".into())
}

/// The median, p95 and worst.
pub fn wait_cells(wait: Option<SpreadView>) -> [String; 3] {
    match wait {
        Some(wait) => [wait.median, wait.p95, wait.worst].map(duration),
        None => ["-"; 3].map(Into::into),
    }
}

pub fn slowdown(figures: &FiguresView) -> String {
    or_dash(figures.slowdown.map(|slowdown| format!("{:.1}", slowdown.mean)))
}

fn unless_zero(seconds: f64) -> String {
    or_dash((seconds > 0.0).then(|| duration(seconds)))
}

/// CPU time, as in `3h 20m`, or that of the first other resource where no CPU was asked for.
pub fn lost(figures: &FiguresView) -> String {
    let counted =
        figures.lost_seconds.iter().filter(|(name, amount)| !is_size(name) && **amount > 0.0);
    let first = counted.min_by_key(|(name, _)| *name != "cpu");
    or_dash(first.map(|(name, &seconds)| format!("{} {name}", duration(seconds))))
}

fn average(used: &Quantities) -> String {
    let amount = |(name, &amount): (&allot_scheduler::Name, &f64)| match name.as_str() {
        "memory" => Amount(name, amount as u64).to_string(),
        _ if is_size(name) => format!("{} {name}", Amount(name, amount as u64)),
        _ => {
            let places = if amount < 10.0 { 100.0 } else { 10.0 };
            let amount = ((amount * places).round() * UNIT as f64 / places) as u64;
            format!("{} {name}", Amount(name, amount))
        }
    };
    let amounts: Vec<_> = used.iter().filter(|(_, amount)| **amount > 0.0).map(amount).collect();
    or_dash((!amounts.is_empty()).then(|| amounts.join(", ")))
}

/// The reasons that took the most time first.
fn waited_for(figures: &FiguresView) -> String {
    let mut spans: Vec<_> = figures.waited.iter().collect();
    spans.sort_by_key(|span| std::cmp::Reverse(span.millis()));
    let parts: Vec<_> = spans
        .iter()
        .map(|span| format!("{} {}", span.code.as_str(), Elapsed(span.millis())))
        .collect();
    or_dash((!parts.is_empty()).then(|| parts.join(", ")))
}

/// One row of each table.
struct Row<'a> {
    name: String,
    capacity_used: Option<f64>,
    figures: &'a FiguresView,
}

impl<'a> Row<'a> {
    fn of_user(prefix: &str, user: &'a UserReport) -> Self {
        Self { name: format!("{prefix}{}", user.name), capacity_used: None, figures: &user.figures }
    }

    fn usage(&self) -> Vec<String> {
        vec![
            self.name.clone(),
            percent(self.figures.utilisation),
            average(&self.figures.average_used),
            or_dash(self.capacity_used.map(percent)),
            unless_zero(self.figures.over_capacity_seconds),
            unless_zero(self.figures.under_capacity_seconds),
            self.figures.tasks_preempted.to_string(),
            lost(self.figures),
        ]
    }

    fn waits(&self) -> Vec<String> {
        let start = [self.name.clone(), self.figures.jobs.started.to_string()];
        let end = [slowdown(self.figures), waited_for(self.figures)];
        start.into_iter().chain(wait_cells(self.figures.wait_seconds)).chain(end).collect()
    }
}

pub fn tables(report: &ReportView, users_in_queues: bool) -> Result<()> {
    let mut rows = Vec::new();
    // With one queue, the root's figures are the same.
    for queue in report.queues.iter().skip(usize::from(report.queues.len() == 2)) {
        let name = print::short_queue(&queue.path).into();
        rows.push(Row { name, capacity_used: queue.capacity_used, figures: &queue.figures });
        let users = queue.users.iter().filter(|_| users_in_queues);
        rows.extend(users.map(|user| Row::of_user("  ", user)));
    }
    let mut users: Vec<_> = report.users.iter().collect();
    users.sort_by(|a, b| b.figures.utilisation.total_cmp(&a.figures.utilisation));
    users.truncate(if users_in_queues { usize::MAX } else { USER_ROWS });
    rows.extend(users.iter().map(|user| Row::of_user("user ", user)));

    print::raw("\n")?;
    let usage = [
        "QUEUE",
        "UTILISATION",
        "AVERAGE USE",
        "OF CAPACITY",
        "OVER",
        "UNDER",
        "PREEMPTED",
        "LOST",
    ];
    print::table(&usage, rows.iter().map(Row::usage))?;
    print::raw("\n")?;
    let waits = ["QUEUE", "STARTED", "MEDIAN WAIT", "P95", "WORST", "SLOWDOWN", "WAITED FOR"];
    print::table(&waits, rows.iter().map(Row::waits))?;

    let mut notes = Vec::new();
    if let Some(top) =
        report.queues.first().map(|top| &top.figures).filter(|top| top.jobs.waiting > 0)
    {
        notes.push(format!(
            "Jobs that had yet to start: {}, the oldest after {}.",
            top.jobs.waiting,
            duration(top.longest_waiting_seconds)
        ));
    }
    if users.len() < report.users.len() {
        let all = report.users.len();
        notes.push(format!(
            "These are the {USER_ROWS} of {all} users who used most; --users has all."
        ));
    }
    print::raw(if notes.is_empty() { "" } else { "\n" })?;
    notes.iter().try_for_each(print::line)
}
