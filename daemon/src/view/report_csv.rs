//! A report as CSV: a row for each queue, for each user in a leaf, and for each user over all queues.

use super::report::{FiguresView, Quantities, ReportView, SpreadView};
use allot_formats::units::printable;
use allot_scheduler::Code;
use anyhow::Result;

/// A spreadsheet would run a cell that begins like a formula, however it is quoted.
fn as_text(text: &str) -> String {
    let text = printable(text);
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}") } else { text.into() }
}

/// Cells with the names of their columns.
#[derive(Default)]
struct Row(Vec<(String, String)>);

impl Row {
    fn put(&mut self, column: impl Into<String>, value: Option<impl ToString>) {
        self.0.push((column.into(), value.map(|value| value.to_string()).unwrap_or_default()));
    }

    fn put_spread(&mut self, what: &str, unit: &str, spread: Option<SpreadView>) {
        self.put(format!("{what}_mean{unit}"), spread.map(|it| it.mean));
        self.put(format!("{what}_median{unit}"), spread.map(|it| it.median));
        self.put(format!("{what}_p95{unit}"), spread.map(|it| it.p95));
        self.put(format!("{what}_worst{unit}"), spread.map(|it| it.worst));
    }

    fn put_seconds(&mut self, what: &str, quantities: &Quantities) {
        for (resource, &amount) in quantities {
            self.put(format!("{what}_{resource}_seconds"), Some(amount));
        }
    }

    fn new(queue: &str, user: &str, capacity_used: Option<f64>, figures: &FiguresView) -> Self {
        let (mut row, jobs) = (Self::default(), figures.jobs);
        row.put("queue", Some(as_text(queue)));
        row.put("user", Some(as_text(user)));
        for (column, count) in [
            ("jobs_submitted", jobs.submitted),
            ("jobs_started", jobs.started),
            ("jobs_succeeded", jobs.succeeded),
            ("jobs_failed", jobs.failed),
            ("jobs_killed", jobs.killed),
            ("jobs_waiting", jobs.waiting),
            ("tasks_started", figures.tasks_started),
            ("tasks_preempted", figures.tasks_preempted),
        ] {
            row.put(column, Some(count));
        }
        row.put("utilisation", Some(figures.utilisation));
        row.put("capacity_used", capacity_used);
        row.put("over_capacity_seconds", Some(figures.over_capacity_seconds));
        row.put("under_capacity_seconds", Some(figures.under_capacity_seconds));
        row.put_spread("wait", "_seconds", figures.wait_seconds);
        row.put("longest_waiting_seconds", Some(figures.longest_waiting_seconds));
        row.put_spread("slowdown", "", figures.slowdown);
        for code in Code::ALL {
            let span = figures.waited.iter().find(|span| span.code == code);
            let seconds = span.map_or(0.into(), |span| span.seconds.clone());
            row.put(format!("waited_{}_seconds", code.as_str()), Some(seconds));
        }
        row.put_seconds("used", &figures.used_seconds);
        row.put_seconds("lost", &figures.lost_seconds);
        row
    }
}

impl ReportView {
    pub fn to_csv(&self) -> Result<Vec<u8>> {
        let of_queues = self.queues.iter().flat_map(|queue| {
            let users = queue.users.iter();
            std::iter::once(Row::new(&queue.path, "", queue.capacity_used, &queue.figures))
                .chain(users.map(|user| Row::new(&queue.path, &user.name, None, &user.figures)))
        });
        let of_users = self.users.iter().map(|user| Row::new("", &user.name, None, &user.figures));
        let mut csv = csv::Writer::from_writer(Vec::new());
        for (at, Row(cells)) in of_queues.chain(of_users).enumerate() {
            if at == 0 {
                csv.write_record(cells.iter().map(|(column, _)| column))?;
            }
            csv.write_record(cells.iter().map(|(_, cell)| cell))?;
        }
        Ok(csv.into_inner()?)
    }
}
