//! The accounts of a period, as `report` and `simulate` give them.

use super::amounts::{scale, seconds};
use super::job::spans;
use super::{Moment, Span};
use allot_scheduler::{Millis, Name, Resource, Time};
use allot_simulator::accounts::{Figures, JobCounts, QueueStatement, Spread, Statement, Work};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Number;
use std::collections::BTreeMap;

/// By resource: memory in bytes, and the rest in units.
pub type Quantities = BTreeMap<Name, f64>;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReportView {
    pub from: Moment,
    pub until: Moment,
    pub seconds: Number,
    /// What the nodes offered, on average.
    pub offered: Quantities,
    /// Point `i` of a series is the mean from `from + i * step_seconds` to the next, or to `until`.
    pub step_seconds: Number,
    /// Parents before their children.
    pub queues: Vec<QueueReport>,
    /// Over all those queues.
    pub users: Vec<UserReport>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct QueueReport {
    pub path: Name,
    pub leaf: bool,
    /// On average.
    pub capacity: Quantities,
    /// Its usage as a part of that, by dominant resource; null for a queue with no capacity.
    pub capacity_used: Option<f64>,
    #[serde(flatten)]
    pub figures: FiguresView,
    /// Of a leaf.
    pub users: Vec<UserReport>,
    pub series: SeriesView,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct UserReport {
    pub name: Name,
    #[serde(flatten)]
    pub figures: FiguresView,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FiguresView {
    #[schemars(with = "BTreeMap<String, u64>")]
    pub jobs: JobCounts,
    pub tasks_started: u64,
    /// Each resource times the seconds for which it was held.
    pub used_seconds: Quantities,
    pub average_used: Quantities,
    /// Usage as a part of what the nodes offered, by dominant resource.
    pub utilisation: f64,
    /// From submission to first start, of the jobs that started in the period.
    pub wait_seconds: Option<SpreadView>,
    /// How long the oldest of the jobs that had yet to start had waited at the end.
    pub longest_waiting_seconds: f64,
    /// Of the jobs that ran and finished: time since submission over time since first start, where
    /// the latter counts as ten seconds at least.
    pub slowdown: Option<SpreadView>,
    /// Summed over jobs.
    pub waited: Vec<Span>,
    pub over_capacity_seconds: f64,
    /// Under its capacity while a task was ready to start.
    pub under_capacity_seconds: f64,
    pub tasks_preempted: u64,
    /// Each resource times the seconds for which those attempts had held it.
    pub lost_seconds: Quantities,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SpreadView {
    pub mean: f64,
    pub median: f64,
    pub p95: f64,
    pub worst: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SeriesView {
    pub used: BTreeMap<Name, Vec<f64>>,
    pub capacity: BTreeMap<Name, Vec<f64>>,
    pub pending_tasks: Vec<f64>,
}

fn rounded(value: f64, places: i32) -> f64 {
    (value * 10f64.powi(places)).round() / 10f64.powi(places)
}

fn in_seconds(millis: Millis) -> f64 {
    millis as f64 / 1000.0
}

impl SpreadView {
    fn scaled(Spread { mean, median, p95, worst }: Spread, divisor: f64) -> Self {
        let [mean, median, p95, worst] =
            [mean, median, p95, worst].map(|value| rounded(value / divisor, 3));
        Self { mean, median, p95, worst }
    }

    pub fn of_millis(spread: Spread) -> Self {
        Self::scaled(spread, 1000.0)
    }
}

/// The resources that a statement shows, and its length.
struct Units<'a> {
    statement: &'a Statement,
    resources: Vec<(Resource, &'a str)>,
    length: Millis,
}

impl Units<'_> {
    fn quantity(work: &Work, (resource, name): (Resource, &str), per: Millis) -> f64 {
        let amount = (work.get(resource) / per.max(1) as f64).round().max(0.0);
        amount / scale(name) as f64
    }

    fn quantities(&self, work: &Work, per: Millis) -> Quantities {
        self.resources.iter().map(|&it| (it.1.into(), Self::quantity(work, it, per))).collect()
    }

    fn figures(&self, figures: &Figures) -> FiguresView {
        FiguresView {
            jobs: figures.jobs,
            tasks_started: figures.tasks_started,
            used_seconds: self.quantities(&figures.used, 1000),
            average_used: self.quantities(&figures.used, self.length),
            utilisation: rounded(figures.used.share_of(&self.statement.offered).unwrap_or(0.0), 6),
            wait_seconds: figures.wait.map(SpreadView::of_millis),
            longest_waiting_seconds: in_seconds(figures.longest_waiting),
            slowdown: figures.slowdown.map(|spread| SpreadView::scaled(spread, 1.0)),
            waited: spans(&figures.waited),
            over_capacity_seconds: in_seconds(figures.over_capacity),
            under_capacity_seconds: in_seconds(figures.under_capacity),
            tasks_preempted: figures.tasks_preempted,
            lost_seconds: self.quantities(&figures.lost, 1000),
        }
    }

    fn users(&self, users: &[(Name, Figures)]) -> Vec<UserReport> {
        let user = |(name, figures): &(Name, _)| UserReport {
            name: name.clone(),
            figures: self.figures(figures),
        };
        users.iter().map(user).collect()
    }

    fn queue(&self, queue: &QueueStatement) -> QueueReport {
        let series = |work: fn(&allot_simulator::accounts::Point) -> &Work| {
            let values = |resource| {
                queue.points.iter().map(|at| Self::quantity(work(at), resource, at.span)).collect()
            };
            self.resources.iter().map(|&it| (it.1.into(), values(it))).collect()
        };
        QueueReport {
            path: self.statement.names.queue(queue.id).into(),
            leaf: queue.leaf,
            capacity: self.quantities(&queue.capacity, self.length),
            capacity_used: queue.figures.used.share_of(&queue.capacity).map(|it| rounded(it, 6)),
            figures: self.figures(&queue.figures),
            users: self.users(&queue.users),
            series: SeriesView {
                used: series(|point| &point.used),
                capacity: series(|point| &point.capacity),
                pending_tasks: queue.points.iter().map(|at| rounded(at.pending_tasks, 3)).collect(),
            },
        }
    }
}

impl ReportView {
    pub fn new(statement: &Statement, moment: fn(Time) -> Moment) -> Self {
        let is_shown = |&at: &Resource| {
            statement.offered.get(at) > 0.0
                || statement.queues.iter().any(|queue| queue.figures.used.get(at) > 0.0)
        };
        let shown = Resource::all().filter(is_shown);
        let units = Units {
            statement,
            resources: shown.map(|at| (at, statement.names.resource(at))).collect(),
            length: statement.until - statement.from,
        };
        Self {
            from: moment(statement.from),
            until: moment(statement.until),
            seconds: seconds(units.length),
            offered: units.quantities(&statement.offered, units.length),
            step_seconds: seconds(statement.step),
            queues: statement.queues.iter().map(|queue| units.queue(queue)).collect(),
            users: units.users(&statement.users),
        }
    }

    /// Leaves out every other user's rows. The queues' own figures still count everyone.
    pub fn keep_user(&mut self, name: &str) {
        let lists = self.queues.iter_mut().map(|queue| &mut queue.users);
        lists.chain([&mut self.users]).for_each(|users| users.retain(|user| user.name == name));
    }
}
